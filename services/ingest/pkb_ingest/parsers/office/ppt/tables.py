"""Restores tables, which are groups of text boxes that office-oxide lists in drawing order."""

import math
import struct
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pkb_ingest.parsers.common import document_model
from pkb_ingest.parsers.common.document_model import Item, Text
from pkb_ingest.parsers.office.ppt.presentation import Slide


class _Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int
    text: str


class TableIndex:
    """A slide's tables, keyed by their text, which is all that office-oxide reports of a box."""

    def __init__(self, slide: Slide) -> None:
        self._by_first_line: defaultdict[str, dict[tuple[str, ...], list[_Box]]] = defaultdict(dict)
        for boxes in _find_tables(slide):
            paragraphs = (line for box in boxes for line in box.text.split("\r"))
            if lines := tuple(filter(None, map(remove_whitespace, paragraphs))):
                self._by_first_line[lines[0]][lines] = boxes

    def restore_tables(self, slide: list[Item]) -> Iterator[Item]:
        """Yield the items of `slide`, with each table replacing the paragraphs of its cells."""
        lines = tuple(
            remove_whitespace(item.text) if isinstance(item, Text) else "" for item in slide
        )
        index = 0
        while index < len(slide):
            tables = self._by_first_line.get(lines[index], {})
            if matched_lines := max(
                (
                    candidate
                    for candidate in tables
                    if lines[index : index + len(candidate)] == candidate
                ),
                default=(),
            ):
                yield from document_model.create_table_items(_build_rows(tables[matched_lines]))
            else:
                yield slide[index]
            index += len(matched_lines) or 1


def remove_whitespace(text: str) -> str:
    return "".join(text.split())


def _find_tables(slide: Slide) -> Iterator[list[_Box]]:
    for group in slide.groups:
        boxes = [_Box._make((*struct.unpack_from("<4i", anchor), text)) for anchor, text in group]
        # Boxes without area are borders.
        cells = [box for box in boxes if box.left < box.right and box.top < box.bottom]
        if len(cells) > 3 and _is_filled_rectangle(cells):
            yield cells


def _is_filled_rectangle(boxes: list[_Box]) -> bool:
    """Return whether `boxes` tile their bounding box. Not every version marks its tables."""
    width = max(box.right for box in boxes) - min(box.left for box in boxes)
    height = max(box.bottom for box in boxes) - min(box.top for box in boxes)
    area = sum((box.right - box.left) * (box.bottom - box.top) for box in boxes)
    return math.isclose(area, width * height, rel_tol=0.01)


def _build_rows(boxes: list[_Box]) -> list[list[tuple[list[Item], int, int]]]:
    tops, lefts = sorted({box.top for box in boxes}), sorted({box.left for box in boxes})
    rows: list[list[tuple[list[Item], int, int]]] = [[] for _ in tops]
    for box in sorted(boxes):
        row, column = bisect_left(tops, box.top), bisect_left(lefts, box.left)
        # Rounding can take an edge one unit past the next box's.
        height, width = bisect_left(tops, box.bottom - 1), bisect_left(lefts, box.right - 1)
        text = Text(box.text.replace("\r", "\n"))
        rows[row].append(([text], max(1, height - row), max(1, width - column)))
    return rows
