"""Claims a service's jobs and runs them. Each job table is run by one process."""

import dataclasses
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any, Self

import sqlalchemy as sa
from prometheus_client import Counter

from pkb.common.database.engine import Database
from pkb.common.jobs.scheduler import ActiveJob, FairScheduler, Progress, Steps
from pkb.common.jobs.table import ATTEMPTS_EXHAUSTED, FAILED, QUEUED, RUNNING, Job, JobTable
from pkb.common.logging import request_id
from pkb.common.rpc.server import METRICS
from pkb.common.settings import Settings
from pkb.errors import PkbError, Reason, to_pkb_error
from pkb.messages import Message

log = logging.getLogger(__name__)

STALL_TIMEOUT_SECONDS = 15
_TICK_SECONDS = 1.0
# The minimum interval between two claims while jobs are queued, so that each claims several.
_BACKLOG_CLAIM_INTERVAL_SECONDS = 0.025
_DRAIN_TIMEOUT_SECONDS = 5
_MAX_BACKOFF_SECONDS = 60

# A generator function that yields between small steps. It must be idempotent.
JobHandler = Callable[[Job], Steps]
# Called in the transaction that marks a job as permanently failed.
FailureCallback = Callable[[sa.Connection, Job, Message], None]


class RetryLater(Exception):
    """Raised by a handler to wait for a dependency that will recover. It consumes no attempt."""


class RetryWithBackoff(Exception):
    """Like `RetryLater`, for an error that may persist: the delay doubles until progress."""

    def __init__(self, message: Message) -> None:
        super().__init__(message)
        self.message = message


