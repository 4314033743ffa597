"""Converts the chunks of a file to points, adding what only the whole file shows."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Protocol

from pkb.common.text.document_names import format_document_name
from pkb.common.text.sentences import estimate_tokens
from pkb.index.v1.index_pb2 import Point
from pkb.passage.v1.passage_pb2 import Chunk
from pkb_ingest.chunking.chunker import MIN_CHUNK_TOKENS

# An abstract may follow a cover, declarations and a table of contents.
_MAX_OPENING_ORDINAL = 20
# A slide may have several chunks, such as its text and its notes.
_LOOKAHEAD_COUNT = 3
# About five words, besides the headings.
_MIN_INFORMATIVE_TOKENS = 8
_ABSTRACT_HEADING = re.compile(
    r"^\W*(?:abstract|(?:executive )?summary|(?:内容|中文)?[摘提]\s*要)\s*(?:$|[:：.—】])",
    re.IGNORECASE | re.MULTILINE,
)
_PAGE_NUMBER = re.compile("[0-9]{1,4}")
_PAGE_COUNTER = re.compile(r"\d+ ?/ ?\d+")


class Chunks(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, ordinal: int, /) -> Chunk: ...


def generate_points(path: str, chunks: Chunks, heading_path: Sequence[str] = ()) -> Iterator[Point]:
    """Yield a point for each of `chunks`, without its chunk id and vector.

    `heading_path` precedes the headings of each chunk.
    """
    if not len(chunks):
        return
    first_chunks = [chunks[ordinal] for ordinal in range(min(len(chunks), _MAX_OPENING_ORDINAL))]
    opening_ordinal = _find_opening(first_chunks)
    name = format_document_name(path)
    window: deque[Chunk] = deque()
    for ordinal in range(len(chunks)):
        end = min(ordinal + 1 + _LOOKAHEAD_COUNT, len(chunks))
        window.extend(chunks[index] for index in range(ordinal + len(window), end))
        chunk = window.popleft()
        is_opening = ordinal == opening_ordinal
        yield Point(
            body=chunk.content,
            heading="\n".join([name] * is_opening + [*heading_path, *chunk.section_path]),
            document_name=name,
            role=chunk.role,
            pages=_list_pages(chunk),
            is_opening=is_opening,
            is_partial_step=not is_opening and any(_is_partial_step(chunk, c) for c in window),
            is_low_information=not is_opening and _is_low_information(chunk),
        )


def _find_opening(chunks: list[Chunk]) -> int:
    """Return the ordinal of the abstract, or else of the first passage of running text."""
    if chunks[0].evidence[0].locators[0].slide:
        return 0
    ordinals = [
        ordinal
        for ordinal, chunk in enumerate(chunks)
        if chunk.role == "body" and estimate_tokens(chunk.content) >= MIN_CHUNK_TOKENS
    ]
    abstracts = (n for n in ordinals if _ABSTRACT_HEADING.search(chunks[n].content))
    return next(abstracts, ordinals[0] if ordinals and ordinals[0] < 3 else 0)


def _is_partial_step(chunk: Chunk, next_chunk: Chunk) -> bool:
    """Whether the next slide or page repeats every line of `chunk`, as in an animation."""
    page = _get_page(chunk)
    if not page or _get_page(next_chunk) != page + 1:
        return False
    next_text = f" {' '.join(next_chunk.content.split())} "
    return next_chunk.section_path == chunk.section_path and all(
        f" {' '.join(line.split())} " in next_text
        for line in chunk.content.split("\n")
        if line.strip() not in ("", str(page)) and not _PAGE_COUNTER.fullmatch(line)
    )


def _is_low_information(chunk: Chunk) -> bool:
    """Whether `chunk` is a bibliography, a table of contents, or a near-empty slide or page."""
    if chunk.role != "body" or not _get_page(chunk):
        return chunk.role in ("reference", "contents")
    headings = set(chunk.section_path)
    text = " ".join(line for line in chunk.content.split("\n") if line not in headings)
    return estimate_tokens(text) < _MIN_INFORMATIVE_TOKENS


def _list_pages(chunk: Chunk) -> list[int]:
    pages = []
    for evidence in chunk.evidence:
        for locator in evidence.locators:
            pages.append(locator.slide or locator.page)
            if _PAGE_NUMBER.fullmatch(locator.page_label):
                pages.append(int(locator.page_label))
    return [page for page in dict.fromkeys(pages) if page]


def _get_page(chunk: Chunk) -> int:
    """Return the slide or page on which `chunk` starts, or 0."""
    if not chunk.evidence:
        return 0
    locator = chunk.evidence[0].locators[0]
    return locator.slide or locator.page
