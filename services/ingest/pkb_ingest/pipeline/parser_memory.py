"""The memory budget that all parser processes share."""

import threading
import time
from typing import NamedTuple

from pkb_ingest.pipeline.parser_process import ParserProcess

_CHECK_INTERVAL_SECONDS = 0.1


class WaitingReservation(NamedTuple):
    byte_count: int
    request_time: float


class MemoryBudget:
    def __init__(self, total_bytes: int, max_process_bytes: int) -> None:
        self.total_bytes = total_bytes
        # One file never takes the whole budget, so that a small file can be parsed beside it.
        self.max_process_bytes = min(max_process_bytes, total_bytes * 3 // 4)
        # Guards `processes` and the state of every pool that shares this budget.
        self.lock = threading.RLock()
        self.processes: list[ParserProcess] = []
        # Those of the queued calls in all pools.
        self.waiting_reservations: list[WaitingReservation] = []
        self._last_check_time = 0.0

    def can_admit(self, reserved_bytes: int, request_time: float) -> bool:
        """Whether a call that reserves `reserved_bytes`, which may be 0, can start now.

        Calls that overtake a waiting reservation must together leave room for it. It therefore
        starts once the calls before it have ended, and small files need not wait meanwhile.
        """
        if reserved_bytes and self._measure_usage() + reserved_bytes > self.total_bytes:
            return False
        return all(
            self._measure_usage(waiting.request_time) + waiting.byte_count + reserved_bytes
            <= self.total_bytes
            for waiting in self.waiting_reservations
            if waiting.request_time < request_time
        )

    def _measure_usage(self, min_admission_time: float = 0) -> int:
        return sum(
            max(process.measure_memory(), process.reserved_bytes)
            for process in self.processes
            if process.is_occupied and process.admission_time >= min_admission_time
        )

    def enforce_limits(self) -> None:
        """Kill processes above `max_process_bytes`, then others until `total_bytes` is met."""
        with self.lock:
            if time.monotonic() - self._last_check_time < _CHECK_INTERVAL_SECONDS:
                return
            self._last_check_time = time.monotonic()
            usage = {process: process.measure_memory() for process in self.processes}
            used_bytes = sum(usage.values())

            def get_eviction_priority(process: ParserProcess) -> tuple[bool, bool, int]:
                unreserved_bytes = usage[process] - process.reserved_bytes
                is_oversized = usage[process] > self.max_process_bytes
                return is_oversized, not process.is_occupied, unreserved_bytes

            for process in sorted(usage, key=get_eviction_priority, reverse=True):
                is_over_limit = usage[process] > self.max_process_bytes
                if usage[process] and (is_over_limit or used_bytes > self.total_bytes):
                    process.bytes_at_eviction = usage[process]
                    process.kill()
                    used_bytes -= usage[process]
