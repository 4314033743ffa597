"""Erases, in other services, a deleted collection or what a former member made of its files.

The transaction that revokes access also adds a job, so that no crash can skip the erasure.
"""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass

import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb.common.jobs.runner import RetryLater, RetryWithBackoff
from pkb.common.jobs.scheduler import Steps
from pkb.common.jobs.table import FAILED, Job
from pkb.errors import PkbError, Reason
from pkb.identity.v1.identity_pb2 import Collection
from pkb_identity.tables import jobs, shared_collections

COLLECTION_JOB_KIND, MEMBER_JOB_KIND = "erase_collection", "erase_member_copies"
_IS_ERASURE = jobs.c.kind.in_([COLLECTION_JOB_KIND, MEMBER_JOB_KIND])


def delete_collection(db: sa.Connection, collection: Collection) -> None:
    """Delete the rows of `collection`, and queue the erasure of its data."""
    db.execute(shared_collections.delete().filter_by(id=collection.id))
    jobs.add(db, collection.owner_id, COLLECTION_JOB_KIND, collection.id)


def enqueue_member_erasure(db: sa.Connection, collection_id: str, user_id: str) -> str:
    return jobs.add(db, user_id, MEMBER_JOB_KIND, collection_id)


def has_pending_erasure(db: sa.Connection, account_id: str) -> bool:
    """Return whether a job still has to erase a collection or the copies of `account_id`."""
    query = sa.select(jobs.c.id).where(jobs.c.owner_id == account_id, _IS_ERASURE)
    return db.execute(query).first() is not None


def retry_failed_erasures(database: Database) -> None:
    """Queue the jobs that crashes or database errors have failed. No user can retry them."""
    with database.read() as db:
        job_ids = db.scalars(sa.select(jobs.c.id).where(_IS_ERASURE, jobs.c.status == FAILED)).all()
    for job_id in job_ids:
        with database.write() as db:
            jobs.retry(db, job_id)


@dataclass(frozen=True)
class Eraser:
    database: Database
    # Erases books and quotations, given a collection id and a user id, or None for all users.
    erase_copies: Callable[[str, str | None], object]
    # Raises UNAVAILABLE until the files of the collection are erased.
    erase_files: Callable[[str], object]

    def erase_copies_now(self, collection_id: str, user_id: str | None, job_id: str = "") -> None:
        """Erase before the response, unless a service fails: then a job does it later.

        `job_id` is deleted on success, since it would also erase what is made after a rejoin.
        """
        with contextlib.suppress(PkbError):
            self.erase_copies(collection_id, user_id)
            if job_id:
                self._delete_job(job_id)

    def erase_copies_of_owner_now(self, owner_id: str) -> None:
        """Call `erase_copies_now` for each collection of `owner_id` that awaits erasure."""
        query = sa.select(jobs.c.resource_id).filter_by(owner_id=owner_id, kind=COLLECTION_JOB_KIND)
        with self.database.read() as db:
            collection_ids = db.scalars(query).all()
        for collection_id in collection_ids:
            self.erase_copies_now(collection_id, None)

    def run_job(self, job: Job) -> Steps:
        try:
            if job.kind == MEMBER_JOB_KIND:
                self.erase_copies(job.resource_id, job.owner_id)
            else:
                self.erase_copies(job.resource_id, None)
                yield None
                self.erase_files(job.resource_id)
                self.database.truncate_wal()
        except PkbError as error:
            if error.reason == Reason.UNAVAILABLE:
                raise RetryLater from error
            # Nobody could retry a failed job, because the collection is no longer listed.
            raise RetryWithBackoff(error.detail) from error
        self._delete_job(job.id)

    def _delete_job(self, job_id: str) -> None:
        with self.database.write() as db:
            db.execute(jobs.table.delete().filter_by(id=job_id))
