"""How the terms of a question occur in one passage, and in the other passages found."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from pkb.retrieval.v1.retrieval_pb2 import Result
from pkb_answer.quoting.terms import extract_terms


class Overlap(NamedTuple):
    # The share of the question's terms that the passage has, weighted by their rarity.
    coverage: float
    # The mean share that each other passage has. It is high if the collection has many near misses.
    competition: float
    # The question has a number, such as a year, that the passage lacks.
    lacks_number: bool


def measure_overlap(question: str, passage: Result, results: Sequence[Result]) -> Overlap:
    """`passage` is one of `results`. A file's name and headings count as part of its passages."""
    all_terms = extract_terms(question)
    # Most passages share single CJK characters with any question.
    terms = {term for term in all_terms if len(term) > 1 or term.isascii()} or all_terms
    if not terms:
        return Overlap(0, 0, False)

    def find_terms(result: Result) -> set[str]:
        return terms & extract_terms(f"{result.source}\n{result.section}\n{result.content}")

    matched = find_terms(passage)
    others = [find_terms(result) for result in results if result.chunk_id != passage.chunk_id]
    counts = {term: sum(term in keys for keys in (matched, *others)) for term in terms}
    weights = {term: math.log(1 + len(results) / (0.5 + count)) for term, count in counts.items()}
    return Overlap(
        coverage=math.fsum(weights[term] for term in matched) / math.fsum(weights.values()),
        competition=fmean([len(keys) / len(terms) for keys in others] or [0]),
        lacks_number=any(term.isdigit() for term in terms - matched),
    )
