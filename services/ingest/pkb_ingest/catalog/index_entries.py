"""An index entry names the chunk set of one file in one generation."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from pkb.messages import Message
from pkb_ingest.catalog import collections, documents, files, journal
from pkb_ingest.catalog.files import FileRow
from pkb_ingest.tables import index_entries

_KEY = (index_entries.c.file_id == sa.bindparam("file")) & (
    index_entries.c.generation == sa.bindparam("entry_generation")
)
_FIND = index_entries.select().where(_KEY)
_FILE_ENTRIES = index_entries.select().where(index_entries.c.file_id == sa.bindparam("file"))
_INSERT = index_entries.insert()
_UPDATE = index_entries.update().where(_KEY)
_MARK_WRITTEN = _UPDATE.where(index_entries.c.pending_sequence <= sa.bindparam("sequence")).values(
    pending_image_count=sa.case(
        (index_entries.c.is_refresh_pending, 0), else_=index_entries.c.pending_image_count
    ),
    is_refresh_pending=False,
)


@dataclass(frozen=True)
class ChunkSet:
    """The stored result of parsing and chunking a file."""

    chunk_set_id: str
    parser_fingerprint: str
    chunk_count: int
    warnings: list[Message]
    pending_image_count: int = 0


class IndexEntry(NamedTuple):
    file_id: str
    generation: str
    collection_id: str
    chunk_set_id: str
    parser_fingerprint: str
    chunk_count: int
    warnings: list[Message]
    pending_sequence: int
    is_visible: bool
    is_embedded: bool
    pending_image_count: int = 0
    is_refresh_pending: bool = False
    previous_chunk_set_id: str = ""
    previous_chunk_count: int = 0
    failed_parser_fingerprint: str = ""

    def has_warning(self, code: str) -> bool:
        return any(warning.code == code for warning in self.warnings)

    def to_chunk_set(self) -> ChunkSet:
        warnings = [warning for warning in self.warnings if warning.code != "rebuild_failed"]
        return ChunkSet(
            self.chunk_set_id,
            self.parser_fingerprint,
            self.chunk_count,
            warnings,
            self.pending_image_count,
        )


def find(db: sa.Connection, file_id: str, generation: str) -> IndexEntry | None:
    row = db.execute(_FIND, {"file": file_id, "entry_generation": generation}).first()
    return IndexEntry(*row) if row else None


def list_entries(db: sa.Connection, *conditions: Any) -> list[IndexEntry]:
    return [IndexEntry(*row) for row in db.execute(index_entries.select().where(*conditions))]


def find_newest(db: sa.Connection, file: FileRow) -> IndexEntry | None:
    collection = collections.get_or_create(db, file.collection_id)
    staged = collection.next_generation and find(db, file.id, collection.next_generation)
    return staged or find(db, file.id, collection.generation)


def add_chunk_set(db: sa.Connection, file: FileRow, chunk_set: ChunkSet, kind: str) -> None:
    """Queue `chunk_set` for indexing.

    A rebuild adds it only to the next generation. A file that is uploaded or repaired during a
    rebuild is added to both, so that it does not wait for the rebuild.
    """
    collection = collections.get_or_create(db, file.collection_id)
    if not (collection.next_generation and kind == files.BUILD and file.status == files.READY):
        _upsert_entry(db, file, collection.generation, chunk_set)
    if collection.next_generation:
        _upsert_entry(db, file, collection.next_generation, chunk_set)
    collections.increment_revision(db, file.collection_id)


def replace_chunk_set(db: sa.Connection, entry: IndexEntry, chunk_set: ChunkSet) -> None:
    """Store the result of a refresh. Its images stay pending until the index has them."""
    values = asdict(chunk_set)
    if chunk_set.chunk_set_id != entry.chunk_set_id:
        sequence = journal.append_put(db, entry.collection_id, entry.generation, entry.file_id)
        values |= _describe_replacement(entry, chunk_set, sequence)
        values |= {"pending_image_count": entry.pending_image_count, "is_refresh_pending": True}
    update(db, entry, **values)


def update(db: sa.Connection, entry: IndexEntry, **values: object) -> None:
    db.execute(_UPDATE, {"file": entry.file_id, "entry_generation": entry.generation, **values})
    collections.increment_revision(db, entry.collection_id)


def reindex_file(db: sa.Connection, file: FileRow) -> None:
    """Write the chunks of `file` to the index again, because what accompanies them changed."""
    for row in db.execute(_FILE_ENTRIES, {"file": file.id}).all():
        entry = IndexEntry(*row)
        sequence = journal.append_put(db, file.collection_id, entry.generation, file.id)
        update(db, entry, pending_sequence=sequence)


def _upsert_entry(db: sa.Connection, file: FileRow, generation: str, chunk_set: ChunkSet) -> None:
    sequence = journal.append_put(db, file.collection_id, generation, file.id)
    values = asdict(chunk_set) | {"pending_sequence": sequence, "is_refresh_pending": False}
    if entry := find(db, file.id, generation):
        update(db, entry, **values | _describe_replacement(entry, chunk_set, sequence))
    else:
        key = {"file_id": file.id, "generation": generation, "collection_id": file.collection_id}
        db.execute(_INSERT, values | key | {"is_visible": False, "is_embedded": False})


def _describe_replacement(entry: IndexEntry, chunk_set: ChunkSet, sequence: int) -> dict[str, Any]:
    """Return the columns that change when the put `sequence` gives `entry` another chunk set."""
    values: dict[str, Any] = {"pending_sequence": sequence}
    if entry.is_visible and chunk_set.chunk_set_id != entry.chunk_set_id:
        values["previous_chunk_set_id"] = entry.chunk_set_id
        values["previous_chunk_count"] = entry.chunk_count
    return values


def mark_written(db: sa.Connection, entry: journal.JournalEntry, *, is_embedded: bool) -> None:
    """Record that `entry` is applied, unless its file was deleted or queued again since."""
    key = {"file": entry.file_id, "entry_generation": entry.generation, "sequence": entry.sequence}
    if not db.execute(
        _MARK_WRITTEN, key | {"pending_sequence": 0, "is_visible": True, "is_embedded": is_embedded}
    ).rowcount:
        return
    file = files.get(db, entry.collection_id, entry.file_id)
    live_generation = collections.get_or_create(db, file.collection_id).generation
    # A long file is indexed by keywords while its job still embeds it, and is not ready yet.
    is_complete = is_embedded or not files.has_foreground_job(db, file.id)
    if file.status == files.QUEUED and entry.generation == live_generation and is_complete:
        older = documents.list_older_versions(db, file)
        has_predecessor = file.document_id != file.id
        files.update(db, file, status=files.READY, is_notification_pending=has_predecessor)
        for renamed in documents.supersede_versions(db, file, older):
            reindex_file(db, renamed)
    else:
        collections.increment_revision(db, file.collection_id)
    if not is_embedded:
        files.enqueue_repair(db, file.collection_id, file.id)
