"""Fuses the dense, body BM25 and heading BM25 scores of each candidate."""

import math
from heapq import nlargest
from operator import attrgetter, itemgetter
from statistics import fmean

from pkb.common.search_limits import OTHER_SCRIPT_CANDIDATES
from pkb.common.text.language import is_mostly_cjk
from pkb.index.v1.index_pb2 import Candidate, SearchResponse
from pkb.retrieval.v1.retrieval_pb2 import Rankings

BODY_WEIGHT = 2.0
HEADING_WEIGHT = 0.2
# For a passage in the other script, the weight of its cosine's lead over unrelated passages.
CROSS_SCRIPT_WEIGHT = 2.25
# Added for a table, in cosine ranges: a model finds prose more similar to a question.
TABLE_OFFSET = 0.1
# Multiplies a passage's margin over the lowest candidate, once per better passage of its page. It
# applies once to the best low-information passage, twice to the next, and so on.
DEMOTION_DECAY = 0.8

_RETRIEVERS = [field.name for field in Rankings.DESCRIPTOR.fields]


def fuse_scores(response: SearchResponse, query_cjk_share: float | None) -> dict[str, float]:
    """Return the fused score by chunk id, in descending order.

    BM25 contributes by query coverage rather than by rank, so that a few incidental matches do not
    disturb the cosine order of a cross-language query.
    """
    candidates = list(response.candidates)
    cosines = [c.dense for c in candidates if c.HasField("dense")]
    # A passage without a dense vector gets the mean cosine.
    mean_cosine = fmean(cosines) if cosines else 0
    # Cosines range from 0.7 to 1 for some models, and from 0 to 1 for others.
    cosine_range = max(1 - mean_cosine, 0.1)
    # The logarithm approximates the IDF of the rarest term.
    scale = cosine_range / math.log(2 + response.point_count)
    scores = {
        c.chunk_id: (c.dense if c.HasField("dense") else mean_cosine)
        + scale * (BODY_WEIGHT * c.bm25_body + HEADING_WEIGHT * c.bm25_heading)
        + cosine_range * TABLE_OFFSET * (c.role == "table")
        for c in candidates
    }
    if cosines and query_cjk_share is not None:
        _add_cross_script_scores(scores, candidates, query_cjk_share, min(cosines))
    _demote_candidates(scores, candidates)
    return dict(sorted(scores.items(), key=itemgetter(1), reverse=True))


def _add_cross_script_scores(
    scores: dict[str, float], candidates: list[Candidate], query_share: float, min_cosine: float
) -> None:
    """Keywords cannot match a passage in the other script, so its cosine estimates their score."""
    sign = -1 if is_mostly_cjk(query_share) else 1
    # From 0, if half of the passage is in the query's script, to 1 if none of it is.
    mismatches = [
        (c, mismatch)
        for c in candidates
        if (mismatch := sign * (2 * c.cjk_share - 1)) > 0 and c.HasField("cjk_share")
    ]
    # Passages are compared within their script, which cancels the model's bias for the query's.
    cosines = nlargest(OTHER_SCRIPT_CANDIDATES, (c.dense for c, _ in mismatches if c.dense))
    baseline = cosines[-1] if len(cosines) == OTHER_SCRIPT_CANDIDATES else min_cosine
    for c, mismatch in mismatches:
        scores[c.chunk_id] += CROSS_SCRIPT_WEIGHT * mismatch * max(c.dense - baseline, 0)


def _demote_candidates(scores: dict[str, float], candidates: list[Candidate]) -> None:
    """Keep one page, or passages with little information, from filling the list."""
    min_score = min(scores.values(), default=0)
    page_counts: dict[tuple[str, int], int] = {}
    low_information_count = 0
    affected = [c for c in candidates if c.page or c.is_low_information]
    for candidate in sorted(affected, key=lambda c: -scores[c.chunk_id]):
        key = candidate.file_id, candidate.page
        demotion_count = page_counts.get(key, 0)
        if candidate.page:
            page_counts[key] = demotion_count + 1
        if candidate.is_low_information:
            low_information_count += 1
            demotion_count += low_information_count
        if demotion_count:
            margin = scores[candidate.chunk_id] - min_score
            scores[candidate.chunk_id] = min_score + margin * DEMOTION_DECAY**demotion_count


def select_top_chunk_ids(retriever: str, response: SearchResponse, count: int) -> list[str]:
    """Return the top `count` chunk ids of `retriever`. Ties keep the index's chunk id order."""
    get_score = attrgetter(retriever)
    return [
        c.chunk_id
        for c in sorted(response.candidates, key=get_score, reverse=True)[:count]
        if get_score(c)
    ]


def build_rankings(response: SearchResponse, count: int) -> Rankings:
    return Rankings(
        **{retriever: select_top_chunk_ids(retriever, response, count) for retriever in _RETRIEVERS}
    )
