"""Rename the column `subject` of every job table to `resource_id`."""

from alembic import op


def upgrade() -> None:
    for table in ("identity_jobs", "ingest_jobs", "study_jobs"):
        op.drop_index(op.f(f"ix_{table}_subject"), table)
        op.execute(f"ALTER TABLE {table} RENAME COLUMN subject TO resource_id")
        op.create_index(None, table, ["resource_id"])
