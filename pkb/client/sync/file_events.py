"""Turns the operating system's file notifications into a signal to scan a directory again."""

import contextlib
import time
from collections.abc import Callable, Generator
from pathlib import Path

import watchfiles
from watchfiles._rust_notify import WatchfilesRustInternalError

from pkb.client.sync.scanner import is_ignored

_TICK_SECONDS = 0.25
# Used only where notifications are unavailable.
_POLL_SECONDS = 5


def watch_directory(
    directory: Path, has_supported_type: Callable[[Path], bool], report: Callable[[str], None]
) -> Generator[bool]:
    """Yield several times a second whether `directory` may have changed.

    The first value is True, and comes after the subscription, so a scan that follows it misses
    nothing. It ends when `directory` is replaced, mounted or unmounted, which voids the
    subscription.
    """
    identity = _get_identity(directory)
    try:
        if identity:
            yield from _receive_notifications(directory, identity, has_supported_type)
            return
    except WatchfilesRustInternalError:  # As after a change to a name that is not UTF-8.
        time.sleep(_TICK_SECONDS)
        yield True
        return
    except (OSError, UnicodeError) as error:  # Such as the limit fs.inotify.max_user_watches.
        if _get_identity(directory) == identity:
            report(f"Scanning every {_POLL_SECONDS} seconds, since notifications failed: {error}")
    next_poll_time = 0.0
    while _get_identity(directory) == identity:
        if is_due := time.monotonic() >= next_poll_time:
            next_poll_time = time.monotonic() + _POLL_SECONDS
        yield is_due
        time.sleep(_TICK_SECONDS)


def _receive_notifications(
    directory: Path, identity: tuple[int, int], has_supported_type: Callable[[Path], bool]
) -> Generator[bool]:
    root, tick_ms = directory.resolve(), int(1000 * _TICK_SECONDS)
    # With a `watch_filter`, a stream of filtered changes would prevent the timeout.
    events = watchfiles.watch(
        root,
        watch_filter=None,
        debounce=tick_ms,
        rust_timeout=tick_ms,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    with contextlib.closing(events):
        next(events)
        yield True
        for changes in events:
            # A directory that is deleted and created again can have the same inode.
            is_root_deleted = (watchfiles.Change.deleted, str(root)) in changes
            if is_root_deleted or _get_identity(directory) != identity:
                return
            yield any(_is_relevant(root, *change, has_supported_type) for change in changes)


def _is_relevant(
    root: Path, change: watchfiles.Change, name: str, has_supported_type: Callable[[Path], bool]
) -> bool:
    path = Path(name)
    if path.name == ".gitignore" or not path.is_relative_to(root):
        return True
    if any(map(is_ignored, path.relative_to(root).parts)):
        return False
    # Any added or deleted name can be a directory.
    return change != watchfiles.Change.modified or has_supported_type(path)


def _get_identity(directory: Path) -> tuple[int, int] | None:
    try:
        metadata = directory.stat()
    except OSError:
        return None
    return metadata.st_dev, metadata.st_ino
