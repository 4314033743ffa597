import contextlib
import os
import signal


@contextlib.contextmanager
def suspend_service(server, service):
    """Stop the process of `service` with SIGSTOP. The block may kill it."""
    pid = server.read_run_file()["pids"][service]
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)
