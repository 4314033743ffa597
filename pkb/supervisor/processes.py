"""Starts the services as processes, restarts one that exits or hangs, and stops them in order."""

import contextlib
import json
import logging
import os
import secrets
import signal
import subprocess
import threading
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

from pkb.common import filesystem
from pkb.common.disk_reserve import call_with_reserve
from pkb.common.gateway_url import get_gateway_url
from pkb.common.rpc.client import Peers
from pkb.common.settings import ENV_PREFIX, Settings
from pkb.common.subprocesses import start_subprocess
from pkb.errors import PkbError, Reason
from pkb.supervisor import service_process
from pkb.supervisor.forking import ForkedService
from pkb.supervisor.health import UNREACHABLE, check_health
from pkb.supervisor.lockfile import RunInfo, exit_if_root_is_lost
from pkb.supervisor.ports import reserve_port
from pkb.supervisor.schema_check import ensure_tables
from pkb.supervisor.watchdog import ServiceProcess, Timeouts, watch_process

log = logging.getLogger(__name__)

# Each group stops before the next, because ingest's final snapshot needs the index.
STOP_ORDER = (
    ("gateway",),
    ("answer",),
    ("retrieval", "study", "identity"),
    ("ingest",),
    ("index",),
)
SERVICES = tuple(name for group in STOP_ORDER for name in group)
# These have no tables, so they can start while the database is checked.
WITHOUT_DATABASE = ("index", "gateway", "retrieval", "answer")
WITH_DATABASE = tuple(name for name in SERVICES if name not in WITHOUT_DATABASE)
_STOP_TIMEOUT_SECONDS = 120
_STABLE_UPTIME_SECONDS = 10
_MAX_RESTART_DELAY_SECONDS = 2
_MAX_STARTUP_CRASHES = 3


@dataclass
class _Child:
    process: ServiceProcess
    start_time: float
    crash_count: int


class Supervisor:
    """Runs the services `names`, with the gateway at `listen`. The caller locks the root.

    A service's first process comes from `forked_services`, if it is there.
    """

    def __init__(
        self,
        settings: Settings,
        names: Collection[str],
        listen: tuple[str, int] | None = None,
        forked_services: Mapping[str, ForkedService] | None = None,
    ) -> None:
        self._settings, self._names = settings, names
        self._forked_services = dict(forked_services or {})
        self._children: dict[str, _Child] = {}
        self._stopping = threading.Event()
        requested = dict.fromkeys(SERVICES, ("127.0.0.1", 0))
        if listen:
            requested |= {"gateway": listen, "retrieval": ("127.0.0.1", settings.grpc_port)}
        self._reservations = {name: reserve_port(*endpoint) for name, endpoint in requested.items()}
        addresses = {name: address for name, (address, _) in self._reservations.items()}
        url = get_gateway_url(addresses["gateway"], settings.tls_certificate) if listen else None
        self.run_info = RunInfo(secrets.token_urlsafe(32), url, addresses)

    def __enter__(self) -> Self:
        try:
            self._prepare_directories()
            for name in WITHOUT_DATABASE:
                self._start_service(name)
            ensure_tables(self._settings)
            for name in WITH_DATABASE:
                self._start_service(name)
            self._save_run_info()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._send_command(self._children, service_process.PREPARE_TO_STOP)
        for child in self._children.values():  # A suspended service could not drain.
            child.process.send_signal(signal.SIGCONT)
        for group in STOP_ORDER:
            running = [name for name in group if name in self._children]
            self._send_command(running, service_process.STOP)
            for name in running:
                process = self._children[name].process
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(_STOP_TIMEOUT_SECONDS)
                process.kill()
                process.wait()
        if self._children:
            filesystem.remove_path(self._settings.temp_directory)
        for _address, reservation in self._reservations.values():
            reservation.close()

    def restart_exited_services(self, *, starting: bool) -> None:
        """Restart with exponential backoff. While `starting`, raise if a service cannot start."""
        for name, child in list(self._children.items()):
            status = child.process.poll()
            if status is None:
                continue
            if starting and (
                status == service_process.EXIT_CANNOT_START
                or child.crash_count >= _MAX_STARTUP_CRASHES
            ):
                raise PkbError(
                    Reason.UNAVAILABLE, "service_start_failed", t"The {name} service did not start."
                )
            uptime = time.monotonic() - child.start_time
            crash_count = (
                0 if uptime > _STABLE_UPTIME_SECONDS and not starting else child.crash_count
            )
            if uptime >= min(0.25 * 2 ** min(crash_count, 8), _MAX_RESTART_DELAY_SECONDS):
                log.warning("service died", extra={"died": name, "status": status})
                self._start_service(name, crash_count + 1)
                self._save_run_info()

    def _prepare_directories(self) -> None:
        self._settings.root.chmod(0o700)
        try:
            filesystem.remove_path(filesystem.create_owned_directory(self._settings.temp_directory))
            filesystem.create_owned_directory(self._settings.temp_directory)
        except OSError as error:
            raise PkbError(
                Reason.INVALID,
                "temp_root_not_writable",
                t"PERSONAL_KB_TEMP_ROOT, {self._settings.temp_root}, cannot be written: "
                t"{error.strerror}.",
            ) from None

    def _start_service(self, name: str, crash_count: int = 0) -> None:
        if name not in self._names:
            return
        overrides = {
            f"{ENV_PREFIX}SERVICE_KEY": self.run_info.key,
            f"{ENV_PREFIX}PEERS": json.dumps(self.run_info.addresses),
            f"{ENV_PREFIX}IDLE": str("index" not in self._names),
            "TMPDIR": str(self._settings.temp_directory / name),
            f"{ENV_PREFIX}TEMP_ROOT": str(self._settings.temp_root),
        }
        if self.run_info.url is None:
            overrides[f"{ENV_PREFIX}LOG_LEVEL"] = "WARNING"
        process = self._start_process(name, service_process.SERVICE_ENVIRONMENT | overrides)
        self._children[name] = _Child(process, time.monotonic(), crash_count)
        self.run_info.pids[name] = process.pid
        self._start_watchdog(name, process)

    def _start_process(self, name: str, variables: dict[str, str]) -> ServiceProcess:
        if forked_service := self._forked_services.pop(name, None):
            forked_service.start(variables)
            return forked_service
        # Stdout is reserved for the command's result, such as the token of `pkb token create`.
        return start_subprocess(
            "pkb.supervisor.service_process", name, env=os.environ | variables, stdout=2, bufsize=0
        )

    def _start_watchdog(self, name: str, process: ServiceProcess) -> None:
        peers = Peers(self.run_info.addresses, self.run_info.key)

        def is_responding() -> bool:
            return check_health(peers, name, is_https=self.run_info.is_https) != UNREACHABLE

        arguments = (name, process, is_responding, self._stopping, Timeouts())
        threading.Thread(target=watch_process, args=arguments, name="watchdog", daemon=True).start()

    def _save_run_info(self) -> None:
        try:
            exit_if_root_is_lost(self._settings.root)
            call_with_reserve(self._settings.root, lambda: self.run_info.save(self._settings.root))
        except OSError:  # A full disk must not take a running server down.
            log.exception("run.json not written")

    def _send_command(self, names: Collection[str], command: bytes) -> None:
        for name in names:
            if pipe := self._children[name].process.stdin:
                with contextlib.suppress(BrokenPipeError):
                    pipe.write(command)