class JobRunner:
    """Runs the jobs of one table on `worker_count` threads.

    A job that raises a transient `PkbError`, or any other exception, is retried with exponential
    backoff, and an interrupted job is requeued. Both consume an attempt, but the attempt count is
    reset when the job exceeds its previous progress.

    Another `spare_worker_count` threads serve only owners that have no executing step.
    """

    def __init__(
        self,
        database: Database,
        jobs: JobTable,
        handlers: Mapping[str, JobHandler],
        settings: Settings,
        *,
        worker_count: int = 2,
        spare_worker_count: int = 0,
        on_failure: FailureCallback = lambda db, job, error: None,
    ) -> None:
        self._database, self._jobs, self._handlers = database, jobs, handlers
        self._settings, self._on_failure = settings, on_failure
        self._max_jobs_per_owner = 2 * worker_count
        c = jobs.c
        self._status_query = sa.select(c.status).where(c.id == sa.bindparam("job"))
        self._queues_query = (
            sa.select(c.owner_id, ~jobs.is_foreground).where(c.status == QUEUED).distinct()
        )
        due_query = (
            self._build_job_query()
            .where(c.status == QUEUED, c.owner_id == sa.bindparam("owner"))
            .where(c.not_before <= sa.bindparam("now"))
            .order_by(c.cost)
            .limit(self._max_jobs_per_owner + 1)  # The last row shows a backlog.
        )
        self._due_foreground_query = due_query.where(jobs.is_foreground)
        self._due_background_query = due_query.where(~jobs.is_foreground)
        self._stalled_query = self._build_job_query().where(
            c.status == RUNNING, c.updated_at <= sa.bindparam("max_update_time")
        )
        self._scheduler = FairScheduler(worker_count)
        # Whether the last claim left a due foreground job in the queue.
        self.has_backlog = False
        # Job id to the number of `RetryWithBackoff` errors since the job last made progress.
        self._backoff_counts: dict[str, int] = {}
        self._wake_event = threading.Event()
        self._is_stopping = False
        self._claim_lock = threading.Lock()
        self._threads = [
            threading.Thread(target=self._run_dispatcher, name="jobs", daemon=True)
        ] + [
            threading.Thread(target=self._run_worker, name="job", daemon=True)
            for _ in range(worker_count + spare_worker_count)
        ]
        self._outcome_counter = Counter(
            f"pkb_{jobs.table.name}", "Finished job runs", ["kind", "outcome"], registry=METRICS
        )

    def __enter__(self) -> Self:
        self._requeue_stalled(0)
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Drain: wait for the executing steps, then requeue their jobs and refund the attempts."""
        self._is_stopping = True
        self.wake()
        self._scheduler.close()
        deadline = time.monotonic() + _DRAIN_TIMEOUT_SECONDS
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
        self._save_progress()
        with self._database.write() as db:
            for active in self._scheduler.list_jobs():
                self._requeue_and_refund_attempt(db, active.job, 0)

    def wake(self) -> None:
        self._wake_event.set()

    def cancel(self, resource_id: str) -> None:
        """Stop the jobs of `resource_id` at their next step. Delete their rows first."""
        with self._claim_lock:
            for active in self._scheduler.list_jobs():
                if active.job.resource_id == resource_id:
                    active.is_cancelled = True
        self._scheduler.wake_workers()

    def get_active_resource_ids(self) -> set[str]:
        """Return the resource ids of the active jobs, including cancelled ones not yet stopped."""
        with self._claim_lock:
            return {active.job.resource_id for active in self._scheduler.list_jobs()}

    def _run_dispatcher(self) -> None:
        last_tick_time = time.monotonic()
        while not self._is_stopping:
            self._wake_event.clear()
            try:
                if time.monotonic() - last_tick_time >= _TICK_SECONDS:
                    last_tick_time = time.monotonic()
                    self._save_progress()
                    self._requeue_stalled(STALL_TIMEOUT_SECONDS)
                with self._claim_lock:
                    self._claim_jobs()
            except Exception:
                log.exception("dispatch failed")
                time.sleep(_TICK_SECONDS)
            if self.has_backlog:
                time.sleep(_BACKLOG_CLAIM_INTERVAL_SECONDS)
            self._wake_event.wait(_TICK_SECONDS)

    def _claim_jobs(self) -> None:
        with self._database.read() as db:
            self._cancel_replaced_jobs(db)
            selected = self._select_claimable_jobs(db)
        if not selected:
            return
        claimed = []
        with self._database.write() as db:
            for queued in selected:
                job = dataclasses.replace(queued, attempts=queued.attempts + 1)
                if self._jobs.update_if_status(
                    db, job.id, QUEUED, status=RUNNING, attempts=job.attempts
                ):
                    claimed.append(job)
        for job in claimed:
            self._scheduler.add_job(ActiveJob(job, self._run_job(job), Progress(job.progress)))

    def _cancel_replaced_jobs(self, db: sa.Connection) -> None:
        """Stop the background jobs whose row is gone: they would delay their replacements."""
        c = self._jobs.c
        if background := {
            it.job.id: it for it in self._scheduler.list_jobs() if it.job.is_background
        }:
            existing_ids = db.scalars(sa.select(c.id).where(c.id.in_(background)))
            for job_id in background.keys() - existing_ids:
                background[job_id].is_cancelled = True
                self._scheduler.wake_workers()

    def _select_claimable_jobs(self, db: sa.Connection) -> list[Job]:
        owner_ids: dict[bool, list[str]] = {False: [], True: []}
        for owner_id, is_background in db.execute(self._queues_query):
            owner_ids[is_background].append(owner_id)
        foreground = self._list_due_jobs(db, self._due_foreground_query, owner_ids[False])
        background = self._list_due_jobs(db, self._due_background_query, owner_ids[True])
        selected = self._select_cheapest_jobs(foreground, is_background=False)
        self.has_backlog = len(selected) < sum(map(len, foreground.values()))
        return selected + self._select_cheapest_jobs(background, is_background=True)

    def _list_due_jobs(
        self, db: sa.Connection, query: sa.Select[*tuple[Any, ...]], owner_ids: list[str]
    ) -> dict[str, list[Job]]:
        now = time.time()
        return {
            owner_id: [Job(*row) for row in db.execute(query, {"owner": owner_id, "now": now})]
            for owner_id in owner_ids
        }

    def _select_cheapest_jobs(
        self, due_jobs_by_owner: Mapping[str, list[Job]], *, is_background: bool
    ) -> list[Job]:
        """Return each owner's cheapest due jobs of one priority, up to a limit of active ones.

        A job that costs under half of the owner's cheapest active job is exempt from that limit.
        """
        active_jobs = self._scheduler.list_jobs()
        active_resource_ids = {active.job.resource_id for active in active_jobs}
        costs: dict[str, list[int]] = defaultdict(list)
        for active in active_jobs:
            if active.job.is_background == is_background:
                costs[active.job.owner_id].append(active.job.size)
        max_count = 1 if is_background else self._max_jobs_per_owner
        selected = []
        for owner_id, due_jobs in due_jobs_by_owner.items():
            # Refilling at half the limit needs fewer transactions than one per finished job.
            job_limit = max_count if len(costs[owner_id]) <= max_count // 2 else 0
            for job in due_jobs:
                is_admitted = (
                    len(costs[owner_id]) < job_limit or job.size < min(costs[owner_id]) / 2
                )
                if is_admitted and job.resource_id not in active_resource_ids:
                    selected.append(job)
                    active_resource_ids.add(job.resource_id)
                    costs[owner_id].append(job.size)
        return selected

    def _build_job_query(self) -> sa.Select[*tuple[Any, ...]]:
        return sa.select(*(self._jobs.c[field.name] for field in dataclasses.fields(Job)))

    def _run_job(self, job: Job) -> Steps:
        yield from self._handlers[job.kind](job)
        with self._database.read() as db:
            status = db.scalar(self._status_query, {"job": job.id})
        if status == RUNNING:
            with self._database.write() as db:
                self._jobs.finish(db, job)

    def _run_worker(self) -> None:
        while active := self._scheduler.acquire_job():
            request_id.set(active.job.id[:16])
            outcome: str | None = "stalled"
            try:
                outcome = self._run_step(active)
            except Exception:  # Its row was not updated, so it is requeued as stalled.
                log.exception("job lost")
            self._scheduler.release_job(active, is_finished=outcome is not None)
            if outcome not in (None, "postponed"):
                self._backoff_counts.pop(active.job.id, None)
            if outcome:
                self._outcome_counter.labels(active.job.kind, outcome).inc()
                self.wake()

    def _run_step(self, active: ActiveJob) -> str | None:
        """Run one step of `active`. Return the outcome if that ended its run, or else None."""
        start_time = time.monotonic()
        try:
            if active.is_cancelled:
                active.steps.close()
                return "cancelled"
            progress = next(active.steps)
        except StopIteration:
            return "succeeded"
        except RetryLater:
            with self._database.write() as db:
                self._requeue_and_refund_attempt(db, active.job, self._settings.retry_seconds)
            return "postponed"
        except RetryWithBackoff as retry:
            return self._postpone_with_backoff(active.job, retry.message)
        except Exception as exception:
            return (
                "cancelled" if active.is_cancelled else self._handle_failure(active.job, exception)
            )
        active.run_seconds += time.monotonic() - start_time
        if isinstance(progress, Future):
            active.blocked_on = progress
            progress.add_done_callback(lambda _: self._scheduler.wake_workers())
        elif progress:
            if progress.fraction > active.progress.fraction:
                active.job = dataclasses.replace(active.job, attempts=1, progress=progress.fraction)
                self._backoff_counts.pop(active.job.id, None)
            fraction = max(progress.fraction, active.progress.fraction)
            active.progress, active.has_unsaved_progress = (
                dataclasses.replace(progress, fraction=fraction),
                True,
            )
        return None

    def _postpone_with_backoff(self, job: Job, message: Message) -> str:
        count = self._backoff_counts[job.id] = self._backoff_counts.get(job.id, 0) + 1
        delay = self._compute_retry_delay(count)
        fields = {"kind": job.kind, "resource_id": job.resource_id, "delay_seconds": delay}
        log.warning("job postponed", extra=fields)
        with self._database.write() as db:
            self._requeue_and_refund_attempt(db, job, delay, message)
        return "postponed"

    def _compute_retry_delay(self, failure_count: int) -> float:
        delay = self._settings.retry_seconds * 2.0 ** min(failure_count - 1, 32)
        return min(delay, _MAX_BACKOFF_SECONDS)

    def _handle_failure(self, job: Job, exception: Exception) -> str:
        error = to_pkb_error(exception)
        fields = {"kind": job.kind, "attempt": job.attempts, "reason": Reason.Name(error.reason)}
        fields["resource_id"] = job.resource_id
        log.warning("job failed", extra=fields, exc_info=not isinstance(exception, PkbError))
        with self._database.write() as db:
            if error.reason == Reason.DISK_FULL:  # Transient, and not caused by the job.
                self._requeue_and_refund_attempt(
                    db, job, 10 * self._settings.retry_seconds, error.detail
                )
            elif error.transient and job.attempts < self._settings.max_attempts:
                self._requeue(db, job, self._compute_retry_delay(job.attempts), error.detail)
            else:
                is_internal = error.reason == Reason.INTERNAL
                self._mark_failed(db, job, ATTEMPTS_EXHAUSTED if is_internal else error.detail)
                return "failed"
        return "retried"

    def _requeue(
        self, db: sa.Connection, job: Job, delay: float, error: Message | None = None
    ) -> None:
        values = {"not_before": time.time() + delay, "attempts": job.attempts, "error": error}
        self._jobs.update_if_status(
            db, job.id, RUNNING, status=QUEUED, progress=job.progress, **values
        )

    def _requeue_and_refund_attempt(
        self, db: sa.Connection, job: Job, delay: float, error: Message | None = None
    ) -> None:
        self._requeue(db, dataclasses.replace(job, attempts=job.attempts - 1), delay, error)

    def _mark_failed(self, db: sa.Connection, job: Job, error: Message) -> None:
        if self._jobs.update_if_status(db, job.id, RUNNING, status=FAILED, error=error):
            self._on_failure(db, job, error)

    def _save_progress(self) -> None:
        if unsaved := [
            active for active in self._scheduler.list_jobs() if active.has_unsaved_progress
        ]:
            with self._database.write() as db:
                for active in unsaved:
                    active.has_unsaved_progress = False
                    fraction, stage, detail = dataclasses.astuple(active.progress)
                    values = {"progress": fraction, "stage": stage, "detail": detail}
                    self._jobs.update_if_status(
                        db, active.job.id, RUNNING, attempts=active.job.attempts, **values
                    )

    def _requeue_stalled(self, min_age_seconds: float) -> None:
        """Requeue RUNNING rows that no worker holds and that are older than `min_age_seconds`.

        Active jobs need no check, because each step has its own timeout.
        """
        active_ids = {active.job.id for active in self._scheduler.list_jobs()}
        parameters = {"max_update_time": time.time() - min_age_seconds}
        with self._database.read() as db:
            rows = db.execute(self._stalled_query, parameters)
            stalled = [Job(*row) for row in rows if row.id not in active_ids]
        if not stalled:
            return
        with self._database.write() as db:
            for job in stalled:
                if job.attempts >= self._settings.max_attempts:
                    self._mark_failed(db, job, ATTEMPTS_EXHAUSTED)
                else:
                    self._requeue(db, job, 0)
        log.info("stalled jobs found", extra={"count": len(stalled)})
