"""Timing and output helpers of all benchmarks."""

import statistics
import time
from collections.abc import Callable


def report_result(label: str, value: float, unit: str, note: str = "") -> None:
    """Print one Markdown table row, so that the output of several benchmarks forms one table."""
    digits = 0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2 if abs(value) >= 1 else 3
    print(f"| {label} | {value:,.{digits}f} {unit} | {note} |", flush=True)


def measure_seconds(operation: Callable[[], object]) -> float:
    start_time = time.perf_counter()
    operation()
    return time.perf_counter() - start_time


def measure_median_ms(operation: Callable[[], object], runs: int = 21) -> float:
    return 1000 * statistics.median(measure_seconds(operation) for _ in range(runs))


def compute_percentile(values: list[float], rank: int) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[rank - 1]
