"""Assembles the paragraphs of a doc file into tables, which may be nested."""

import struct
from bisect import bisect_right
from dataclasses import dataclass, field

from pkb_ingest.parsers.common import document_model
from pkb_ingest.parsers.common.document_model import Item
from pkb_ingest.parsers.office.doc.properties import Properties, Sprm, get_value
from pkb_ingest.parsers.office.records import read_integer

_MAX_DEPTH = 16
# In twips. Word rounds the edges of each row separately.
_EDGE_TOLERANCE = 30
_CELL_DEFINITION_BYTES = 20
_HORIZONTAL_CONTINUATION_FLAG = 0x02
_VERTICAL_MERGE_MASK, _VERTICAL_CONTINUATION = 0x60, 0x20


@dataclass
class _Cell:
    items: list[Item]
    left: int
    right: int
    row_span: int = 1


@dataclass
class _OpenTable:
    # The cells of each complete row, with its definition (TDefTableOperand).
    rows: list[tuple[list[list[Item]], bytes]] = field(default_factory=list)
    cells: list[list[Item]] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)


class TableAssembler:
    def __init__(self) -> None:
        # By depth. The items at depth 0 are those outside tables.
        self._stack = [_OpenTable()]

    def add_paragraph(self, items: list[Item], properties: Properties, is_cell_mark: bool) -> None:
        depth = get_value(properties, Sprm.TABLE_DEPTH) or get_value(properties, Sprm.IN_TABLE)
        self._set_depth(min(depth, _MAX_DEPTH))
        table = self._stack[-1]
        if depth and get_value(properties, Sprm.INNER_ROW_END if depth > 1 else Sprm.ROW_END):
            table.rows.append((table.cells, properties.get(Sprm.ROW_DEFINITION, b"")))
            table.cells = []
            return
        table.items += items
        if depth and (is_cell_mark or get_value(properties, Sprm.INNER_CELL_END)):
            table.cells.append(table.items)
            table.items = []

    def collect_items(self) -> list[Item]:
        self._set_depth(0)
        return self._stack[0].items

    def _set_depth(self, depth: int) -> None:
        while len(self._stack) <= depth:
            self._stack.append(_OpenTable())
        while len(self._stack) > depth + 1:
            table = self._stack.pop()
            rows = [*table.rows, (table.cells, b"")] if table.cells else table.rows
            self._stack[-1].items += document_model.create_table_items(_resolve_spans(rows))
            self._stack[-1].items += table.items


def _resolve_spans(
    rows: list[tuple[list[list[Item]], bytes]],
) -> list[list[tuple[list[Item], int, int]]]:
    layouts = [_read_layout(definition, len(cells)) for cells, definition in rows]
    if len({len(cells) for cells, _ in rows}) == 1 or not all(layouts):
        # Rows with the same number of cells share their columns, even if their widths differ.
        edge_rows = [list(range(len(cells) + 1)) for cells, _ in rows]
    else:
        edge_rows = _convert_edges_to_columns([layout[0] for layout in layouts if layout])
    merged_rows: list[list[_Cell]] = []
    cells_above: dict[int, _Cell] = {}
    for (cells, _), layout, edges in zip(rows, layouts, edge_rows, strict=True):
        row = [_Cell([], 0, edges[0])] if edges[0] else []
        cells_by_column = {}
        for index, items in enumerate(cells):
            flags = layout[1][index] if layout else 0
            left, right = edges[index : index + 2]
            if flags & _VERTICAL_MERGE_MASK == _VERTICAL_CONTINUATION and left in cells_above:
                cell = cells_above.pop(left)
                cell.row_span += 1
                cell.items += items
            elif flags & _HORIZONTAL_CONTINUATION_FLAG and row:
                row[-1].right = right
                row[-1].items += items
                continue
            else:
                row.append(cell := _Cell(items, left, right))
            cells_by_column[left] = cell
        merged_rows.append(row)
        cells_above = cells_by_column
    return [
        [(cell.items, cell.row_span, max(1, cell.right - cell.left)) for cell in row]
        for row in merged_rows
    ]


def _read_layout(definition: bytes, cell_count: int) -> tuple[list[int], list[int]] | None:
    """Return the edges and the flags of a row's cells, or None if `definition` does not fit."""
    flags_offset = 1 + 2 * (cell_count + 1)
    if len(definition) < flags_offset or definition[0] != cell_count:
        return None
    offsets = (flags_offset + index * _CELL_DEFINITION_BYTES for index in range(cell_count))
    edges = list(struct.unpack_from(f"<{cell_count + 1}h", definition, 1))
    return edges, [read_integer(definition, offset, 2) for offset in offsets]


def _convert_edges_to_columns(edge_rows: list[list[int]]) -> list[list[int]]:
    grid: list[int] = []
    for edge in sorted({edge for edges in edge_rows for edge in edges}):
        if not grid or edge - grid[-1] > _EDGE_TOLERANCE:
            grid.append(edge)
    return [[bisect_right(grid, edge) - 1 for edge in edges] for edges in edge_rows]
