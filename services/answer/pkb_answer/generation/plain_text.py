"""Converts a line of a model's Markdown to inert plain text, and extracts its citation marks."""

import re
from typing import NamedTuple

from pkb_answer.sentences import CHINESE_LIST_MARKER

_NUMBER = r"[1-9]\d{0,2}"
_NUMBERS = rf"{_NUMBER}(?: ?[-–,，、;] ?{_NUMBER})*"
# `a[1]` is an array element, and not a citation.
_MARK = (
    r"(?:(?<!\s)\s+)?(?:(?<!\b[a-z])\[\^?|[【［])"
    rf"(?:passage |source )?({_NUMBERS})(?:†\w*)?[\]】］]"
)
# Numbers in brackets are an interval or a list where the sentence needs them as a noun.
_NUMBER_LIST = re.compile(r"\s*\[\d+(?: ?[-–,，] ?\d+)+\]")
_BEFORE_NOUN = re.compile(
    r"(?:\b(?:is|are|was|were|be|of|in|on|to|from|into|within|over|between|outside|returns|equals"
    r"|(?:the|an?|closed|has|with) (?:interval|range|list|array|vector|shape))"
    r"|(?<![存现所])在|(?<![行作])为|[是于即到]|区间|范围[:：]|数组|返回)$",
    re.IGNORECASE,
)
_BEFORE_CITATION = re.compile(
    r"(?:according to|(?:shown|stated|described|noted|mentioned|reported|given) in|来[自源]于)$",
    re.IGNORECASE,
)
_AFTER_NOUN = re.compile(r" ?(?:(?:interval|range|scale)\b|区间|范围|之间)")
_CONTEXT_LENGTH = 24
# Code spans are matched so that nothing inside them is taken for a mark or for emphasis.
_INLINE_MARKUP = re.compile(
    rf"`+(?P<code>[^`]*)`*|(?:,(?=\s*\[)(?<=\],))?(?P<mark>{_MARK})"
    r"|(?<![A-Za-z0-9)*])\*\*+(?=[^\s*])|(?<=[^\s*])\*\*+(?![A-Za-z0-9(])"
    r"|(?<![\w*])\*(?P<emphasis>[^\W\d][^*\[]*?)(?<!\s)\*(?![\w*])",
    re.IGNORECASE,
)
_RANGE = re.compile(rf"({_NUMBER})(?: ?[-–] ?({_NUMBER}))?")
_LINE_PREFIX = re.compile(
    r"^\s*(?:```.*|(?:(?:#{1,6}|[-*+•>]|\d{1,2}[.)])\s+|" + CHINESE_LIST_MARKER + ")*)"
)
_IMAGE = re.compile(r"!\[[^\]]*\]\([^)]*\)")
_LINK = re.compile(r"\[([^\[\]]*)\]\((?:[a-z]+:|[/#])[^)]*\)", re.IGNORECASE)
_ACTIVE_TAG = re.compile(
    r"<[a-z][^<>]*\b(?:src|srcset|href|style|on[a-z]+)\s*=[^<>]*>|</a>|</?script>", re.IGNORECASE
)
# Control characters, and the overrides of text direction.
_CONTROL_CHARACTER = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# The end of a line, where the next token may complete markup.
_UNFINISHED_MARKUP = re.compile(
    r"(?<!\s)\s*+(?:!?\[[^\[\]]{0,200}(?:\](?:\([^)]{0,2000})?)?|[【［][^】］]{0,20}"
    r"|<(?:/?[a-z][^<>]{0,200}|/)?|(?<![\w*])\*[^\W\d][^*]{0,80}\*?|(?<!\*)\*++|!)$"
    r"|^\s*(?:[-#+•>`]+|\d{1,3}(?:[.)]|、\d{0,3})?)\s*$",
    re.IGNORECASE,
)


class CitationMark(NamedTuple):
    # Where the mark stood in the plain text.
    offset: int
    numbers: list[int]


def convert_line(line: str) -> tuple[str, list[CitationMark]]:
    """Return `line` without markup, images and link targets, and the marks that it had."""
    line = _LINE_PREFIX.sub("", _CONTROL_CHARACTER.sub("", line), count=1)
    line = _LINK.sub(_replace_link, _IMAGE.sub("", _ACTIVE_TAG.sub("", line)))
    text, marks, offset = "", [], 0
    for match in _INLINE_MARKUP.finditer(line):
        if match["mark"] and _is_literal(match):
            continue
        text += line[offset : match.start()] + (match["code"] or match["emphasis"] or "")
        offset = match.end()
        if match["mark"]:
            marks.append(CitationMark(len(text), _parse_numbers(match["mark"])))
    return text + line[offset:], marks


def remove_unfinished_markup(line: str) -> str:
    return _UNFINISHED_MARKUP.sub("", line, count=1)


def neutralize_markup(text: str) -> str:
    """Break the links and tags that removing other markup can leave, as in `![a]**(url)`."""
    text = _ACTIVE_TAG.sub(lambda match: f"< {match[0][1:]}", text)
    return text.replace("](", "] (").replace("![", "! [")


def _is_literal(mark: re.Match[str]) -> bool:
    """Whether the brackets of `mark` are part of the sentence, as in "a score in [1, 5]"."""
    before = mark.string[max(mark.start() - _CONTEXT_LENGTH, 0) : mark.start()].rstrip("*")
    if before.endswith(("=", "∈")):
        return True
    if not _NUMBER_LIST.fullmatch(mark["mark"]) or _BEFORE_CITATION.search(before):
        return False
    return bool(_BEFORE_NOUN.search(before) or _AFTER_NOUN.match(mark.string, mark.end()))


def _replace_link(match: re.Match[str]) -> str:
    """Keep the link's text, and its brackets if that is a citation mark."""
    return f"[{match[1]}]" if match[1].isdecimal() else match[1]


def _parse_numbers(mark: str) -> list[int]:
    return [
        number
        for first, last in _RANGE.findall(mark.partition("†")[0])
        for number in range(int(first), int(last or first) + 1)
    ]
