"""Printed page numbers, which differ from a page's position in most books and journals."""

from collections.abc import Sequence, Set

from pkb_ingest.parsers.common.layout.headers_and_footers import MarginRow

MAX_LABEL_LENGTH = 24

_ROMAN_DIGITS = {"i": 1, "v": 5, "x": 10}

# Whether a numbering is in Roman numerals, and its difference from the page's position.
Numbering = tuple[bool, int]


def find_numberings(rows: Sequence[MarginRow], page_number: int) -> dict[Numbering, str]:
    """Return the possible page numbers in the margin `rows`, the most likely one first."""
    numberings: dict[Numbering, str] = {}
    for row in sorted(rows, key=lambda row: not row.is_page_number):
        for label in row.page_labels:
            is_roman = not label.isdecimal()
            value = _parse_roman_numeral(label) if is_roman else int(label)
            numberings.setdefault((is_roman, value - page_number), label)
    return numberings


def select_page_label(
    page_number: int,
    declared_label: str,
    numberings: dict[Numbering, str],
    previous_numberings: Set[Numbering],
    next_numberings: Set[Numbering],
) -> str | None:
    """Return the page's label, or None if it has none or it equals `page_number`.

    `declared_label` is from the file's page labels. A printed number in `numberings` counts only
    if a nearby page continues its numbering.
    """
    label = declared_label.strip()
    # Many programs declare the labels 1, 2, 3 regardless of what is printed.
    if label in ("", str(page_number)) or len(label) > MAX_LABEL_LENGTH or not label.isprintable():
        nearby = previous_numberings | next_numberings
        label = next((text for numbering, text in numberings.items() if numbering in nearby), "")
    if not label:
        # A chapter's first page often has no number, although it is counted.
        offsets = [n for is_roman, n in previous_numberings & next_numberings if not is_roman]
        label = str(page_number + offsets[0]) if len(offsets) == 1 else ""
    return label if label and label.lstrip("0") != str(page_number) else None


def _parse_roman_numeral(numeral: str) -> int:
    values = [_ROMAN_DIGITS[digit] for digit in numeral]
    return sum(
        -value if value < max(values[index:]) else value for index, value in enumerate(values)
    )
