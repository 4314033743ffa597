"""Remembers the SHA-256 of a directory's files, so that a scan reads only changed ones."""

import contextlib
import os
import time
from pathlib import Path

from pkb.client import config_store
from pkb.common.filesystem import compute_sha256
from pkb.errors import PkbError

# FAT's resolution. A second write within it can leave a file's timestamps unchanged.
_TIMESTAMP_RESOLUTION_SECONDS = 2


def get_signature(metadata: os.stat_result) -> str:
    """Return a value that changes with a file's content, even if a program restores its mtime."""
    return f"{metadata.st_size} {metadata.st_mtime_ns} {metadata.st_ctime_ns} {metadata.st_ino}"


def get_age_seconds(metadata: os.stat_result) -> float:
    """Return the distance from now to the file's nearer timestamp, which may be in the future."""
    now = time.time()
    return min(abs(now - metadata.st_mtime), abs(now - metadata.st_ctime))


class HashCache:
    def __init__(self, directory: Path) -> None:
        self._path = config_store.get_directory_file_path(directory, "hashes", ".json")
        # By relative path, a file's signature and hash.
        self._saved: dict[str, list[str]] = config_store.load_json(self._path) or {}
        self._current: dict[str, list[str]] = {}

    def get_sha256(self, source: Path, path: str, metadata: os.stat_result) -> str:
        signature = get_signature(metadata)
        saved_signature, sha256 = self._saved.get(path, ("", ""))
        if saved_signature != signature:
            is_recent = get_age_seconds(metadata) < _TIMESTAMP_RESOLUTION_SECONDS
            sha256 = compute_sha256(source)
            if is_recent:
                return sha256
        self._current[path] = [signature, sha256]
        return sha256

    def save(self) -> None:
        """Keep only the files that were looked up. An unwritable cache costs only time."""
        if self._current != self._saved:
            with contextlib.suppress(PkbError):
                config_store.save_json(self._path, self._current)
