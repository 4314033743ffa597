"""Splits text into pages, paragraphs and sentences. Offsets are in code points."""

import itertools
import re
import statistics
from collections.abc import Iterator

import regex

from pkb.common.text.language import ends_sentence

# About 6,000 words, so that most chapters are one page.
PAGE_LENGTH = 36_000
MAX_SENTENCE_LENGTH = 1000

# In order of preference. Each pattern searches backwards.
_PAGE_BREAK_PATTERNS = [
    regex.compile(f"(?r){end}")
    for end in (r"\n[ \t\r]*\n", r"[.!?]['\"’”]?\r?\n", r"[.!?] ", r"\s", r"[^\w'’\xad]")
]
_LINE = re.compile(r"\S[^\r\n]*")
_SINGLE_LINE_BREAK = re.compile(r"(?:\r\n?|\n)[ \t]*")
_LIST_ITEM = re.compile(r"[-*•]\s|\d{1,2}[.)]\s")
_WRAPPING_WIDTHS = range(50, 131)


def split_pages(text: str) -> Iterator[str]:
    """Yield pages whose concatenation is `text`. Breaks fall between words where possible."""
    start = 0
    while len(text) - start > PAGE_LENGTH:
        # Text slightly over `PAGE_LENGTH` is split near its middle, to avoid a tiny last page.
        limit = start + min(PAGE_LENGTH, (len(text) - start) * 3 // 5)
        matches = (
            pattern.search(text, (start + limit) // 2, limit) for pattern in _PAGE_BREAK_PATTERNS
        )
        stop = next((match.end() for match in matches if match), limit)
        yield text[start:stop]
        start = stop
    yield text[start:]


def find_paragraph_starts(text: str) -> list[int]:
    """Return the offset of each line that does not continue a hard-wrapped line."""
    lines = list(_LINE.finditer(text))
    width = _detect_wrapping_width([line[0] for line in lines])
    return [0] + [
        line.start()
        for previous_line, line in itertools.pairwise(lines)
        if not width
        or len(previous_line[0]) + len(line[0].split(maxsplit=1)[0]) < 0.85 * width
        or not _SINGLE_LINE_BREAK.fullmatch(text, previous_line.end(), line.start())
        or _LIST_ITEM.match(line[0])
    ]


def _detect_wrapping_width(lines: list[str]) -> float | None:
    long_lines = [line for line in lines[:-1] if len(line) >= _WRAPPING_WIDTHS.start]
    wrapped_lengths = [
        len(line)
        for line in long_lines
        if len(line) in _WRAPPING_WIDTHS and not ends_sentence(line)
    ]
    return (
        statistics.median(wrapped_lengths) if len(wrapped_lengths) > len(long_lines) / 2 else None
    )


def iter_sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    from simplemma.sentences import split_sentences

    for start, end in itertools.pairwise([*find_paragraph_starts(text), len(text)]):
        paragraph, offset = text[start:end], 0
        for sentence in split_sentences(paragraph, "en"):
            offset = paragraph.index(sentence, offset) + len(sentence)
            yield start + offset - len(sentence), start + offset


def extract_sentence(text: str, offset: int) -> str:
    """Return the sentence at `offset`, with whitespace collapsed.

    A sentence over `MAX_SENTENCE_LENGTH` is truncated to the text around `offset`.
    """
    start, end = next(
        (span for span in iter_sentence_spans(text) if span[1] > offset), (offset, offset)
    )
    if end - start <= MAX_SENTENCE_LENGTH:
        return collapse_whitespace(text[start:end])
    excerpt = text[max(start, offset - 200) : min(end, offset + 300)]
    return f"… {collapse_whitespace(excerpt)} …"


def collapse_whitespace(text: str) -> str:
    return " ".join(text.replace("\0", " ").split())
