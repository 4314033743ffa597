"""Ensures that one host writes a root.

The owner holds the lock on `run.lock`, and describes itself in `run.json`. Some mounts keep locks
local to each host, so the owner also updates that file's modification time as a heartbeat.
"""

import contextlib
import json
import logging
import os
import socket
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

from pkb.common import filesystem
from pkb.common.file_locks import read_lock_label, release_lock, try_acquire_lock
from pkb.errors import PkbError, Reason

log = logging.getLogger(__name__)

RUN_FILE = "run.json"
LOCK_FILE = "run.lock"
# A lock for each service that `pkb service` has run. Its label is the name of the host.
SERVICE_LOCKS = "services"
_LOCK_TIMEOUT_SECONDS = 60
_POLL_SECONDS = 0.05
_HEARTBEAT_INTERVAL_SECONDS = 3
# A heartbeat older than this by the local clock has expired, and is not watched first.
_MAX_CLOCK_SKEW_SECONDS = 600
# Read once: DHCP can rename a host, and a server must not take its own `run.json` for another's.
_HOSTNAME = socket.gethostname()


@dataclass
class RunInfo:
    key: str = field(repr=False)
    # None for an operator's command, which runs only the services that it needs.
    url: str | None
    addresses: dict[str, str]
    pids: dict[str, int] = field(default_factory=dict)
    host: str = _HOSTNAME
    pid: int = field(default_factory=os.getpid)
    # Seconds without a heartbeat after which another host may take the root. 0: none is sent.
    heartbeat_timeout: float = 30

    @property
    def is_https(self) -> bool:
        return (self.url or "").startswith("https:")

    def save(self, root: Path) -> None:
        filesystem.write_atomic(root / RUN_FILE, json.dumps(asdict(self)).encode())


class _Heartbeat(NamedTuple):
    run: RunInfo
    timestamp: float


class RootInUseError(PkbError):
    def __init__(self, run: RunInfo) -> None:
        super().__init__(
            Reason.CONFLICT,
            "root_in_use",
            t"A server already runs on this root: process {run.pid} on {run.host}, at {run.url}.",
        )
        self.run = run


@contextlib.contextmanager
def lock_root(root: Path) -> Iterator[None]:
    """Hold the lock on `root`. Wait for a command, but raise `RootInUseError` for a server."""
    _acquire_root_lock(root)
    try:
        _wait_for_remote_owner(root)
        with _send_heartbeats(root):
            yield
    finally:
        release_lock(root / LOCK_FILE)


def try_lock_root_file(
    root: Path, name: str, *, shared: bool = False, label: str | None = None
) -> bool:
    """Call `try_acquire_lock` on `root / name`, and create its directory first."""
    try:
        filesystem.create_directory((root / name).parent)
        return try_acquire_lock(root / name, shared=shared, label=label)
    except OSError as error:
        raise PkbError(
            Reason.INVALID,
            "root_not_writable",
            t"PERSONAL_KB_ROOT, {root}, cannot be written or locked: {error.strerror}.",
        ) from None


def find_server(root: Path) -> RunInfo | None:
    """Return the server that runs on `root`, if any.

    A killed server leaves its `run.json` behind, but not its lock or its heartbeat.
    """
    is_locked = read_lock_label(root / LOCK_FILE) is not None
    heartbeat = _read_heartbeat(root)
    if heartbeat is None or not heartbeat.run.url:
        return None
    is_recent = time.time() - heartbeat.timestamp < heartbeat.run.heartbeat_timeout
    return heartbeat.run if is_locked or (_is_remote(heartbeat.run) and is_recent) else None


def find_standalone_services(root: Path) -> dict[str, str]:
    """Return the host name of each service that `pkb service` runs on `root`."""
    hosts = {path.name: read_lock_label(path) for path in sorted((root / SERVICE_LOCKS).glob("*"))}
    return {name: host for name, host in hosts.items() if host is not None}


def require_this_host(run: RunInfo) -> None:
    if run.host != _HOSTNAME:
        raise PkbError(
            Reason.CONFLICT,
            "server_on_another_host",
            t"The server of this root runs on {run.host}. Run this command there.",
        )


def _acquire_root_lock(root: Path) -> None:
    deadline = time.monotonic() + _LOCK_TIMEOUT_SECONDS
    while not try_lock_root_file(root, LOCK_FILE):
        if run := find_server(root):
            raise RootInUseError(run)
        if hosts := find_standalone_services(root):
            raise PkbError(
                Reason.CONFLICT,
                "root_held_by_services",
                t"`pkb service` runs {list(hosts)} on this root. Stop it.",
            )
        _sleep_before_retry(deadline)


def _wait_for_remote_owner(root: Path) -> None:
    """Return once no other host sends heartbeats. It watches for change, since clocks differ."""
    deadline = time.monotonic() + _LOCK_TIMEOUT_SECONDS
    previous, last_change_time = None, time.monotonic()
    while (heartbeat := _read_heartbeat(root)) and _is_remote(heartbeat.run):
        run = heartbeat.run
        if previous is None:
            if time.time() - heartbeat.timestamp > _MAX_CLOCK_SKEW_SECONDS:
                return
            message = f"Waiting {run.heartbeat_timeout:g} seconds for a heartbeat from {run.host}."
            print(message, file=sys.stderr, flush=True)
        elif heartbeat != previous:
            if run.url:
                raise RootInUseError(run)
            last_change_time = time.monotonic()
        elif time.monotonic() - last_change_time > run.heartbeat_timeout:
            return
        previous = heartbeat
        _sleep_before_retry(deadline)


def _sleep_before_retry(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise PkbError(
            Reason.CONFLICT,
            "root_held_by_command",
            t"Another pkb command holds this root. Try later.",
        )
    time.sleep(_POLL_SECONDS)


@contextlib.contextmanager
def _send_heartbeats(root: Path) -> Iterator[None]:
    stopping = threading.Event()

    def send_periodically() -> None:
        while not stopping.wait(_HEARTBEAT_INTERVAL_SECONDS):
            with contextlib.suppress(OSError):
                exit_if_root_is_lost(root)
                os.utime(root / RUN_FILE)  # Unlike a write, it needs no free space.

    for path in root.glob(f"{RUN_FILE}*"):  # Also temporary files of a killed `RunInfo.save`.
        filesystem.remove_path(path)
    with contextlib.suppress(OSError):  # A command must also work on a full disk.
        RunInfo(key="", url=None, addresses={}).save(root)
    thread = threading.Thread(target=send_periodically, name="heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
        exit_if_root_is_lost(root)
        filesystem.remove_path(root / RUN_FILE)


def exit_if_root_is_lost(root: Path) -> None:
    """Exit without a drain, which would write the root. The services exit with this process."""
    if (heartbeat := _read_heartbeat(root)) and _is_remote(heartbeat.run):
        log.error("another host took the root", extra={"host": heartbeat.run.host})
        os._exit(1)


def _read_heartbeat(root: Path) -> _Heartbeat | None:
    try:
        # NFS revalidates its attribute cache at an open, and not at a stat.
        with (root / RUN_FILE).open("rb") as file:
            run = RunInfo(**{"heartbeat_timeout": 0} | json.load(file))
            return _Heartbeat(run, os.fstat(file.fileno()).st_mtime)
    except FileNotFoundError, ValueError, TypeError:
        return None


def _is_remote(run: RunInfo) -> bool:
    """Return whether `run` is on another host and sends heartbeats."""
    return run.host != _HOSTNAME and run.heartbeat_timeout > 0
