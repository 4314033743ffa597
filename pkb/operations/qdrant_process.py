"""A private Qdrant server that runs for the duration of one `pkb serve`, on a shared node."""

import contextlib
import os
import secrets
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from pkb.common import filesystem
from pkb.common.settings import ENV_PREFIX, Settings
from pkb.common.subprocesses import block_stop_signals, kill_on_parent_exit
from pkb.errors import PkbError, Reason
from pkb.supervisor.lockfile import lock_root
from pkb.supervisor.ports import reserve_port
from pkb.supervisor.temp_files import get_qdrant_directory

_HOST = "127.0.0.1"
_STARTUP_TIMEOUT_SECONDS = 120


@contextlib.contextmanager
def run_qdrant(settings: Settings, program: str) -> Iterator[dict[str, str]]:
    """Run `program`, and yield the environment variables that configure a server to use it.

    If Qdrant exits during the block, this process receives SIGTERM.
    """
    executable = shutil.which(program)
    if not executable:
        raise PkbError(
            Reason.INVALID, "qdrant_program_not_found", t"There is no Qdrant program at {program}."
        )
    if settings.qdrant_url:
        raise PkbError(
            Reason.INVALID,
            "qdrant_url_already_set",
            t"PERSONAL_KB_QDRANT_URL names another Qdrant. Unset it.",
        )
    directory = get_qdrant_directory(settings)
    with lock_root(settings.root):  # A running server may be using the directory.
        filesystem.remove_path(filesystem.create_owned_directory(directory))
        filesystem.create_owned_directory(directory)
    key, (port, grpc_port) = secrets.token_urlsafe(32), _find_free_ports(2)
    options = {
        "SERVICE__HOST": _HOST,
        "SERVICE__HTTP_PORT": port,
        "SERVICE__GRPC_PORT": grpc_port,
        "SERVICE__API_KEY": key,
        "SERVICE__ENABLE_CORS": "false",
        "STORAGE__STORAGE_PATH": directory / "storage",
        "STORAGE__SNAPSHOTS_PATH": directory / "snapshots",
        "STORAGE__TEMP_PATH": directory / "temp",
        "CLUSTER__ENABLED": "false",
        "TELEMETRY_DISABLED": "true",
        "LOG_LEVEL": "WARN",
    }
    process = _start_qdrant(Path(executable).absolute(), directory, options)
    stopping, crashed = threading.Event(), threading.Event()

    def watch_process() -> None:
        process.wait()
        if not stopping.is_set():
            # Another user could now bind its port, so it is not restarted.
            crashed.set()
            os.kill(os.getpid(), signal.SIGTERM)

    try:
        with kill_on_parent_exit(process.pid):
            _wait_until_listening(process, port)
            threading.Thread(target=watch_process, name="qdrant", daemon=True).start()
            yield {
                f"{ENV_PREFIX}QDRANT_URL": f"http://{_HOST}:{port}",
                f"{ENV_PREFIX}QDRANT_API_KEY": key,
            }
    finally:
        stopping.set()
        process.kill()  # Its storage can be rebuilt from the root.
        process.wait()
        filesystem.remove_path(directory)
    if crashed.is_set():
        raise PkbError(
            Reason.UNAVAILABLE, "qdrant_exited", t"Qdrant exited with status {process.returncode}."
        )


def _find_free_ports(count: int) -> list[int]:
    reserved = [reserve_port(_HOST, 0) for _ in range(count)]
    for _, reservation in reserved:
        reservation.close()
    return [int(address.rpartition(":")[2]) for address, _ in reserved]


def _start_qdrant(
    program: Path, directory: Path, options: dict[str, object]
) -> subprocess.Popen[bytes]:
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith("QDRANT_")
    }
    environment = inherited | {f"QDRANT__{name}": str(value) for name, value in options.items()}
    try:
        with block_stop_signals():  # The final snapshot needs Qdrant.
            return subprocess.Popen(
                [program], cwd=directory, env=environment, stdout=sys.stderr, umask=0o077
            )
    except OSError as error:
        raise PkbError(
            Reason.INVALID,
            "qdrant_program_not_executable",
            t"{program} does not run: {error.strerror}.",
        ) from None


def _wait_until_listening(process: subprocess.Popen[bytes], port: int) -> None:
    """Wait until `process` itself listens on `port`, so that no other one receives the API key."""
    deadline = time.monotonic() + _STARTUP_TIMEOUT_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(psutil.Error):
            for connection in psutil.Process(process.pid).net_connections("tcp"):
                if connection.status == psutil.CONN_LISTEN and tuple(connection.laddr) == (
                    _HOST,
                    port,
                ):
                    return
        time.sleep(0.05)
    raise PkbError(
        Reason.UNAVAILABLE,
        "qdrant_start_failed",
        t"Qdrant did not start. Its output, above, has the cause.",
    )
