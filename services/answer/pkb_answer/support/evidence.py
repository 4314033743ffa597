"""Decides from their terms whether passages support a claim, and selects the sentences to quote."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pkb.common.text.document_names import format_document_name
from pkb.common.text.language import ends_sentence, measure_cjk_share
from pkb.common.text.tokenization import is_cjk_token
from pkb.retrieval.v1.retrieval_pb2 import Result
from pkb_answer.citations import Quote
from pkb_answer.sentences import CELL_SEPARATOR, split_passage
from pkb_answer.support import contradictions, roles
from pkb_answer.support.names import has_wrong_chinese_name
from pkb_answer.support.numerals import find_scales
from pkb_answer.support.terms import Kind, Term, extract_terms, list_acronym_keys, list_scaled_keys
from pkb_answer.support.translated_names import has_substituted_name

_FACT_KINDS = (Kind.NUMBER, Kind.NAME)
_MAX_QUOTE_COUNT = 4
_MAX_TITLE_LENGTH = 150
_LEADING_PRONOUN = re.compile(r"(?:He|She|It|They|His|Her|Its|Their|This|These)\b|[他她它该其这]")
# So many terms at the start of the previous sentence count as a pronoun's antecedent.
_ANTECEDENT_TERM_COUNT = 4
_MIN_CJK_SHARE = 1 / 3


def is_cjk_text(text: str) -> bool | None:
    """Return None for a text without words."""
    share = measure_cjk_share(text)
    return None if share is None else share >= _MIN_CJK_SHARE


class Claim:
    def __init__(self, text: str) -> None:
        self.text = text
        self.all_terms = extract_terms(text)
        self.terms = [term for term in self.all_terms if term.kind is not Kind.POSSIBLE_NUMBER]
        self.is_cjk = is_cjk_text(text)

    def count_terms_in(self, keys: set[str]) -> int:
        return len({term.key for term in self.terms if term.is_in(keys)})


@dataclass(frozen=True, eq=False)
class SourceSentence:
    """A sentence or table row of a passage."""

    quote: Quote
    terms: list[Term]
    # Those of `terms`, and those of the file name, headings and table header above the sentence.
    keys: set[str]
    # For a table row, its header with a final line break.
    header: str
    is_cjk: bool | None


class Evidence(NamedTuple):
    # In 0..1. It is 0 if a number or name has no source, or if the source says otherwise.
    overlap: float
    # The best match first.
    sentences: list[SourceSentence]


def analyze_passage(passage: Result) -> list[SourceSentence]:
    lines = passage.content.split("\n")
    header = [lines[index] for index in passage.header_lines if index < len(lines)]
    table_header = "".join(f"{line}\n" for line in header)
    # Plain text has no headings, but its first line may be a title.
    is_prose = passage.role not in ("table", "code")
    if is_prose and lines[1:] and len(lines[0]) <= _MAX_TITLE_LENGTH and not passage.section:
        header += [] if ends_sentence(lines[0]) else lines[:1]
    context = "\n".join([format_document_name(passage.path), passage.section, *header])
    context_keys = {term.key for term in extract_terms(context)}
    is_table = passage.role == "table" or CELL_SEPARATOR in passage.content
    scales = find_scales(f"{passage.section}\n{passage.content}", is_table=is_table)
    sentences: list[SourceSentence] = []
    antecedent: list[Term] = []
    for start, end in split_passage(passage):
        quote = Quote(passage, start, end)
        terms = extract_terms(quote.text)
        keys = context_keys | {term.key for term in terms} | list_acronym_keys(quote.text)
        keys |= list_scaled_keys(quote.text, scales)
        # "Fell by 5%" supports -5%.
        keys |= {term.alternative_key for term in terms if term.alternative_key.startswith("-")}
        if _LEADING_PRONOUN.match(quote.text):
            keys |= {term.key for term in antecedent if term.kind is not Kind.NUMBER}
        else:
            antecedent = terms[:_ANTECEDENT_TERM_COUNT]
        is_cjk = is_cjk_text(table_header + quote.text)
        sentences.append(SourceSentence(quote, terms, keys, table_header, is_cjk))
    return sentences


def find_evidence(claim: Claim, sentences: Sequence[SourceSentence]) -> Evidence:
    """Compare `claim` with the `sentences` of the passages that it would cite."""
    selected = select_sentences(claim, sentences)
    if not selected:
        return Evidence(0, [])
    all_keys = set[str]().union(*(sentence.keys for sentence in sentences))
    has_sources = all(term.is_in(all_keys) for term in claim.terms if _needs_source(term))
    if not has_sources or _is_contradicted(claim, selected, all_keys):
        return Evidence(0, selected)
    if has_wrong_chinese_name(claim.text, selected[0].quote.text, _join_passages(sentences)):
        return Evidence(0, selected)
    term_count = len({term.key for term in claim.terms})
    # Terms that are scattered over the passages count half.
    match_count = claim.count_terms_in(all_keys) + claim.count_terms_in(selected[0].keys)
    return Evidence(match_count / (2 * term_count), selected)


def agrees_with_translation(claim: Claim, sentences: Sequence[SourceSentence]) -> bool:
    """Check what needs no translation, against the relevant `sentences`, the best one first."""
    keys = set[str]().union(*(sentence.keys for sentence in sentences))
    for term in claim.terms:
        # A Chinese sentence keeps foreign names in Latin letters. An English one translates names.
        is_untranslated_name = term.kind is Kind.NAME and (claim.is_cjk or term.is_acronym)
        if (term.kind is Kind.NUMBER or is_untranslated_name) and not term.is_in(keys):
            return False
    best = sentences[0]
    if contradictions.has_negation(claim.terms) != contradictions.has_negation(best.terms):
        return False
    return not (
        contradictions.has_opposite_word(claim.text, best.quote.text)
        or roles.has_exchanged_numbers(claim.terms, best.terms)
        or roles.has_exchanged_untranslated_names(claim.text, best.quote.text)
        or has_substituted_name(
            claim.text, best.quote.text, _join_passages(sentences), is_claim_cjk=bool(claim.is_cjk)
        )
    )


def _join_passages(sentences: Sequence[SourceSentence]) -> str:
    """Return the text of the passages of `sentences`, with their file names and headings."""
    passages = {id(s.quote.result): s.quote.result for s in sentences}.values()
    return "|".join(f"{passage.path}|{passage.section}|{passage.content}" for passage in passages)


def _needs_source(term: Term) -> bool:
    """An abbreviation as short as TV or UK often stands for other words of the source."""
    return term.kind is Kind.NUMBER or (term.kind is Kind.NAME and len(term.key) > 2)


def select_sentences(claim: Claim, sentences: Sequence[SourceSentence]) -> list[SourceSentence]:
    """Greedily select the sentences that add the most terms, with numbers and names first."""
    selected: list[SourceSentence] = []
    missing = set(claim.terms)

    def rank_sentence(sentence: SourceSentence) -> tuple[int, int, int]:
        own_keys = {term.key for term in sentence.terms}
        gain = len({term.key for term in missing if term.is_in(sentence.keys)})
        return gain, claim.count_terms_in(own_keys), -len(sentence.terms)

    while sentences and missing and len(selected) < _MAX_QUOTE_COUNT:
        best = max(sentences, key=rank_sentence)
        added = {term for term in missing if term.is_in(best.keys)}
        missing -= added
        if not added:
            break
        # One more common word does not make a sentence worth quoting.
        word_count = sum(0.5 if is_cjk_token(term.key) else 1 for term in added)
        if not selected or word_count >= 2 or any(t.kind in _FACT_KINDS for t in added):
            selected.append(best)
    return selected


def _is_contradicted(claim: Claim, selected: Sequence[SourceSentence], all_keys: set[str]) -> bool:
    best = selected[0]
    # A sentence that was selected only for its "not" is no source for a negation.
    related = [
        sentence
        for sentence in selected
        if sentence is best or claim.count_terms_in(sentence.keys - best.keys - {"not"}) > 1
    ]
    terms = [term for sentence in related for term in sentence.terms]
    known_keys = set[str]().union(*(sentence.keys for sentence in related))
    return (
        contradictions.negates_shared_term(claim.terms, terms)
        or contradictions.negates_shared_term(best.terms, claim.terms)
        or contradictions.has_substituted_fact(claim.terms, best.terms, known_keys)
        or contradictions.has_substituted_number(claim.all_terms, best.terms, known_keys)
        or contradictions.has_swapped_term(claim.terms, best.terms, all_keys - best.keys)
        or contradictions.has_opposite_word(claim.text, " ".join(s.quote.text for s in related))
        or roles.has_exchanged_numbers(claim.terms, terms)
        or roles.has_exchanged_roles(claim.text, best.quote.text)
    )
