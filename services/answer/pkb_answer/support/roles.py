"""Finds claims that have a source's words and numbers, but in exchanged roles."""

import re
from collections.abc import Iterator, Sequence
from itertools import product

from pkb.common.text.tokenization import get_stem
from pkb_answer.support.terms import NAME_KINDS, Kind, Term, extract_tokens

_IGNORED_KEYS = {"a", "an", "the", "has", "have", "had", "been", "is", "are", "was", "were"}
# The order of two terms means nothing if only these stand between them.
_SYMMETRIC_KEYS = {
    *map(get_stem, ("married", "met", "meets", "borders", "equals", "versus", "called", "near")),
    *("and", "or", "with", "vs", "as", "well", "also", *"和与及以或跟同为即等于"),
}
# Both are in tokens.
_MAX_RELATION_LENGTH = _MAX_ARGUMENT_LENGTH = 8
_CHINESE_PASSIVE = re.compile(r"(\w{2})[被由](\w{3,10})")
# With these, the order of two names differs between Chinese and English.
_REORDERING_WORD = re.compile(
    r"\b(?:of|by|in|on|at|to|for|from|with|and|or|is|are|was|were)\b|['’]s\b"
    r"|[,，、的被由是在于从和与或把将]"
)


def has_exchanged_numbers(claim: Sequence[Term], source: Sequence[Term]) -> bool:
    """Whether `claim` has "from 5" where `source` has only "to 5", for example."""
    for term in claim:
        roles = {other.role for other in source if other.key == term.key}
        if term.role and roles and not roles & {term.role, None}:
            return True
    return False


def has_exchanged_roles(claim: str, sentence: str) -> bool:
    """Whether `claim` has "B paid A" or "A was paid by B" where `sentence` has "A paid B"."""
    first, second = _list_tokens(claim), _list_tokens(sentence)
    return (
        _has_exchanged_arguments(first, second)
        or _has_changed_voice(first, second)
        or _has_changed_voice(second, first)
        or _has_changed_chinese_voice(claim, sentence)
        or _has_changed_chinese_voice(sentence, claim)
    )


def has_exchanged_untranslated_names(claim: str, sentence: str) -> bool:
    """Whether two simple clauses in different languages have the same names in another order."""
    if _REORDERING_WORD.search(f"{claim} {sentence}"):
        return False
    first, second = (
        [token.key for token in extract_tokens(text) if token.key.isascii() and token.key.isalpha()]
        for text in (claim, sentence)
    )
    shared = set(first) & set(second)
    return sorted(shared, key=first.index) != sorted(shared, key=second.index)


def _list_tokens(text: str) -> list[Term]:
    return [token for token in extract_tokens(text) if token.key not in _IGNORED_KEYS]


def _join_keys(tokens: Sequence[Term]) -> str:
    return f" {' '.join(token.key for token in tokens)} "


def _list_shared_runs(
    first: Sequence[Term], second: Sequence[Term]
) -> Iterator[tuple[int, int, int]]:
    """Yield the start in `first`, the start in `second` and the length of each short common run.

    A run has a token before and after it in both.
    """
    for start, other_start in product(range(1, len(first)), range(1, len(second))):
        limit = min(len(first) - start - 1, len(second) - other_start - 1, _MAX_RELATION_LENGTH)
        for offset in range(limit):
            if first[start + offset].key != second[other_start + offset].key:
                break
            yield start, other_start, offset + 1


def _has_exchanged_arguments(claim: Sequence[Term], source: Sequence[Term]) -> bool:
    source_text = _join_keys(source)
    for start, source_start, length in _list_shared_runs(claim, source):
        end = start + length
        left, right = claim[:start], claim[end:]
        source_left, source_right = source[:source_start], source[source_start + length :]
        if (
            _is_same_argument(left, source_right)
            and _is_same_argument(source_left, right)
            and not _is_symmetric(claim[start:end], right)
            # The day and the year of a date stand on either side of its month.
            and not all(token.kind is Kind.NUMBER for token in claim[start:end])
            # Parallel phrases, as in "in May in Paris", may have any order.
            and claim[end - 1].key not in [token.key for token in left[-3:]]
            and _join_keys(claim[start - 1 : end + 1]) not in source_text
        ):
            return True
    return False


def _is_symmetric(relation: Sequence[Term], following: Sequence[Term]) -> bool:
    """Whether the phrases before and after `relation` may have any order."""
    keys = [token.key for token in relation]
    if _SYMMETRIC_KEYS.issuperset(keys) or keys[-1] == "with":
        return True
    if keys[-1] in ("and", "or"):
        relation = relation[:-1]
        # The middle item of a list.
        if len(relation) == 1 or all(token.kind in NAME_KINDS for token in relation):
            return True
    # As in "red cars, blue cars".
    return _join_keys(relation) in _join_keys(following[:_MAX_ARGUMENT_LENGTH])


def _is_same_argument(ending: Sequence[Term], beginning: Sequence[Term]) -> bool:
    """Whether `beginning` starts with the phrase that `ending` ends with, or its surname."""
    for length in range(1, min(len(ending), len(beginning), _MAX_ARGUMENT_LENGTH) + 1):
        last, first = ending[-length:], beginning[:length]
        if (
            first[-1].kind is Kind.FUNCTION_WORD
            and first[-1].key.isascii()
            and first[-1].key != "of"
        ):
            break  # A clause may be moved without a change of meaning.
        # A Chinese name may contain a function word, as 成都 does.
        if all(token.kind is Kind.FUNCTION_WORD for token in first):
            continue
        is_name = all(token.kind in NAME_KINDS for token in first)
        if _join_keys(last) == _join_keys(first) or (is_name and first[-1].key == last[-1].key):
            return True
    return False


def _has_changed_voice(passive: Sequence[Term], active: Sequence[Term]) -> bool:
    """Whether `passive` has "A paid by B", and `active` has "A paid B"."""
    active_text = _join_keys(active)
    return any(
        token.key == "by"
        and passive[index + 1].kind in (Kind.WORD, Kind.NAME)
        and _join_keys([*passive[index - 2 : index], passive[index + 1]]) in active_text
        for index, token in enumerate(passive[2:-1], start=2)
    )


def _has_changed_chinese_voice(passive: str, active: str) -> bool:
    """Whether `passive` has 甲方被乙方收购, and `active` has 甲方收购了乙方."""
    active = active.replace("了", "")
    return any(
        f"{subject}{rest[length : length + 2]}{rest[:length]}" in active
        for subject, rest in _CHINESE_PASSIVE.findall(passive)
        for length in range(2, len(rest) - 1)
    )
