"""Durable jobs, in this process, on each kind of database."""

import contextlib
import errno
import threading
import time
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pkb.common.database.engine import Database
from pkb.common.jobs import runner
from pkb.common.jobs.runner import JobRunner, RetryLater
from pkb.common.jobs.scheduler import ActiveJob, FairScheduler, Progress
from pkb.common.jobs.table import Job
from pkb.errors import PkbError, Reason
from pkb_identity.tables import jobs
from testkit.polling import wait_until


def describe_error(error):
    return error and (error.code if error.code == "attempts_exhausted" else error.text)


class Queue:
    def __init__(self, database, settings):
        self.database, self.settings = database, settings
        self.failed_resource_ids = []

    def create_runner(self, handler, **options):
        """Return a runner with its own connections and write lock, like another process's."""
        return JobRunner(
            Database(self.settings, "test"),
            jobs,
            {"work": handler},
            self.settings,
            on_failure=lambda db, job, error: self.failed_resource_ids.append(job.resource_id),
            **options,
        )

    def add(self, *resource_ids, owner="ada", cost=0, **values):
        with self.database.write() as db:
            for resource_id in resource_ids:
                jobs.update_if_status(
                    db, jobs.add(db, owner, "work", resource_id, cost), "queued", **values
                )

    def get_rows(self):
        with self.database.read() as db:
            return {row.resource_id: row for row in db.execute(jobs.table.select())}

    def wait_for_outcomes(self):
        wait_until(
            lambda: {row.status for row in self.get_rows().values()} <= {"succeeded", "failed"}
        )
        return {
            resource_id: (row.status, describe_error(row.error))
            for resource_id, row in self.get_rows().items()
        }


@pytest.fixture
def queue(database, store_settings, monkeypatch):
    monkeypatch.setattr(runner, "METRICS", None)
    monkeypatch.setattr(runner, "_TICK_SECONDS", 0.02)
    return Queue(database, store_settings)


def test_three_runners_on_one_table_run_each_job_once(queue, monkeypatch):
    runs, started = [], threading.Barrier(3)

    def handle_job(job):
        runs.append(job.resource_id)
        yield

    def select_concurrently(self, db, select=JobRunner._select_claimable_jobs):
        if (selected := select(self, db)) and not runs:
            started.wait(60)
        return selected

    monkeypatch.setattr(runner, "STALL_TIMEOUT_SECONDS", 3600)
    monkeypatch.setattr(JobRunner, "_select_claimable_jobs", select_concurrently)
    resource_ids = [str(number) for number in range(30)]
    with contextlib.ExitStack() as stack:
        for _ in range(3):
            stack.enter_context(queue.create_runner(handle_job))
        queue.add(*resource_ids)
        assert set(queue.wait_for_outcomes().values()) == {("succeeded", None)}
    assert sorted(runs) == sorted(resource_ids)


def test_attempts_are_limited_but_not_consumed_by_waiting_or_progress(queue):
    runs = Counter()
    failures = {
        "bug": RuntimeError("a path and a secret"),
        "down": PkbError(Reason.UNAVAILABLE, "down", t"It is down."),
        "bad file": PkbError(Reason.UNREADABLE, "encrypted", t"It needs a password."),
        "waits": RetryLater(),
        "disk full": OSError(errno.ENOSPC, "full"),
        "advances": RuntimeError(),
    }

    def handle_job(job):
        runs[job.resource_id] += 1
        yield Progress(runs[job.resource_id] / 10) if job.resource_id == "advances" else None
        if runs[job.resource_id] < 5:
            raise failures[job.resource_id]

    queue.add(*failures)
    with queue.create_runner(handle_job):
        assert queue.wait_for_outcomes() == {
            "bug": ("failed", "attempts_exhausted"),
            "down": ("failed", "It is down."),
            "bad file": ("failed", "It needs a password."),
            "waits": ("succeeded", None),
            "disk full": ("succeeded", None),
            "advances": ("succeeded", None),
        }
        assert (runs["bug"], runs["down"], runs["bad file"]) == (3, 3, 1)
        assert sorted(queue.failed_resource_ids) == ["bad file", "bug", "down"]

        rows = queue.get_rows()
        with queue.database.write() as db:
            assert [jobs.retry(db, rows[name].id) for name in ("bug", "waits")] == [True, False]
        assert (queue.wait_for_outcomes()["bug"], runs["bug"]) == (("succeeded", None), 5)


def test_job_failing_at_the_same_progress_exhausts_its_attempts(queue, monkeypatch):
    # The job fails before its progress is saved.
    monkeypatch.setattr(JobRunner, "_save_progress", lambda self: None)

    def handle_job(job):
        yield Progress(0.3)
        raise RuntimeError

    queue.add("stuck")
    with queue.create_runner(handle_job):
        assert queue.wait_for_outcomes() == {"stuck": ("failed", "attempts_exhausted")}


