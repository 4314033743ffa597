"""A token bucket of password attempts for each pair of account and client.

`client` is the token of a known device, or else an IP address.

There is no limit per address, because a whole class can share one, and none per account, because
anybody could then lock its owner out.
"""

import contextlib
import ipaddress
import math
import threading
import time
from collections.abc import Callable

from pkb.common.cache import LruCache
from pkb.errors import PkbError, Reason

MAX_BURST_ATTEMPTS = 8
REFILL_INTERVAL_SECONDS = 60


class LoginRateLimiter:
    def __init__(self, capacity: int = 50_000, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        # For each key, the clock time at which its bucket is full again.
        self._full_refill_times = LruCache[int, float](capacity)
        self._lock = threading.RLock()

    def __len__(self) -> int:
        return len(self._full_refill_times)

    def check_limit(self, account: str, client: str) -> None:
        with self._lock:
            refill_seconds = (
                self._full_refill_times.get(_compute_key(account, client)) or -math.inf
            ) - self._clock()
        if (retry_after := refill_seconds - (MAX_BURST_ATTEMPTS - 1) * REFILL_INTERVAL_SECONDS) > 0:
            seconds = math.ceil(retry_after)
            raise PkbError(
                Reason.RATE_LIMITED,
                "login_rate_limited",
                t"Too many wrong passwords. Try again in {seconds} seconds.",
                retry_after=retry_after,
            )

    def record_attempt(self, account: str, client: str) -> None:
        """Call this before the password is verified, so that parallel attempts count too."""
        key = _compute_key(account, client)
        with self._lock:
            self.check_limit(account, client)
            start_time = max(self._full_refill_times.get(key) or -math.inf, self._clock())
            self._full_refill_times.put(key, start_time + REFILL_INTERVAL_SECONDS)

    def reset_attempts(self, account: str, client: str) -> None:
        with self._lock:
            self._full_refill_times.discard(_compute_key(account, client))


def _compute_key(account: str, client: str) -> int:
    with contextlib.suppress(ValueError):  # One IPv6 host can have a whole /64.
        host = ipaddress.IPv6Address(client)
        client = str(host.ipv4_mapped or int(host) >> 64)
    return hash((account, client))
