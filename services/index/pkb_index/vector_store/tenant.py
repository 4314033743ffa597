"""Access to points on behalf of one owner, which is the only way to query or change them."""

import hashlib
import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from collections.abc import Collection as Values
from operator import itemgetter
from typing import Any

import numpy as np

from pkb.common.search_limits import OTHER_SCRIPT_CANDIDATES
from pkb.common.text.language import is_mostly_cjk, measure_cjk_share
from pkb.errors import PkbError, Reason
from pkb.index.v1.index_pb2 import Candidate, Point
from pkb_index.vector_store import bm25
from pkb_index.vector_store.collection import (
    ALPHABETIC,
    BODY,
    CHUNK,
    CHUNK_SET,
    CJK,
    CJK_SHARE,
    DENSE,
    FILE,
    GENERATION,
    HEADING,
    IS_LOW_INFORMATION,
    IS_OPENING,
    IS_PARTIAL_STEP,
    OWNER,
    PAGE,
    ROLE,
    SCRIPT,
    VISIBLE_IN,
    Filter,
    Hit,
    PointRecord,
    Query,
    Shard,
    SparseVector,
    Vector,
)

_UPSERT_BATCH_SIZE = 256


def validate_id(field: str, value: str) -> None:
    """Reject an empty id, which is what an unset protobuf field reads as."""
    if not value:
        raise PkbError(Reason.INVALID, "index_id_empty", t"The index request has no {field}.")


def compute_idf(match_count: int, point_count: int) -> float:
    """Return Qdrant's IDF of a term that `match_count` of `point_count` points have."""
    return math.log((point_count + 1) / (match_count + 0.5))


