"""Finds an anchor's text in consecutive passages.

Only letters and digits are compared, since a selection differs from the parsed text in its spaces,
hyphens, ligatures and markup.
"""

import bisect
import functools
import itertools
import unicodedata
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

import regex

from pkb.passage.v1.passage_pb2 import Passage
from pkb.study.v1.cards_pb2 import TextAnchor

CONTEXT_LENGTH = 64

# A shorter quote, in UTF-8 bytes, is identified only together with its context.
_MIN_DISTINCTIVE_BYTES = 24
_MIN_CONTEXT_BYTES = 9
_MIN_SIMILARITY_PERCENT = 72
# The number of characters that identify either end of an edited quote.
_EDGE_LENGTH = 8

_IGNORED = regex.compile(r"[^\p{L}\p{N}]+")
_LEADING_SYMBOLS = regex.compile(r"[^\p{L}\p{N}]*")
_TRAILING_SYMBOLS = regex.compile(r"(?r)[^\p{L}\p{N}]*")
_MARKS = regex.compile(r"\p{M}*")
# Scripts in which spaces delimit words, so that a match can be extended to whole words.
_WORD_PART = r"[\p{Latin}\p{Cyrillic}\p{Greek}\p{N}]*"
_WORD_END, _WORD_START = regex.compile(_WORD_PART), regex.compile(f"(?r){_WORD_PART}")


class MatchType(IntEnum):
    # A short quote, among other text than its context.
    ISOLATED = 0
    APPROXIMATE = 1
    EXACT = 2


class Span(NamedTuple):
    """The range `start:end` of the content of the passage `chunk_id`, in code points."""

    chunk_id: str
    start: int
    end: int


class Match(NamedTuple):
    type: MatchType
    # Orders the matches of one type: the length of the matching context, or the similarity.
    score: float
    # Verbatim from the passages.
    anchor: TextAnchor
    spans: list[Span]

    @property
    def rank(self) -> tuple[MatchType, float]:
        return self.type, self.score


def fold_text(text: str) -> str:
    return _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())


@functools.lru_cache(maxsize=8192)
def _count_folded_characters(character: str) -> int:
    return len(fold_text(character))


