"""Pauses the removal of files during a backup, while deletes in the catalog continue."""

import contextlib
import logging
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from pkb.common import filesystem

log = logging.getLogger(__name__)

_MIN_RETRY_SECONDS, _MAX_RETRY_SECONDS = 0.5, 60.0


class DeletionGate:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pause_count = 0
        # For each path whose removal failed: the time of the next attempt, and the last delay.
        self._retries: dict[Path, tuple[float, float]] = {}

    def remove(self, *paths: Path) -> bool:
        """Remove `paths` in order. Return False while a backup runs, or after an I/O error."""
        with self._lock:
            return not self._pause_count and all(map(self._remove_with_backoff, paths))

    def _remove_with_backoff(self, path: Path) -> bool:
        retry_time, delay = self._retries.get(path, (0, 0))
        if time.monotonic() < retry_time:
            return False
        try:
            # A regular file in place of a parent directory means that `path` does not exist.
            with contextlib.suppress(NotADirectoryError):
                filesystem.remove_path(path)
        except OSError:
            log.exception("path not removed", extra={"path": "/".join(path.parts[-3:])})
            delay = min(max(2 * delay, _MIN_RETRY_SECONDS), _MAX_RETRY_SECONDS)
            self._retries[path] = time.monotonic() + delay, delay
            return False
        self._retries.pop(path, None)
        return True

    @contextlib.contextmanager
    def pause(self) -> Iterator[None]:
        with self._lock:
            self._pause_count += 1
        try:
            yield
        finally:
            with self._lock:
                self._pause_count -= 1
