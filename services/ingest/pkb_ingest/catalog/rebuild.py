"""A rebuild fills a new generation of a collection, and then makes it the live generation."""

import sqlalchemy as sa

from pkb.common.ids import generate_id
from pkb.common.jobs.table import UNFINISHED
from pkb.errors import PkbError, Reason
from pkb.messages import Message, create_message
from pkb_ingest import tables
from pkb_ingest.catalog import collections, files, index_entries, journal
from pkb_ingest.catalog.files import FileRow
from pkb_ingest.tables import jobs

_ENTRY_COLUMNS = tables.index_entries.c


def start_rebuild(db: sa.Connection, collection_id: str) -> None:
    live_files = files.list_live_files(db, collection_id)
    if not live_files:
        raise PkbError(Reason.INVALID, "rebuild_has_no_files", t"There are no files to rebuild.")
    collections.require_idle(db, collection_id)
    collections.increment_revision(db, collection_id, next_generation=generate_id())
    files.enqueue(db, live_files, files.BUILD)


def handle_build_failure(db: sa.Connection, file: FileRow, kind: str, error: Message) -> None:
    """Handle a permanent build failure. In a rebuild, the file keeps its previous chunk set."""
    collection = collections.get_or_create(db, file.collection_id)
    live_entry = index_entries.find(db, file.id, collection.generation)
    if collection.next_generation and kind == files.BUILD and live_entry and live_entry.is_visible:
        chunk_set = live_entry.to_chunk_set()
        chunk_set.warnings.append(
            create_message(
                "rebuild_failed",
                t"The last rebuild failed, so the earlier passages were kept. {error}",
            )
        )
        files.delete_jobs(db, file)
        index_entries.add_chunk_set(db, file, chunk_set, kind)
    else:
        files.mark_failed(db, file, error)
        switch_generation_if_complete(db, file.collection_id)


def switch_generation_if_complete(db: sa.Connection, collection_id: str) -> None:
    """End a rebuild once every file of the live generation is visible in the next one."""
    collection = collections.find(db, collection_id)
    if not (collection and collection.next_generation):
        return
    has_unfinished_build = sa.exists().where(
        jobs.c.status.in_(UNFINISHED),
        jobs.c.owner_id == collection_id,
        jobs.c.kind == files.BUILD,
        # A file uploaded during the rebuild is added to both generations, so it blocks nothing.
        sa.exists().where(_ENTRY_COLUMNS.file_id == jobs.c.resource_id),
    )
    has_pending_write = sa.exists().where(
        _ENTRY_COLUMNS.collection_id == collection_id, _ENTRY_COLUMNS.pending_sequence > 0
    )
    if db.scalar(sa.select(has_unfinished_build | has_pending_write)):
        return
    in_old_generation = (
        _ENTRY_COLUMNS.collection_id == collection_id,
        _ENTRY_COLUMNS.generation == collection.generation,
    )
    db.execute(tables.index_entries.delete().where(*in_old_generation))
    journal.append_generation_removal(db, collection_id, collection.generation)
    collections.increment_revision(
        db, collection_id, generation=collection.next_generation, next_generation=None
    )
