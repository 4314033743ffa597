"""The RPCs of index.proto."""

import contextlib
import functools
import logging
from collections.abc import Iterator

import grpc
from google.protobuf.empty_pb2 import Empty

from pkb.common.settings import Settings
from pkb.errors import PkbError, Reason
from pkb.index.v1 import index_pb2 as pb
from pkb.index.v1.index_pb2_grpc import IndexServiceServicer
from pkb_index.inference.backends.protocol import PendingVector
from pkb_index.inference.embedder import Embedder
from pkb_index.inference.reranker import Reranker
from pkb_index.vector_store.index_manager import IndexManager
from pkb_index.vector_store.search import search_tenants

log = logging.getLogger(__name__)

Context = grpc.ServicerContext


@contextlib.contextmanager
def _suppress_embedding_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log.error("query not embedded", exc_info=not isinstance(error, PkbError))


class Servicer(IndexServiceServicer):
    """Serves while the model loads, and fails with UNAVAILABLE until `start` is called."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._reranker = Reranker(settings.reranker_model) if settings.reranker_model else None
        self._components: tuple[Embedder, IndexManager] | None = None

    def start(self, embedder: Embedder) -> None:
        self._components = (
            embedder,
            IndexManager(self._settings, embedder.dimension, embedder.fingerprint),
        )
        if self._reranker:
            self._reranker.start_loading()

    def _get_components(self) -> tuple[Embedder, IndexManager]:
        if self._components is None:
            raise PkbError(
                Reason.UNAVAILABLE,
                "embedding_model_loading",
                t"The embedding model is loading. Try again.",
                retry_after=2,
            )
        return self._components

    @property
    def _embedder(self) -> Embedder:
        return self._get_components()[0]

    @property
    def _index_manager(self) -> IndexManager:
        return self._get_components()[1]

    def DescribeIndex(self, request: Empty, context: Context) -> pb.IndexDescription:
        return pb.IndexDescription(
            embedding_model=self._settings.embedding_model,
            model_fingerprint=self._embedder.fingerprint,
            dimension=self._embedder.dimension,
            runtime=self._embedder.runtime,
            reranker_model=self._settings.reranker_model or "",
            backend=self._index_manager.backend.name,
            active_index_id=self._index_manager.active_id,
        )

    def Embed(self, request: pb.EmbedRequest, context: Context) -> pb.EmbedResponse:
        vectors = self._embedder.embed_documents(list(request.texts))
        return pb.EmbedResponse(
            vectors=vectors.astype("<f2").tobytes(),
            model_fingerprint=self._embedder.fingerprint,
            next_request_size=self._embedder.suggest_request_size(),
        )

    def Search(self, request: pb.SearchRequest, context: Context) -> pb.SearchResponse:
        if request.limit < 1:
            raise PkbError(
                Reason.INVALID,
                "search_limit_invalid",
                t"The search limit is {request.limit}; it must be at least 1.",
            )
        pending_vector: PendingVector | None = None

        @functools.cache
        def wait_for_vector() -> list[float]:
            with _suppress_embedding_errors():
                if pending_vector is not None:
                    vector: list[float] = pending_vector().tolist()
                    return vector
            return []

        with self._index_manager.acquire_active_index() as index:
            with _suppress_embedding_errors():
                pending_vector = self._embedder.start_query(request.query)
            return search_tenants(index, request, wait_for_vector)

    def Rerank(self, request: pb.RerankRequest, context: Context) -> pb.RerankResponse:
        if self._reranker is None:
            raise PkbError(
                Reason.UNAVAILABLE, "reranker_not_configured", t"No reranker is configured."
            )
        return pb.RerankResponse(
            scores=self._reranker.score_texts(request.query, list(request.texts))
        )

    def OpenIndex(self, request: pb.OpenIndexRequest, context: Context) -> pb.IndexHandle:
        return pb.IndexHandle(id=self._index_manager.open_index(request.snapshot_name))

    def ListPointCounts(
        self, request: pb.IndexHandle, context: Context
    ) -> Iterator[pb.PointCounts]:
        return iter(self._index_manager.list_point_counts(request.id))

    def ActivateIndex(self, request: pb.IndexHandle, context: Context) -> Empty:
        self._index_manager.activate_index(request.id)
        return Empty()

    def ApplyChanges(self, request: pb.ApplyChangesRequest, context: Context) -> Empty:
        self._index_manager.apply_changes(request.index.id, request.changes)
        return Empty()

    def TakeSnapshot(self, request: pb.TakeSnapshotRequest, context: Context) -> pb.Snapshot:
        deleted_files = [(file.collection_id, file.file_id) for file in request.deleted_files]
        return self._index_manager.take_snapshot(request.index.id, request.sequence, deleted_files)

    def ListSnapshots(self, request: Empty, context: Context) -> pb.ListSnapshotsResponse:
        return pb.ListSnapshotsResponse(snapshots=self._index_manager.snapshots.list_snapshots())

    def PruneSnapshots(self, request: pb.PruneSnapshotsRequest, context: Context) -> Empty:
        self._index_manager.prune_snapshots(request.retained_names)
        return Empty()
