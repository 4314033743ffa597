"""Preselects the sentences that the cross-encoder scores, by their terms and their passages."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pkb.common.results import SECTION_SEPARATOR
from pkb.common.text.language import measure_cjk_share
from pkb.retrieval.v1.retrieval_pb2 import Result
from pkb_answer.citations import Quote
from pkb_answer.quoting.terms import extract_terms
from pkb_answer.sentences import CELL_SEPARATOR, split_passage

# Divided by the passage's rank, and added to the coverage.
_RANK_WEIGHT = 0.4
# Terms cannot match a sentence in the other script, which gets this coverage in addition.
_CROSS_SCRIPT_COVERAGE = 0.5


@dataclass(frozen=True)
class Candidate:
    quote: Quote
    # The sentence with its heading, or the row with its column names: the cross-encoder's input.
    text: str
    # The share of the question's terms that `text` has, weighted by their rarity, and adjusted for
    # the passage's rank and script.
    prior: float


def list_candidates(question: str, results: Sequence[Result]) -> list[Candidate]:
    """Return the distinct sentences and rows of `results`, in descending order of `prior`."""
    quotes: dict[str, tuple[int, Quote]] = {}
    for rank, result in enumerate(results, start=1):
        for span in split_passage(result):
            quote = Quote(result, *span)
            quotes.setdefault(_describe_quote(quote), (rank, quote))
    question_terms = extract_terms(question)
    terms_by_text = {text: extract_terms(text) for text in quotes}
    counts = Counter(term for terms in terms_by_text.values() for term in terms & question_terms)
    weights = {t: math.log(1 + len(quotes) / (1 + counts[t])) for t in question_terms}
    total_weight = math.fsum(weights.values()) or 1
    candidates = []
    for text, (rank, quote) in quotes.items():
        terms = terms_by_text[text]
        coverage = math.fsum(weights[term] for term in terms & question_terms) / total_weight
        prior = coverage + _RANK_WEIGHT / rank
        if is_cross_script(question, quote.result.content):
            prior += _CROSS_SCRIPT_COVERAGE
        candidates.append(Candidate(quote, text, prior))
    return sorted(candidates, key=lambda candidate: -candidate.prior)


def is_cross_script(question: str, text: str) -> bool:
    """Whether only one of `question` and `text` is written in CJK script.

    Chinese often has many Latin names, so a small CJK share suffices.
    """
    question_share, text_share = measure_cjk_share(question), measure_cjk_share(text)
    if question_share is None or text_share is None:
        return False
    return (question_share > 0.2) != (text_share > 0.2)


def describe_passage(result: Result) -> str:
    """Return the cross-encoder's input for the whole of `result`."""
    heading = _get_heading(result)
    return _join_texts("" if heading in result.content else heading, result.content)


def _describe_quote(quote: Quote) -> str:
    result, text = quote.result, quote.text
    line_index = result.content.count("\n", 0, quote.start)
    header_index = max((index for index in result.header_lines if index < line_index), default=None)
    if header_index is not None and CELL_SEPARATOR in text:
        names = result.content.split("\n")[header_index].split(CELL_SEPARATOR)
        cells = text.split(CELL_SEPARATOR)
        if len(names) == len(cells):
            text = "; ".join(f"{name}: {cell}" for name, cell in zip(names, cells, strict=True))
        else:
            text = f"{'; '.join(names)}: {text}"
    return _join_texts(_get_heading(result), text)


def _get_heading(result: Result) -> str:
    return result.section.rpartition(SECTION_SEPARATOR)[2]


def _join_texts(heading: str, text: str) -> str:
    return " ".join((f"{heading}: {text}" if heading else text).split())
