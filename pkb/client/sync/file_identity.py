"""Identifies a file or directory across renames, in-place edits and remounts.

A device number changes with a remount. An inode number alone is not enough: a deleted file's is
reused at once, and the root directories of all disks with one file system type have the same one.
"""

import ctypes
import os
import struct
import sys
from pathlib import Path

# Python 3.14 has no `st_birthtime` on Linux. These constants are from <linux/stat.h>.
_statx = getattr(ctypes.CDLL(None), "statx", None) if sys.platform == "linux" else None
_AT_FDCWD, _STATX_BTIME = -100, 0x800
# `stx_mask`, and the seconds and nanoseconds of `stx_btime`, in the 256 bytes of `struct statx`.
_STATX_FIELDS = struct.Struct("=I76xqI164x")


def get_file_identity(path: Path, inode: int) -> str:
    """Return `inode` with the birth time of `path`, or "" if its file system stores none."""
    birth_time = _read_birth_time(path)
    return f"{inode} {birth_time}" if birth_time > 0 else ""


def get_directory_identity(path: Path) -> str:
    """As `get_file_identity`. Without a birth time, the inode suffices below a disk's root."""
    try:
        inode = path.stat().st_ino
    except OSError:
        return ""
    return get_file_identity(path, inode) or ("" if os.path.ismount(path.resolve()) else str(inode))


def _read_birth_time(path: Path) -> float:
    if _statx is None:
        return getattr(path.stat(), "st_birthtime", 0)
    buffer = ctypes.create_string_buffer(_STATX_FIELDS.size)
    if _statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, buffer) != 0:
        return 0
    mask, seconds, nanoseconds = _STATX_FIELDS.unpack(buffer.raw)
    return float(seconds + nanoseconds / 1e9) if mask & _STATX_BTIME else 0
