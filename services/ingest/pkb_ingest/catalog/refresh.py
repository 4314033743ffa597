"""A refresh is a background job that improves a ready file's chunk set.

It parses the file again if the parser has changed, and recognizes the images beside its text.
"""

from collections.abc import Iterable
from itertools import batched
from typing import Any

import sqlalchemy as sa

from pkb.common.jobs.table import UNFINISHED, Job
from pkb.messages import Message, create_message
from pkb_ingest import tables
from pkb_ingest.catalog import collections, files, index_entries
from pkb_ingest.catalog.catalog import Catalog
from pkb_ingest.catalog.files import FileRow
from pkb_ingest.parsers.common.source import ParserOptions
from pkb_ingest.parsers.fingerprint import compute_parser_fingerprint, is_outdated
from pkb_ingest.tables import jobs

# Added to the cost of a re-parse, so that an upgrade's backlog delays no new file's images.
_REPARSE_BASE_COST = 1 << 32
_BATCH_SIZE = 500
_FILES, _ENTRIES, _COLLECTIONS = tables.files.c, tables.index_entries.c, tables.collections.c
_CANDIDATES = (
    sa.select(
        *_FILES["id", "collection_id", "format", "size_bytes"],
        *_ENTRIES["parser_fingerprint", "failed_parser_fingerprint", "pending_image_count"],
    )
    .join(tables.index_entries, _ENTRIES.file_id == _FILES.id)
    .join(tables.collections, _COLLECTIONS.collection_id == _FILES.collection_id)
    .where(
        _FILES.status == files.READY,
        _ENTRIES.generation
        == sa.func.coalesce(_COLLECTIONS.next_generation, _COLLECTIONS.generation),
        _ENTRIES.pending_sequence == 0,
        ~sa.exists().where(jobs.c.resource_id == _FILES.id),
    )
)
_CANDIDATES_BY_ID = _CANDIDATES.where(_FILES.id.in_(sa.bindparam("file_ids", expanding=True)))


def enqueue_all_stale_files(catalog: Catalog, options: ParserOptions) -> None:
    """Queue a refresh of every file that needs one, as after an upgrade."""
    with catalog.read() as db:
        file_ids = [row.id for row in db.execute(_CANDIDATES) if _is_stale(row, options)]
    for batch in batched(file_ids, _BATCH_SIZE, strict=False):
        with catalog.write() as db:
            enqueue_stale_files(db, options, batch)


def enqueue_stale_files(db: sa.Connection, options: ParserOptions, file_ids: Iterable[str]) -> None:
    """Queue a refresh of each of `file_ids` that needs one and has no job."""
    for batch in batched(file_ids, _BATCH_SIZE, strict=False):
        for row in db.execute(_CANDIDATES_BY_ID, {"file_ids": batch}).all():
            if _is_stale(row, options):
                cost = row.pending_image_count or _REPARSE_BASE_COST + row.size_bytes
                jobs.add(db, row.collection_id, files.REFRESH, row.id, cost, is_background=True)


def has_other_job(db: sa.Connection, job: Job) -> bool:
    """Whether a refresh other than `job` is queued or running, in any collection."""
    conditions = jobs.c.status.in_(UNFINISHED), jobs.c.kind == files.REFRESH, jobs.c.id != job.id
    return bool(db.scalar(sa.select(sa.exists().where(*conditions))))


def _is_stale(row: sa.Row[*tuple[Any, ...]], options: ParserOptions) -> bool:
    return row.pending_image_count > 0 or (
        is_outdated(row.parser_fingerprint, row.format, options)
        and row.failed_parser_fingerprint != compute_parser_fingerprint(row.format, options)
    )


def record_permanent_failure(db: sa.Connection, job: Job, options: ParserOptions) -> None:
    """Prevent another re-parse of the file of `job` until its parser fingerprint changes."""
    file = files.get(db, job.owner_id, job.resource_id)
    if entry := index_entries.find_newest(db, file):
        fingerprint = compute_parser_fingerprint(file.format, options)
        index_entries.update(db, entry, failed_parser_fingerprint=fingerprint)


def handle_refresh_failure(db: sa.Connection, file: FileRow, error: Message) -> None:
    """Keep the file's chunk set, and add a warning that names `error`."""
    files.delete_jobs(db, file)
    generation = collections.get_or_create(db, file.collection_id).generation
    entry = index_entries.find(db, file.id, generation)
    # The warning of a failed rebuild already says that the passages are the earlier ones.
    if entry is None or (entry.has_warning("rebuild_failed") and not entry.pending_image_count):
        return
    if entry.pending_image_count:
        warning = create_message(
            "image_recognition_failed",
            t"Text inside images was not recognized. A rebuild tries again. {error}",
        )
    else:
        warning = create_message(
            "reparse_failed",
            t"Reading it again after an upgrade failed, so the earlier passages were kept. {error}",
        )
    warnings = [other for other in entry.warnings if other.code != warning.code]
    index_entries.update(db, entry, warnings=[*warnings, warning], pending_image_count=0)