def test_stalled_job_is_requeued_until_attempts_are_exhausted(queue, monkeypatch):
    queue.add("crashed once", status="running", attempts=1)
    queue.add("crashes always", status="running", attempts=3)
    with queue.create_runner(lambda job: iter(())):
        assert queue.wait_for_outcomes() == {
            "crashed once": ("succeeded", None),
            "crashes always": ("failed", "attempts_exhausted"),
        }
        monkeypatch.setattr(runner, "STALL_TIMEOUT_SECONDS", 0)
        queue.add("lost while serving", status="running", attempts=1)
        assert queue.wait_for_outcomes()["lost while serving"] == ("succeeded", None)


def test_long_jobs_yield_to_a_cheap_job_stop_on_cancel_and_drain_without_an_attempt(queue):
    closed = []

    def handle_job(job):
        try:
            while job.cost > 1:
                yield Progress(0.5, "reading")
                time.sleep(0.01)
        finally:
            closed.append(job.resource_id)

    queue.add(*"abcd", cost=1000)
    with queue.create_runner(handle_job) as job_runner:
        wait_until(lambda: {row.stage for row in queue.get_rows().values()} == {"reading"})
        queue.add("note", cost=1)
        wait_until(lambda: queue.get_rows()["note"].status == "succeeded")
        with queue.database.write() as db:
            db.execute(jobs.table.delete().where(jobs.c.resource_id.in_(["a", "note"])))
        job_runner.cancel("a")
        wait_until(lambda: job_runner.get_active_resource_ids() == set("bcd"))
        assert closed == ["note", "a"]
    remaining = {(row.status, row.attempts, row.progress) for row in queue.get_rows().values()}
    assert (queue.get_rows().keys(), remaining) == (set("bcd"), {("queued", 0, 0.5)})


def test_spare_worker_serves_another_owner_while_all_other_workers_are_blocked(queue):
    started_ids, gate = [], threading.Event()

    def handle_job(job):
        started_ids.append(job.resource_id)
        if job.owner_id == "ada":
            gate.wait()
        yield

    queue.add(*"abcde")
    with queue.create_runner(handle_job, spare_worker_count=1) as job_runner:
        wait_until(lambda: len(started_ids) >= 2)
        queue.add("note", owner="bo")
        wait_until(lambda: queue.get_rows()["note"].status == "succeeded")
        assert started_ids[2:] == ["note"]
        assert job_runner.has_backlog
        gate.set()
        assert set(queue.wait_for_outcomes().values()) == {("succeeded", None)}
        assert not job_runner.has_backlog


def test_background_job_yields_to_foreground_jobs_without_starving(database, monkeypatch):
    with database.write() as db:
        jobs.add(db, "ada", "work", "background", is_background=True)
        jobs.add(db, "bo", "work", "foreground", 1 << 40)
        rows = db.execute(jobs.table.select()).all()
    scheduler = FairScheduler()
    for row in rows:
        job = Job(row.id, row.owner_id, row.kind, row.resource_id, row.cost, 1, 0)
        scheduler.add_job(ActiveJob(job, None, Progress(0)))

    def run_step(is_finished=False):
        scheduler.release_job(active := scheduler.acquire_job(), is_finished=is_finished)
        return active.job.resource_id

    monkeypatch.setattr("pkb.common.jobs.scheduler.BACKGROUND_STEP_INTERVAL_SECONDS", 3600)
    assert [run_step() for _ in range(3)] == ["foreground"] * 3
    with monkeypatch.context() as patch:
        patch.setattr("pkb.common.jobs.scheduler.BACKGROUND_STEP_INTERVAL_SECONDS", 0)
        patch.setattr("pkb.common.jobs.scheduler.BACKGROUND_DELAY_SECONDS", 3600)
        assert run_step() == "foreground"
        patch.setattr("pkb.common.jobs.scheduler.BACKGROUND_DELAY_SECONDS", 0)
        assert run_step() == "background"
    assert [run_step(is_finished=True), run_step()] == ["foreground", "background"]


@given(st.lists(st.integers(1, 6), min_size=1, max_size=6))
def test_owners_get_equal_step_counts_regardless_of_job_count(job_counts):
    scheduler, step_counts = FairScheduler(), Counter()
    for owner, count in enumerate(job_counts):
        for _ in range(count):
            scheduler.add_job(
                ActiveJob(Job("", str(owner), "work", "", 0, 1, 0), None, Progress(0))
            )
    for _ in range(5 * len(job_counts)):
        active = scheduler.acquire_job()
        step_counts[active.job.owner_id] += 1
        scheduler.release_job(active, is_finished=False)
    assert list(step_counts.values()) == [5] * len(job_counts)
