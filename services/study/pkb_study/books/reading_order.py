"""Joins a file's excerpts into running text, which footnotes and captions do not interrupt."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pkb.common.text.language import ends_sentence
from pkb.common.text.utf16 import count_utf16_units
from pkb.passage.v1.passage_pb2 import Evidence

# On a PDF's page, these can lie between the two halves of a sentence.
_FLOATING_ROLES = ("note", "caption", "table")
# A shorter text without a sentence end is more likely a label or a list item.
_MIN_PARAGRAPH_LENGTH = 80


class SourcePage(NamedTuple):
    """The text from offset `start` on comes from this page or slide of the file."""

    start: int
    page: int


def join_excerpts(excerpts: Sequence[Evidence]) -> tuple[str, list[SourcePage]]:
    """Return the text of `excerpts`, and where its page changes, in UTF-16 units."""
    parts: list[str] = []
    source_pages: list[SourcePage] = []
    offset = 0
    for excerpt, is_continuation in _defer_floating_excerpts(excerpts):
        if parts:
            parts.append(" " if is_continuation else "\n\n")
            offset += len(parts[-1])
        page = _get_page(excerpt)
        if page and not (source_pages and source_pages[-1].page == page):
            source_pages.append(SourcePage(offset, page))
        parts.append(excerpt.evidence_text)
        offset += count_utf16_units(parts[-1])
    return "".join(parts), source_pages


def has_body(excerpt: Evidence) -> bool:
    return any(line not in excerpt.section_path for line in excerpt.evidence_text.splitlines())


def _defer_floating_excerpts(excerpts: Sequence[Evidence]) -> Iterator[tuple[Evidence, bool]]:
    """Yield each excerpt, and whether it continues the one that was yielded before it."""
    previous = Evidence()
    deferred: list[tuple[Evidence, bool]] = []
    for excerpt in excerpts:
        if excerpt.role in _FLOATING_ROLES and _has_bbox(excerpt):
            deferred.append((excerpt, bool(deferred) and _is_same_block(deferred[-1][0], excerpt)))
            continue
        is_continuation = _is_continuation(previous, excerpt, is_interrupted=bool(deferred))
        if not is_continuation:
            yield from deferred
            deferred = []
        yield excerpt, is_continuation
        previous = excerpt
    yield from deferred


def _is_continuation(previous: Evidence, excerpt: Evidence, *, is_interrupted: bool) -> bool:
    """Return whether `excerpt` continues a paragraph or sentence that `previous` starts."""
    if _is_same_block(previous, excerpt):
        return True
    text, first_character = previous.evidence_text, excerpt.evidence_text[:1]
    if not has_body(previous) or ends_sentence(text) or excerpt.role == "heading":
        return False
    if first_character.islower():
        return True
    # After a page break or a figure, a sentence can also continue with a name or a number.
    return (
        previous.role == excerpt.role == "body"
        and _has_bbox(excerpt)
        and (is_interrupted or _get_page(previous) != _get_page(excerpt))
        and previous.section_path == excerpt.section_path
        and len(text) >= _MIN_PARAGRAPH_LENGTH
        and (text[-1].islower() or text[-1] == ",")
        and first_character.isalnum()
    )


def _is_same_block(previous: Evidence, excerpt: Evidence) -> bool:
    return previous.locators == excerpt.locators and _has_bbox(excerpt)


def _has_bbox(excerpt: Evidence) -> bool:
    return any(locator.bbox for locator in excerpt.locators)


def _get_page(excerpt: Evidence) -> int:
    return next((locator.page or locator.slide for locator in excerpt.locators), 0)
