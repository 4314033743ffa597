"""The searchable files of a collection, cached until the collection changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import sqlalchemy as sa

from pkb.common.cache import LruCache
from pkb.ingest.v1.ingest_pb2 import Scope, ScopeRequest
from pkb_ingest.artifacts.chunks import parse_ordinal
from pkb_ingest.catalog import collections, image_links
from pkb_ingest.catalog.catalog import Catalog
from pkb_ingest.catalog.files import DELETED, QUEUED, READY
from pkb_ingest.tables import files, index_entries
from pkb_ingest.uploads.names import normalize_path

_MAX_CACHED_FILES = 250_000
_ROWS = (
    sa.select(
        *files.c["id", "filename", "path", "document_id"],
        *index_entries.c["chunk_set_id", "chunk_count", "is_embedded"],
        *index_entries.c["pending_image_count", "previous_chunk_set_id", "previous_chunk_count"],
        index_entries.c.is_visible,
        *files.c["format", "status", "deletion_sequence"],
    )
    .outerjoin(
        index_entries,
        (index_entries.c.file_id == files.c.id)
        & (index_entries.c.generation == sa.bindparam("generation")),
    )
    .where(files.c.collection_id == sa.bindparam("collection"))
    # The tombstones of superseded versions accumulate for as long as their document exists.
    .where((files.c.status != DELETED) | files.c.deletion_sequence.is_not(None))
)


class LiveFile(NamedTuple):
    id: str
    filename: str
    path: str
    document_id: str
    chunk_set_id: str
    chunk_count: int
    is_embedded: bool
    pending_image_count: int
    previous_chunk_set_id: str
    previous_chunk_count: int
    # Set for an image that a Markdown file displays.
    heading_path: Sequence[str] = ()

    def select_chunk_set(self, chunk_id: str) -> LiveFile:
        """Return this file with the chunk set that `chunk_id` belongs to: current or previous."""
        previous = self.previous_chunk_set_id, self.previous_chunk_count
        if parse_ordinal(chunk_id, self.id, *previous) is None:
            return self
        return self._replace(chunk_set_id=previous[0], chunk_count=previous[1])


@dataclass
class SearchScope:
    generation: str = ""
    files: Mapping[str, LiveFile] = field(default_factory=dict)
    chunk_count: int = 0
    vectors_pending: bool = False
    images_pending: bool = False
    unfinished_count: int = 0
    # Files that are not searchable yet, although their points may already be visible.
    pending_file_ids: list[str] = field(default_factory=list)
    # For each deleted file, the journal sequence that removes its points.
    deletion_sequences: dict[str, int] = field(default_factory=dict)

    def add_to_message(
        self, message: Scope, collection_id: str, request: ScopeRequest, applied_sequence: int
    ) -> None:
        deleted_ids = [
            file_id
            for file_id, sequence in self.deletion_sequences.items()
            if sequence > applied_sequence
        ]
        message.excluded_file_ids.extend(self.pending_file_ids + deleted_ids)
        message.file_count += len(self.files)
        message.chunk_count += self.chunk_count
        message.unfinished_count += self.unfinished_count
        message.vectors_pending |= self.vectors_pending
        message.images_pending |= self.images_pending
        folder = normalize_path(request.folder)
        has_files = bool(self.files)
        if request.file_ids or folder:
            candidates = [self.files.get(file_id) for file_id in request.file_ids or self.files]
            prefix = f"{folder}/" if folder else ""
            file_ids = [file.id for file in candidates if file and file.path.startswith(prefix)]
            message.file_ids.extend(file_ids)
            has_files = bool(file_ids)
        if has_files:
            message.generations[collection_id] = self.generation


class _CacheEntry(NamedTuple):
    scope: SearchScope
    revision: int | None
    # `Database.write_count` when `revision` was read.
    write_count: int

    def count_files(self) -> int:
        """Return at least 1, so that empty collections are evicted too."""
        return (
            1
            + len(self.scope.files)
            + len(self.scope.pending_file_ids)
            + len(self.scope.deletion_sequences)
        )


class SearchScopeCache:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._cache = LruCache[str, _CacheEntry](_MAX_CACHED_FILES, _CacheEntry.count_files)

    def get_scope(self, collection_id: str) -> SearchScope:
        # No other process writes the catalog, so the cache is valid between two writes. During a
        # write it is not: a poll can see a file as ready before the write is counted.
        database = self._catalog.database
        is_writing, write_count = database.is_writing(), database.write_count
        entry = self._cache.get(collection_id)
        if entry and not is_writing and entry.write_count == write_count:
            return entry.scope
        revision = self._read_revision(collection_id)
        scope = (
            entry.scope if entry and entry.revision == revision else self._read_scope(collection_id)
        )
        self._cache.put(collection_id, _CacheEntry(scope, revision, write_count))
        return scope

    def _read_revision(self, collection_id: str) -> int | None:
        with self._catalog.read() as db:
            collection = collections.find(db, collection_id)
        return collection.revision if collection else None

    def _read_scope(self, collection_id: str) -> SearchScope:
        """The result may be newer than the revision that was read before it, but never older."""
        with self._catalog.read() as db:
            collection = collections.find(db, collection_id)
            if collection is None:
                return SearchScope()
            rows = db.execute(
                _ROWS, {"collection": collection_id, "generation": collection.generation}
            ).all()
            heading_paths = image_links.list_heading_paths(db, collection_id)
        live_files: dict[str, LiveFile] = {}
        scope = SearchScope(collection.generation, live_files)
        # Unpacking a row is several times as fast as reading its attributes.
        for *fields, is_visible, format, status, deletion_sequence in rows:
            file = LiveFile(*fields)
            # A queued file that is visible has only its keywords in the index.
            if status == READY or is_visible:
                if format in image_links.IMAGE_FORMATS and file.path in heading_paths:
                    file = file._replace(heading_path=heading_paths[file.path])
                live_files[file.id] = file
                scope.chunk_count += file.chunk_count
                scope.vectors_pending |= not file.is_embedded
                scope.images_pending |= bool(file.pending_image_count)
            if status == QUEUED:
                scope.unfinished_count += 1
                if is_visible is False:  # None without an index entry, and so without points.
                    scope.pending_file_ids.append(file.id)
            if deletion_sequence:
                scope.deletion_sequences[file.id] = deletion_sequence
        return scope
