"""A collection on a Qdrant server or cluster."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from collections.abc import Collection as Values
from dataclasses import dataclass, replace
from itertools import batched
from typing import Any, Self

from qdrant_client import models

from pkb_index.vector_store.backends.server_connection import (
    Connection,
    MissingCollectionError,
    Request,
)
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

# At up to 25 bytes per number in JSON, a request stays under a quarter of Qdrant's 32 MB limit.
_MAX_NUMBERS_PER_REQUEST = 300_000
# All writes go through one replica, so that every replica applies them in the same order.
_ORDERING = models.WriteOrdering.MEDIUM
# An exact facet runs one count for each value, all within the timeout of its request.
_FACET_BATCH_SIZE = 64
# Qdrant samples the values of a facet only if there are more than ten times its limit.
_UNLIMITED_FACET_COUNT = 1 << 31


class _ConditionFactory:
    models: Any = models

    def build_id_condition(self, ids: Values[Any]) -> Any:
        return models.HasIdCondition(has_id=list(ids))

    def build_vector_condition(self, name: str) -> Any:
        return models.HasVectorCondition(has_vector=name)

    def build_empty_condition(self, key: str) -> Any:
        return models.IsEmptyCondition(is_empty=models.PayloadField(key=key))


def _convert_filter(point_filter: Filter) -> Any:
    return build_filter(point_filter, _ConditionFactory())


def _convert_vector(vector: Vector) -> Any:
    if isinstance(vector, tuple):
        return models.SparseVector(indices=vector[0], values=vector[1])
    return vector


@dataclass(frozen=True)
class ServerCollection:
    """Qdrant computes term statistics per shard, so all points of an owner go to one shard."""

    connection: Connection
    name: str
    shard_count: int = 1
    on_missing: Callable[[], None] = lambda: None
    shard_key: str | None = None

    def get_shard(self, collection_id: str) -> Self:
        if self.shard_count == 1:
            return self
        return replace(
            self, shard_key=_format_shard_key(compute_shard_index(collection_id, self.shard_count))
        )

    def create(self, dimension: int, replica_count: int) -> None:
        dense = models.VectorParams(
            size=dimension, distance=models.Distance.DOT, datatype=models.Datatype.FLOAT16
        )
        sparse = models.SparseVectorParams(modifier=models.Modifier.IDF)
        self.connection.call(
            lambda client: client.create_collection(
                self.name,
                vectors_config={DENSE: dense},
                sparse_vectors_config={BODY: sparse, HEADING: sparse},
                shard_number=1,
                sharding_method=models.ShardingMethod.CUSTOM if self.shard_count > 1 else None,
                replication_factor=replica_count,
                # A write still waits for every active replica. Qdrant deactivates one that fails
                # only if this many others succeed, so a higher factor lets one node block writes.
                write_consistency_factor=1,
                # No search spans tenants, so there is one HNSW graph per tenant and no global one.
                hnsw_config=models.HnswConfigDiff(m=0, payload_m=16),
                # The limits of a hosted cluster would reject the queries of ListPointCounts.
                strict_mode_config=models.StrictModeConfig(enabled=False),
            )
        )

    def ensure_schema(self, replica_count: int) -> None:
        """Create missing shards and payload indexes, as after a crash during `create`."""
        if self.shard_count > 1:
            self._add_shards(replica_count)
        indexed_keys = self._call(lambda client: client.get_collection(self.name)).payload_schema
        for key in INDEXED_KEYS:
            if key not in indexed_keys:
                self._create_payload_index(key)

    def _create_payload_index(self, key: str) -> None:
        schema = models.KeywordIndexParams(
            type=models.KeywordIndexType.KEYWORD,
            is_tenant=key == VISIBLE_IN,
            enable_hnsw=key == VISIBLE_IN,
        )
        self._call(lambda client: client.create_payload_index(self.name, key, schema))

    def _add_shards(self, replica_count: int) -> None:
        """Create missing shards with round-robin placement; Qdrant would choose random nodes."""
        shard_keys = self._call(lambda client: client.list_shard_keys(self.name)).shard_keys or ()
        existing_keys = {shard.key for shard in shard_keys}
        node_ids = self.connection.list_node_ids()
        for shard_index in range(self.shard_count):
            if (key := _format_shard_key(shard_index)) not in existing_keys:
                self._create_shard(
                    key, [node_ids[(shard_index + n) % len(node_ids)] for n in range(replica_count)]
                )

    def _create_shard(self, key: str, node_ids: list[int]) -> None:
        self._call(
            lambda client: client.create_shard_key(self.name, key, 1, len(node_ids), node_ids)
        )

    def upsert(self, rows: Sequence[PointRecord]) -> None:
        for batch in _split_into_batches(rows):
            self._upsert_batch(batch)

    def _upsert_batch(self, rows: Sequence[PointRecord]) -> None:
        points = [
            models.PointStruct(
                id=id,
                vector={name: _convert_vector(v) for name, v in vectors.items()},
                payload=payload,
            )
            for id, vectors, payload in rows
        ]
        self._call(lambda client: client.upsert(self.name, points, **self._write_options))

    def set_payload(self, point_filter: Filter, payload: dict[str, str]) -> None:
        selector = _convert_filter(point_filter)
        self._call(
            lambda client: client.set_payload(self.name, payload, selector, **self._write_options)
        )

    def delete(self, point_filter: Filter) -> None:
        selector = _convert_filter(point_filter)
        self._call(lambda client: client.delete(self.name, selector, **self._write_options))

    def count(self, point_filter: Filter) -> int:
        """Without a condition, return Qdrant's own total: an exact count would read every id."""
        return self._call(
            lambda client: client.count(
                self.name,
                _convert_filter(point_filter) if point_filter != Filter() else None,
                exact=point_filter != Filter(),
                shard_key_selector=self.shard_key,
            ),
            is_interactive=True,
        ).count

    def count_by(self, key: str, point_filter: Filter) -> dict[str, int]:
        """An approximate facet misses no value, and exact ones then count them in batches."""
        counts: Counter[str] = Counter()
        for shard in self._list_shards():
            values = shard._fetch_facet(key, point_filter, is_exact=False)
            for batch in batched(values, _FACET_BATCH_SIZE, strict=False):
                batch_filter = replace(point_filter, must={**point_filter.must, key: batch})
                counts.update(shard._fetch_facet(key, batch_filter, is_exact=True))
        return counts

    def _list_shards(self) -> list[Self]:
        if self.shard_count == 1:
            return [self]
        return [replace(self, shard_key=_format_shard_key(n)) for n in range(self.shard_count)]

    def _fetch_facet(self, key: str, point_filter: Filter, *, is_exact: bool) -> dict[str, int]:
        response = self._call(
            lambda client: client.facet(
                self.name,
                key,
                _convert_filter(point_filter),
                limit=_UNLIMITED_FACET_COUNT,
                exact=is_exact,
                shard_key_selector=self.shard_key,
            )
        )
        return {str(hit.value): hit.count for hit in response.hits if hit.count}

    def query(self, queries: Sequence[Query]) -> Sequence[Sequence[Hit]]:
        requests = list(map(self._build_request, queries))
        responses = self._call(
            lambda client: client.query_batch_points(self.name, requests), is_interactive=True
        )
        return [response.points for response in responses]

    def _build_request(self, query: Query) -> models.QueryRequest:
        corpus = None if query.using == DENSE else query.idf_filter
        idf = models.IdfCorpusParams(corpus=_convert_filter(corpus)) if corpus else None
        return models.QueryRequest(
            query=models.NearestQuery(nearest=_convert_vector(query.vector)),
            using=query.using,
            filter=_convert_filter(query.point_filter),
            limit=query.limit,
            params=models.SearchParams(idf=idf) if idf else None,
            with_payload=CANDIDATE_KEYS if query.with_payload else False,
            shard_key=self.shard_key,
        )

    @property
    def _write_options(self) -> dict[str, Any]:
        return {"wait": True, "ordering": _ORDERING, "shard_key_selector": self.shard_key}

    def _call[T](self, request: Request[T], *, is_interactive: bool = False) -> T:
        try:
            return self.connection.call(request, is_interactive=is_interactive)
        except MissingCollectionError:
            self.on_missing()
            raise


def _format_shard_key(shard_index: int) -> str:
    return f"owners-{shard_index}"


def _split_into_batches(rows: Sequence[PointRecord]) -> Iterator[Sequence[PointRecord]]:
    start = number_count = 0
    for end, row in enumerate(rows, 1):
        number_count += sum(
            2 * len(v[0]) if isinstance(v, tuple) else len(v) for v in row.vectors.values()
        )
        if number_count >= _MAX_NUMBERS_PER_REQUEST or end == len(rows):
            yield rows[start:end]
            start, number_count = end, 0
