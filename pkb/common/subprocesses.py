"""Child processes that exit when their parent does, even if it is killed."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from typing import Any

# For bulk work, so that searches and other interactive requests get the CPU first.
BULK_NICENESS = 10


def count_usable_cores() -> int:
    """Return the size of this process's CPU affinity mask, which Slurm restricts."""
    return os.process_cpu_count() or 1


def start_subprocess(module: str, *arguments: str, **options: Any) -> subprocess.Popen[bytes]:
    """Run `module`, which should call `exit_with_parent`. `options` are passed to `Popen`."""
    # With -P, no file in the working directory can shadow a module.
    command = [sys.executable, "-P", "-m", module, *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, **options)


def wait_for_output(child: subprocess.Popen[bytes]) -> tuple[int, str]:
    """Return the exit status and output of `child`.

    `communicate` would close its standard input, which makes `exit_with_parent` exit.
    """
    with child:
        assert child.stdout
        output = child.stdout.read().decode()
        return child.wait(), output


@contextlib.contextmanager
def block_stop_signals() -> Iterator[None]:
    """Block the stop signals that terminals and Slurm send to every process at once.

    A child started in the block inherits the signal mask, so even its own handlers never run.
    """
    stop_signals = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, stop_signals)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def exit_with_parent() -> None:
    """Exit at EOF on standard input: the parent holds the pipe open and never writes to it."""

    def wait_for_eof() -> None:
        os.read(0, 1)
        os._exit(1)

    threading.Thread(target=wait_for_eof, name="parent", daemon=True).start()


@contextlib.contextmanager
def kill_on_parent_exit(target: int) -> Iterator[None]:
    """Kill `target` if this process dies in the block, for programs without `exit_with_parent`.

    `target` is a pid as for `os.kill`, so a negative one is a process group.
    """
    script = 'trap "" TERM INT HUP; read _; kill -s KILL -- "$1"'
    with subprocess.Popen(
        ["/bin/sh", "-c", script, "parent-watcher", str(target)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
    ) as watcher:
        try:
            yield
        finally:
            watcher.kill()
