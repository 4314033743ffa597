"""The entry point of a service's process: `python -m pkb.supervisor.service_process NAME`.

It runs `pkb_NAME.main.serve(settings, stopping)`, which returns once `stopping` is set.
"""

import gc
import importlib
import logging
import os
import signal
import sys
import threading
from types import ModuleType

from pkb.common import filesystem
from pkb.common.logging import configure_logging
from pkb.common.settings import Settings, load_settings
from pkb.errors import PkbError

# The exit status after an error that a restart cannot fix. The cause has been printed.
EXIT_CANNOT_START = os.EX_CONFIG

# Commands that the supervisor writes to a service's standard input.
PREPARE_TO_STOP, STOP = b"w", b"s"

# These store nothing on disk, so they can have several replicas.
STATELESS = ("gateway", "retrieval", "answer")

SERVICE_ENVIRONMENT = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "GRPC_VERBOSITY": "NONE",
    # A process that uses gRPC forks only to exec, so gRPC need not stop its threads for it.
    "GRPC_ENABLE_FORK_SUPPORT": "0",
    # NumPy's threads would only busy-wait and compete with the embedder's.
    "OPENBLAS_NUM_THREADS": "1",
}


def run_service(name: str, settings: Settings, stopping: threading.Event) -> int:
    """Return the exit status. Pass it to `os._exit`, so that no leftover thread delays the exit."""
    os.umask(0o077)
    configure_logging(name, settings.log_level)
    try:
        _reset_temp_directory(name, settings)
        import_service(name).serve(settings, stopping)
    except PkbError as error:
        print(f"The {name} service cannot start. {error}", file=sys.stderr, flush=True)
        return EXIT_CANNOT_START
    except Exception:
        logging.getLogger("pkb.supervisor.service_process").exception("service failed")
        return 1
    return 0


def import_service(name: str) -> ModuleType:
    # Imports create many objects and no garbage, so the garbage collector can skip them.
    gc.disable()
    main = importlib.import_module(f"pkb_{name}.main")
    gc.freeze()
    gc.set_threshold(20_000)  # Otherwise it rescans each batch of rows while it is built.
    gc.enable()
    return main


def _reset_temp_directory(name: str, settings: Settings) -> None:
    if name not in STATELESS:
        filesystem.remove_path(filesystem.create_owned_directory(settings.temp_directory) / name)
        filesystem.create_directory(settings.temp_directory / name)


def listen_for_stop() -> threading.Event:
    """Return an event that is set when this service must stop.

    Terminals, Slurm and systemd signal every process at once, but the index must outlast ingest's
    final snapshot. So SIGTERM stops a service only if the supervisor is not stopping too.
    """
    stopping, supervisor_stopping = threading.Event(), threading.Event()

    def read_commands() -> None:
        while command := os.read(0, 1):
            (stopping if command == STOP else supervisor_stopping).set()
        os._exit(1)

    def handle_sigterm() -> None:
        if not supervisor_stopping.wait(1):
            stopping.set()

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=handle_sigterm).start())
    threading.Thread(target=read_commands, name="supervisor", daemon=True).start()
    return stopping


def run_supervised_service(name: str) -> int:
    # A supervisor's services call each other on loopback, without TLS.
    supervised_settings = load_settings().model_copy(update={"tls_authority": None})
    return run_service(name, supervised_settings, listen_for_stop())


if __name__ == "__main__":
    os.environ.update(SERVICE_ENVIRONMENT)
    os._exit(run_supervised_service(sys.argv[1]))
