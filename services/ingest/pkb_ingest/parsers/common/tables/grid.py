"""Rows of cells and the effect of merged cells on them. Rows and columns are 1-based."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

# Longer text in a vertically merged cell is a comment, not a label to repeat in each row.
_MAX_LABEL_LENGTH = 200
# The column count of an Excel worksheet.
MAX_COLUMNS = 16_384


@dataclass(slots=True)
class Row:
    number: int
    # The non-blank cells by column, from left to right.
    cells: dict[int, str]
    bold: bool = False
    # For each horizontally merged cell, its first and last column.
    spans: dict[int, int] = field(default_factory=dict)
    # The columns whose text comes from a vertical merge that starts in an earlier row.
    inherited_columns: frozenset[int] = frozenset()


class Merge(NamedTuple):
    top: int
    left: int
    bottom: int
    right: int


class Cell(NamedTuple):
    """A cell as HTML and Office documents list it: positions that it spans have no entry."""

    text: str
    row_span: int = 1
    column_span: int = 1


def normalize_cells(cells: Iterable[tuple[int, str]]) -> dict[int, str]:
    """Return the non-blank `cells` by column, with whitespace collapsed to single spaces."""
    return {column: line for column, text in cells if (line := " ".join(text.split()))}


def apply_merges(rows: Iterable[Row], merges: Iterable[Merge]) -> Iterator[Row]:
    """Yield the non-empty `rows`, with spans set and vertically merged text repeated."""
    pending_merges = sorted(merges, reverse=True)
    active_merges: dict[int, tuple[Merge, str]] = {}
    for row in rows:
        if not row.cells:
            continue
        if active_merges:
            active_merges = {
                left: entry
                for left, entry in active_merges.items()
                if entry[0].bottom >= row.number
            }
            row.inherited_columns = frozenset(active_merges.keys() - row.cells.keys())
            inherited_cells = {left: text for left, (_, text) in active_merges.items()}
            row.cells = dict(sorted((inherited_cells | row.cells).items()))
            row.spans = {
                left: merge.right
                for left, (merge, _) in active_merges.items()
                if merge.right > left
            }
        while pending_merges and pending_merges[-1].top <= row.number:
            merge = pending_merges.pop()
            if merge.top == row.number and (text := row.cells.get(merge.left)):
                if merge.right > merge.left:
                    row.spans[merge.left] = merge.right
                if merge.bottom > merge.top and len(text) <= _MAX_LABEL_LENGTH:
                    active_merges[merge.left] = merge, text
        yield row


def layout_table(table: Iterable[Sequence[Cell]]) -> list[Row]:
    """Assign columns to the cells of a document's table, and return its non-empty rows.

    Rows are renumbered, because an empty row in a document does not start another table.
    """
    rows, merges = [], []
    active_merges: list[Merge] = []
    for number, cells in enumerate(table, 1):
        active_merges = sorted(
            (merge for merge in active_merges if merge.bottom >= number),
            key=lambda merge: -merge.left,
        )
        remaining_merges, column, texts = active_merges.copy(), 1, []
        for cell in cells:
            while remaining_merges and remaining_merges[-1].left <= column:
                column = max(column, remaining_merges.pop().right + 1)
            texts.append((column, cell.text))
            if cell.row_span > 1 or cell.column_span > 1:
                merges.append(
                    Merge(number, column, number + cell.row_span - 1, column + cell.column_span - 1)
                )
                active_merges.append(merges[-1])
            column += cell.column_span
        rows.append(Row(number, normalize_cells(texts)))
    rows = list(apply_merges(rows, merges))
    for number, row in enumerate(rows, 1):
        row.number = number
    return rows
