"""Serializes rows as lines of text, each of which needs only its header as context."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pkb.common.text.sentences import estimate_tokens
from pkb.ingest.v1.artifacts_pb2 import Block
from pkb.passage.v1.passage_pb2 import Locator
from pkb_ingest.chunking.chunker import MAX_CHUNK_TOKENS, MAX_HEADER_TOKENS
from pkb_ingest.parsers.common import locators
from pkb_ingest.parsers.common.tables.grid import Row
from pkb_ingest.parsers.common.tables.headers import Table, detect_tables

# A longer cell that is alone in its row is a note.
_MIN_NOTE_TOKENS = 12
# A longer cell is prose.
_MIN_PROSE_TOKENS = 60
# The limit on a row's key: the leading cells that identify it.
_MAX_KEY_TOKENS = 50
# Limits a column name that is repeated with each row. The header line has it in full.
_MAX_NAME_LENGTH = 2000
_MAX_HEADER_CELL_LENGTH = 800
# A row with more columns per value is not padded, so that its size follows its content.
_MAX_COLUMNS_PER_VALUE = 256
_SEPARATOR_IN_CELL = re.compile(r"(?:^| )\|(?: |$)")


class Line(NamedTuple):
    text: str
    role: str
    header: str
    row: Row
    # The title of the enclosing table.
    title: str
    columns: list[str]
    # As in `Block`.
    cells: Sequence[str] = ()
    header_cells: Sequence[str] = ()

    def to_block(self, heading_path: Sequence[str] = (), locator: Locator | None = None) -> Block:
        return Block(
            text=self.text,
            role=self.role,
            heading_path=heading_path,
            locator=locator,
            table_header=self.header,
            cells=self.cells,
            header_cells=self.header_cells,
        )


def join_cells(cells: Iterable[str]) -> str:
    """Return a row as text in which " | " occurs only between cells."""
    return " | ".join([_mask_separators(cell) if "|" in cell else cell for cell in cells])


def _mask_separators(cell: str) -> str:
    """Remove the spaces around pipes, which keeps a command or formula valid."""
    return "\\|" if cell == "|" else _SEPARATOR_IN_CELL.sub("|", cell)


def iter_table_lines(rows: Iterable[Row]) -> Iterator[Line]:
    for table in detect_tables(rows):
        title = _get_title(table)
        for row in table.titles:
            yield Line(join_cells(row.cells.values()), "caption", "", row, title, [])
        names = {column: name[:_MAX_NAME_LENGTH] for column, name in table.column_names.items()}
        columns = [name or locators.format_column_letters(column) for column, name in names.items()]
        header_cells = [name[:_MAX_HEADER_CELL_LENGTH] for name in names.values()]
        header = join_cells(table.column_names.values()) if table.header else ""
        header_size = estimate_tokens(header)
        # A wide header cannot be repeated, so each value is labeled with its column name. The
        # header is emitted once, to keep the names of columns that have no values.
        is_wide = header_size > MAX_HEADER_TOKENS
        if is_wide:
            yield Line(header, "table", "", table.header[0], title, columns)
        is_header_emitted = is_wide or not header
        first_column, in_notes = min(table.column_names), False
        for row in table.body:
            if header and not is_wide:
                text = _format_positional_row(row, names)
            else:  # Under a wide header only a single cell uses `text`, and it needs no padding.
                text = join_cells(row.cells.values())
            is_single_cell = len(row.cells) == 1 < len(columns) and first_column in row.cells
            if in_notes := is_single_cell and (
                in_notes or estimate_tokens(text) > _MIN_NOTE_TOKENS
            ):
                yield Line(text, "body", "", row, title, columns)
                continue
            parts: Iterable[tuple[str, str]] = [(text, header)]
            if header and (is_wide or header_size + estimate_tokens(text) + 2 > MAX_CHUNK_TOKENS):
                if not is_header_emitted and row.cells.keys() != table.column_names.keys():
                    yield Line(header, "table", "", table.header[0], title, columns)
                parts = _format_labeled_row(row, names)
            cells = _list_cells(row, names)
            for text, row_header in parts:
                yield Line(text, "table", row_header, row, title, columns, cells, header_cells)
                cells, header_cells = [], []
            is_header_emitted = True
        if not is_header_emitted:
            empty_names = [""] * len(header_cells)
            yield Line(
                header, "table", "", table.header[0], title, columns, header_cells, empty_names
            )


def _list_cells(row: Row, names: dict[int, str]) -> list[str]:
    """Return the cells of `row` under `names`, followed by those in other columns."""
    if row.cells.keys() == names.keys():
        return list(row.cells.values())
    if len(names) > _MAX_COLUMNS_PER_VALUE * len(row.cells):
        return ["; ".join(_get_label(names, column) + text for column, text in row.cells.items())]
    cells = dict.fromkeys(names, "")
    for left, right in row.spans.items():
        cells.update((column, row.cells[left]) for column in names if left < column <= right)
    return list((cells | row.cells).values())


def _get_label(names: dict[int, str], column: int) -> str:
    return f"{name}: " if (name := names.get(column)) else ""


def _get_title(table: Table) -> str:
    title_cells = list(table.titles[0].cells.values()) if table.titles else []
    return (
        title_cells[0]
        if len(title_cells) == 1 and estimate_tokens(title_cells[0]) <= _MAX_KEY_TOKENS
        else ""
    )


def _format_positional_row(row: Row, names: dict[int, str]) -> str:
    """Return `row` aligned with `names`. Cells in other columns come last, and shift nothing."""
    if row.cells.keys() == names.keys():
        return join_cells(row.cells.values())
    cells = list((dict.fromkeys(names, "") | row.cells).values())
    while not cells[-1]:
        cells.pop()
    return join_cells(cells).strip()


def _format_labeled_row(row: Row, names: dict[int, str]) -> Iterator[tuple[str, str]]:
    """Split a row that exceeds a chunk. Yield each part with the header that its chunks repeat."""
    labels = {column: _get_label(names, column) for column in row.cells}
    prose_cells = {
        column: text
        for column, text in row.cells.items()
        if estimate_tokens(text) > _MIN_PROSE_TOKENS
    }
    short_cells = [
        labels[column] + text for column, text in row.cells.items() if column not in prose_cells
    ]
    remaining_tokens: float = (
        MAX_HEADER_TOKENS - _MAX_KEY_TOKENS if prose_cells else _MAX_KEY_TOKENS
    )
    key_cell_count = 0
    while (
        key_cell_count < len(short_cells) - (not prose_cells)
        and (
            remaining_tokens := remaining_tokens - estimate_tokens(short_cells[key_cell_count]) - 1
        )
        > 0
    ):
        key_cell_count += 1
    key = join_cells(short_cells[:key_cell_count])
    if short_cells[key_cell_count:]:
        yield "\n".join(short_cells[key_cell_count:]), key
    for column, text in prose_cells.items():
        yield text, f"{key}\n{labels[column]}".strip()
