"""Per-user sliding-window rate limits. Ingest is one process, so they hold across gateways."""

import threading
import time
from collections import defaultdict, deque

from pkb.errors import PkbError, Reason
from pkb.messages import Message

_WINDOW_SECONDS = 60


class RateLimiter:
    def __init__(self, max_per_minute: int, rejection_message: Message) -> None:
        self._max_per_minute, self._rejection_message = max_per_minute, rejection_message
        self._request_times: dict[str, deque[float]] = defaultdict(deque)
        self._lock = threading.Lock()

    def record_request(self, user_id: str) -> None:
        """Count a request of `user_id`, or raise RATE_LIMITED if it exceeds `max_per_minute`."""
        with self._lock:
            now, request_times = time.monotonic(), self._request_times[user_id]
            while request_times and request_times[0] <= now - _WINDOW_SECONDS:
                request_times.popleft()
            if len(request_times) >= self._max_per_minute:
                delay = request_times[0] + _WINDOW_SECONDS - now
                raise PkbError(Reason.RATE_LIMITED, self._rejection_message, retry_after=delay)
            request_times.append(now)
