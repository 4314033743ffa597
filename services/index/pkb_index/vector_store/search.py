"""Searches one or more tenants, and makes their scores comparable.

Cosines are comparable as they are. BM25 scores are not, because each tenant has its own IDF.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

from pkb.common.text.matching import ParsedQuery
from pkb.index.v1.index_pb2 import Candidate, SearchRequest, SearchResponse
from pkb_index.vector_store import bm25
from pkb_index.vector_store.collection import SparseVector
from pkb_index.vector_store.tenant import TenantIndex, compute_idf
from pkb_index.vector_store.vector_index import VectorIndex

# Fewer points cannot tell a rare term from a common one: in a single note, every term is common.
MIN_POINTS_FOR_OWN_IDF = 50


class _Corpus(NamedTuple):
    tenant: TenantIndex
    point_count: int


def search_tenants(
    index: VectorIndex, request: SearchRequest, wait_for_vector: Callable[[], list[float]]
) -> SearchResponse:
    """`wait_for_vector` is called repeatedly. It returns an empty list if embedding failed."""
    query, excluded_file_ids = ParsedQuery(request.query), frozenset(request.excluded_file_ids)
    corpora = [
        _Corpus(
            index.get_tenant_index(tenant.collection_id, tenant.generation),
            index.count_searchable(tenant.collection_id, tenant.generation, excluded_file_ids),
        )
        for tenant in request.tenants
    ]
    unknown_words = query.list_correctable_words()
    for corpus in corpora:
        unknown_words = corpus.tenant.find_unknown_words(unknown_words, excluded_file_ids)
    terms = bm25.encode_query(query, unknown_words)
    tenant_terms = _calibrate_terms(corpora, terms, excluded_file_ids) if corpora[1:] else [terms]
    candidates: list[Candidate] = []
    for corpus, weighted_terms in zip(corpora, tenant_terms, strict=True):
        candidates += corpus.tenant.search(
            weighted_terms,
            wait_for_vector,
            request.limit,
            query_cjk_share=query.cjk_share,
            file_ids=request.file_ids,
            roles=request.roles,
            excluded_file_ids=excluded_file_ids,
        )
    return SearchResponse(
        candidates=sorted(candidates, key=attrgetter("chunk_id")),
        point_count=sum(corpus.point_count for corpus in corpora),
        dense_failed=not wait_for_vector(),
        unknown_words=unknown_words,
    )


def _calibrate_terms(
    corpora: Sequence[_Corpus], terms: SparseVector, excluded_file_ids: frozenset[str]
) -> list[SparseVector]:
    """Return `terms` for each of `corpora`, weighted to score as in one corpus of all points.

    A small corpus gets each term's combined IDF. That costs two queries for each term and corpus,
    so a larger one keeps its own IDF, scaled to the range of the combined one.
    """
    term_ids, weights = terms
    own_counts = {
        corpus: corpus.tenant.count_term_points(term_ids, corpus.point_count, excluded_file_ids)
        for corpus in corpora
        if corpus.point_count < MIN_POINTS_FOR_OWN_IDF
    }
    matched_ids = sorted({term_id for counts in own_counts.values() for term_id in counts})
    total_counts: Counter[int] = Counter()
    for corpus in corpora:
        total_counts.update(
            own_counts[corpus]
            if corpus in own_counts
            else corpus.tenant.count_term_points(matched_ids, corpus.point_count, excluded_file_ids)
        )
    total_point_count = sum(corpus.point_count for corpus in corpora)

    def compute_factor(corpus: _Corpus, term_id: int) -> float:
        if count := own_counts.get(corpus, {}).get(term_id):
            combined_idf = compute_idf(total_counts[term_id], total_point_count)
            return combined_idf / compute_idf(count, corpus.point_count)
        return math.log(2 + total_point_count) / math.log(2 + corpus.point_count)

    return [
        (term_ids, [w * compute_factor(corpus, t) for t, w in zip(term_ids, weights, strict=True)])
        for corpus in corpora
    ]
