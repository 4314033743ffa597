"""A service's job table. Every method runs in the caller's transaction."""

import time
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from pkb.common.database.message_columns import MessageText
from pkb.common.ids import generate_id
from pkb.messages import Message, create_message

QUEUED, RUNNING, SUCCEEDED, FAILED = "queued", "running", "succeeded", "failed"
UNFINISHED = (QUEUED, RUNNING)
ATTEMPTS_EXHAUSTED = create_message("attempts_exhausted", t"The job failed on every attempt.")
# Added to a background job's cost, so that one index orders and separates both priorities.
_BACKGROUND_COST = 1 << 56


@dataclass(frozen=True)
class Job:
    id: str
    owner_id: str
    kind: str
    # The id of the file, book, account or other resource that the job processes.
    resource_id: str
    # An estimate of the job's size, in any unit. An owner's cheapest job starts first.
    cost: int
    attempts: int
    progress: float

    @property
    def is_background(self) -> bool:
        """Whether the job yields to all others, because no user waits for it."""
        return self.cost >= _BACKGROUND_COST

    @property
    def size(self) -> int:
        """The `cost` that was passed to `JobTable.add`."""
        return self.cost % _BACKGROUND_COST


class JobTable:
    """Deleting a job's row cancels it. `JobRunner.cancel` makes that take effect immediately."""

    def __init__(self, name: str, metadata: sa.MetaData) -> None:
        self.table = sa.Table(
            name,
            metadata,
            sa.Column("id", sa.String(32), primary_key=True),
            sa.Column("owner_id", sa.String(32), nullable=False),
            sa.Column("kind", sa.String(32), nullable=False),
            sa.Column("resource_id", sa.String(64), nullable=False, index=True),
            sa.Column("status", sa.String(16), nullable=False),
            sa.Column("cost", sa.BigInteger, nullable=False),
            sa.Column("attempts", sa.Integer, nullable=False),
            sa.Column("not_before", sa.Double, nullable=False),
            sa.Column("progress", sa.Double, nullable=False),
            sa.Column("stage", sa.String(32), nullable=False),
            sa.Column("detail", MessageText, nullable=False),
            sa.Column("error", MessageText),
            sa.Column("created_at", sa.Double, nullable=False),
            sa.Column("updated_at", sa.Double, nullable=False),
            sa.CheckConstraint(
                "status IN ('queued', 'running', 'succeeded', 'failed')", name="status"
            ),
            sa.Index(None, "status", "owner_id", "cost"),
        )
        self.c = self.table.c
        self.is_foreground = self.c.cost < _BACKGROUND_COST
        # Building a statement takes longer than executing it.
        self._insert = self.table.insert()
        self._update_if_status = self.table.update().where(
            self.c.id == sa.bindparam("job"), self.c.status == sa.bindparam("expected_status")
        )

    def add(
        self,
        db: sa.Connection,
        owner_id: str,
        kind: str,
        resource_id: str,
        cost: int = 0,
        *,
        is_background: bool = False,
    ) -> str:
        """Queue a job and return its id. Call `JobRunner.wake` after the transaction commits."""
        job_id = generate_id()
        row = {
            "id": job_id,
            "owner_id": owner_id,
            "kind": kind,
            "resource_id": resource_id,
            "cost": cost + _BACKGROUND_COST * is_background,
        }
        db.execute(self._insert, row | _get_initial_values() | {"created_at": time.time()})
        return job_id

    def retry(self, db: sa.Connection, job_id: str) -> bool:
        """Queue `job_id` with its attempts reset. Return False if its status is not FAILED."""
        return self.update_if_status(db, job_id, FAILED, **_get_initial_values())

    def finish(self, db: sa.Connection, job: Job) -> bool:
        """Mark `job` SUCCEEDED in its result's transaction. Return False if it was cancelled."""
        return self.update_if_status(
            db, job.id, RUNNING, status=SUCCEEDED, progress=1.0, error=None
        )

    def update_if_status(
        self, db: sa.Connection, job_id: str, expected_status: str, **values: Any
    ) -> bool:
        values |= {"job": job_id, "expected_status": expected_status, "updated_at": time.time()}
        return db.execute(self._update_if_status, values).rowcount == 1


def _get_initial_values() -> dict[str, Any]:
    return {
        "status": QUEUED,
        "attempts": 0,
        "not_before": 0.0,
        "progress": 0.0,
        "stage": "",
        "detail": Message(),
        "error": None,
        "updated_at": time.time(),
    }
