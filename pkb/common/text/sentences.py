"""Estimates token counts, and splits text at sentence and weaker boundaries."""

import re
import string
from collections.abc import Iterator, Sequence
from itertools import chain

from pkb.common.text.language import CLOSING_PUNCTUATION, HAN


def _get_byte_weight(byte: int) -> int:
    """Return the cost of one UTF-8 byte in twelfths of a token."""
    if byte >= 0xF0:  # Starts an emoji or rare character, which is tokenized byte by byte.
        return 36
    if byte >= 0x80:
        return 4
    if chr(byte) in string.ascii_lowercase:
        return 3
    return 6 if chr(byte) in string.ascii_uppercase else 1 if byte == 0x20 else 12


_BYTE_WEIGHTS = bytes(map(_get_byte_weight, range(256)))

_ABBREVIATIONS = ("Mr", "Mrs", "Ms", "Dr", "Prof", "St", "Fig", "Eq", "No", "vs", "al", "cf", "pp")
_NO_ABBREVIATION = "".join(rf"(?<!\b{word}\.)" for word in (*_ABBREVIATIONS, "[A-Za-z]", r"^\d"))
_SENTENCE_END = re.compile(
    rf"[。！？]+[{CLOSING_PUNCTUATION}]*\s*"
    rf"|[!?][{CLOSING_PUNCTUATION}]*(?:\s+|(?=[{HAN}]))"
    rf"|\.{_NO_ABBREVIATION}[{CLOSING_PUNCTUATION}]*(?:[ \t]*\n\s*|\s+(?![\sa-z]))",
    re.MULTILINE,
)
_LINE_END = re.compile(r"\n+")
_WEAKER_BOUNDARIES = (
    re.compile(r"[；;]\s*| \| |\.\s+"),
    re.compile(r"[，、：]\s*|[,:]\s+"),
    re.compile(r"\s+"),
    re.compile(r".{1,16}", re.DOTALL),
)


def estimate_tokens(text: str) -> float:
    """Return a slight overestimate of a multilingual tokenizer's count, without a model."""
    return sum(text.encode().translate(_BYTE_WEIGHTS)) / 12


def split_text(text: str, max_tokens: float, *, by_lines: bool = False) -> Iterator[str]:
    """Yield the sentences of `text`, or its lines if `by_lines`; they concatenate to `text`.

    Only a part longer than `max_tokens` is split further.
    """
    primary_boundaries = (_LINE_END, _SENTENCE_END) if by_lines else (_SENTENCE_END, _LINE_END)
    return _split_recursively(text, max_tokens, (*primary_boundaries, *_WEAKER_BOUNDARIES))


def truncate_text(text: str, max_tokens: float) -> str:
    """Return a prefix of at most `max_tokens`, ending at a boundary if there is one."""
    if estimate_tokens(text) <= max_tokens:
        return text
    prefix = ""
    for part in split_text(text[: int(max_tokens) * 12], max_tokens, by_lines=True):
        if estimate_tokens(prefix + part) > max_tokens:
            break
        prefix += part
    return prefix.rstrip()


def _split_recursively(
    text: str, max_tokens: float, boundaries: Sequence[re.Pattern[str]]
) -> Iterator[str]:
    start = 0
    for end in chain((match.end() for match in boundaries[0].finditer(text)), [len(text)]):
        part, start = text[start:end], end
        if len(boundaries) > 1 and estimate_tokens(part) > max_tokens:
            yield from _split_recursively(part, max_tokens, boundaries[1:])
        elif part:
            yield part
