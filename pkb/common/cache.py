"""The in-memory cache policy of every service: one entry per key, with LRU eviction."""

import threading
from collections.abc import Callable

import cachetools


class LruCache[K, V]:
    """A thread-safe cache whose values total at most `max_size`, as measured by `get_size`.

    Store a version in the value, never in the key: a new version then replaces the stale one.
    """

    def __init__(self, max_size: int, get_size: Callable[[V], int] | None = None) -> None:
        self._entries: cachetools.LRUCache[K, V] = cachetools.LRUCache(max_size, get_size)
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._entries)

    def get(self, key: K) -> V | None:
        with self._lock:
            return self._entries.get(key)

    def put(self, key: K, value: V) -> None:
        """Replace the entry of `key`. A `value` larger than `max_size` only removes it."""
        with self._lock:
            self._entries.pop(key, None)
            if self._entries.getsizeof(value) <= self._entries.maxsize:
                self._entries[key] = value

    def discard(self, key: K) -> None:
        with self._lock:
            self._entries.pop(key, None)
