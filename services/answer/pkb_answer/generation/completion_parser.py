"""Parses a streamed completion into provisional text and complete sentences."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from pkb.common.reasoning import ReasoningFilter
from pkb.common.text.language import ends_sentence
from pkb.retrieval.v1.retrieval_pb2 import Result
from pkb_answer.generation import plain_text
from pkb_answer.generation.prompt import NOT_FOUND_REPLY
from pkb_answer.sentences import split_passage

_WORD_CHARACTER = re.compile(r"[^\W_]")
# An unfinished line is parsed again once this share of it is new, so the total work is linear.
_MIN_UNPARSED_SHARE = 1 / 32


class Draft(NamedTuple):
    """A sentence before the support check."""

    text: str
    # The passages that the model cited for it, from 1. They may not exist.
    cited_numbers: list[int]


class CompletionParser:
    """Yields each sentence's text as strings, then the sentence as a `Draft`.

    The drafts are the same however the completion is divided into chunks.
    """

    def __init__(self) -> None:
        self._reasoning_filter = ReasoningFilter()
        self._reset()

    def _reset(self) -> None:
        self.drafts: list[Draft] = []
        self.has_not_found_reply = False
        # It excludes reasoning.
        self.character_count = 0
        self._unparsed_length = 0
        # The unfinished last line, and the number of its sentences that were yielded.
        self._line, self._line_sentence_count = "", 0
        self._streamed_text = ""

    def feed(self, text: str) -> Iterator[str | Draft]:
        """A reasoning block that has no start tag empties `drafts` when it ends."""
        text, is_restarted = self._reasoning_filter.feed(text)
        if is_restarted:
            self._reset()
        self.character_count += len(text)
        self._unparsed_length += len(text)
        self._line += text
        if "\n" not in text and self._unparsed_length <= _MIN_UNPARSED_SHARE * len(self._line):
            return
        self._unparsed_length = 0
        *complete_lines, self._line = self._line.split("\n")
        for complete_line in complete_lines:
            yield from self._complete_sentences(_split_line(complete_line))
            self._line_sentence_count = 0
        if drafts := _split_line(plain_text.remove_unfinished_markup(self._line)):
            # The last sentence can still get more text, or a mark after its full stop.
            yield from self._complete_sentences(drafts[:-1])
            if not NOT_FOUND_REPLY.startswith(drafts[-1].text[: len(NOT_FOUND_REPLY)]):
                yield from self._stream_text(drafts[-1].text)

    def finish(self, *, is_truncated: bool) -> Iterator[str | Draft]:
        """A sentence that was cut off is dropped, since its rest might reverse its meaning."""
        self._line += self._reasoning_filter.finish()
        line = plain_text.remove_unfinished_markup(self._line) if is_truncated else self._line
        drafts = _split_line(line)
        if is_truncated and drafts and not _is_complete(drafts[-1]):
            drafts.pop()
        yield from self._complete_sentences(drafts)

    def _complete_sentences(self, line_drafts: list[Draft]) -> Iterator[str | Draft]:
        for draft in line_drafts[self._line_sentence_count :]:
            self._line_sentence_count += 1
            if draft.text.startswith(NOT_FOUND_REPLY):
                self.has_not_found_reply = True
            elif _WORD_CHARACTER.search(draft.text):
                yield from self._stream_text(draft.text)
                self._streamed_text = ""
                self.drafts.append(draft)
                yield draft

    def _stream_text(self, text: str) -> Iterator[str]:
        if text.startswith(self._streamed_text) and _WORD_CHARACTER.search(text):
            delta, self._streamed_text = text[len(self._streamed_text) :], text
            if delta:
                yield delta


def _is_complete(draft: Draft) -> bool:
    """A final `3.` without a citation may be the start of `3.5`."""
    is_after_digit = re.search(r"\d\.$", draft.text) is not None
    return ends_sentence(draft.text) and (bool(draft.cited_numbers) or not is_after_digit)


def _split_line(line: str) -> list[Draft]:
    """Return the sentences of `line`. A mark between two sentences belongs to the first."""
    text, marks = plain_text.convert_line(line)
    starts = [start for start, _ in split_passage(Result(content=text))]
    bounds = [0, *starts[1:], len(text)]
    numbers: list[list[int]] = [[] for _ in bounds[1:]]
    for mark in marks:
        numbers[bisect_left(bounds, mark.offset, lo=1) - 1] += mark.numbers
    return [
        Draft(plain_text.neutralize_markup(text[start:end].strip()), list(dict.fromkeys(cited)))
        for (start, end), cited in zip(pairwise(bounds), numbers, strict=True)
    ]
