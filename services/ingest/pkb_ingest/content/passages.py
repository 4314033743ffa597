"""Reads passages. All chunk text leaves ingest through this module, and only for live files."""

import bisect
import contextlib
from collections.abc import Iterator, Mapping, Sequence

import sqlalchemy as sa

from pkb.errors import PkbError, Reason
from pkb.ingest.v1 import ingest_pb2 as pb
from pkb.messages import create_message
from pkb.passage.v1.passage_pb2 import Chunk
from pkb_ingest.artifacts.checksum import CorruptArtifactError
from pkb_ingest.artifacts.chunks import (
    ChunkSetReader,
    format_chunk_id,
    parse_file_id,
    parse_ordinal,
)
from pkb_ingest.catalog import files, image_links
from pkb_ingest.catalog.catalog import Catalog
from pkb_ingest.catalog.search_scope import LiveFile, SearchScopeCache
from pkb_ingest.chunking.image_chunks import get_last_page
from pkb_ingest.markdown.storage import open_markdown

_MAX_NEIGHBOURS = 20
_PASSAGES_PER_MESSAGE = 200


class PassageReader:
    def __init__(self, catalog: Catalog, search_scopes: SearchScopeCache) -> None:
        self._catalog, self._search_scopes = catalog, search_scopes

    def read_by_ids(self, generations: Mapping[str, str], chunk_ids: Sequence[str]) -> pb.Passages:
        """`generations` is by collection id. A chunk of any other collection is omitted."""
        response = pb.Passages()
        for collection_id, generation in generations.items():
            self._append_by_ids(response, collection_id, generation, chunk_ids)
        return response

    def _append_by_ids(
        self, response: pb.Passages, collection_id: str, generation: str, chunk_ids: Sequence[str]
    ) -> None:
        scope = self._search_scopes.get_scope(collection_id)
        if scope.generation != generation:
            raise PkbError(
                Reason.CONFLICT, "generation_changed", t"A rebuild has just ended. Search again."
            )
        with contextlib.ExitStack() as stack:
            readers: dict[tuple[str, str], ChunkSetReader] = {}
            for chunk_id in chunk_ids:
                file = scope.files.get(parse_file_id(chunk_id))
                file = file and file.select_chunk_set(chunk_id)
                ordinal = file and parse_ordinal(
                    chunk_id, file.id, file.chunk_set_id, file.chunk_count
                )
                if file is None or not isinstance(ordinal, int):
                    continue
                try:
                    if (key := (file.id, file.chunk_set_id)) not in readers:
                        readers[key] = stack.enter_context(self._open_chunks(collection_id, file))
                    _append_passage(response, file, ordinal, readers[key][ordinal])
                    response.passages[-1].collection_id = collection_id
                except CorruptArtifactError:
                    response.has_corrupt_chunks |= self._request_repair(collection_id, file)

    def read_neighbours(self, request: pb.NeighboursRequest) -> pb.Passages:
        with self.open_ready_file(request.file, request.chunk_id) as (file, chunks):
            center_ordinal: int | None = 0
            if request.chunk_id:
                center_ordinal = parse_ordinal(
                    request.chunk_id, file.id, file.chunk_set_id, file.chunk_count
                )
            elif request.page:
                center_ordinal = bisect.bisect_left(chunks, request.page, key=get_last_page)
                if center_ordinal == len(chunks):
                    document = open_markdown(file.filename, file.chunk_set_id, chunks)
                    document.validate_page(request.page)
            if center_ordinal is None or center_ordinal == len(chunks):
                raise PkbError(
                    Reason.NOT_FOUND, "passage_not_found", t"The file has no such passage."
                )
            before, after = (
                min(max(count, 0), _MAX_NEIGHBOURS) for count in (request.before, request.after)
            )
            return _read_range(
                file, chunks, range(max(center_ordinal - before, 0), center_ordinal + after + 1)
            )

    def stream_all(self, ref: pb.FileRef) -> Iterator[pb.Passages]:
        with self.open_ready_file(ref) as (file, chunks):
            for start in range(0, len(chunks), _PASSAGES_PER_MESSAGE):
                yield _read_range(file, chunks, range(start, start + _PASSAGES_PER_MESSAGE))

    def get_ready_file(self, ref: pb.FileRef) -> LiveFile:
        if live_file := self._search_scopes.get_scope(ref.collection_id).files.get(ref.file_id):
            return live_file
        with self._catalog.read() as db:
            file = files.get(db, ref.collection_id, ref.file_id)
        not_ready = create_message("file_not_ready", t"{file.filename} is not ready yet.")
        raise PkbError(Reason.CONFLICT, file.error or not_ready)

    @contextlib.contextmanager
    def open_ready_file(
        self, ref: pb.FileRef, chunk_id: str = ""
    ) -> Iterator[tuple[LiveFile, ChunkSetReader]]:
        """Corrupt data that is read in the block queues a repair, and raises UNAVAILABLE.

        A `chunk_id` from before the file's last refresh selects the previous chunk set.
        """
        file = self.get_ready_file(ref).select_chunk_set(chunk_id)
        try:
            with self._open_chunks(ref.collection_id, file) as chunks:
                yield file, chunks
        except CorruptArtifactError:
            if not self._request_repair(ref.collection_id, file):
                raise files.create_not_found_error() from None
            raise PkbError(
                Reason.UNAVAILABLE,
                "file_being_repaired",
                t"{file.filename} is being read again. Try again shortly.",
                retry_after=2,
            ) from None

    def _open_chunks(self, collection_id: str, file: LiveFile) -> ChunkSetReader:
        return ChunkSetReader(
            self._catalog.get_artifact_directory(collection_id, file.id),
            file.chunk_set_id,
            file.chunk_count,
        )

    def _request_repair(self, collection_id: str, file: LiveFile) -> bool:
        """Queue a repair. Return False if `file` was deleted, or its chunk set replaced."""
        current = self._search_scopes.get_scope(collection_id).files.get(file.id)
        if current is None or current.chunk_set_id != file.chunk_set_id:
            return False
        with contextlib.suppress(sa.exc.OperationalError), self._catalog.write() as db:
            files.enqueue_repair(db, collection_id, file.id)
        return True


def _read_range(file: LiveFile, chunks: ChunkSetReader, ordinals: range) -> pb.Passages:
    response = pb.Passages(chunk_count=len(chunks))
    for ordinal in range(ordinals.start, min(ordinals.stop, len(chunks))):
        _append_passage(response, file, ordinal, chunks[ordinal])
    return response


def _append_passage(response: pb.Passages, file: LiveFile, ordinal: int, chunk: Chunk) -> None:
    for evidence in chunk.evidence:
        evidence.document_name = file.filename
    response.passages.add(
        chunk_id=format_chunk_id(file.id, file.chunk_set_id, ordinal),
        file_id=file.id,
        source=file.filename,
        path=file.path,
        document_id=file.document_id,
        ordinal=ordinal,
        chunk=image_links.add_heading_path(chunk, file.heading_path),
    )
