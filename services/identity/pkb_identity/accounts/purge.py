"""Account purge: a durable job that calls each service, and deletes the account last."""

from collections.abc import Callable, Sequence

import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb.common.jobs.runner import RetryLater
from pkb.common.jobs.scheduler import Steps
from pkb.common.jobs.table import RUNNING, Job
from pkb.errors import PkbError, Reason
from pkb.identity.v1.accounts_pb2 import AccountRef, Purge
from pkb_identity import tables
from pkb_identity.accounts import changes, repository
from pkb_identity.audit import log
from pkb_identity.authorization.audited_change import (
    audit_change,
    require_admin,
    require_session_or_operator,
)
from pkb_identity.collections import erasure, queries
from pkb_identity.tables import jobs

JOB_KIND = "purge"

# Erases one service's data of an account id. It raises UNAVAILABLE until that is complete.
PurgeCall = Callable[[str], object]


def start_purge(database: Database, request: AccountRef) -> Purge:
    actor, account_id = request.actor, request.account_id
    with audit_change(
        database, actor, "account.purge", require=require_admin, target_id=account_id
    ) as change:
        require_session_or_operator(change.caller)  # A leaked API token must not erase anything.
        with database.read() as db:
            changes.require_changeable(db, change.caller, account_id)
        return change.call_in_transaction(
            lambda db: _enqueue_purge(db, change.caller.user_id, account_id), use_reserve=True
        )


def _enqueue_purge(db: sa.Connection, actor_id: str, account_id: str) -> Purge:
    account = repository.get_account(db, account_id)
    repository.update_and_revoke_credentials(db, account.id, disabled=True)
    for collection in queries.list_owned_collections(db, account.id):
        erasure.delete_collection(db, collection)
        log.record_operation(db, "collection.delete", actor_id, "", collection_id=collection.id)
    job_id = db.scalar(sa.select(jobs.c.id).where(jobs.c.resource_id == account_id))
    if job_id:
        jobs.retry(db, job_id)
    return get_purge(db, job_id or jobs.add(db, account_id, JOB_KIND, account_id))


def get_purge(db: sa.Connection, job_id: str) -> Purge:
    query = sa.select(jobs.c.id, jobs.c.status, jobs.c.error).where(jobs.c.id == job_id)
    row = db.execute(query).first()
    if row is None:
        raise PkbError(Reason.NOT_FOUND, "purge_not_found", t"There is no such purge.")
    return Purge(id=row.id, status=row.status, error=row.error and row.error.text)


def run_purge(database: Database, purge_calls: Sequence[PurgeCall], job: Job) -> Steps:
    if job.resource_id:  # Empty once the account is deleted; only the WAL truncation remains.
        # No short circuit, so that no service waits for another.
        if not all([_try_step(call, job.resource_id) for call in purge_calls]):  # noqa: C419
            raise RetryLater
        with database.read() as db:
            if erasure.has_pending_erasure(db, job.resource_id):
                raise RetryLater
        yield None
        with database.write() as db:
            db.execute(tables.accounts.delete().where(tables.accounts.c.id == job.resource_id))
            jobs.update_if_status(db, job.id, RUNNING, owner_id="", resource_id="")
    if not _try_step(database.truncate_wal):
        raise RetryLater


def _try_step(step: Callable[..., object], *arguments: str) -> bool:
    try:
        step(*arguments)
    except PkbError as error:
        if error.reason not in (Reason.UNAVAILABLE, Reason.TIMED_OUT):
            raise
        return False
    return True
