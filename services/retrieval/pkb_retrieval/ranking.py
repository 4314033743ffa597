"""Ranks the candidates of the index into the passages of a response."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from pkb.common.text.document_names import format_document_name
from pkb.common.text.matching import ParsedQuery, contains_phrase
from pkb.index.v1.index_pb2 import SearchResponse
from pkb.passage.v1.passage_pb2 import Passage
from pkb_retrieval.deduplication import Shingles
from pkb_retrieval.fusion import fuse_scores, select_top_chunk_ids
from pkb_retrieval.passage_text import TokenizedPassage

# Each retriever contributes at most this many candidates.
CANDIDATES_PER_RETRIEVER = 30
# The minimum number of passages that the reranker scores.
MIN_RERANK_COUNT = 10
# The weight of the reranker's log-odds. Its order alone is worse than the combined order.
RERANK_WEIGHT = 0.02

# Added for an exact match of the query. It exceeds any difference between other scores.
EXACT_MATCH_BONUS = 2.0
# Multiplies that bonus for a table of contents, which only points to the passages with its phrases.
CONTENTS_MATCH_RATIO = 0.5
# The number of top BM25 candidates that are always fetched: an exact match may rank low after
# fusion, but seldom by BM25.
EXACT_MATCH_PREFETCH_COUNTS = {"bm25_body": 5, "bm25_heading": 1}
OPENING_PREFETCH_COUNT = 2
# BM25 term frequency saturates, so a passage with every query term has at least this fraction of
# the top score.
MIN_EXACT_MATCH_BM25_RATIO = 0.4
# Multiplies the margin over the lowest candidate, for a top BM25 candidate whose document the query
# names and which has the rest of the query verbatim. It is weaker than an exact match, because a
# query may have a word of a path by chance.
SUBJECT_MATCH_GAIN = 1.25
# Multiplies a passage's margin over the lowest candidate once per higher-ranked duplicate.
DUPLICATE_DECAY = 0.3

PassageFetcher = Callable[[list[str]], Iterable[Passage]]


@dataclass(frozen=True)
class Hit:
    passage: Passage
    score: float
    text: TokenizedPassage
    shingles: Shingles


def rank_passages(
    query: ParsedQuery, response: SearchResponse, fetch_passages: PassageFetcher, count: int
) -> list[Hit]:
    """Return the top `count` passages, fetching more only while a candidate could still qualify."""
    query.unknown_words = response.unknown_words
    scores = fuse_scores(response, query.cjk_share)
    min_score = min(scores.values(), default=0)
    prefetched_ids = [
        chunk_id
        for retriever, prefetch_count in EXACT_MATCH_PREFETCH_COUNTS.items()
        for chunk_id in select_top_chunk_ids(retriever, response, prefetch_count)
    ]
    top_bm25_ids = set(prefetched_ids)
    extract_subject = cache(lambda path: query.extract_subject(format_document_name(path)))
    opening_ids = {c.chunk_id for c in response.candidates if c.is_opening and c.bm25_heading}
    if query.asks_for_overview:
        heading_ids = select_top_chunk_ids("bm25_heading", response, len(scores))
        prefetched_ids += [i for i in heading_ids if i in opening_ids][:OPENING_PREFETCH_COUNT]
    unfetched_ids = list(scores)
    batch_ids = list(dict.fromkeys([*unfetched_ids[:count], *prefetched_ids]))
    hits: list[Hit] = []
    while True:
        for passage in fetch_passages(batch_ids):
            text = TokenizedPassage(passage)
            match_count = sum(map(text.contains_phrase, query.phrases))
            bonus = EXACT_MATCH_BONUS * match_count / len(query.phrases)
            if passage.chunk.role == "contents":
                bonus *= CONTENTS_MATCH_RATIO
            if passage.chunk_id in top_bm25_ids and contains_phrase(
                text.content, [extract_subject(passage.path)]
            ):
                margin = scores[passage.chunk_id] - min_score
                scores[passage.chunk_id] = min_score + margin * SUBJECT_MATCH_GAIN
            if passage.chunk_id in opening_ids and query.is_about_document(text.format_title()):
                bonus += EXACT_MATCH_BONUS
            hits.append(Hit(passage, scores[passage.chunk_id] + bonus, text, Shingles(text)))
        unfetched_ids = [chunk_id for chunk_id in unfetched_ids if chunk_id not in batch_ids]
        top_hits = _sort_hits(_demote_duplicates(hits, query, scores, count))[:count]
        cutoff_score = top_hits[-1].score if len(top_hits) == count else min_score - 1
        max_bonuses: Counter[str] = Counter()
        if query.is_literal or any(hit.score > scores[hit.passage.chunk_id] for hit in hits):
            max_bonuses.update(_find_exact_match_candidates(query, response))
            max_bonuses.update(opening_ids)
        batch_ids = [
            chunk_id
            for chunk_id in unfetched_ids
            if scores[chunk_id] + EXACT_MATCH_BONUS * max_bonuses[chunk_id] >= cutoff_score
        ]
        batch_ids = batch_ids[: 2 * max(count, len(hits))]
        if not batch_ids:
            return top_hits


def _find_exact_match_candidates(query: ParsedQuery, response: SearchResponse) -> set[str]:
    """Return the chunk ids whose BM25 score is high enough for an exact match of the query."""
    ratio = 0 if query.quoted_phrases else MIN_EXACT_MATCH_BM25_RATIO
    min_bm25_score = ratio * max((c.bm25_body for c in response.candidates), default=0)
    return {c.chunk_id for c in response.candidates if c.bm25_body > min_bm25_score}


def build_reranker_input(passage: Passage) -> str:
    """Return the content of `passage`, preceded by its nearest heading if it lacks that."""
    chunk = passage.chunk
    headings = [heading for heading in chunk.section_path[-1:] if heading not in chunk.content]
    return "\n".join([*headings, chunk.content])


def apply_reranker_scores(hits: Sequence[Hit], relevance: Sequence[float]) -> list[Hit]:
    """Add the cross-encoder's `relevance` to each score, so that exact matches stay first."""
    pairs = zip(hits, relevance, strict=True)
    return _sort_hits(
        replace(hit, score=hit.score + RERANK_WEIGHT * log_odds) for hit, log_odds in pairs
    )


def _demote_duplicates(
    hits: list[Hit], query: ParsedQuery, scores: dict[str, float], count: int
) -> Iterable[Hit]:
    """Rank each near-duplicate below other relevant passages, but above unrelated ones.

    It stops after `count` hits that keep their score.
    """
    min_score = min(scores.values(), default=0)
    duplicate_counts: dict[Shingles, int] = {}
    for hit in _sort_hits(hits):
        original = next(
            (seen for seen in duplicate_counts if hit.shingles.is_near_duplicate(seen, query)), None
        )
        if original is None:
            duplicate_counts[hit.shingles] = 0
            yield hit
            if len(duplicate_counts) == count:
                return
        else:
            duplicate_counts[original] += 1
            margin = scores[hit.passage.chunk_id] - min_score
            decay = DUPLICATE_DECAY ** duplicate_counts[original]
            yield replace(hit, score=min_score + margin * decay)


def _sort_hits(hits: Iterable[Hit]) -> list[Hit]:
    def get_sort_key(hit: Hit) -> tuple[float, str, str, int]:
        return -hit.score, hit.passage.source, hit.passage.file_id, hit.passage.ordinal

    return sorted(hits, key=get_sort_key)
