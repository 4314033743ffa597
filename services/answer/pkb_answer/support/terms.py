"""Reduces a text to the terms that the support check compares."""

import re
from collections.abc import Iterator
from decimal import Decimal
from enum import Enum, auto
from typing import NamedTuple

from pkb.common.text.language import CHINESE_STOP_WORD, CJK, STOP_WORDS
from pkb.common.text.normalization import normalize_text
from pkb.common.text.tokenization import get_stem
from pkb_answer.support.numerals import (
    NUMBER_PATTERN,
    Role,
    find_role,
    is_decrease,
    list_unscaled_numbers,
    parse_number,
    parse_signed_number,
)


class Kind(Enum):
    WORD = auto()
    NAME = auto()
    # A sentence's first word, which has a capital letter anyway.
    POSSIBLE_NAME = auto()
    # A number or a month.
    NUMBER = auto()
    # Such as "one" or 十分, which may not be meant as a number. A claim needs no source for it.
    POSSIBLE_NUMBER = auto()
    NEGATION = auto()
    # Such as "of" or 在. Only `extract_tokens` returns it.
    FUNCTION_WORD = auto()


NAME_KINDS = frozenset({Kind.NAME, Kind.POSSIBLE_NAME})


class Term(NamedTuple):
    # A stem, a CJK character, or the canonical form of a number.
    key: str
    kind: Kind
    # In a claim, a source with this key supports the term too.
    alternative_key: str = ""
    is_acronym: bool = False
    role: Role | None = None

    def is_in(self, keys: set[str]) -> bool:
        return self.key in keys or self.alternative_key in keys


_MONTHS = """January February March April May June July August September October November
    December""".split()  # noqa: SIM905
_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(_MONTHS, start=1)}
_TERM = re.compile(
    rf"(?P<month>(?-i:{'|'.join([*_MONTHS, 'Sept', *_MONTH_NUMBERS])})(?![a-z]))"
    r"|(?P<month_number>(?:1[0-2]|0?[1-9]|十[一二]?|[一二三四五六七八九]) ?"
    r"(?=(?:[、至到和~-]\d\d?){0,11} ?月))月?"
    r"|(?P<date>[12]\d{3}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.][12]\d{3})(?!\d)"
    r"|(?P<idiom>not (?:only|just)|below zero"
    r"|no\. ?(?=\d)|不[仅但过同断少久管论]|无[论线]|非[常洲]|未来)"
    r"|(?P<negation>(?:not|no|never|none|neither|nor|without|cannot|[a-z]+n['’]t)(?![a-z])"
    r"|[不没无未非勿]|禁止)"
    rf"|(?P<number>{NUMBER_PATTERN})"
    rf"|(?P<word>[{CJK}]|[^\W\d_{CJK}]+)",
    re.IGNORECASE,
)
_AMBIGUOUS_NUMBERS = {"one", "first", "second", "both", "twice", "一", "零"}
_CHINESE_MEASURE_WORD = re.compile(
    "[个名位只条枚次年天日号周岁倍元人种项页章节层台本件米克秒小]|分钟"
)
# Words that connect sentences or refer to the sources, and claim nothing.
_FUNCTION_WORDS = STOP_WORDS.union(
    """according additionally after all also although another answer any because before being
    besides between both document due during each either every finally further furthermore he
    hence her here him his however including indeed instead many may meanwhile might moreover
    most much must other our overall passage passages several she since some specifically still
    them therefore though thus unlike until us whereas while yes yet
    """.split(),  # noqa: SIM905
    "在该其这那也都就会可以能为由于被把将着和与及或个名有对等并而所之中时它他她你我们则却还又",
)
_SENTENCE_START = re.compile(r"(?:^|[.!?:\n])[\s\"'“‘(]*$")
_ACRONYM = re.compile("[A-Z]{2,}s?")
_LONG_NAME = re.compile(r"\b[A-Z][a-z]*(?:(?:\.| (?:of |and |for )?)[A-Z][a-z]*\b)+")
_INFLECTED_WORD = re.compile(r"[A-Z][a-z]+(?:ly|ing|ed|s)")


