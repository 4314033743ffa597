"""The RPCs of retrieval.proto. They are public, so each one authorizes its caller."""

from collections.abc import Iterable

import grpc
from google.protobuf.empty_pb2 import Empty
from prometheus_client import Histogram

from pkb.common import search_limits
from pkb.common.file_access import authorize_file
from pkb.common.gateway_url import get_gateway_url
from pkb.common.ids import SHARED_LIBRARY_ID
from pkb.common.rpc.client import Peers
from pkb.common.rpc.server import METRICS, get_bearer_token
from pkb.common.settings import Settings
from pkb.common.viewer_links import format_viewer_url
from pkb.document.v1.document_pb2 import Excerpt, Outline, PageImage
from pkb.errors import PkbError, Reason
from pkb.identity.v1.collections_pb2_grpc import CollectionServiceStub
from pkb.identity.v1.identity_pb2 import Authorization, AuthorizeRequest, Credential
from pkb.identity.v1.identity_pb2_grpc import IdentityServiceStub
from pkb.index.v1.index_pb2_grpc import IndexServiceStub
from pkb.ingest.v1.ingest_pb2 import FileRef, ScopeRequest
from pkb.ingest.v1.ingest_pb2_grpc import IngestServiceStub
from pkb.retrieval.v1 import retrieval_pb2 as pb
from pkb.retrieval.v1.retrieval_pb2_grpc import RetrievalServiceServicer
from pkb_retrieval import documents, ranking
from pkb_retrieval.search import SearchContext, run_search
from pkb_retrieval.validation import validate_request

Context = grpc.ServicerContext

_SEARCH_SECONDS = Histogram(
    "pkb_search_seconds",
    "Search latency, excluding authentication.",
    ["library"],
    buckets=(0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
    registry=METRICS,
)


class Servicer(RetrievalServiceServicer):
    def __init__(self, settings: Settings) -> None:
        peers = Peers.from_settings(settings)
        self._is_enabled = settings.enabled
        identity_channel = peers.open_channel("identity")
        self._identity = IdentityServiceStub(identity_channel)
        self._collections = CollectionServiceStub(identity_channel)
        gateway_address = settings.peers.get("gateway", "").partition(",")[0]
        self._base_url = settings.public_url or (
            gateway_address and get_gateway_url(gateway_address, settings.tls_certificate)
        )
        self._ingest = IngestServiceStub(peers.open_channel("ingest"))
        self._search_context = SearchContext(
            ingest=self._ingest,
            index=IndexServiceStub(peers.open_channel("index")),
            has_reranker=settings.reranker_model is not None,
        )

    def RetrievePersonalKnowledge(
        self, request: pb.RetrieveRequest, context: Context
    ) -> pb.RetrieveResponse:
        access = self._authorize(context, request.collection_ids)
        with _SEARCH_SECONDS.labels("personal").time():
            return self._search_collections(access, request, "personal_")

    def RetrieveKnowledge(
        self, request: pb.RetrieveRequest, context: Context
    ) -> pb.RetrieveResponse:
        access = self._authorize(context, [SHARED_LIBRARY_ID, *request.collection_ids])
        with _SEARCH_SECONDS.labels("shared").time():
            return self._search_collections(access, request, "")

    def GetKnowledgeBaseStats(self, request: pb.StatsRequest, context: Context) -> pb.Stats:
        self._authorize(context, [SHARED_LIBRARY_ID])
        scope = self._ingest.GetScope(ScopeRequest(collection_ids=[SHARED_LIBRARY_ID]))
        index = self._search_context.index.DescribeIndex(Empty())
        return pb.Stats(
            collection_id=SHARED_LIBRARY_ID,
            document_count=scope.file_count,
            total_chunks=scope.chunk_count,
            embedding_model=index.embedding_model,
            reranker_model=index.reranker_model or None,
            index_backend=index.backend,
            config={
                "embedding_dimension": str(index.dimension),
                "embedding_runtime": index.runtime,
                "candidates_per_route": str(ranking.CANDIDATES_PER_RETRIEVER),
                "default_top_k": str(search_limits.DEFAULT_TOP_K),
                "max_top_k": str(search_limits.MAX_TOP_K),
            },
        )

    def ListCollections(
        self, request: pb.ListCollectionsRequest, context: Context
    ) -> pb.CollectionList:
        response = self._collections.ListCollections(Credential(token=self._get_token(context)))
        return pb.CollectionList(
            items=[
                pb.Collection(id=item.id, name=item.name, kind=item.kind, role=item.role)
                for item in response.items
            ]
        )

    def ListFiles(self, request: pb.ListFilesRequest, context: Context) -> pb.FileList:
        access = self._authorize(context, [request.collection_id] if request.collection_id else [])
        return documents.list_files(self._ingest, access.collections[0].id, request)

    def ReadDocument(self, request: pb.ReadDocumentRequest, context: Context) -> Excerpt:
        file = self._authorize_file(context, request.file_id, request.collection_id)
        return documents.read_document(self._ingest, file, request)

    def GetOutline(self, request: pb.GetOutlineRequest, context: Context) -> Outline:
        file = self._authorize_file(context, request.file_id, request.collection_id)
        return documents.get_outline(self._ingest, file, request.offset)

    def ViewPage(self, request: pb.ViewPageRequest, context: Context) -> PageImage:
        file = self._authorize_file(context, request.file_id, request.collection_id)
        return documents.read_page_image(self._ingest, file, request.page)

    def _search_collections(
        self, access: Authorization, request: pb.RetrieveRequest, degraded_prefix: str
    ) -> pb.RetrieveResponse:
        names = {collection.id: collection.name for collection in access.collections}
        user_id = access.caller.user_id
        response = run_search(
            self._search_context, names, user_id, validate_request(request), degraded_prefix
        )
        for result in response.results:
            result.collection_name = names[result.collection_id]
            result.url = format_viewer_url(self._base_url, result.file_id, result.chunk_id)
        return response

    def _authorize(self, context: Context, collection_ids: Iterable[str]) -> Authorization:
        """Authorize reading `collection_ids`, or the personal collection if there are none."""
        request = AuthorizeRequest(token=self._get_token(context), collection_ids=collection_ids)
        return self._identity.Authorize(request)

    def _authorize_file(self, context: Context, file_id: str, collection_id: str) -> FileRef:
        if collection_id:
            self._authorize(context, [collection_id])
            return FileRef(collection_id=collection_id, file_id=file_id)
        request = AuthorizeRequest(token=self._get_token(context))
        return authorize_file(self._ingest, self._identity, request, file_id)

    def _get_token(self, context: Context) -> str:
        if not self._is_enabled:
            raise PkbError(
                Reason.UNAVAILABLE,
                "search_disabled",
                t"The knowledge base is switched off on this server.",
            )
        return get_bearer_token(context)