class PassageWindow:
    """Consecutive passages of a file, searched as one text."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self._chunk_ids = [passage.chunk_id for passage in passages]
        self._contents = [passage.chunk.content for passage in passages]
        folded_contents = [fold_text(content) for content in self._contents]
        self._text, self._folded_text = "\n".join(self._contents), "".join(folded_contents)
        self._starts = [0, *itertools.accumulate(len(text) + 1 for text in self._contents)]
        self._folded_starts = [0, *itertools.accumulate(map(len, folded_contents))]

    def find_match(self, anchor: TextAnchor, previous_best: Match | None = None) -> Match | None:
        """Return the best match of `anchor`, or `previous_best` if none here ranks higher."""
        prefix, quote, suffix = map(fold_text, (anchor.prefix, anchor.quote, anchor.suffix))
        if not quote:
            return previous_best
        min_rank = previous_best.rank if previous_best else (-1, 0)
        candidates = [*self._find_exact(prefix, quote, suffix)]
        if min_rank[0] < MatchType.EXACT and not any(c[0] == MatchType.EXACT for c in candidates):
            candidates += self._find_approximate(prefix, quote, suffix)
        best = max(candidates, key=lambda candidate: candidate[:2], default=None)
        if best is None or best[:2] <= min_rank:
            return previous_best
        match_type, score, folded_start, folded_end = best
        start, end = self._get_text_index(folded_start), self._get_text_index(folded_end - 1) + 1
        if match_type == MatchType.APPROXIMATE:
            start -= len(_match_text(_WORD_START, self._text, 0, start))
            end += len(_match_text(_WORD_END, self._text, end))
        return self._create_match(match_type, score, *self._add_symbols(anchor.quote, start, end))

    def _find_exact(
        self, prefix: str, quote: str, suffix: str
    ) -> Iterator[tuple[MatchType, float, int, int]]:
        text, start = self._folded_text, -1
        min_context_bytes = min(_MIN_CONTEXT_BYTES, len((prefix + suffix).encode()))
        while (start := text.find(quote, start + 1)) >= 0:
            end = start + len(quote)
            before, after = text[max(start - len(prefix), 0) : start], text[end : end + len(suffix)]
            context = _find_common_prefix(before[::-1], prefix[::-1])
            context += _find_common_prefix(after, suffix)
            is_identified = _is_distinctive(quote) or len(context.encode()) >= min_context_bytes
            yield MatchType.EXACT if is_identified else MatchType.ISOLATED, len(context), start, end

    def _find_approximate(
        self, prefix: str, quote: str, suffix: str
    ) -> Iterator[tuple[MatchType, float, int, int]]:
        from rapidfuzz import fuzz  # Imported on first use, to keep the service's start short.

        text = self._folded_text
        before, after = ("", "") if _is_distinctive(quote) else (prefix, suffix)
        if not _is_distinctive(pattern := before + quote + after):
            return
        # RapidFuzz searches the shorter string in the longer one.
        padded_text = text.ljust(len(pattern) + 1)
        alignment = fuzz.partial_ratio_alignment(
            pattern, padded_text, score_cutoff=_MIN_SIMILARITY_PERCENT
        )
        if alignment is None:
            return
        # The alignment has the length of `pattern`, so an insertion or deletion shifts its ends.
        radius = len(pattern) // 3 + _EDGE_LENGTH
        start = _find_boundary(text, alignment.dest_start + len(before), radius, prefix, quote)
        end = _find_boundary(text, alignment.dest_end - len(after), radius, quote, suffix)
        if start < (end := min(end, len(text))):
            yield MatchType.APPROXIMATE, alignment.score, start, end

    def _get_text_index(self, folded_index: int) -> int:
        passage_index = bisect.bisect_right(self._folded_starts, folded_index) - 1
        lengths = map(_count_folded_characters, self._contents[passage_index])
        offset = bisect.bisect_right(
            list(itertools.accumulate(lengths)), folded_index - self._folded_starts[passage_index]
        )
        return self._starts[passage_index] + offset

    def _add_symbols(self, quote: str, start: int, end: int) -> tuple[int, int]:
        """Extend `start:end` over the marks and punctuation at either end of `quote`."""
        leading = _match_text(_LEADING_SYMBOLS, quote)[::-1]
        before = self._text[max(start - len(leading), 0) : start]
        start -= len(_find_common_prefix(before[::-1], leading))
        trailing = _match_text(_TRAILING_SYMBOLS, quote)
        end += len(_find_common_prefix(self._text[end : end + len(trailing)], trailing))
        return start, end + len(_match_text(_MARKS, self._text, end))

    def _create_match(self, match_type: MatchType, score: float, start: int, end: int) -> Match:
        anchor = TextAnchor(
            quote=self._text[start:end],
            prefix=self._text[max(start - CONTEXT_LENGTH, 0) : start],
            suffix=self._text[end : end + CONTEXT_LENGTH],
        )
        spans = [
            Span(chunk_id, max(start - offset, 0), min(end - offset, len(content)))
            for chunk_id, content, offset in zip(
                self._chunk_ids, self._contents, self._starts, strict=False
            )
            if start < offset + len(content) and offset < end
        ]
        return Match(match_type, score, anchor, spans)


def _is_distinctive(folded_text: str) -> bool:
    return len(folded_text.encode()) >= _MIN_DISTINCTIVE_BYTES


def _find_common_prefix(first: str, second: str) -> str:
    pairs = itertools.takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))
    return "".join(character for character, _ in pairs)


def _match_text(
    pattern: regex.Pattern[str], text: str, start: int = 0, end: int | None = None
) -> str:
    match = pattern.match(text, start, end)
    return match[0] if match else ""


def _find_boundary(text: str, estimate: int, radius: int, left: str, right: str) -> int:
    """Return the index nearest to `estimate` at which `left` ends or `right` starts in `text`."""
    left, right = left[-_EDGE_LENGTH:], right[:_EDGE_LENGTH]

    def rank_index(index: int) -> tuple[int, int]:
        matched_length = len(left) * text.endswith(left, 0, index)
        matched_length += len(right) * text.startswith(right, index)
        return matched_length, -abs(index - estimate)

    return max(range(max(estimate - radius, 0), estimate + radius + 1), key=rank_index)
