"""Decides whether a file is completely written."""

import os
import time
from typing import NamedTuple

from pkb.client.sync.hash_cache import get_age_seconds, get_signature

SETTLE_SECONDS = 0.7
# A large file that was seen growing is a copy or a download, and these can stall.
_GROWING_FILE_SETTLE_SECONDS = 5
_MIN_GROWING_FILE_BYTES = 1 << 20


class _Observation(NamedTuple):
    signature: str
    size: int
    start_time: float
    settle_seconds: float


class SettlingTracker:
    """A file is settled once it has not changed for a while."""

    def __init__(self) -> None:
        self._previous: dict[str, _Observation] = {}
        self._current: dict[str, _Observation] = {}

    def begin_scan(self) -> None:
        self._previous, self._current = self._current, {}

    def is_settled(self, path: str, metadata: os.stat_result) -> bool:
        now, signature, size = time.monotonic(), get_signature(metadata), metadata.st_size
        observation = self._previous.get(path)
        if observation is None or observation.signature != signature:
            is_growing = observation and size > max(observation.size, _MIN_GROWING_FILE_BYTES)
            settle_seconds = _GROWING_FILE_SETTLE_SECONDS if is_growing else SETTLE_SECONDS
            observation = _Observation(signature, size, now, settle_seconds)
        if max(get_age_seconds(metadata), now - observation.start_time) >= (
            observation.settle_seconds
        ):
            return True
        self._current[path] = observation
        return False
