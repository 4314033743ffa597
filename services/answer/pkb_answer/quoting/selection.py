"""Selects the sentences that answer a question, or none if the passages do not answer it.

Weights are in the cross-encoder's logits. `benchmarks.answer_quality` measures a change to them.
"""

from collections.abc import Awaitable, Callable, Sequence
from statistics import fmean

from pkb.retrieval.v1.retrieval_pb2 import Result
from pkb_answer.citations import Quote
from pkb_answer.history import is_fragment, refers_to_history, remove_references
from pkb_answer.quoting.candidates import (
    Candidate,
    describe_passage,
    is_cross_script,
    list_candidates,
)
from pkb_answer.quoting.overlap import Overlap, measure_overlap
from pkb_answer.quoting.terms import extract_terms

# Returns for each text the log-odds that it answers the question.
RelevanceScorer = Callable[[str, Sequence[str]], Awaitable[list[float]]]

_MAX_SENTENCES = 3
# These two bound the time of an answer.
_PASSAGE_COUNT, _CANDIDATE_COUNT = 5, 9
_PRIOR_WEIGHT = 5
# A further sentence is quoted if its score is this close to the best.
_MAX_SCORE_GAP, _MAX_FOLLOW_UP_GAP = 8, 3

# The cross-encoder rates a near miss, such as the same event in another year, almost as highly
# as an answer. So the logit that an answer needs rises with the competition, and falls with the
# passage's coverage.
_BASE_THRESHOLD, _MIN_THRESHOLD = -2, -4
_COMPETITION_WEIGHT, _MAX_COMPETITION = 28, 0.5
_COVERAGE_WEIGHT = 8
_MISSING_NUMBER_PENALTY = 5
# Across scripts, only numbers can be compared.
_CROSS_SCRIPT_THRESHOLD = -1

# Without a cross-encoder.
_MIN_COVERAGE, _MAX_PRIOR_GAP = 0.25, 0.15


async def select_quotes(
    question: str, results: Sequence[Result], score_relevance: RelevanceScorer
) -> list[Quote]:
    """Return up to three sentences or rows of `results`, best first."""
    results = results[:_PASSAGE_COUNT]
    candidates = list_candidates(question, results)
    return await _select_candidates(question, candidates, results, score_relevance, _MAX_SCORE_GAP)


async def select_follow_up_quotes(
    question: str, context: str, results: Sequence[Result], score_relevance: RelevanceScorer
) -> list[Quote]:
    """As `select_quotes`, for a `question` whose subject may be in the earlier ones, `context`."""
    candidates, term_share = _list_follow_up_candidates(question, context, results[:_PASSAGE_COUNT])

    async def score_with_context(_question: str, texts: Sequence[str]) -> list[float]:
        expanded_logits = await score_relevance(f"{context} {question}", texts)
        if term_share:
            return expanded_logits
        # No term separates the answer to `question` from the answer to `context`. So `context` may
        # only lower a logit, unless `question` means nothing without it.
        logits = await score_relevance(question, texts)
        means = [fmean(pair) for pair in zip(logits, expanded_logits, strict=True)]
        return means if is_fragment(question) else list(map(min, logits, means, strict=True))

    is_dependent, quotes = refers_to_history(question), []
    if is_dependent or term_share == 1:
        quotes = await _select_candidates(
            question, candidates, results[:_PASSAGE_COUNT], score_with_context, _MAX_FOLLOW_UP_GAP
        )
    if quotes or is_dependent:
        return quotes
    return await select_quotes(question, results, score_relevance)


def _list_follow_up_candidates(
    question: str, context: str, results: Sequence[Result]
) -> tuple[list[Candidate], float]:
    """Return the candidates with the largest share of the terms of `question`, and that share."""
    terms = extract_terms(remove_references(question))
    candidates = list_candidates(f"{context} {question}", results)
    counts = [len(terms & extract_terms(candidate.text)) for candidate in candidates]
    max_count = max(counts, default=0)
    best = [c for c, count in zip(candidates, counts, strict=True) if count == max_count]
    return best, max_count / (len(terms) or 1)


async def _select_candidates(
    question: str,
    candidates: Sequence[Candidate],
    results: Sequence[Result],
    score_relevance: RelevanceScorer,
    max_score_gap: float,
) -> list[Quote]:
    if not (candidates := candidates[:_CANDIDATE_COUNT]):
        return []
    logits = await score_relevance(question, [candidate.text for candidate in candidates])
    scores = [logit + _PRIOR_WEIGHT * c.prior for c, logit in zip(candidates, logits, strict=True)]
    ranking = sorted(range(len(candidates)), key=lambda index: -scores[index])
    best = ranking[0]
    passage = candidates[best].quote.result
    threshold = _compute_threshold(
        measure_overlap(question, passage, results), is_cross_script(question, passage.content)
    )
    # A sentence may refer to its subject by a pronoun, so its whole passage is scored too.
    if logits[best] < threshold:
        (passage_logit,) = await score_relevance(question, [describe_passage(passage)])
        if passage_logit < threshold:
            return []
    return [
        candidates[index].quote
        for index in ranking[:_MAX_SENTENCES]
        if scores[index] >= scores[best] - max_score_gap
    ]


def _compute_threshold(overlap: Overlap, is_cross_script: bool) -> float:
    penalty: float = _MISSING_NUMBER_PENALTY * overlap.lacks_number
    if is_cross_script:
        return _CROSS_SCRIPT_THRESHOLD + penalty
    penalty += _COMPETITION_WEIGHT * min(overlap.competition, _MAX_COMPETITION)
    return max(_BASE_THRESHOLD + penalty - _COVERAGE_WEIGHT * overlap.coverage, _MIN_THRESHOLD)


def select_quotes_by_terms(
    question: str, results: Sequence[Result], context: str = ""
) -> list[Quote]:
    """As `select_quotes`, without a cross-encoder. It seldom answers across languages.

    The earlier questions `context` rank the sentences that have most terms of `question`.
    """
    results = results[:_PASSAGE_COUNT]
    if context:
        candidates, _ = _list_follow_up_candidates(question, context, results)
    else:
        candidates = list_candidates(question, results)
    if not (candidates := candidates[:_MAX_SENTENCES]):
        return []
    best = candidates[0]
    overlap = measure_overlap(
        remove_references(question) if context else question, best.quote.result, results
    )
    min_coverage = _MIN_COVERAGE + min(overlap.competition, _MAX_COMPETITION)
    if overlap.lacks_number or overlap.coverage < min_coverage:
        return []
    return [c.quote for c in candidates if c.prior >= best.prior - _MAX_PRIOR_GAP]
