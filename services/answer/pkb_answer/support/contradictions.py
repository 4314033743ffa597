"""Finds claims that reuse a source's words, but say something else."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from pkb.common.text.tokenization import fold_text
from pkb_answer.support.terms import NAME_KINDS, Kind, Term

# The patterns of one group exclude each other. Each is English, then Chinese.
_EXCLUSIVE_GROUPS = [
    (
        "increas(?:e[sd]?|ing)|ris(?:es?|en|ing)|rose|gr[eo]w(?:s|n|th)?|rais(?:e[sd]?|ing)"
        "|higher|greater|larger|增[长加大]|上[升涨]|[提升更较]高|更[大多]|[高大多]于",
        "decreas(?:e[sd]?|ing)|f[ae]ll(?:s|en|ing)?|drop(?:s|ped)?|declin(?:e[sd]?|ing)"
        "|reduc(?:e[sd]?|ing)|lower(?:s|ed)?|smaller|减[少小]|下[降跌]|[降更较]低|更[小少]|[低小少]于",
    ),
    (
        "more than|at least|above|exceeds?|超过|至少|以上",
        "(?:less|fewer) than|at most|below|至多|以下",
    ),
    (
        "highest|largest|maximum|最[高大多]",
        "lowest|smallest|minimum|最[低小少]",
    ),
    ("fast(?:er|est)?|quick(?:ly|er)?|rapid(?:ly)?|快", "slow(?:ly|er|est)?|慢"),
    ("longer|更长", "shorter|更短"),
    ("better|更好", "worse|更差"),
    ("before|earlier|之前|早于", "after|later|之后|晚于"),
    ("won|wins?|获胜|赢", "lost|loses?|失败|输了"),
    ("allowed|permitted|允许", "forbidden|prohibited|banned"),
    ("required|mandatory|必须|必修", "optional|可选|选修"),
    ("accepted|approved|批准|接受", "rejected|denied|拒绝|驳回"),
    ("positive|阳性|正相关", "negative|阴性|负相关"),
    ("profits?|盈利", "loss(?:es)?|亏损"),
    (
        "north(?:ern)?|北[部方]",
        "south(?:ern)?|南[部方]",
        "east(?:ern)?|东[部方]",
        "west(?:ern)?|西[部方]",
    ),
    ("spring|春[季天]", "summer|夏[季天]", "autumn|秋[季天]", "winter|冬[季天]"),
    (
        *("seconds|秒", "minutes?|分钟", "hours?|小时", "days?|daily|天"),
        *(
            "weeks?|weekly|周|星期",
            "months?|monthly|个月|每月",
            r"years?|annual(?:ly)?|(?<!\d{4})年",
        ),
    ),
    (r"dollars?|usd|\$|美元", "euros?|eur|€|欧元", "yuan|rmb|cny|人民币"),
    (
        *("micrograms?|mcg|μg|微克", "milligrams?|mg|毫克"),
        *(r"grams?|(?<=\d) ?[g克]", "kilograms?|kg|千克|公斤"),
    ),
    (
        *("millimet(?:er|re)s?|mm|毫米", "centimet(?:er|re)s?|cm|厘米"),
        *(r"met(?:er|re)s?|(?<=\d) ?[m米]", "kilomet(?:er|re)s?|km|千米|公里"),
        *("feet|ft|英尺", "miles?|mi|英里"),
    ),
    ("kilobytes?|ki?b", "megabytes?|mi?b", "gigabytes?|gi?b", "terabytes?|ti?b"),
]
_GROUP_PATTERNS = [
    [re.compile(rf"(?:(?<![a-z])|(?![a-z]))(?:{p})(?:(?![a-z])|(?<![a-z]))") for p in group]
    for group in _EXCLUSIVE_GROUPS
]
_NUMBER_KINDS = {Kind.NUMBER, Kind.POSSIBLE_NUMBER}
# A longer difference between a claim and its source is a rewording, not a substitution.
_MAX_SUBSTITUTION_LENGTH = 3


def has_opposite_word(claim: str, evidence: str) -> bool:
    """Whether `claim` has "fell" where `evidence` has "rose", for example, in either language."""
    claim, evidence = fold_text(claim), fold_text(evidence)
    for patterns in _GROUP_PATTERNS:
        if claimed := {pattern for pattern in patterns if pattern.search(claim)}:
            stated = {pattern for pattern in patterns if pattern.search(evidence)}
            if claimed - stated and stated - claimed:
                return True
    return False


def has_negation(terms: Sequence[Term]) -> bool:
    return any(term.kind is Kind.NEGATION for term in terms)


def negates_shared_term(first: Sequence[Term], second: Sequence[Term]) -> bool:
    """Whether `first` negates a term of `second`, and `second` has no negation."""
    negated_keys = {
        term.key for previous, term in pairwise(first) if previous.kind is Kind.NEGATION
    }
    return not has_negation(second) and any(term.key in negated_keys for term in second)


def has_substituted_fact(
    claim: Sequence[Term], sentence: Sequence[Term], known_keys: set[str]
) -> bool:
    """Whether `claim` has another number or name in the position of one of `sentence`.

    The terms with `known_keys` are those of `sentence` and its headings.
    """
    for added, removed in _list_substitutions(claim, sentence):
        added_kinds = {term.kind for term in added if not term.is_in(known_keys)}
        removed_kinds = {term.kind for term in removed}
        if Kind.NUMBER in added_kinds & removed_kinds:
            return True
        has_names = added_kinds & NAME_KINDS and removed_kinds & NAME_KINDS
        if has_names and Kind.NAME in added_kinds | removed_kinds:
            return True
    return False


def has_substituted_number(
    claim: Sequence[Term], sentence: Sequence[Term], known_keys: set[str]
) -> bool:
    """As `has_substituted_fact`, for a word such as "one" or "second" that replaces a number."""
    return any(
        len(added) == len(removed) == 1
        and {added[0].kind, removed[0].kind} <= _NUMBER_KINDS
        and not added[0].is_in(known_keys)
        for added, removed in _list_substitutions(claim, sentence)
    )


def has_swapped_term(claim: Sequence[Term], sentence: Sequence[Term], other_keys: set[str]) -> bool:
    """Whether `claim` repeats `sentence`, but with a term from another one, which has `other_keys`.

    An example is "the tenant pays for repairs", where the source says that the landlord does.
    """
    sentence_keys = {term.key for term in sentence}
    new_terms = [term for term in claim if not term.is_in(sentence_keys)]
    return any(
        added == new_terms
        and len(added) == len(removed)
        and all(term.is_in(other_keys) for term in added)
        for added, removed in _list_substitutions(claim, sentence)
    )


def _list_substitutions(
    claim: Sequence[Term], sentence: Sequence[Term]
) -> list[tuple[list[Term], list[Term]]]:
    """Return each short run of `claim`, with the terms that `sentence` has in its position."""
    claim_keys = [term.key for term in claim]
    matcher = SequenceMatcher(None, claim_keys, [term.key for term in sentence], autojunk=False)
    return [
        (list(claim[start:end]), [t for t in sentence[first:last] if t.key not in claim_keys])
        for tag, start, end, first, last in matcher.get_opcodes()
        if tag == "replace" and end - start <= _MAX_SUBSTITUTION_LENGTH
    ]