def extract_terms(text: str) -> list[Term]:
    """Return the terms of `text` in order, without stop words."""
    return [term for term in extract_tokens(text) if term.kind is not Kind.FUNCTION_WORD]


def extract_tokens(text: str) -> list[Term]:
    """As `extract_terms`, with the function words, which show how the terms are related."""
    text = CHINESE_STOP_WORD.sub(" ", normalize_text(text))
    return [term for match in _TERM.finditer(text) for term in _convert_match(match)]


def _convert_match(match: re.Match[str]) -> Iterator[Term]:
    text = match[0]
    match match.lastgroup:
        case "month":
            yield _create_month(_MONTH_NUMBERS[text[:3]])._replace(role=find_role(match))
        case "month_number":
            month = _create_month(int(parse_number(match["month_number"].strip())))
            yield month._replace(role=find_role(match))
        case "date":
            yield from _convert_date(list(map(int, re.findall(r"\d+", text))))
        case "negation":
            yield Term("not", Kind.NEGATION)
        case "number":
            kind = Kind.NUMBER if _is_quantity(match) else Kind.POSSIBLE_NUMBER
            value = parse_signed_number(match)
            negative_key = _format_number(-value) if is_decrease(match) else ""
            yield Term(_format_number(value), kind, negative_key, role=find_role(match))
        case "word" if text.casefold() not in _FUNCTION_WORDS or (text[1:] and text.isupper()):
            is_acronym = _ACRONYM.fullmatch(text) is not None
            word = text.removesuffix("s") if is_acronym else text
            yield Term(get_stem(word.casefold()), _classify_word(match), is_acronym=is_acronym)
        case "word":
            yield Term(text.casefold(), Kind.FUNCTION_WORD)


def _create_month(number: int) -> Term:
    return Term(f"month {number}", Kind.NUMBER)


def _convert_date(numbers: list[int]) -> Iterator[Term]:
    """A date that ends in its year has its day first or second, so both readings are possible."""
    if numbers[0] > 31:
        year, month, day = numbers
        yield from (Term(str(year), Kind.NUMBER), _create_month(month), Term(str(day), Kind.NUMBER))
        return
    yield from (Term(str(number), Kind.NUMBER, f"month {number}") for number in numbers)
    yield from (Term(f"month {number}", Kind.POSSIBLE_NUMBER) for number in numbers[:2])


def _format_number(number: Decimal) -> str:
    return f"{number.normalize():f}"


def _is_quantity(match: re.Match[str]) -> bool:
    text, before = match[0], match.string[max(match.start() - 3, 0) : match.start()]
    if text.lower() in _AMBIGUOUS_NUMBERS:
        return False
    return (
        text[0].isascii()
        or len(text) > 1
        or before.endswith(("第", "百分之"))
        or _CHINESE_MEASURE_WORD.match(match.string, match.end()) is not None
    )


def _classify_word(match: re.Match[str]) -> Kind:
    word, text = match[0], match.string
    if word == word.lower():
        return Kind.WORD
    is_first = _SENTENCE_START.search(text, max(match.start() - 4, 0), match.start())
    if not is_first or word[1:] != word[1:].lower():
        return Kind.NAME
    is_common = _INFLECTED_WORD.fullmatch(word) or text.startswith(",", match.end())
    return Kind.WORD if is_common else Kind.POSSIBLE_NAME


def list_scaled_keys(text: str, scales: set[Decimal]) -> set[str]:
    """Return the keys of the unscaled numbers in `text`, multiplied by each of `scales`."""
    numbers = list_unscaled_numbers(normalize_text(text)) if scales else []
    return {_format_number(number * scale) for number in numbers for scale in scales}


def list_acronym_keys(text: str) -> set[str]:
    """Return the keys of the initials in `text`, such as that of US for United States or U.S."""
    return {
        get_stem("".join(filter(str.isupper, name)).lower()) for name in _LONG_NAME.findall(text)
    }
