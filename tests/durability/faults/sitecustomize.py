"""Fault injection for a real server, whose processes load this module through PYTHONPATH.

Files in the last directory of PYTHONPATH, which parser processes inherit too, enable the faults:

- `commit`, `publish`, `remove` or `index` contains a countdown. Ingest decrements it at each step
  of that kind. At zero it renames the file to `crashed` and kills itself.
- `full` makes every fsync fail with ENOSPC.
- `snapshot_crash` kills the index before it publishes a snapshot's manifest.
- `unreadable` contains a regular expression. Parser processes get EIO when they open a match.
- `unremovable` does the same when ingest removes a matching path.
"""

import contextlib
import errno
import os
import re
import signal
import sys
import threading
from pathlib import Path

FAULT_DIRECTORY = Path(os.environ["PYTHONPATH"].rpartition(":")[2])
countdown_lock = threading.Lock()
real_fsync = os.fsync


def fsync(descriptor):
    if (FAULT_DIRECTORY / "full").exists():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    real_fsync(descriptor)


def crash_process(fault_path):
    fault_path.replace(FAULT_DIRECTORY / "crashed")
    os.kill(os.getpid(), signal.SIGKILL)


def decrement_countdown(step):
    countdown_path = FAULT_DIRECTORY / step
    with countdown_lock, contextlib.suppress(FileNotFoundError), countdown_path.open("r+") as file:
        remaining_count = int(file.read())
        if remaining_count == 0:
            crash_process(countdown_path)
        file.seek(0)
        file.write(f"{remaining_count - 1:<9}")


def wrap_with_countdown(step, function):
    def call_with_countdown(*arguments):
        decrement_countdown(step)
        return function(*arguments)

    return call_with_countdown


def patch_ingest():
    from pkb.common import filesystem
    from pkb.common.database.engine import Database
    from pkb_ingest.indexing.replay import JournalReplayer

    real_write, real_fsync_directory = Database.write, filesystem.fsync_directory

    @contextlib.contextmanager
    def write(database):
        with real_write(database) as db:
            yield db
            decrement_countdown("commit")

    Database.write = write
    filesystem.fsync_directory = wrap_with_countdown("publish", real_fsync_directory)
    filesystem.remove_path = wrap_with_countdown("remove", filesystem.remove_path)
    JournalReplayer._write_changes = wrap_with_countdown("index", JournalReplayer._write_changes)


def crash_before_manifest(event, arguments):
    if (
        event == "os.rename"
        and str(arguments[1]).endswith(".json")
        and (FAULT_DIRECTORY / "snapshot_crash").exists()
    ):
        crash_process(FAULT_DIRECTORY / "snapshot_crash")


def inject_io_error(fault_name, audit_event):
    def raise_if_matching(event, arguments):
        if event == audit_event and "/files/" in (path := str(arguments[0])):
            with contextlib.suppress(FileNotFoundError):
                if (pattern := (FAULT_DIRECTORY / fault_name).read_text()) and re.search(
                    pattern, path
                ):
                    raise OSError(errno.EIO, os.strerror(errno.EIO))

    sys.addaudithook(raise_if_matching)


class ServiceImportHook:
    """Identifies a service by its main module, because a forked one has no arguments of its own."""

    def find_spec(self, name, path, target=None):
        if name == "pkb_ingest.main":
            patch_ingest()
            inject_io_error("unremovable", "os.remove")
        elif name == "pkb_index.main":
            sys.addaudithook(crash_before_manifest)


os.fsync = fsync
sys.meta_path.insert(0, ServiceImportHook())
if "pkb_ingest.pipeline.parser_worker" in sys.orig_argv:
    inject_io_error("unreadable", "open")