class TenantIndex:
    def __init__(self, shard: Shard, dimension: int, collection_id: str, generation: str) -> None:
        validate_id("collection_id", collection_id)
        self._shard, self._dimension = shard, dimension
        self._collection_id, self._generation = collection_id, generation
        self._tenant_key = json.dumps([collection_id, generation])

    def upsert_points(self, file_id: str, chunk_set_id: str, points: Sequence[Point]) -> None:
        for point in points:
            if (byte_count := len(point.vector)) not in (0, 2 * self._dimension):
                raise PkbError(
                    Reason.INVALID,
                    "vector_dimension_mismatch",
                    t"A vector has {byte_count} bytes; expected {self._dimension} float16 values.",
                )
        key = self._build_chunk_set_key(file_id, chunk_set_id)
        payload = {
            OWNER: self._collection_id,
            GENERATION: self._generation,
            FILE: file_id,
            CHUNK_SET: key,
        }
        if self._shard.count(Filter({CHUNK_SET: [key], VISIBLE_IN: [self._tenant_key]})):
            payload[VISIBLE_IN] = self._tenant_key
        for start in range(0, len(points), _UPSERT_BATCH_SIZE):
            batch = points[start : start + _UPSERT_BATCH_SIZE]
            self._shard.upsert(list(_build_rows(batch, payload)))

    def commit_file(self, file_id: str, chunk_set_id: str, point_count: int) -> None:
        chunk_set = {CHUNK_SET: [self._build_chunk_set_key(file_id, chunk_set_id)]}
        if (actual_count := self._shard.count(Filter(chunk_set))) != point_count:
            raise PkbError(
                Reason.INTERNAL,
                "index_point_count_mismatch",
                t"The index has {actual_count} points of the file; expected {point_count}.",
            )
        hidden_points = Filter(chunk_set, {VISIBLE_IN: [self._tenant_key]})
        self._shard.set_payload(hidden_points, {VISIBLE_IN: self._tenant_key})
        file = {OWNER: [self._collection_id], GENERATION: [self._generation], FILE: [file_id]}
        self._shard.delete(Filter(file, must_not=chunk_set))

    def remove_file(self, file_id: str) -> None:
        """Remove `file_id` from every generation of the owner."""
        self._remove_points({FILE: file_id})

    def remove_file_from_generation(self, file_id: str) -> None:
        self._remove_points({GENERATION: self._generation, FILE: file_id})

    def remove_generation(self) -> None:
        self._remove_points({GENERATION: self._generation})

    def count_file_points(self, file_id: str) -> int:
        """Count the points of `file_id` in every generation, including hidden ones."""
        return self._shard.count(self._build_tenant_filter({FILE: file_id}))

    def count_searchable(self, excluded_file_ids: Values[str] = ()) -> int:
        return self._shard.count(self._build_searchable_filter(excluded_file_ids))

    def find_unknown_words(self, words: Sequence[str], excluded_file_ids: Values[str]) -> list[str]:
        """Return the `words` that no searchable point has."""
        corpus = self._build_searchable_filter(excluded_file_ids)
        queries = [Query(BODY, ([bm25.get_term_id(w)], [1]), corpus, 1, None) for w in words]
        results = self._shard.query(queries) if queries else []
        return [word for word, hits in zip(words, results, strict=True) if not hits]

    def count_term_points(
        self, term_ids: Sequence[int], point_count: int, excluded_file_ids: Values[str]
    ) -> dict[int, int]:
        """Count the points whose body has each of `term_ids`. A term in none is omitted.

        Qdrant reports no such count, so it is derived from the IDF: one point is scored against all
        `point_count` searchable points, and against itself alone.
        """
        if not (term_ids and point_count):
            return {}
        corpus = self._build_searchable_filter(excluded_file_ids)
        results = self._shard.query([Query(BODY, ([t], [1]), corpus, 1, corpus) for t in term_ids])
        top_hits = {t: hits[0] for t, hits in zip(term_ids, results, strict=True) if hits}
        queries = [
            Query(BODY, ([term_id], [1]), Filter(ids=[hit.id]), 1, Filter(ids=[hit.id]))
            for term_id, hit in top_hits.items()
        ]
        results = self._shard.query(queries) if queries else []
        counts = {}
        for (term_id, hit), alone in zip(top_hits.items(), results, strict=True):
            if alone and alone[0].score:
                idf = compute_idf(1, 1) * hit.score / alone[0].score
                # A concurrent change can make `point_count` differ from the corpus.
                count = round((point_count + 1) * math.exp(-idf) - 0.5)
                counts[term_id] = min(max(count, 1), point_count)
        return counts

    def search(
        self,
        terms: SparseVector,
        wait_for_vector: Callable[[], list[float]],
        limit: int,
        *,
        query_cjk_share: float | None = None,
        file_ids: Values[str] = (),
        roles: Values[str] = (),
        excluded_file_ids: Values[str] = (),
    ) -> list[Candidate]:
        """Return the top `limit` points of each retriever, with all scores, sorted by chunk id.

        Dense search also returns the top points that are not in the query's script, because a model
        favours the query's language.
        BM25 runs first, while the query is being embedded. `terms` and the vector may be empty.
        """
        corpus = self._build_searchable_filter(excluded_file_ids)
        conditions = {key: values for key, values in ((FILE, file_ids), (ROLE, roles)) if values}
        fields_by_id: dict[Any, dict[str, Any]] = {}

        def build_top_query(retriever: str, vector: Vector, script: str = "") -> Query:
            must = {**corpus.must, **conditions, **({SCRIPT: [script]} if script else {})}
            count = min(limit, OTHER_SCRIPT_CANDIDATES) if script else limit
            return Query(retriever, vector, Filter(must, corpus.must_not), count, corpus, True)

        def build_rescore_queries(retriever: str, vector: Vector) -> list[Query]:
            ids = [id for id, fields in fields_by_id.items() if retriever not in fields]
            return [Query(retriever, vector, Filter(ids=ids), len(ids), corpus)] if ids else []

        def run_queries(queries: list[Query]) -> Sequence[Sequence[Hit]]:
            results = self._shard.query(queries) if queries else []
            for query, hits in zip(queries, results, strict=True):
                for hit in hits:
                    if (fields := fields_by_id.get(hit.id)) is None:
                        fields = fields_by_id[hit.id] = dict(hit.payload or {})
                    fields[query.using] = hit.score
            return results

        retrievers = (BODY, HEADING) if terms[0] else ()
        bm25_results = run_queries([build_top_query(name, terms) for name in retrievers])
        # If BM25 returned fewer than `limit` points, no other point matches a query term.
        truncated = [
            name for name, hits in zip(retrievers, bm25_results, strict=True) if len(hits) == limit
        ]
        if vector := wait_for_vector():
            queries = [build_top_query(DENSE, vector)]
            if query_cjk_share is not None:
                other_script = ALPHABETIC if is_mostly_cjk(query_cjk_share) else CJK
                queries.append(build_top_query(DENSE, vector, script=other_script))
            run_queries(queries + build_rescore_queries(DENSE, vector))
        run_queries([query for name in truncated for query in build_rescore_queries(name, terms)])
        sorted_fields = sorted(fields_by_id.values(), key=itemgetter(CHUNK))
        return [Candidate(**fields) for fields in sorted_fields if IS_PARTIAL_STEP not in fields]

    def _remove_points(self, ids: Mapping[str, str]) -> None:
        point_filter = self._build_tenant_filter(ids)
        self._shard.delete(point_filter)
        if remaining_count := self._shard.count(point_filter):
            raise PkbError(
                Reason.INTERNAL,
                "index_removal_incomplete",
                t"The index still has {remaining_count} points that were removed.",
            )

    def _build_searchable_filter(self, excluded_file_ids: Values[str]) -> Filter:
        must_not = {FILE: excluded_file_ids} if excluded_file_ids else {}
        return Filter({VISIBLE_IN: [self._tenant_key]}, must_not)

    def _build_tenant_filter(self, ids: Mapping[str, str]) -> Filter:
        """Match the owner's points whose payload has all of `ids`."""
        for key, value in ids.items():
            validate_id(key, value)
        return Filter({OWNER: [self._collection_id]} | {key: [value] for key, value in ids.items()})

    def _build_chunk_set_key(self, file_id: str, chunk_set_id: str) -> str:
        return json.dumps([self._collection_id, self._generation, file_id, chunk_set_id])


