"""The ingest service's tables."""

import sqlalchemy as sa
from alembic import op

from pkb.migrations.initial.jobs import create_job_table


def create_tables() -> None:
    op.create_table(
        "libraries",
        sa.Column("owner_id", sa.String(32), primary_key=True),
        sa.Column("generation", sa.String(32), nullable=False),
        sa.Column("next_generation", sa.String(32)),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("busy_since", sa.Double, nullable=False),
        sa.Column("updated_at", sa.Double, nullable=False),
    )
    op.create_table(
        "files",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("owner_id", sa.String(32), nullable=False),
        sa.Column("filename", sa.Text, nullable=False),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("format", sa.String(16), nullable=False),
        sa.Column("size_bytes", sa.BigInteger, nullable=False),
        sa.Column("sha256", sa.String(64)),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("replaces", sa.Boolean, nullable=False),
        sa.Column("uploaded_at", sa.Double, nullable=False),
        sa.Column("queued_at", sa.Double, nullable=False),
        sa.Column("deleted_at", sa.Double),
        sa.Column("erasing", sa.BigInteger, index=True),
        sa.UniqueConstraint("owner_id", "sha256"),
        sa.CheckConstraint("status IN ('queued', 'ready', 'failed', 'deleted')", name="status"),
    )
    op.create_index(None, "files", ["owner_id", "status"])
    op.create_table(
        "placements",
        sa.Column("file_id", sa.String(32), sa.ForeignKey("files.id"), primary_key=True),
        sa.Column("generation", sa.String(32), primary_key=True),
        sa.Column("owner_id", sa.String(32), nullable=False),
        sa.Column("edition", sa.String(16), nullable=False),
        sa.Column("recipe", sa.String(32), nullable=False),
        sa.Column("chunk_count", sa.Integer, nullable=False),
        sa.Column("warnings", sa.JSON, nullable=False),
        sa.Column("awaited", sa.BigInteger, nullable=False),
        sa.Column("shown", sa.Boolean, nullable=False),
        sa.Column("embedded", sa.Boolean, nullable=False),
    )
    op.create_index(None, "placements", ["owner_id", "awaited"])
    op.create_table(
        "journal",
        sa.Column("sequence", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("operation", sa.String(8), nullable=False),
        sa.Column("owner_id", sa.String(32), nullable=False),
        sa.Column("generation", sa.String(32), nullable=False),
        sa.Column("file_id", sa.String(32), nullable=False),
        sa.CheckConstraint("operation IN ('put', 'remove')", name="operation"),
    )
    op.create_table(
        "journal_bounds",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("head", sa.BigInteger, nullable=False),
        sa.Column("trimmed", sa.BigInteger, nullable=False),
    )
    create_job_table("ingest_jobs")
