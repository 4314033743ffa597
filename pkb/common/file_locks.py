"""POSIX (`fcntl`) file locks. Unlike `flock`, they hold across the nodes of GPFS.

A POSIX lock belongs to the process: a second request from it always succeeds, and closing any
descriptor of the file releases the lock. So this module opens each lock file at most once, and
no other code may open one.
"""

import contextlib
import errno
import fcntl
import os
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

_POLL_SECONDS = 0.05
_MAX_LABEL_BYTES = 1024


@dataclass
class _HeldLock:
    descriptor: int
    is_shared: bool
    holder_count: int = 1


_mutex = threading.Lock()
_held_locks: dict[Path, _HeldLock] = {}


def try_acquire_lock(path: Path, *, shared: bool = False, label: str | None = None) -> bool:
    """Create and lock `path` without blocking. `label` is stored for `read_lock_label`."""
    path = path.resolve()
    with _mutex:
        if held := _held_locks.get(path):
            is_compatible = shared and held.is_shared
            held.holder_count += is_compatible
            return is_compatible
        with contextlib.ExitStack() as cleanup:
            descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
            cleanup.callback(os.close, descriptor)
            if not _try_lock_descriptor(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX):
                return False
            if label is not None:
                os.ftruncate(descriptor, os.pwrite(descriptor, label.encode(), 0))
            _held_locks[path] = _HeldLock(descriptor, shared)
            cleanup.pop_all()
            return True


def release_lock(path: Path) -> None:
    path = path.resolve()
    with _mutex:
        held = _held_locks[path]
        held.holder_count -= 1
        if not held.holder_count:
            os.close(_held_locks.pop(path).descriptor)


@contextlib.contextmanager
def hold_lock(path: Path) -> Iterator[None]:
    """Wait for the exclusive lock on `path`, and hold it during the block."""
    while not try_acquire_lock(path):
        time.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        release_lock(path)


def read_lock_label(path: Path) -> str | None:
    """Return the label of the exclusive lock on `path`, or None if no process holds one."""
    path = path.resolve()
    with _mutex:
        if held := _held_locks.get(path):
            return None if held.is_shared else _read_label(held.descriptor)
        try:
            file = path.open("rb")
        except FileNotFoundError:
            return None
        with file:
            is_free = _try_lock_descriptor(file.fileno(), fcntl.LOCK_SH)
            return None if is_free else _read_label(file.fileno())


def _read_label(descriptor: int) -> str:
    return os.pread(descriptor, _MAX_LABEL_BYTES, 0).decode(errors="replace")


def _try_lock_descriptor(descriptor: int, mode: int) -> bool:
    try:
        # Version 0.1.0 locks with flock, which a local file system keeps apart from POSIX locks.
        # Without this test, an upgrade could migrate the database under a running server.
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        fcntl.lockf(descriptor, mode | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno not in (errno.EAGAIN, errno.EACCES):
            raise
        return False
    return True
