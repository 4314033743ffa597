"""The client's JSON files in the user's configuration directory, with mode 0600."""

import contextlib
import hashlib
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import platformdirs

from pkb.errors import PkbError, Reason


def get_config_directory() -> Path:
    # On macOS, the name `personal-kb` would give the server's root directory.
    return platformdirs.user_config_path("personal-kb-client", appauthor=False)


def get_directory_file_path(directory: Path, subdirectory: str, suffix: str) -> Path:
    """Return the path of a file in `subdirectory` that belongs to the local `directory`."""
    digest = hashlib.sha256(os.fsencode(directory.resolve())).hexdigest()[:32]
    return get_config_directory() / subdirectory / f"{digest}{suffix}"


def load_json(path: Path) -> Any:
    """Return the content of `path`, or None if it is missing or corrupt."""
    try:
        return json.loads(path.read_bytes())
    except OSError, ValueError:
        return None


def save_json(path: Path, content: object) -> None:
    # Not `open_atomic`: it calls fsync on the directory, which Windows does not support.
    temp_path = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        _create_parent(path)
        temp_path.touch(0o600)
        temp_path.write_text(json.dumps(content), "ascii")
        temp_path.replace(path)
    except OSError as error:
        raise PkbError(
            Reason.INVALID, "config_file_unwritable", t"{path} cannot be written: {error.strerror}."
        ) from None


@contextlib.contextmanager
def lock_file(path: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Hold the inter-process lock of `path`. Call `on_wait` if another process has it."""
    import filelock  # Slow to import, and most commands take no lock.

    lock = filelock.FileLock(path.with_suffix(".lock"), mode=0o600)
    # Where no lock file can be created, no state can be written either.
    with contextlib.suppress(OSError):
        _create_parent(path)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            on_wait()
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _create_parent(path: Path) -> None:
    get_config_directory().mkdir(0o700, parents=True, exist_ok=True)
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
