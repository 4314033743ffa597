"""Builds the `State` and `FileInfo` messages of a collection, from the database only."""

from collections.abc import Iterable, Sequence
from typing import Any

import orjson
import sqlalchemy as sa

from pkb.common.ids import generate_id
from pkb.common.jobs.table import RUNNING
from pkb.common.settings import Settings
from pkb.common.timestamps import format_timestamp
from pkb.ingest.v1 import ingest_pb2 as pb
from pkb.messages import message_from_dict
from pkb_ingest.catalog import collections, state_queries
from pkb_ingest.catalog.collections import Collection
from pkb_ingest.catalog.files import FAILED, QUEUED, READY, create_not_found_error
from pkb_ingest.parsers.registry import CODE_EXTENSIONS, EXTENSIONS, FORMATS

# A file's progress once it is embedded, and its points are being written.
PROGRESS_AFTER_EMBEDDING = 0.95

# The limits are part of the state, and may change at a restart, so the version must too.
_INSTANCE_ID = generate_id()[:8]
_LIMIT_NAMES = [
    field.name for field in pb.Limits.DESCRIPTOR.fields if field.name.startswith("max_")
]


def read_state(
    db: sa.Connection,
    collection_id: str,
    settings: Settings,
    known_version: str = "",
    known_file_hashes: Iterable[int] = (),
) -> pb.State:
    collection = collections.find(db, collection_id) or Collection(collection_id, "", None, 0, 0, 0)
    job_update_time = state_queries.get_last_job_update_time(db, collection_id)
    version = f"{_INSTANCE_ID}-{collection.generation[:8]}-{collection.revision}-{job_update_time}"
    if version == known_version:
        return pb.State(version=version)
    limits = {name: getattr(settings, name) for name in _LIMIT_NAMES}
    state = pb.State(
        version=version,
        status="idle",
        limits=pb.Limits(
            extensions=EXTENSIONS,
            code_extensions=CODE_EXTENSIONS,
            has_slide_images=bool(settings.libreoffice_bin),
            **limits,
        ),
    )
    rows = state_queries.list_file_rows(db, collection)
    if rows:
        progress_by_id = _read_progress(db, collection_id)
        _populate_state(state, collection, rows, progress_by_id, set(known_file_hashes))
    return state


def read_file(db: sa.Connection, collection_id: str, file_id: str) -> pb.FileInfo:
    collection = collections.find(db, collection_id)
    if not (collection and file_id.isalnum()):
        raise create_not_found_error()
    rows = state_queries.list_file_rows(db, collection, file_id)
    if not rows:
        raise create_not_found_error()
    return _add_file(pb.State(), rows[0], _read_progress(db, collection_id).get(file_id))


def _read_progress(db: sa.Connection, collection_id: str) -> dict[str, pb.FileInfo]:
    """Return the progress fields of each file that has an unfinished job or index write."""
    indexing = pb.FileInfo(status="building", progress=PROGRESS_AFTER_EMBEDDING, stage="indexing")
    progress_by_id = dict.fromkeys(state_queries.list_pending_file_ids(db, collection_id), indexing)
    queued_count = 0
    jobs = state_queries.list_unfinished_jobs(db, collection_id)
    for file_id, status, progress, stage, detail, error in jobs:
        if status == RUNNING:
            progress_by_id[file_id] = pb.FileInfo(
                status="building", progress=progress, stage=stage or "reading", stage_detail=detail
            )
        else:
            queued_count += 1
            progress_by_id[file_id] = pb.FileInfo(
                status=QUEUED,
                progress=progress,
                stage="waiting",
                stage_detail=error,
                queue_position=queued_count,
            )
    return progress_by_id


def _add_file(state: pb.State, row: Sequence[Any], unfinished: pb.FileInfo | None) -> pb.FileInfo:
    file_id, filename, path, format, size_bytes, sha256, status, error, *other_columns = row
    uploaded_at, _, document_id, sequence, _, chunk_count, index_count, warnings = other_columns
    file = state.files.add(
        id=file_id,
        document_id=document_id,
        sequence=sequence,
        filename=filename,
        path=path,
        media_type=FORMATS[format].media_type,
        size_bytes=size_bytes,
        sha256=sha256,
        status=status,
        error=message_from_dict(orjson.loads(error)) if error else None,
        progress=1.0,
        uploaded_at=format_timestamp(uploaded_at),
        chunk_count=chunk_count,
        index_count=index_count,
        warnings=map(message_from_dict, orjson.loads(warnings)) if warnings else None,
    )
    if unfinished:
        file.MergeFrom(unfinished)
        # A searchable file stays ready while it is built again.
        file.status = READY if status == READY else unfinished.status
        file.progress = 1.0 if status == READY else unfinished.progress
    return file


def _populate_state(
    state: pb.State,
    collection: Collection,
    rows: state_queries.Rows,
    progress_by_id: dict[str, pb.FileInfo],
    known_file_hashes: set[int],
) -> None:
    chunk_count = index_count = used_bytes = 0
    queued_bytes = done_bytes = 0.0
    file_hashes = []
    for row in map(tuple, rows):
        file_id, size_bytes, status, queued_at = row[0], row[4], row[6], row[9]
        pending_image_count, file_chunk_count, point_count = row[12:15]
        unfinished = progress_by_id.get(file_id)
        progress = unfinished.progress if unfinished else 1.0
        file_hash = hash((_INSTANCE_ID, row, unfinished and unfinished.SerializeToString()))
        file_hashes.append(file_hash)
        if file_hash not in known_file_hashes:
            _add_file(state, row, unfinished)
        if pending_image_count and status == READY:
            state.pending_image_count += pending_image_count
        if unfinished or queued_at >= collection.busy_since:
            queued_bytes += size_bytes
            done_bytes += size_bytes * progress
        chunk_count += file_chunk_count or 0
        index_count += point_count
        used_bytes += size_bytes

    state.file_hashes.extend(file_hashes)
    state.file_count, state.used_bytes = len(rows), used_bytes
    state.chunk_count, state.index_count = chunk_count, index_count
    state.updated_at = format_timestamp(collection.updated_at)
    state.rebuilding = collection.next_generation is not None
    state.status, state.progress = READY, 1.0
    if progress_by_id or state.rebuilding:
        state.progress = round(done_bytes / queued_bytes, 4) if queued_bytes else 0
        has_started = state.progress > 0 or any(
            file.status != QUEUED for file in progress_by_id.values()
        )
        state.status = "building" if has_started else QUEUED
    elif not index_count:
        state.status = FAILED
        state.error.CopyFrom(_add_file(pb.State(), rows[0], None).error)
