"""Selects the key sentences of a document: those that cover its recurring terms."""

import math
from collections import Counter
from collections.abc import Sequence

from pkb.common.text.language import ends_sentence
from pkb.common.text.sentences import estimate_tokens
from pkb.retrieval.v1.retrieval_pb2 import Result
from pkb_answer.citations import Quote
from pkb_answer.quoting.terms import extract_terms
from pkb_answer.sentences import split_passage

_SENTENCE_COUNT = 5
_MIN_SENTENCE_TOKENS = 8
# Authors state their point first: in a document, and in each section.
_OPENING_WEIGHT, _SECTION_OPENING_WEIGHT = 1.5, 1.3
# Multiplies a term's weight once a selected sentence has it.
_COVERED_TERM_DECAY = 0.3


def select_key_sentences(passages: Sequence[Result]) -> list[Quote]:
    """Return a few sentences of `passages`, which are one document's, in their order."""
    quotes = [Quote(passage, *span) for passage in passages for span in split_passage(passage)]
    quotes = list({quote.text: quote for quote in reversed(quotes)}.values())[::-1]
    # Slides and tables may have no complete sentence.
    sentences = [quote for quote in quotes if _is_body_sentence(quote)]
    quotes = sentences if len(sentences) >= min(len(quotes) / 2, _SENTENCE_COUNT) else quotes
    # Single characters and numbers name no topic.
    term_sets = [{t for t in extract_terms(q.text) if len(t) > 1 and t.isalpha()} for q in quotes]
    counts = Counter(term for terms in term_sets for term in terms)
    # A term in one sentence is incidental, and one in most of them tells no sentence apart.
    weights = {t: math.log(n) * math.log(1 + len(quotes) / n) for t, n in counts.items()}

    def compute_score(index: int) -> float:
        terms, result = term_sets[index], quotes[index].result
        score = math.fsum(weights[term] for term in terms) / math.sqrt(5 + len(terms))
        if result is quotes[0].result:
            score *= _OPENING_WEIGHT
        if index == 0 or result.section != quotes[index - 1].result.section:
            score *= _SECTION_OPENING_WEIGHT
        return score

    remaining = list(range(len(quotes)))
    selected: list[int] = []
    while remaining and len(selected) < _SENTENCE_COUNT:
        selected.append(best := max(remaining, key=compute_score))
        remaining.remove(best)
        for term in term_sets[best]:
            weights[term] *= _COVERED_TERM_DECAY
    return [quotes[index] for index in sorted(selected)]


def _is_body_sentence(quote: Quote) -> bool:
    text = quote.text
    return (
        quote.result.role == "body"
        and ends_sentence(text)
        and not text.endswith((":", "：", "?", "？"))
        and not text[0].islower()
        and estimate_tokens(text) >= _MIN_SENTENCE_TOKENS
    )
