"""Runs one search: scope resolution, retrieval, passage lookup and degradation reporting."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from pkb.common.cache import LruCache
from pkb.common.results import copy_passage
from pkb.common.text.matching import ParsedQuery, find_highlights
from pkb.errors import PkbError, Reason
from pkb.index.v1.index_pb2 import RerankRequest, SearchRequest, SearchResponse, Tenant
from pkb.index.v1.index_pb2_grpc import IndexServiceStub
from pkb.ingest.v1.ingest_pb2 import PassagesRequest, Scope, ScopeRequest
from pkb.ingest.v1.ingest_pb2_grpc import IngestServiceStub
from pkb.passage.v1.passage_pb2 import Passage
from pkb.retrieval.v1.retrieval_pb2 import Rankings, Result, RetrieveRequest, RetrieveResponse
from pkb_retrieval import fusion, ranking

_MAX_ATTEMPTS = 4
_SCOPE_CACHE_SIZE = 10_000
# For all calls of one search. With the gateway's share, the response takes under 10 seconds.
_TIMEOUT_SECONDS = 9
# gRPC's timer and `time.monotonic` may disagree by this much.
_TIMER_TOLERANCE_SECONDS = 0.05


@dataclass(frozen=True)
class SearchContext:
    ingest: IngestServiceStub
    index: IndexServiceStub
    has_reranker: bool
    # The last scope of each set of idle collections. A search, once authorized, uses it
    # optimistically and has it validated when it fetches passages, which saves one RPC.
    scope_cache: LruCache[tuple[str, ...], Scope] = field(
        default_factory=lambda: LruCache(_SCOPE_CACHE_SIZE)
    )


def run_search(
    context: SearchContext,
    collection_ids: Iterable[str],
    user_id: str,
    request: RetrieveRequest,
    degraded_prefix: str = "personal_",
) -> RetrieveResponse:
    """Search `collection_ids`, retrying if a rebuild or replacement removes candidates.

    `degraded_prefix` starts the reasons that say that the collections are empty or not ready.
    """
    sorted_ids = tuple(sorted(collection_ids))
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    for attempt_index in range(_MAX_ATTEMPTS):
        attempt = _SearchAttempt(context, sorted_ids, request, degraded_prefix, deadline)
        # Only the first attempt counts against the user's rate limit.
        response = attempt.run("" if attempt_index else user_id)
        if not attempt.is_stale:
            return response
    response.degraded[:] = sorted([*response.degraded, "files_changing"])
    return response


class _SearchAttempt:
    def __init__(
        self,
        context: SearchContext,
        collection_ids: tuple[str, ...],
        request: RetrieveRequest,
        degraded_prefix: str,
        deadline: float,
    ) -> None:
        self._context, self._collection_ids, self._request = context, collection_ids, request
        self._degraded_prefix, self._deadline = degraded_prefix, deadline
        self._degraded: set[str] = set()
        self._unvalidated_request: ScopeRequest | None = None
        self.is_stale = False

    def run(self, user_id: str) -> RetrieveResponse:
        response = RetrieveResponse(query=self._request.query, rankings=Rankings())
        try:
            scope = self._resolve_scope(user_id)
            if scope.generations:
                self._populate_response(response, scope)
            elif self._request.file_ids or self._request.folder:
                response.notices.append("filter_matched_no_file")
        except PkbError as error:
            self._context.scope_cache.discard(self._collection_ids)
            # TIMED_OUT before this deadline means that the caller's own deadline has expired.
            has_expired = self._get_remaining_seconds() < _TIMER_TOLERANCE_SECONDS
            is_timeout = error.reason == Reason.TIMED_OUT and has_expired
            if not is_timeout and error.reason not in (Reason.CONFLICT, Reason.UNAVAILABLE):
                raise
            self.is_stale = error.reason == Reason.CONFLICT
            self._degraded.add(f"{self._degraded_prefix}collection_not_ready")
        response.degraded.extend(sorted(self._degraded))
        return response

    def _get_remaining_seconds(self) -> float:
        return max(self._deadline - time.monotonic(), 0)

    def _resolve_scope(self, user_id: str) -> Scope:
        scope = self._get_or_fetch_scope(user_id)
        if not scope.file_count:
            state = "collection_not_ready" if scope.unfinished_count else "knowledge_base_empty"
            self._degraded.add(self._degraded_prefix + state)
        elif scope.unfinished_count:
            self._degraded.add("files_still_building")
        if scope.vectors_pending:
            self._degraded.add("vectors_pending")
        if scope.images_pending:
            self._degraded.add("images_pending")
        return scope

    def _get_or_fetch_scope(self, user_id: str) -> Scope:
        file_ids, folder = self._request.file_ids, self._request.folder
        scope_request = ScopeRequest(
            collection_ids=self._collection_ids, user_id=user_id, file_ids=file_ids, folder=folder
        )
        scope_cache, is_unfiltered = self._context.scope_cache, not (file_ids or folder)
        if is_unfiltered and (cached_scope := scope_cache.get(self._collection_ids)) is not None:
            self._unvalidated_request = scope_request
            return cached_scope
        scope = self._context.ingest.GetScope(scope_request, timeout=self._get_remaining_seconds())
        if (
            is_unfiltered
            and scope.generations
            and not (scope.unfinished_count or scope.excluded_file_ids)
        ):
            scope_cache.put(self._collection_ids, scope)
        return scope

    def _populate_response(self, response: RetrieveResponse, scope: Scope) -> None:
        query, top_k = ParsedQuery(self._request.query), self._request.top_k
        index_response = self._retrieve_candidates(scope)
        count = max(top_k, ranking.MIN_RERANK_COUNT) if self._context.has_reranker else top_k
        hits = ranking.rank_passages(
            query, index_response, lambda chunk_ids: self._fetch_passages(scope, chunk_ids), count
        )
        hits, score_type = self._rerank_hits(hits)
        hits = hits[:top_k]
        for rank, hit in enumerate(hits, start=1):
            _populate_result(response.results.add(rank=rank, score_type=score_type), hit, query)
        if hits:
            response.notices.extend(_list_notices(query, hits, response.results))
        elif self._request.roles:
            response.notices.append("filter_matched_no_file")
        response.result_count = len(response.results)
        response.rankings.CopyFrom(fusion.build_rankings(index_response, top_k))

    def _retrieve_candidates(self, scope: Scope) -> SearchResponse:
        index_response = self._context.index.Search(
            SearchRequest(
                tenants=[
                    Tenant(collection_id=collection_id, generation=generation)
                    for collection_id, generation in sorted(scope.generations.items())
                ],
                query=self._request.query,
                limit=ranking.CANDIDATES_PER_RETRIEVER,
                file_ids=scope.file_ids,
                excluded_file_ids=scope.excluded_file_ids,
                roles=self._request.roles,
            ),
            timeout=self._get_remaining_seconds(),
        )
        if index_response.dense_failed:
            self._degraded.add("dense_unavailable")
        return index_response

    def _fetch_passages(self, scope: Scope, chunk_ids: list[str]) -> Iterable[Passage]:
        """Call ingest even if `chunk_ids` is empty, in order to detect a generation switch."""
        unvalidated_request, self._unvalidated_request = self._unvalidated_request, None
        response = self._context.ingest.GetPassages(
            PassagesRequest(
                generations=scope.generations,
                chunk_ids=chunk_ids,
                scope=unvalidated_request,
            ),
            timeout=self._get_remaining_seconds(),
        )
        if unvalidated_request is not None and response.scope != scope:
            raise PkbError(
                Reason.CONFLICT, "search_scope_changed", t"The library has changed. Search again."
            )
        if response.has_corrupt_chunks:
            self._degraded.add("passages_damaged")
        elif len(response.passages) < len(chunk_ids):
            self.is_stale = True
        return response.passages

    def _rerank_hits(self, hits: list[ranking.Hit]) -> tuple[list[ranking.Hit], str]:
        if self._context.has_reranker and hits:
            texts = [ranking.build_reranker_input(hit.passage) for hit in hits]
            request = RerankRequest(query=self._request.query, texts=texts)
            try:
                response = self._context.index.Rerank(
                    request, timeout=self._get_remaining_seconds()
                )
                return ranking.apply_reranker_scores(hits, response.scores), "rerank"
            except PkbError:
                self._degraded.add("reranker_unavailable")
        return hits, "fusion"


def _list_notices(
    query: ParsedQuery, hits: list[ranking.Hit], results: Iterable[Result]
) -> Iterable[str]:
    for phrase in query.quoted_phrases:
        if not any(hit.text.contains_phrase(phrase) for hit in hits):
            yield "phrase_not_found"
            break
    if not any(result.highlights for result in results) and not any(
        hit.text.has_heading_match(query) for hit in hits
    ):
        yield "no_keyword_match"


def _populate_result(result: Result, hit: ranking.Hit, query: ParsedQuery) -> None:
    copy_passage(hit.passage, result)
    result.collection_id = hit.passage.collection_id
    result.score = round(hit.score, 6)
    for start, end in find_highlights(query, hit.text.content):
        result.highlights.add(start=start, end=end)
