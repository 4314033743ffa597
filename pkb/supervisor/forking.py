"""Forks the services from the supervisor, so that they share its imported libraries.

A fork is safe only while the supervisor has one thread and no gRPC channel. So each service is
forked before the root is locked, imports its own modules, and waits for `ForkedService.start`.
"""

import contextlib
import gc
import importlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NoReturn

import psutil

from pkb.common.logging import configure_logging
from pkb.supervisor import service_process

_COMMON_MODULES = ("pkb.common.rpc.server",)
_DATABASE_MODULES = ("pkb.common.jobs.runner", "sqlalchemy.dialects.sqlite")
_POLL_INTERVAL_SECONDS = 0.005


class ForkedService:
    """A forked process of the service `name`, with the `Popen` methods that the supervisor uses."""

    def __init__(self, name: str) -> None:
        read_descriptor, write_descriptor = os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            _run_child(name, read_descriptor)
        os.close(read_descriptor)
        self.stdin = os.fdopen(write_descriptor, "wb", buffering=0)
        self._exit_status: int | None = None
        # Held while reaping or signalling, because the pid of a reaped process can be reused.
        self._lock = threading.RLock()

    def start(self, variables: Mapping[str, str]) -> None:
        """Run the service, with `variables` added to its environment."""
        with contextlib.suppress(BrokenPipeError):  # It has exited, which `poll` reports.
            self.stdin.write(json.dumps(variables).encode() + b"\n")

    def poll(self) -> int | None:
        with self._lock:
            if self._exit_status is None:
                try:
                    pid, wait_status = os.waitpid(self.pid, os.WNOHANG)
                except ChildProcessError:  # SIGCHLD is ignored, so the status was discarded.
                    pid, wait_status = self.pid, 0
                if pid:
                    self._exit_status = os.waitstatus_to_exitcode(wait_status)
            return self._exit_status

    def wait(self, timeout: float = float("inf")) -> int:
        deadline = time.monotonic() + timeout
        while (status := self.poll()) is None:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired(str(self.pid), timeout)
            time.sleep(_POLL_INTERVAL_SECONDS)
        return status

    def send_signal(self, signal_number: int) -> None:
        with self._lock, contextlib.suppress(ProcessLookupError):
            if self.poll() is None:
                os.kill(self.pid, signal_number)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)


@contextlib.contextmanager
def fork_services(
    without_database: Sequence[str], with_database: Sequence[str]
) -> Iterator[dict[str, ForkedService]]:
    """Yield a process for each name, or none if forking is unsafe. Kill them after the block."""
    services: dict[str, ForkedService] = {}
    try:
        # The system libraries of macOS do not support a fork without exec.
        if sys.platform == "linux" and psutil.Process().num_threads() == 1:
            for modules, names in (
                (_COMMON_MODULES, without_database),
                (_DATABASE_MODULES, with_database),
            ):
                for module in modules:
                    importlib.import_module(module)
                gc.freeze()  # A collection would write to each object, and so copy its page.
                for name in names:
                    services[name] = ForkedService(name)
        yield services
    finally:
        for service in services.values():
            service.kill()
            service.wait()
            service.stdin.close()


def _run_child(name: str, stdin_descriptor: int) -> NoReturn:
    status = 1
    try:
        os.dup2(stdin_descriptor, 0)
        os.dup2(2, 1)
        # A service that held another's pipe open would keep it from noticing the supervisor's exit.
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))
        with contextlib.suppress(OSError):  # The name that `ps` and `top` show.
            Path("/proc/self/comm").write_text(f"pkb-{name}")
        configure_logging(name, "WARNING")
        service_process.import_service(name)
        # Unbuffered, because the supervisor's commands follow this line.
        with os.fdopen(0, "rb", buffering=0, closefd=False) as stdin:
            os.environ.update(json.loads(stdin.readline()))
        tempfile.tempdir = None  # The cached value predates this service's TMPDIR.
        status = service_process.run_supervised_service(name)
    finally:
        # Never unwind into the supervisor's code. After an exception, the supervisor restarts the
        # service with exec, and that process logs the error.
        os._exit(status)
