"""Chooses the job whose step runs next: round-robin among owners, then by run time and cost."""

import math
import threading
import time
from collections import Counter
from collections.abc import Generator
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from pkb.common.jobs.table import Job
from pkb.messages import Message

# Once foreground jobs have been active for BACKGROUND_DELAY_SECONDS without interruption, one
# background step runs in each interval, so that none starves.
BACKGROUND_DELAY_SECONDS = 60.0
BACKGROUND_STEP_INTERVAL_SECONDS = 10.0


@dataclass(frozen=True)
class Progress:
    fraction: float
    stage: str = ""
    detail: Message = field(default_factory=Message)


# A job that yields a future releases its worker thread until the future is done.
Steps = Generator[Progress | Future[Any] | None]


@dataclass(eq=False)
class ActiveJob:
    """A claimed job and its execution state."""

    job: Job
    steps: Steps
    progress: Progress
    run_seconds: float = 0
    is_executing: bool = False
    is_cancelled: bool = False
    has_unsaved_progress: bool = False
    blocked_on: Future[Any] | None = None

    @property
    def is_runnable(self) -> bool:
        is_blocked = self.blocked_on is not None and not self.blocked_on.done()
        return not self.is_executing and (self.is_cancelled or not is_blocked)


class FairScheduler:
    """With `max_step_count` steps executing, only an owner that has none of them gets another."""

    def __init__(self, max_step_count: float = math.inf) -> None:
        self._max_step_count = max_step_count
        self._active_jobs: list[ActiveJob] = []
        self._last_scheduled: dict[str, int] = {}
        self._step_count = 0
        self._last_background_step_time = self._foreground_start_time = time.monotonic()
        self._is_closed = False
        self._condition = threading.Condition()

    def list_jobs(self) -> list[ActiveJob]:
        with self._condition:
            return list(self._active_jobs)

    def add_job(self, active: ActiveJob) -> None:
        with self._condition:
            if not self._has_foreground_job():
                self._foreground_start_time = time.monotonic()
            self._active_jobs.append(active)
            self._condition.notify()

    def acquire_job(self) -> ActiveJob | None:
        """Wait for a runnable job and mark it as executing. Return None after `close`."""
        with self._condition:
            while not self._is_closed:
                if runnable := self._list_runnable_jobs():
                    return self._select_next_job(runnable)
                has_background_job = any(it.job.is_background for it in self._active_jobs)
                self._condition.wait(
                    BACKGROUND_STEP_INTERVAL_SECONDS if has_background_job else None
                )
            return None

    def _has_foreground_job(self) -> bool:
        return not all(active.job.is_background for active in self._active_jobs)

    def _list_runnable_jobs(self) -> list[ActiveJob]:
        runnable = [active for active in self._active_jobs if active.is_runnable]
        executing_owner_ids = [it.job.owner_id for it in self._active_jobs if it.is_executing]
        if len(executing_owner_ids) >= self._max_step_count:
            runnable = [
                active
                for active in runnable
                if not (active.job.is_background or active.job.owner_id in executing_owner_ids)
            ]
        if not self._has_foreground_job():
            return runnable
        background = [active for active in runnable if active.job.is_background]
        next_background_step_time = max(
            self._foreground_start_time + BACKGROUND_DELAY_SECONDS,
            self._last_background_step_time + BACKGROUND_STEP_INTERVAL_SECONDS,
        )
        if background and time.monotonic() >= next_background_step_time:
            return background
        return [
            active for active in runnable if active.is_cancelled or not active.job.is_background
        ]

    def _select_next_job(self, runnable: list[ActiveJob]) -> ActiveJob:
        executing_counts = Counter(
            active.job.owner_id for active in self._active_jobs if active.is_executing
        )

        def get_sort_key(active: ActiveJob) -> tuple[bool, int, int, int, int]:
            owner_id = active.job.owner_id
            # Priority drops each time `run_seconds` doubles. So a new job runs first, and jobs of
            # one level finish sequentially instead of all at the end.
            level = int(math.log2(1 + active.run_seconds))
            return (
                not active.is_cancelled,
                executing_counts[owner_id],
                self._last_scheduled.get(owner_id, 0),
                level,
                active.job.cost,
            )

        selected = min(runnable, key=get_sort_key)
        selected.is_executing = True
        if selected.job.is_background:
            self._last_background_step_time = time.monotonic()
        self._step_count += 1
        self._last_scheduled[selected.job.owner_id] = self._step_count
        return selected

    def release_job(self, active: ActiveJob, *, is_finished: bool) -> None:
        with self._condition:
            active.is_executing = False
            if is_finished:
                self._active_jobs.remove(active)
            self._condition.notify()

    def wake_workers(self) -> None:
        """Call after a blocked job becomes runnable."""
        with self._condition:
            self._condition.notify_all()

    def close(self) -> None:
        with self._condition:
            self._is_closed = True
            self._condition.notify_all()
