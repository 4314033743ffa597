"""Kills a service that has hung, so that the supervisor restarts it."""

import contextlib
import logging
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import psutil

from pkb.supervisor.forking import ForkedService

log = logging.getLogger(__name__)

type ServiceProcess = subprocess.Popen[bytes] | ForkedService

_BUSY_STATUSES = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)


@dataclass(frozen=True)
class Timeouts:
    """All in seconds. The two timeouts count from the last response to a health check."""

    # Counts only time in which no thread runs, or waits for a CPU or for the disk. So it spares a
    # service on a loaded machine, and one that holds the GIL while it loads a snapshot.
    blocked: float = 30
    # Counts all time. It ends an infinite loop, or a start that never finishes.
    total: float = 900
    check_interval: float = 4
    # The most that one failed check counts. A longer gap means that the supervisor was
    # suspended too, as by `scontrol suspend` or a laptop's sleep.
    max_check_duration: float = 10


def watch_process(
    name: str,
    process: ServiceProcess,
    is_responding: Callable[[], bool],
    stopping: threading.Event,
    timeouts: Timeouts,
) -> None:
    """Call `is_responding` periodically until `process` exits or hangs, or `stopping` is set."""
    has_responded = False
    blocked_seconds = total_seconds = 0.0
    last_check_time = time.monotonic()
    while not stopping.wait(timeouts.check_interval) and process.poll() is None:
        if is_responding():
            has_responded = True
            blocked_seconds = total_seconds = 0
        else:
            elapsed = min(time.monotonic() - last_check_time, timeouts.max_check_duration)
            total_seconds += elapsed
            statuses = _get_thread_statuses(process.pid)
            # Before its first response, a service may be waiting for its database.
            may_be_blocked = has_responded or psutil.STATUS_STOPPED in statuses
            if may_be_blocked and statuses.isdisjoint(_BUSY_STATUSES):
                blocked_seconds += elapsed
        last_check_time = time.monotonic()
        is_hung = blocked_seconds >= timeouts.blocked or total_seconds >= timeouts.total
        if is_hung and not stopping.is_set():
            log.error("service hung", extra={"hung": name, "seconds": round(total_seconds)})
            process.kill()
            return


def _get_thread_statuses(pid: int) -> set[str]:
    statuses: set[str] = set()
    with contextlib.suppress(psutil.Error):
        # Only Linux reports the status of each thread.
        threads = psutil.Process(pid).threads() if sys.platform == "linux" else []
        for thread_id in [thread.id for thread in threads] or [pid]:
            with contextlib.suppress(psutil.Error):
                statuses.add(psutil.Process(thread_id).status())
    return statuses
