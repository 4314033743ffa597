"""Disk space held back in the root, so that users can log in and delete files on a full disk.

A file holds the space, because a free-space check sees neither quotas nor other programs' writes.
"""

import contextlib
import errno
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from pkb.errors import Reason, to_pkb_error

RESERVE_FILE = "disk.reserve"
RESERVE_BYTES = 16 << 20
# Small, since any other writer can take the space that is released.
_RELEASE_BYTES = 256 << 10
_MAX_RELEASES_PER_CALL = 8


def refill_reserve(root: Path) -> None:
    """Grow the reserve in `root` to RESERVE_BYTES, unless the disk is nearly full."""
    if shutil.disk_usage(root).free < 2 * RESERVE_BYTES:
        return
    path = root / RESERVE_FILE
    try:
        with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            # Random bytes, since zeros take no space on a file system that compresses.
            while file.tell() < RESERVE_BYTES:
                file.write(os.urandom(_RELEASE_BYTES))
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise


def call_with_reserve[T](root: Path, function: Callable[[], T]) -> T:
    """Call `function`. While it fails on a full disk, release part of the reserve and retry."""
    for _ in range(_MAX_RELEASES_PER_CALL):
        try:
            return function()
        except Exception as error:
            if not (_may_be_disk_full(error) and _release_space(root)):
                raise
    return function()


def _may_be_disk_full(error: Exception) -> bool:
    # SQLite reports an exceeded quota, and ENOSPC outside write(), as a general I/O error.
    sqlite_error = getattr(getattr(error, "orig", None), "sqlite_errorname", "")
    return to_pkb_error(error).reason == Reason.DISK_FULL or sqlite_error.startswith("SQLITE_IOERR")


def _release_space(root: Path) -> bool:
    """Shrink the reserve by one step. Return False if it is exhausted."""
    with contextlib.suppress(FileNotFoundError):
        if size := (root / RESERVE_FILE).stat().st_size:
            os.truncate(root / RESERVE_FILE, max(0, size - _RELEASE_BYTES))
            return True
    return False
