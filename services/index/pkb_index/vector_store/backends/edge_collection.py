"""A collection in Qdrant Edge, the in-process engine. Every call into it holds the GIL."""

from collections import Counter
from collections.abc import Collection as Values
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import qdrant_edge as edge

from pkb.common import filesystem
from pkb.common.subprocesses import count_usable_cores
from pkb_index.vector_store.collection import (
    BODY,
    CANDIDATE_KEYS,
    DENSE,
    HEADING,
    INDEXED_KEYS,
    VISIBLE_IN,
    Filter,
    Hit,
    PointRecord,
    Query,
    Vector,
    build_filter,
    compute_shard_index,
)

SHARD_COUNT = 8
# A batch takes a few milliseconds, which bounds how long a write blocks a search.
_UPSERT_BATCH_SIZE = 32
_UNLIMITED_FACET_COUNT = 1 << 31
# Removing a point rewrites its entire segment, so segments are not merged beyond this size.
_MAX_SEGMENT_KIB = 48_000
# A smaller segment stays unindexed, which takes seven times as long to load.
_INDEXING_THRESHOLD_KIB = 2_000
# A tenant with less vector data in a segment gets no HNSW graph there, and is searched exactly.
_FULL_SCAN_THRESHOLD_KIB = 8_000
# Per shard, in points. Reading the payloads of a dense query takes twice as long as its search.
_PAYLOAD_CACHE_SIZE = 2_000


class _PayloadHit(NamedTuple):
    id: Any
    score: float
    payload: dict[str, Any]


class _ConditionFactory:
    models: Any = edge

    def build_id_condition(self, ids: Values[Any]) -> Any:
        return edge.HasIdCondition(set(ids))

    def build_vector_condition(self, name: str) -> Any:
        return edge.HasVectorCondition(name)

    def build_empty_condition(self, key: str) -> Any:
        return edge.IsEmptyCondition(key)


def _convert_filter(point_filter: Filter) -> Any:
    return build_filter(point_filter, _ConditionFactory())


def _convert_vector(vector: Vector) -> Any:
    return edge.SparseVector(*vector) if isinstance(vector, tuple) else vector


def _build_config(dimension: int) -> edge.EdgeConfig:
    indexing_thread_count = max(1, count_usable_cores() // 2)  # The other cores serve searches.
    float16 = edge.VectorStorageDatatype.Float16
    return edge.EdgeConfig(
        vectors={DENSE: edge.EdgeVectorParams(dimension, edge.Distance.Dot, datatype=float16)},
        sparse_vectors={
            name: edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf, memory=edge.Memory.Cold)
            for name in (BODY, HEADING)
        },
        # No search spans tenants, so there is one HNSW graph per tenant and no global one.
        hnsw_config=edge.HnswIndexConfig(
            0, 64, _FULL_SCAN_THRESHOLD_KIB, indexing_thread_count, payload_m=16
        ),
        # With a WAL, or with the default thresholds, deleted points remain in the files.
        wal_enabled=False,
        optimizers=edge.EdgeOptimizersConfig(
            deleted_threshold=1e-9,
            vacuum_min_vector_number=1,
            max_segment_size=_MAX_SEGMENT_KIB,
            indexing_threshold=_INDEXING_THRESHOLD_KIB,
        ),
        max_search_threads=1,
    )


