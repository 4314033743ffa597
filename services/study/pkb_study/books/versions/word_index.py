"""A book's words as one sequence, with conversions to and from chapter offsets."""

import bisect
import re
import sys
from array import array
from collections.abc import Iterator

from pkb_study.text import pagination, words

_SENTENCE_END = re.compile(r"[.!?]")


class WordIndex:
    """Chapters are numbered from 0, and offsets are UTF-16 units within a chapter."""

    def __init__(self) -> None:
        self.words: list[str] = []
        # The index of each sentence's first word.
        self.sentence_starts: list[int] = []
        # For each chapter: the indices of its words, and those of each of its pages.
        self.chapters: list[range] = []
        self.pages: list[list[range]] = []
        self._offsets = array("I")

    def add_chapter(self, text: str) -> Iterator[None]:
        """Append the words of `text`. Yields after each page, so that other jobs can run."""
        first_word, page_offset, pages = len(self.words), 0, []
        for page_text in pagination.split_pages(text):
            pages.append(self._add_page(page_text, page_offset))
            page_offset = words.create_utf16_mapper(page_text, page_offset)(len(page_text))
            yield None
        self.chapters.append(range(first_word, len(self.words)))
        self.pages.append(pages)

    def _add_page(self, text: str, page_offset: int) -> range:
        to_utf16 = words.create_utf16_mapper(text, page_offset)
        tokens = words.tokenize(text)
        token_starts = [token.start for token in tokens]
        breaks = [
            *pagination.find_paragraph_starts(text),
            *(m.end() for m in _SENTENCE_END.finditer(text)),
        ]
        starts = {bisect.bisect_left(token_starts, offset) for offset in breaks} - {len(tokens)}
        first_word = len(self.words)
        self.sentence_starts += (first_word + start for start in sorted(starts))
        self.words += (sys.intern(token.text) for token in tokens)
        self._offsets.extend(map(to_utf16, token_starts))
        return range(first_word, len(self.words))

    def find_word(self, chapter_index: int, offset: int) -> int:
        """Return the index of the first word at or after `offset`, or the chapter's end."""
        chapter = self.chapters[chapter_index]
        return bisect.bisect_left(self._offsets, offset, chapter.start, chapter.stop)

    def find_chapter(self, word_index: int) -> int:
        return bisect.bisect_right(self.chapters, word_index, key=lambda chapter: chapter.stop)

    def get_offset(self, word_index: int) -> int:
        return self._offsets[word_index]
