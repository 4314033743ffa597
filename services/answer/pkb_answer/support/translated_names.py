"""Compares the names that can be translated without a model: countries, and those in pinyin."""

import re
from functools import cache

from pkb.common.text.normalization import normalize_text
from pkb_answer.support.names import list_chinese_names

_SYLLABLE = (
    "(?:[zcs]h|[bpmfdtnlgkhjqxrzcsyw])"
    "(?:[iu]?ang|i?ong|[ei]ng|[iu]?an|[eiu]n|i?ao|u?ai|[eu]i|[oi]u|i[ae]|u[aeo]|[aeiou])"
)
# A surname and a given name, or one word with a spelling that is rare outside pinyin.
_PINYIN_NAME = re.compile(
    rf"\b(?=[A-Z][a-z]+ [A-Z])(?i:{_SYLLABLE} (?:{_SYLLABLE}){{1,2}})\b"
    rf"|\b(?=[A-Z])(?i:(?=[a-z]*(?:zh|x[iu]|qi|ji|ngh|ngd))(?:{_SYLLABLE}){{2,3}})\b"
)


def has_substituted_name(claim: str, sentence: str, passages: str, *, is_claim_cjk: bool) -> bool:
    """Whether `claim` has a name that `passages` lack, in place of one that `sentence` has.

    `sentence` is part of `passages`, which are in the other language.
    """
    claim, sentence, passages = map(normalize_text, (claim, sentence, passages))
    added = _find_named_countries(claim) - _find_countries(passages)
    if added and _find_named_countries(sentence) - _find_countries(claim):
        return True
    if is_claim_cjk:
        return _has_new_pinyin_name(sentence, claim) and _has_new_chinese_name(claim, passages)
    return _has_new_pinyin_name(claim, passages) and _has_new_chinese_name(sentence, claim)


@cache
def _load_country_codes() -> dict[str, str]:
    """Return the ISO 3166 code of each country's English and Chinese name."""
    from babel import Locale

    return {
        name: code
        for language in ("en", "zh")
        for code, name in Locale(language).territories.items()
        if code.isalpha()
    } | {"Hong Kong": "HK", "香港": "HK"}


def _find_countries(text: str) -> set[str]:
    return {code for name, code in _load_country_codes().items() if name in text}


def _find_named_countries(text: str) -> set[str]:
    """As `_find_countries`, without demonyms such as "Romanians" and 蒙古人."""
    return {
        code
        for name, code in _load_country_codes().items()
        if name in text and re.search(f"{re.escape(name)}(?![a-z人裔语])", text)
    }


def _transliterate(text: str) -> str:
    from pypinyin import lazy_pinyin

    return "".join(lazy_pinyin(text)).lower()


def _has_new_chinese_name(chinese: str, english: str) -> bool:
    letters = re.sub("[^a-z]", "", english.lower())
    return any(
        _transliterate(name) not in letters and not _find_countries(name)
        for name in list_chinese_names(chinese)
    )


def _has_new_pinyin_name(english: str, chinese: str) -> bool:
    words = [
        word.lower()
        for name in _PINYIN_NAME.findall(english)
        if not _find_countries(name)
        for word in name.split()
    ]
    pinyin = _transliterate(chinese) if words else ""
    return any(word not in pinyin for word in words)
