"""Deletes old audit rows, expired sessions and activation links, and finished purge jobs."""

import threading
import time

import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb.common.jobs.table import SUCCEEDED
from pkb.common.timestamps import SECONDS_PER_DAY
from pkb_identity.tables import activation_tokens, credentials, jobs, logins, operations

BATCH_SIZE = 1000
# Lets the other services write between two batches.
_BATCH_DELAY_SECONDS = 0.05


def delete_expired_rows(database: Database, audit_days: float, stopping: threading.Event) -> None:
    now = time.time()
    cutoff_time = now - audit_days * SECONDS_PER_DAY
    conditions_by_table = {
        logins: logins.c.created_at < cutoff_time,
        operations: operations.c.created_at < cutoff_time,
        credentials: credentials.c.expires_at <= now,
        activation_tokens: activation_tokens.c.expires_at <= now,
        jobs.table: (jobs.c.status == SUCCEEDED) & (jobs.c.updated_at < cutoff_time),
    }
    for table, condition in conditions_by_table.items():
        batch = sa.select(table.c.id).where(condition).limit(BATCH_SIZE)
        while True:
            with database.write() as db:
                deleted_count = db.execute(table.delete().where(table.c.id.in_(batch))).rowcount
            if deleted_count < BATCH_SIZE or stopping.wait(_BATCH_DELAY_SECONDS):
                break