def _build_rows(points: Sequence[Point], payload: dict[str, str]) -> Iterator[PointRecord]:
    bodies = bm25.encode_bodies([p.body for p in points], [p.document_name for p in points])
    headings = bm25.encode_headings([point.heading for point in points])
    for point, body, heading in zip(points, bodies, headings, strict=True):
        fields: dict[str, str | float] = {**payload, CHUNK: point.chunk_id, ROLE: point.role}
        flags = (IS_OPENING, IS_LOW_INFORMATION, IS_PARTIAL_STEP)
        fields |= {flag: True for flag in flags if getattr(point, flag)}
        if point.is_opening:
            heading = bm25.add_markers(heading, [bm25.OPENING_MARKER])
        if point.pages:
            fields[PAGE] = point.pages[0]
            body = bm25.add_markers(body, map(bm25.get_page_marker, point.pages))
        if (cjk_share := measure_cjk_share(point.body)) is not None:
            fields[CJK_SHARE] = cjk_share
            fields[SCRIPT] = CJK if is_mostly_cjk(cjk_share) else ALPHABETIC
        vectors: dict[str, Vector] = {BODY: body, HEADING: heading}
        if point.vector:
            vectors[DENSE] = np.frombuffer(point.vector, "<f2").astype(np.float32).tolist()
        if point.is_partial_step:
            # The point still counts, but matches nothing, so that it displaces no candidate.
            vectors = {
                name: [0.0] * len(v) if name == DENSE else ([], []) for name, v in vectors.items()
            }
        # An integer id is converted several times as fast as a UUID.
        point_id = hashlib.blake2b((payload[CHUNK_SET] + point.chunk_id).encode(), digest_size=8)
        yield PointRecord(int.from_bytes(point_id.digest()), vectors, fields)
