"""Detection of the header rows of a table."""

from collections.abc import Iterator
from itertools import pairwise

from pkb_ingest.parsers.common.layout.tables.cells import is_amount
from pkb_ingest.parsers.common.layout.text_features import has_words
from pkb_ingest.parsers.common.layout.text_layer import Row, Table

MAX_HEADER_ROWS = 4
# In characters. A longer cell in the first row is a value.
MAX_NAME_LENGTH = 150


def assign_headers(table: Table, previous_header: list[str]) -> Iterator[tuple[list[str], Row]]:
    """Yield (header, row) for each data row of `table`.

    `previous_header` is the header of a table that may continue from the previous page.
    """
    if not (rows := [row for row in table.rows if any(map(has_words, row.cells))]):
        return
    if len(previous_header) != len(rows[0].cells):
        previous_header = []
    if table.has_header and len(rows) > 1 and rows[0] is table.rows[0]:
        header, header_row_count = rows[0].cells, 1
    else:
        if len(rows) > 2 and len(rows[0].cells) > 2 and _count_nonempty(rows[0].cells) == 1:
            yield previous_header, rows.pop(0)  # A title.
        header, header_row_count = _detect_header(rows)
        if previous_header and previous_header[:2] != header[:2]:
            header, header_row_count = previous_header, 0
    for index in range(header_row_count, len(rows)):
        window = (
            [row.cells for row in rows[index - 1 : index + 2]] if index > header_row_count else []
        )
        if len(window) == 3 and _is_new_header(*window):
            header = rows[index].cells
        else:
            yield header, rows[index]


def _detect_header(rows: list[Row]) -> tuple[list[str], int]:
    """Return the column names, and the number of header rows."""
    header_rows = [rows[0].cells]
    if len(rows) == 1 or _is_numeric_row(header_rows[0]) or _is_form(rows):
        return [], 0
    for row in rows[1 : min(MAX_HEADER_ROWS, len(rows) - 1)]:
        if not _is_subheader(row.cells, header_rows[-1]):
            break
        header_rows.append(row.cells)
    names = zip(*header_rows, strict=True)
    return [" ".join(filter(None, dict.fromkeys(parts))) for parts in names], len(header_rows)


def _count_nonempty(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _is_numeric_row(cells: list[str]) -> bool:
    return sum(map(is_amount, cells)) > len(cells) / 4


def _is_form(rows: list[Row]) -> bool:
    has_labels = all(row.cells[0].endswith((":", "：")) for row in rows[:2])
    return has_labels or max(map(len, rows[0].cells)) > MAX_NAME_LENGTH


def _is_subheader(row: list[str], above: list[str]) -> bool:
    has_column_groups = "" in above[1:] or any(first == other for first, other in pairwise(above))
    has_row_label = above[0] and row[0] not in ("", above[0])
    has_numbers = sum(map(is_amount, row)) > len(row) / 10
    return has_column_groups and _count_nonempty(row) > 1 and not (has_row_label or has_numbers)


def _is_new_header(above: list[str], row: list[str], below: list[str]) -> bool:
    """Return whether `row`, between numeric rows, gives each numeric column a distinct name."""
    names = [name for name, cell in zip(row, below, strict=True) if is_amount(cell)]
    named = all(len(name) > 1 for name in names) and len(set(names)) == len(names) > 1
    return (
        named
        and _is_numeric_row(above)
        and not any(is_amount(name.partition(" ")[0]) for name in names)
    )
