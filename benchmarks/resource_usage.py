"""Memory and CPU usage of a server's processes."""

import contextlib
import threading
from collections.abc import Callable, Iterable

import psutil


def measure_memory_mib(processes: Iterable[psutil.Process]) -> float:
    """Proportional set size, so that shared pages count once."""
    total = 0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 2**20


def get_cpu_seconds(processes: Iterable[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def measure_added_memory_mib(
    processes: list[psutil.Process], operation: Callable[[], object]
) -> float:
    """Return the peak increase in the resident memory of `processes` during `operation`."""

    def get_rss_bytes() -> int:
        return sum(process.memory_info().rss for process in processes)

    samples, done = [get_rss_bytes()], threading.Event()

    def sample_memory() -> None:
        while not done.wait(0.01):
            samples.append(get_rss_bytes())

    sampler = threading.Thread(target=sample_memory)
    sampler.start()
    try:
        operation()
    finally:
        done.set()
        sampler.join()
    return (max(samples) - samples[0]) / 2**20
