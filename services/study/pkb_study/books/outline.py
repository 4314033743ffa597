"""Splits a file's text into chapters at its headings."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pkb.passage.v1.passage_pb2 import Evidence
from pkb_study.books.reading_order import SourcePage, has_body, join_excerpts
from pkb_study.text.pagination import collapse_whitespace

MAX_TITLE_LENGTH = 200
_MAX_CHAPTER_COUNT = 1000


class Section(NamedTuple):
    title: str
    text: str
    source_pages: Sequence[SourcePage] = ()


def split_into_chapters(excerpts: Sequence[Evidence], title: str) -> Iterator[Section]:
    """Yield the chapters of `excerpts`. A heading without body text joins the next chapter."""
    min_length = sum(len(excerpt.evidence_text) for excerpt in excerpts) / _MAX_CHAPTER_COUNT
    pending: list[Evidence] = []
    chapter_title = ""
    for heading, section in _group_by_chapter(excerpts):
        pending += section
        if not chapter_title and any(map(has_body, section)):
            chapter_title = collapse_whitespace(heading or title)[:MAX_TITLE_LENGTH] or title
        if chapter_title and sum(len(excerpt.evidence_text) for excerpt in pending) >= min_length:
            yield Section(chapter_title, *join_excerpts(pending))
            pending, chapter_title = [], ""
    if pending:
        yield Section(chapter_title or title, *join_excerpts(pending))


def _group_by_chapter(excerpts: Sequence[Evidence]) -> Iterator[tuple[str, list[Evidence]]]:
    """Yield each chapter's heading and excerpts. An EPUB numbers its own chapters."""
    if not any(map(_get_chapter_number, excerpts)):
        depth = _find_chapter_depth(excerpts)
        for path, group in itertools.groupby(excerpts, lambda it: it.section_path[:depth]):
            yield path[-1] if path else "", list(group)
        return
    for _, group in itertools.groupby(excerpts, _get_chapter_number):
        section = list(group)
        # The path of the first excerpt can end with a section that only starts the chapter.
        paths = [excerpt.section_path[:] for excerpt in section if has_body(excerpt)]
        shared_path = _find_common_prefix(paths) or section[0].section_path
        yield shared_path[-1] if shared_path else "", section


def _find_common_prefix(paths: list[list[str]]) -> list[str]:
    levels = itertools.takewhile(lambda titles: len(set(titles)) == 1, zip(*paths, strict=False))
    return [titles[0] for titles in levels]


def _get_chapter_number(excerpt: Evidence) -> int:
    return excerpt.locators[0].chapter if excerpt.locators else 0


def _find_chapter_depth(excerpts: Sequence[Evidence]) -> int:
    """Return the first heading level with several headings, which skips a document's title."""
    paths = {tuple(excerpt.section_path) for excerpt in excerpts}
    levels = range(1, max(map(len, paths), default=0) + 1)
    branching_levels = (
        n for n in levels if len({path[:n] for path in paths if len(path) >= n}) > 1
    )
    return next(branching_levels, 1)
