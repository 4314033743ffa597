"""Splits a passage into the ranges that can be quoted: sentences, table rows and lines of code."""

import re
from collections.abc import Iterator

from pkb.common.results import SECTION_SEPARATOR
from pkb.common.text.language import ends_sentence
from pkb.common.text.sentences import estimate_tokens, split_text
from pkb.retrieval.v1.retrieval_pb2 import Result

CELL_SEPARATOR = " | "
# 2、3月 is an enumeration, but 2、2024年 starts a list item.
CHINESE_LIST_MARKER = r"\d{1,3}、(?! ?\d{1,3}(?!\d))"

# A longer sentence is split at weaker boundaries.
_MAX_SENTENCE_TOKENS = 120
# In these formats, a line break can be a hard wrap inside a sentence.
_WRAPPED_KINDS = ("text_lines", "markdown_section", "notebook_cell", "time_range")
_MIN_WRAPPED_LINE_TOKENS = 13
_LINE = re.compile(r"[^\n]+")
_LIST_MARKER = re.compile(rf"\s*(?:[-*+•>]|\d{{1,3}}[.)])\s+|\s*{CHINESE_LIST_MARKER}")
_MARKDOWN_HEADING = re.compile(r"#{1,6} ")
# Chunk boundaries may follow these abbreviations, but a quote must not end with one.
_ABBREVIATION = re.compile(
    r"\b(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec|Jr|Sr|Mt|Gen|Gov|Sen|Rep|Rev|Vol|Sec|Art"
    r"|[Aa]pprox|ca|no)\.\s*$"
)
_WORD_CHARACTER = re.compile(r"\w")


def split_passage(result: Result) -> list[tuple[int, int]]:
    """Return the range in `result.content` of each sentence or table row, in code points.

    Headings and table headers are omitted, unless the passage has nothing else.
    """
    content, spans = result.content, []
    for start, end, is_prose in _iterate_paragraphs(result):
        spans += _split_paragraph(content, start, end) if is_prose else [(start, end)]
    spans = spans or [line.span() for line in _LINE.finditer(content)]
    return [_trim_span(content, *span) for span in spans if _WORD_CHARACTER.search(content, *span)]


def _iterate_paragraphs(result: Result) -> Iterator[tuple[int, int, bool]]:
    """Yield the range of each paragraph, row or line of code, and whether it is prose."""
    lines, headings = result.content.split("\n"), result.section.split(SECTION_SEPARATOR)

    def is_row_or_code(line: str) -> bool:
        return result.role == "code" or CELL_SEPARATOR in line

    def is_heading(line: str) -> bool:
        is_marked = result.role != "code" and _MARKDOWN_HEADING.match(line) is not None
        return is_marked or line in headings

    start = end = 0
    for index, (line, next_line) in enumerate(zip(lines, [*lines[1:], ""], strict=True)):
        end += len(line) + 1
        if is_heading(line) or index in result.header_lines:
            pass
        elif is_row_or_code(line):
            yield start, end - 1, False
        elif is_row_or_code(next_line) or is_heading(next_line) or index + 1 in result.header_lines:
            yield start, end - 1, True
        elif _is_continued(line, next_line, result):
            continue
        else:
            yield start, end - 1, True
        start = end


def _is_continued(line: str, next_line: str, result: Result) -> bool:
    """Whether the sentence at the end of `line` goes on in `next_line`."""
    if result.role == "table" or not next_line.strip() or _LIST_MARKER.match(next_line):
        return False
    if next_line.lstrip()[0].islower():
        return True
    if ends_sentence(line) or estimate_tokens(line) < _MIN_WRAPPED_LINE_TOKENS:
        return False
    # In a PDF, Chinese text continues in the next column without a lower-case letter to show it.
    is_chinese_pdf = bool(result.location.bbox) and not next_line[0].isascii()
    return is_chinese_pdf or result.location.kind in _WRAPPED_KINDS


def _split_paragraph(content: str, start: int, end: int) -> list[tuple[int, int]]:
    if marker := _LIST_MARKER.match(content, start, end):
        start = marker.end()
    spans: list[tuple[int, int]] = []
    previous = ""
    # A line break is replaced by a space, which keeps the offsets.
    for part in split_text(content[start:end].replace("\n", " "), _MAX_SENTENCE_TOKENS):
        is_unfinished = previous and (_ABBREVIATION.search(previous) or not ends_sentence(previous))
        if is_unfinished and estimate_tokens(previous + part) <= _MAX_SENTENCE_TOKENS:
            start, previous = spans.pop()[0], previous + part
        else:
            previous = part
        spans.append((start, start + len(previous)))
        start += len(previous)
    return spans


def _trim_span(content: str, start: int, end: int) -> tuple[int, int]:
    text = content[start:end]
    return end - len(text.lstrip()), start + len(text.rstrip())
