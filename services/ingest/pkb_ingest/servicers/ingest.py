"""The gRPC servicer of `IngestService`."""

from collections.abc import Iterable, Iterator

from google.protobuf.empty_pb2 import Empty
from grpc import ServicerContext

from pkb.common.rate_limiter import RateLimiter
from pkb.document.v1.document_pb2 import Excerpt, Outline, PageText
from pkb.errors import PkbError, Reason
from pkb.ingest.v1 import ingest_pb2 as pb
from pkb.ingest.v1.ingest_pb2_grpc import IngestServiceServicer
from pkb.messages import create_message
from pkb_ingest.artifacts.metadata import update_metadata
from pkb_ingest.catalog import commands, documents, files, rebuild
from pkb_ingest.catalog.state import read_file, read_state
from pkb_ingest.container import IngestContainer
from pkb_ingest.servicers.validation import validate_collection_id
from pkb_ingest.uploads.quota import Quota, measure_usage

_UNKNOWN_COLLECTION_ID = "none"


class IngestServicer(IngestServiceServicer):
    def __init__(self, container: IngestContainer) -> None:
        self._container, self._catalog = container, container.catalog
        limit = container.settings.searches_per_minute
        self._search_rate_limiter = RateLimiter(
            limit,
            create_message(
                "search_rate_limited", t"You may make {limit:,} searches a minute. Wait a little."
            ),
        )
        # By collection: the database's write count at the last poll, and the state version then.
        self._last_polls: dict[str, tuple[int, str]] = {}

    def GetState(self, request: pb.StateRequest, context: ServicerContext) -> pb.State:
        database, known_version = self._catalog.database, request.known_version
        is_writing, write_count = database.is_writing(), database.write_count
        if not is_writing and self._last_polls.get(request.collection_id) == (
            write_count,
            known_version,
        ):
            return pb.State(version=known_version)
        state = self._read_state(request.collection_id, known_version, request.known_file_hashes)
        self._last_polls[request.collection_id] = write_count, state.version
        return state

    def Upload(
        self, request_iterator: Iterator[pb.UploadPart], context: ServicerContext
    ) -> pb.State:
        begin = next(request_iterator, pb.UploadPart()).begin
        validate_collection_id(begin.collection_id)
        self._container.parser_pools.interactive.warm_up()
        quarantine = self._container.quarantine
        accepted = self._container.upload_handler.accept(
            begin, request_iterator, quarantine.find_orphaned_documents
        )
        quarantine.erase_duplicates(begin.collection_id)
        state = self._read_state(begin.collection_id)
        state.accepted.extend(accepted)
        return state

    def DeleteFile(self, request: pb.FileRef, context: ServicerContext) -> Empty:
        def delete_file() -> None:
            with self._catalog.write() as db:
                commands.delete_file(db, request.collection_id, request.file_id)

        self._catalog.database.call_with_reserve(delete_file)
        return Empty()

    def RetryFile(self, request: pb.FileRef, context: ServicerContext) -> pb.State:
        with self._catalog.write() as db:
            commands.retry_file(db, request.collection_id, request.file_id)
        return self._read_state(request.collection_id)

    def MoveFile(self, request: pb.MoveFileRequest, context: ServicerContext) -> pb.FileInfo:
        with self._catalog.write(may_delete=False) as db:
            collection_id, file_id = request.file.collection_id, request.file.file_id
            commands.move_file(db, collection_id, file_id, request.path)
            commands.retry_if_format_changed(db, self._catalog, collection_id, file_id)
        update_metadata(self._catalog, request.file.collection_id, [request.file.file_id])
        return self.GetFile(request.file, context)

    def Rebuild(self, request: pb.CollectionRef, context: ServicerContext) -> pb.State:
        with self._catalog.write() as db:
            rebuild.start_rebuild(db, request.collection_id)
        return self._read_state(request.collection_id)

    def PurgeCollection(self, request: pb.CollectionRef, context: ServicerContext) -> Empty:
        validate_collection_id(request.collection_id)
        if self._container.upload_handler.reservations.revoke(request.collection_id):
            raise PkbError(
                Reason.UNAVAILABLE,
                "purge_upload_active",
                t"An upload is being stopped. Try again.",
                retry_after=1,
            )
        self._container.quarantine.erase_all(request.collection_id)
        self._container.eraser.purge_collection(request.collection_id)
        return Empty()

    def CheckQuota(self, request: pb.QuotaRequest, context: ServicerContext) -> Empty:
        with self._catalog.read() as db:
            usage = measure_usage(db, list(request.collection_ids))
        Quota(request.collection_ids[0]).check(self._container.settings, *usage)
        return Empty()

    def LocateFile(
        self, request: pb.LocateFileRequest, context: ServicerContext
    ) -> pb.CollectionRef:
        with self._catalog.read() as db:
            collection_id = files.find_collection_id(db, request.file_id)
        return pb.CollectionRef(collection_id=collection_id or _UNKNOWN_COLLECTION_ID)

    def GetFile(self, request: pb.FileRef, context: ServicerContext) -> pb.FileInfo:
        with self._catalog.read() as db:
            return read_file(db, request.collection_id, request.file_id)

    def ResolveFile(self, request: pb.FileRef, context: ServicerContext) -> pb.FileInfo:
        with self._catalog.read() as db:
            file = documents.resolve_file(db, request.collection_id, request.file_id)
            return read_file(db, request.collection_id, file.id)

    def ReadOriginal(
        self, request: pb.ReadOriginalRequest, context: ServicerContext
    ) -> Iterator[pb.ByteChunk]:
        return self._container.previews.stream_original(
            request.file, request.offset, request.length
        )

    def ReadPreview(self, request: pb.FileRef, context: ServicerContext) -> Iterator[pb.ByteChunk]:
        return self._container.previews.stream_preview(request)

    def ReadPage(
        self, request: pb.ReadPageRequest, context: ServicerContext
    ) -> Iterator[pb.ByteChunk]:
        return self._container.previews.stream_page(request.file, request.page)

    def ReadPageText(self, request: pb.ReadPageRequest, context: ServicerContext) -> PageText:
        return self._container.previews.read_page_text(request.file, request.page)

    def ReadMarkdown(
        self, request: pb.MarkdownRequest, context: ServicerContext
    ) -> Iterator[pb.ByteChunk]:
        return self._container.documents.stream_markdown(request)

    def ReadExcerpt(self, request: pb.MarkdownRequest, context: ServicerContext) -> Excerpt:
        return self._container.documents.read_excerpt(request)

    def GetOutline(self, request: pb.OutlineRequest, context: ServicerContext) -> Outline:
        return self._container.documents.read_outline(request)

    def GetScope(self, request: pb.ScopeRequest, context: ServicerContext) -> pb.Scope:
        if request.user_id:
            self._search_rate_limiter.record_request(request.user_id)
        message, applied_sequence = pb.Scope(), self._container.index_writer.applied_sequence
        for collection_id in request.collection_ids:
            scope = self._container.search_scopes.get_scope(collection_id)
            scope.add_to_message(message, collection_id, request, applied_sequence)
        return message

    def GetPassages(self, request: pb.PassagesRequest, context: ServicerContext) -> pb.Passages:
        scope = self.GetScope(request.scope, context) if request.HasField("scope") else None
        response = self._container.passages.read_by_ids(request.generations, request.chunk_ids)
        if scope is not None:
            response.scope.CopyFrom(scope)
        return response

    def GetNeighbours(self, request: pb.NeighboursRequest, context: ServicerContext) -> pb.Passages:
        return self._container.passages.read_neighbours(request)

    def ReadPassages(self, request: pb.FileRef, context: ServicerContext) -> Iterator[pb.Passages]:
        return self._container.passages.stream_all(request)

    def LocateQuote(self, request: pb.QuoteRequest, context: ServicerContext) -> pb.QuoteLocation:
        return pb.QuoteLocation(locators=self._container.quotes.locate_quote(request))

    def _read_state(
        self, collection_id: str, known_version: str = "", known_file_hashes: Iterable[int] = ()
    ) -> pb.State:
        with self._catalog.read() as db:
            settings = self._container.settings
            state = read_state(db, collection_id, settings, known_version, known_file_hashes)
        state.collection_id = collection_id
        return state
