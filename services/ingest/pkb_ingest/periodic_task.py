"""A background thread that calls a function periodically, and survives its errors."""

import logging
import threading
from collections.abc import Callable
from typing import Self

from pkb.errors import PkbError, Reason

log = logging.getLogger(__name__)

_MIN_RETRY_DELAY_SECONDS, _MAX_RETRY_DELAY_SECONDS = 0.25, 10
_STOP_TIMEOUT_SECONDS = 30


class PeriodicTask:
    """Calls `function` every `interval_seconds` and on `wake`, with backoff after an error."""

    def __init__(self, name: str, function: Callable[[], object], interval_seconds: float) -> None:
        self._name, self._function, self._interval_seconds = name, function, interval_seconds
        self._wake_event, self._stop_event = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_event.set()
        self.wake()
        self._thread.join(_STOP_TIMEOUT_SECONDS)

    def wake(self) -> None:
        self._wake_event.set()

    def _run(self) -> None:
        retry_delay = _MIN_RETRY_DELAY_SECONDS
        while not self._stop_event.is_set():
            self._wake_event.clear()
            try:
                self._function()
            except Exception as error:
                if isinstance(error, PkbError):
                    fields = {"task": self._name, "reason": Reason.Name(error.reason)}
                    log.warning("periodic task failed", extra=fields)
                else:
                    log.exception("periodic task failed", extra={"task": self._name})
                self._stop_event.wait(retry_delay)
                retry_delay = min(2 * retry_delay, _MAX_RETRY_DELAY_SECONDS)
            else:
                retry_delay = _MIN_RETRY_DELAY_SECONDS
                self._wake_event.wait(self._interval_seconds)
