"""Private directories and atomic file writes. The root may be on NFS."""

import contextlib
import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from pkb.common.ids import generate_id
from pkb.errors import PkbError, Reason

PARTIAL_SUFFIX = ".partial"
LOCAL_FILESYSTEMS = frozenset(
    {"apfs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "hfs", "overlay", "tmpfs", "xfs", "zfs"}
)


def path_exists(path: Path) -> bool:
    """Like `Path.exists`, but raise on an I/O error, such as a failing network mount's."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError:
        return False
    return True


def compute_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def create_directory(directory: Path) -> Path:
    """Create `directory` and its parents with mode 0700, and fsync each new entry."""
    if not directory.is_dir():
        create_directory(directory.parent)
        directory.mkdir(mode=0o700, exist_ok=True)
        fsync_directory(directory.parent)
    return directory


def fsync_directory(directory: Path) -> None:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def open_atomic(target: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file that is fsynced and renamed to `target` if the block succeeds."""
    partial_path = (
        create_directory(target.parent) / f"{target.name}.{generate_id()[:8]}{PARTIAL_SUFFIX}"
    )
    try:
        with open(
            partial_path, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)
        ) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial_path.replace(target)
    except BaseException:
        partial_path.unlink(missing_ok=True)
        raise
    fsync_directory(target.parent)


def write_atomic(target: Path, data: bytes) -> None:
    with open_atomic(target) as file:
        file.write(data)


def list_names(directory: Path) -> set[str]:
    """Unlike `Path.glob`, raise an I/O error instead of returning an empty listing."""
    try:
        return {path.name for path in directory.iterdir()}
    except FileNotFoundError, NotADirectoryError:
        return set()


def move_path(source: Path, target: Path) -> None:
    create_directory(target.parent)
    source.replace(target)
    fsync_directory(target.parent)


def remove_path(path: Path) -> None:
    """Remove the file or directory tree at `path`, if it exists."""
    with contextlib.suppress(FileNotFoundError):
        if stat.S_ISDIR(path.lstat().st_mode):
            shutil.rmtree(path)
        else:
            path.unlink()


def create_owned_directory(directory: Path) -> Path:
    """Create the private `directory` in a world-writable parent, and verify that we own it."""
    create_directory(directory)
    metadata = directory.lstat()
    if not stat.S_ISDIR(metadata.st_mode) or metadata.st_uid != os.getuid():
        raise PkbError(
            Reason.FORBIDDEN,
            "temp_directory_not_owned",
            t"{directory} is not a directory that this user owns. Set PERSONAL_KB_TEMP_ROOT.",
        )
    directory.chmod(0o700)
    return directory


def ensure_temp_directory(directory: Path) -> Path:
    """Create `directory` in `Settings.temp_directory`. The temp root may have been emptied."""
    create_owned_directory(directory.parent)
    return create_directory(directory)


def get_filesystem_type(path: Path) -> str:
    """Return the type of the mount that contains `path`, such as ext4 or nfs4."""
    return get_mount_info(path)[0]


def get_mount_info(path: Path) -> tuple[str, list[str]]:
    """Return the type and the options of the mount that contains `path`."""
    import psutil  # Slow to import, and most processes never need it.

    resolved = path.resolve()
    mounts = [m for m in psutil.disk_partitions(all=True) if resolved.is_relative_to(m.mountpoint)]
    # Of two mounts at one point, the later hides the earlier.
    innermost = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return (innermost.fstype, innermost.opts.split(",")) if innermost else ("unknown", [])
