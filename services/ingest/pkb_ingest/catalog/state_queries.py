"""The queries behind `catalog.state`. Rows stay plain tuples, since a poll reads thousands."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from pkb.common.jobs.table import UNFINISHED
from pkb_ingest.catalog.collections import Collection
from pkb_ingest.catalog.files import DELETED
from pkb_ingest.tables import files, index_entries, jobs

type Rows = Sequence[Sequence[Any]]

_COLLECTION = sa.bindparam("collection", type_=sa.String)
_FILES = (
    sa.select(
        *files.c["id", "filename", "path", "format", "size_bytes", "sha256", "status"],
        # Undecoded, so that a row is hashable.
        sa.type_coerce(files.c.error, sa.Text),
        *files.c["uploaded_at", "queued_at", "document_id", "sequence"],
        *index_entries.c["pending_image_count", "chunk_count"],
        sa.case((index_entries.c.is_visible, index_entries.c.chunk_count), else_=0),
        # Decoding a thousand empty lists would take longer than the query.
        sa.func.nullif(sa.cast(index_entries.c.warnings, sa.Text), "[]"),
    )
    .outerjoin(
        index_entries,
        (index_entries.c.file_id == files.c.id)
        & (index_entries.c.generation == sa.bindparam("generation")),
    )
    .where(files.c.collection_id == _COLLECTION, files.c.status != DELETED)
    .order_by(files.c.uploaded_at.desc(), files.c.id)
)
_FILE = _FILES.where(files.c.id == sa.bindparam("file"))
_IS_UNFINISHED_JOB = (
    jobs.c.owner_id == _COLLECTION,
    jobs.c.status.in_(UNFINISHED),
    jobs.is_foreground,
)
_JOBS = (
    sa.select(*jobs.c["resource_id", "status", "progress", "stage", "detail", "error"])
    .where(*_IS_UNFINISHED_JOB)
    .order_by(jobs.c.cost)
)
_LAST_JOB_UPDATE = sa.select(sa.func.max(jobs.c.updated_at)).where(*_IS_UNFINISHED_JOB)
_PENDING_FILE_IDS = sa.select(index_entries.c.file_id).where(
    index_entries.c.collection_id == _COLLECTION,
    index_entries.c.pending_sequence > 0,
    ~index_entries.c.is_refresh_pending,
)


def list_file_rows(db: sa.Connection, collection: Collection, file_id: str | None = None) -> Rows:
    """Return the live files, newest first, joined with their entries in the live generation."""
    parameters = {"collection": collection.collection_id, "generation": collection.generation}
    if file_id is None:
        return db.execute(_FILES, parameters).all()
    return db.execute(_FILE, parameters | {"file": file_id}).all()


def list_unfinished_jobs(db: sa.Connection, collection_id: str) -> Rows:
    """Return the queued and running foreground jobs in scheduling order."""
    return db.execute(_JOBS, {"collection": collection_id}).all()


def list_pending_file_ids(db: sa.Connection, collection_id: str) -> Sequence[str]:
    """Return the files that wait for the index writer."""
    return db.scalars(_PENDING_FILE_IDS, {"collection": collection_id}).all()


def get_last_job_update_time(db: sa.Connection, collection_id: str) -> float:
    """Return 0 if `collection_id` has no unfinished job."""
    return db.scalar(_LAST_JOB_UPDATE, {"collection": collection_id}) or 0
