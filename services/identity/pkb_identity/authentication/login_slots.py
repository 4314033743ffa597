"""Bounds the server threads that concurrent logins occupy."""

import contextlib
import threading
from collections.abc import Iterator

from pkb.errors import PkbError, Reason


@contextlib.contextmanager
def acquire_login_slot(semaphore: threading.Semaphore, timeout: float) -> Iterator[None]:
    if not semaphore.acquire(timeout=timeout):
        raise PkbError(
            Reason.RATE_LIMITED,
            "login_queue_full",
            t"Many people are logging in. Try again.",
            retry_after=5,
        )
    try:
        yield
    finally:
        semaphore.release()