class EdgeShard:
    """A shard whose directory is created on the first upsert."""

    def __init__(self, directory: Path, dimension: int) -> None:
        self._directory, self._dimension = directory, dimension
        self._engine: edge.EdgeShard | None = None
        self._initial_paths: list[Path] = []
        # By point id. `LruCache` would take about as long as the reads that it saves.
        self._payload_cache: dict[Any, dict[str, Any]] = {}

    def load(self) -> None:
        if self._directory.exists():
            self._engine = edge.EdgeShard.load(str(self._directory))
            self._initial_paths = list(self._directory.rglob("*"))

    def has_directory(self) -> bool:
        """Return False if the shard is loaded and its directory has been removed."""
        return not self._engine or self._directory.is_dir()

    def has_all_files(self) -> bool:
        """Return False if a file that existed when the shard was loaded has been removed."""
        return all(path.exists() for path in self._initial_paths)

    def _create_engine(self) -> None:
        filesystem.remove_path(
            self._directory
        )  # A full disk may have interrupted an earlier attempt.
        self._directory.mkdir(mode=0o700, parents=True)
        engine = edge.EdgeShard.create(str(self._directory), _build_config(self._dimension))
        for key in INDEXED_KEYS:
            schema = edge.KeywordIndexParams(
                is_tenant=key == VISIBLE_IN, enable_hnsw=key == VISIBLE_IN
            )
            engine.update(edge.UpdateOperation.create_field_index(key, schema))
        self._engine = engine
        self._initial_paths = list(self._directory.rglob("*"))

    def _apply_operation(self, operation: edge.UpdateOperation) -> None:
        if self._engine:
            self._engine.update(operation)
            # Replaced, not cleared, so that a concurrent query cannot add a stale payload to it.
            self._payload_cache = {}

    def upsert(self, rows: Sequence[PointRecord]) -> None:
        if not self._engine:
            self._create_engine()
        for start in range(0, len(rows), _UPSERT_BATCH_SIZE):
            points = [
                edge.Point(id, {name: _convert_vector(v) for name, v in vectors.items()}, payload)
                for id, vectors, payload in rows[start : start + _UPSERT_BATCH_SIZE]
            ]
            self._apply_operation(edge.UpdateOperation.upsert_points(points))

    def set_payload(self, point_filter: Filter, payload: dict[str, str]) -> None:
        self._apply_operation(
            edge.UpdateOperation.set_payload_by_filter(_convert_filter(point_filter), payload)
        )

    def delete(self, point_filter: Filter) -> None:
        self._apply_operation(
            edge.UpdateOperation.delete_points_by_filter(_convert_filter(point_filter))
        )

    def count(self, point_filter: Filter) -> int:
        if not self._engine:
            return 0
        return self._engine.count(
            edge.CountRequest(exact=True, filter=_convert_filter(point_filter))
        )

    def count_by(self, key: str, point_filter: Filter) -> dict[str, int]:
        if not self._engine:
            return {}
        response = self._engine.facet(
            edge.FacetRequest(key, _UNLIMITED_FACET_COUNT, True, _convert_filter(point_filter))
        )
        return {str(hit.value): hit.count for hit in response.hits if hit.count}

    def query(self, queries: Sequence[Query]) -> Sequence[Sequence[Hit]]:
        if not self._engine:
            return [()] * len(queries)
        request = edge.QueryBatchRequest(list(map(_build_request, queries)))
        return [
            self._attach_payloads(self._engine, hits) if query.with_payload else hits
            for query, hits in zip(queries, self._engine.query_batch(request), strict=True)
        ]

    def _attach_payloads(self, engine: edge.EdgeShard, hits: Sequence[Hit]) -> Sequence[Hit]:
        """Return `hits` with their payloads, omitting points deleted since the query."""
        if len(self._payload_cache) > _PAYLOAD_CACHE_SIZE:
            self._payload_cache = {}
        cache = self._payload_cache
        if missing_ids := [hit.id for hit in hits if hit.id not in cache]:
            for record in engine.retrieve(missing_ids, CANDIDATE_KEYS, False):
                cache[record.id] = record.payload or {}
        return [_PayloadHit(hit.id, hit.score, cache[hit.id]) for hit in hits if hit.id in cache]

    def flush(self) -> None:
        if self._engine:
            self._engine.flush()

    def compact(self) -> None:
        """Purge deleted points and build indexes. It is too slow for the serving process."""
        if self._engine:
            self._engine.optimize()

    def close(self) -> None:
        if self._engine:
            self._engine.close()


class EdgeCollection:
    """Hashes owners into shards, so that a deletion rewrites one shard and each loads quickly."""

    def __init__(self, directory: Path, dimension: int) -> None:
        self.shards = [EdgeShard(directory / str(index), dimension) for index in range(SHARD_COUNT)]

    def get_shard(self, collection_id: str) -> EdgeShard:
        return self.shards[compute_shard_index(collection_id, SHARD_COUNT)]

    def count(self, point_filter: Filter) -> int:
        return sum(shard.count(point_filter) for shard in self.shards)

    def count_by(self, key: str, point_filter: Filter) -> dict[str, int]:
        counts: Counter[str] = Counter()
        for shard in self.shards:
            counts.update(shard.count_by(key, point_filter))
        return counts


def _build_request(query: Query) -> edge.QueryRequest:
    corpus = None if query.using == DENSE else query.idf_filter
    idf = edge.IdfParams(_convert_filter(corpus)) if corpus else None
    return edge.QueryRequest(
        query.limit,
        query=edge.Query.Nearest(_convert_vector(query.vector), query.using),
        filter=_convert_filter(query.point_filter),
        params=edge.SearchParams(idf=idf),
        with_payload=False,
    )
