"""File rows and their status transitions: queued, ready or failed, and finally deleted."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from pkb.common.jobs.table import UNFINISHED
from pkb.errors import PkbError, Reason
from pkb.messages import Message
from pkb_ingest.catalog import collections, image_links, journal
from pkb_ingest.tables import files, index_entries, jobs

QUEUED, READY, FAILED, DELETED = "queued", "ready", "failed", "deleted"
# The job kinds. A repair keeps valid chunks, whatever their `parser_fingerprint`.
# `catalog.refresh` describes a refresh.
BUILD, REPAIR, REFRESH = "build", "repair", "refresh"


class FileRow(NamedTuple):
    id: str
    collection_id: str
    filename: str
    path: str
    format: str
    size_bytes: int
    sha256: str
    status: str
    error: Message | None
    uploaded_at: float
    queued_at: float
    document_id: str
    sequence: int
    copy_path: str | None


_SELECT_FILES = sa.select(*(files.c[name] for name in FileRow._fields))
_FIND = _SELECT_FILES.where(
    files.c.collection_id == sa.bindparam("collection"), files.c.id == sa.bindparam("file")
)
_VERSIONS = _SELECT_FILES.where(
    files.c.collection_id == sa.bindparam("collection"),
    files.c.document_id == sa.bindparam("document"),
    files.c.status != DELETED,
)
_UPDATE = files.update().where(files.c.id == sa.bindparam("file"))
_DELETE_JOBS = jobs.table.delete().where(jobs.c.resource_id == sa.bindparam("file"))


def create_not_found_error() -> PkbError:
    return PkbError(Reason.NOT_FOUND, "file_not_found", t"There is no such file.")


def find(db: sa.Connection, collection_id: str, file_id: str) -> FileRow | None:
    """Return the row of `file_id`, even if it is a tombstone."""
    if not file_id.isalnum():  # PostgreSQL rejects NUL even in a comparison.
        return None
    row = db.execute(_FIND, {"collection": collection_id, "file": file_id}).first()
    return FileRow(*row) if row else None


def find_collection_id(db: sa.Connection, file_id: str) -> str | None:
    query = sa.select(files.c.collection_id).filter_by(id=file_id)
    return db.scalar(query) if file_id.isalnum() else None


def get(db: sa.Connection, collection_id: str, file_id: str) -> FileRow:
    file = find(db, collection_id, file_id)
    if file is None or file.status == DELETED:
        raise create_not_found_error()
    return file


def list_live_files(db: sa.Connection, collection_id: str, *conditions: Any) -> list[FileRow]:
    query = _SELECT_FILES.where(
        files.c.collection_id == collection_id, files.c.status != DELETED, *conditions
    )
    return [FileRow(*row) for row in db.execute(query)]


def list_document_files(db: sa.Connection, collection_id: str, document_id: str) -> list[FileRow]:
    rows = db.execute(_VERSIONS, {"collection": collection_id, "document": document_id})
    return [FileRow(*row) for row in rows]


def update(db: sa.Connection, file: FileRow, **values: object) -> None:
    db.execute(_UPDATE, {"file": file.id, **values})
    if (path := values.get("path")) and (links := image_links.list_links(db, file.id)):
        image_links.replace_links(db, file.collection_id, file.id, str(path), links)
    collections.increment_revision(db, file.collection_id)


def enqueue(db: sa.Connection, queued_files: Sequence[FileRow], kind: str) -> None:
    """Replace the jobs of `queued_files`, all of one collection. A ready file stays searchable."""
    if not queued_files:
        return
    collection_id, now = queued_files[0].collection_id, time.time()
    collection_values = (
        {} if collections.has_pending_work(db, collection_id) else {"busy_since": now}
    )
    collections.increment_revision(db, collection_id, **collection_values)
    db.execute(_DELETE_JOBS, [{"file": file.id} for file in queued_files])
    rows = [
        {"file": file.id, "status": READY if file.status == READY else QUEUED, "queued_at": now}
        for file in queued_files
    ]
    db.execute(_UPDATE.values(error=None), rows)
    for file in queued_files:
        jobs.add(db, collection_id, kind, file.id, file.size_bytes)


def enqueue_repair(db: sa.Connection, collection_id: str, file_id: str) -> None:
    """Queue a job that regenerates the file's corrupt or missing chunks and vectors."""
    file = find(db, collection_id, file_id)
    if file and file.status in (QUEUED, READY) and not has_foreground_job(db, file_id):
        enqueue(db, [file], REPAIR)


def has_foreground_job(db: sa.Connection, file_id: str) -> bool:
    has_job = sa.exists().where(
        jobs.c.resource_id == file_id, jobs.c.status.in_(UNFINISHED), jobs.is_foreground
    )
    return bool(db.scalar(sa.select(has_job)))


def delete_jobs(db: sa.Connection, file: FileRow) -> None:
    db.execute(_DELETE_JOBS, {"file": file.id})


def mark_failed(db: sa.Connection, file: FileRow, error: Message) -> None:
    image_links.replace_links(db, file.collection_id, file.id, file.path, {})
    if db.execute(index_entries.delete().where(index_entries.c.file_id == file.id)).rowcount:
        journal.append_file_removal(db, file.collection_id, file.id)
    update(db, file, status=FAILED, error=error)


def mark_deleted(db: sa.Connection, file: FileRow, *, is_superseded: bool = False) -> None:
    """Turn the row into a tombstone, which no query returns. `Eraser` then removes the data."""
    delete_jobs(db, file)
    # Before the removal, so that the snapshot that erases `file` has no heading of it either.
    image_links.replace_links(db, file.collection_id, file.id, file.path, {})
    db.execute(index_entries.delete().where(index_entries.c.file_id == file.id))
    sequence = journal.append_file_removal(db, file.collection_id, file.id)
    blank = {"filename": "", "path": "", "format": "", "size_bytes": 0, "sha256": None}
    cleared = {"error": None, "copy_path": None, "is_notification_pending": False}
    deleted_at = None if is_superseded else time.time()
    update(
        db,
        file,
        status=DELETED,
        deleted_at=deleted_at,
        deletion_sequence=sequence,
        **blank,
        **cleared,
    )
