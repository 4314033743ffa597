"""Detection of a table of contents, whose entries look like table rows or headings."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile

from pkb_ingest.parsers.common.layout.lines import join_spans
from pkb_ingest.parsers.common.layout.text_features import DOT_LEADER, is_list_label
from pkb_ingest.parsers.common.layout.text_layer import ClassifiedText, Element, Span

# With fewer entries, the lines between them may be real headings.
MIN_ENTRY_COUNT = 5
# The number of consecutive lines without a page number, such as the title of a book's part.
MAX_UNNUMBERED_LINES = 2

_TRAILING_NUMBER = re.compile(r"[^\W\d_]{2}[?)]? (\d{1,3})$")
_PAGE_NUMBER = re.compile(r"[1-9]\d{0,2}|(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3})")
_PAGE_HEADER = re.compile(r"(?i:page(?: no\.?| number)?)|页码?")
_SECTION_LABEL = re.compile(
    r"(?i:chapter|part|item|section|appendix|unit|lesson|note|figure|table)\s*[\dA-Z.-]{1,6}:?"
    r"|[IVX]+\.?"
)
_WORD = re.compile(r"[^\W\d_]{2}")


def is_table_of_contents(rows: list[list[Span]], is_ruled: bool) -> bool:
    """Return whether `rows` pair titles with ascending page numbers."""
    has_page_header = any(_PAGE_HEADER.fullmatch(row[-1].text) for row in rows[:2])
    split_rows = [row for row in rows if len(row) > 1 and not _is_label(row[-2].text)]
    entries = [row for row in split_rows if _is_entry(row)]
    if len(entries) < max(3, 0.8 * len(split_rows)):
        return False
    if not has_page_header and ((is_ruled and len(entries) < 8) or entries[0] is not split_rows[0]):
        return False
    return _is_mostly_ascending([int(row[-1].text) for row in entries if row[-1].text.isdigit()])


def count_title_rows(rows: list[list[Span]]) -> int:
    """Return the number of `rows` above the header of the page numbers, which are no entries."""
    leading_rows = takewhile(lambda row: not _is_entry(row), rows)
    return next(
        (n for n, row in enumerate(leading_rows) if _PAGE_HEADER.fullmatch(row[-1].text)), 0
    )


def find_contents_indexes(elements: Sequence[Element]) -> set[int]:
    """Return the indexes of the contents entries in `elements`, and of the lines among them."""
    indexes = {index for index, element in enumerate(elements) if _is_marked_entry(element)}
    numbered = {
        index: match
        for index, element in enumerate(elements)
        if isinstance(element, Span) and (match := _TRAILING_NUMBER.search(element.text[-12:]))
    }
    numbers = [int(match[1]) for match in numbered.values()]
    # "Week 1" to "Week 6" ascend too, but repeat their word.
    has_distinct_titles = len({match[0][:2] for match in numbered.values()}) > len(numbers) / 3
    is_most_of_page = len(indexes | numbered.keys()) >= max(MIN_ENTRY_COUNT, 0.6 * len(elements))
    if is_most_of_page and has_distinct_titles and _is_mostly_ascending(numbers):
        indexes.update(numbered)
    if len(indexes) >= MIN_ENTRY_COUNT:
        for previous, index in pairwise(sorted(indexes)):
            if index - previous <= MAX_UNNUMBERED_LINES + 1:
                indexes.update(range(previous, index))
    return indexes


def _is_marked_entry(element: Element) -> bool:
    if isinstance(element, Span):
        return bool(DOT_LEADER.search(element.text[-40:]))
    return isinstance(element, ClassifiedText) and element.role == "contents"


def _is_mostly_ascending(numbers: list[int]) -> bool:
    return sum(number < previous for previous, number in pairwise(numbers)) <= len(numbers) / 10


def _is_label(text: str) -> bool:
    return is_list_label(text) or bool(_SECTION_LABEL.fullmatch(text))


def _is_entry(row: list[Span]) -> bool:
    *title, page_number = row
    return (
        bool(_PAGE_NUMBER.fullmatch(page_number.text) and _WORD.search(join_spans(title).text))
        and len(title) < 3
        and all(_is_label(line.text) for line in title[:-1])
    )
