"""Splits rows into tables, and detects each table's titles and header."""

import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby, islice
from operator import itemgetter

from pkb_ingest.parsers.common.tables.grid import Row

_LOOKAHEAD_ROWS = 40
_MAX_HEADER_DEPTH = 4
_MAX_NAME_LENGTH = 150
_NUMBER = re.compile(r"[-+−(]?[$¥￥€£]? ?\d[\d\s.,:/eE+-]*[%)€]?")
_YEAR_OR_DATE = re.compile(r"(19|20)\d\d(\s*[-/.]\s*\d{1,4}){0,2}")
_MISSING_VALUE = re.compile(r"\W*|n/?a|null|none|无", re.IGNORECASE)


@dataclass
class Table:
    titles: list[Row]
    header: list[Row]
    # The name, possibly empty, of every column that the leading rows use.
    column_names: dict[int, str]
    body: Iterator[Row]


def detect_tables(rows: Iterable[Row]) -> Iterator[Table]:
    """Yield the tables in `rows`. Consume each `Table.body` before requesting the next table."""
    for _, indexed_rows in groupby(_assign_table_indexes(rows), itemgetter(0)):
        table_rows = map(itemgetter(1), indexed_rows)
        leading_rows = list(islice(table_rows, _LOOKAHEAD_ROWS))
        start = _find_first_table_row(leading_rows)
        end = start + _count_header_rows(leading_rows[start:])
        column_names = _build_column_names(leading_rows[start:end], leading_rows[start:])
        yield Table(
            leading_rows[:start],
            leading_rows[start:end],
            column_names,
            chain(leading_rows[end:], table_rows),
        )


def _assign_table_indexes(rows: Iterable[Row]) -> Iterator[tuple[int, Row]]:
    """Yield each row with the index of its table.

    A table starts, together with its titles, at a header-like row that follows an empty row.
    """
    table_index, previous_row_number = 0, 0
    first = last = None
    titles: list[Row] = []
    for row in rows:
        after_gap = row.number > previous_row_number + 1 or bool(titles)
        previous_row_number = row.number
        if len(row.cells) == 1 and after_gap and len(titles) < _LOOKAHEAD_ROWS // 2:
            titles.append(row)
            continue
        if len(row.cells) > 1:
            if first and last and after_gap and _is_new_header(row, first, last, bool(titles)):
                table_index, first = table_index + 1, None
            first, last = first or row, row
        yield from ((table_index, table_row) for table_row in (*titles, row))
        titles = []
    yield from ((table_index, title) for title in titles)


def _is_new_header(row: Row, first: Row, last: Row, has_title: bool) -> bool:
    if _find_numeric_columns(row):
        return False
    if len(row.cells) > 2 * len(first.cells) and len(row.cells) > 2 * len(last.cells):
        return True
    if last is first:
        return False
    left = min(first.cells)
    if row.cells.keys() == first.cells.keys() and row.cells[left] == first.cells[left]:
        return not _find_numeric_columns(first) and bool(_find_numeric_columns(last))
    if row.bold and not last.bold:
        return True
    values_under_numbers = [
        row.cells[column] for column in _find_numeric_columns(last) if column in row.cells
    ]
    has_other_columns = row.cells.keys() not in (first.cells.keys(), last.cells.keys())
    if values_under_numbers and not any(map(_MISSING_VALUE.fullmatch, values_under_numbers)):
        # One word in a numeric column, such as "absent", is a value, even if it is repeated.
        return has_title or has_other_columns or len(set(values_under_numbers)) > 1
    return has_title and has_other_columns


def _find_numeric_columns(row: Row) -> list[int]:
    """Return the columns that hold numbers, except years and dates, which can be headers."""
    cells = row.cells.items()
    return [
        column
        for column, text in cells
        if _NUMBER.fullmatch(text) and not _YEAR_OR_DATE.fullmatch(text)
    ]


def _count_covered_columns(row: Row) -> int:
    return len(row.cells) + sum(right - left for left, right in row.spans.items())


def _find_first_table_row(rows: list[Row]) -> int:
    """Return the index of the first row after titles and metadata such as "Exported: | Monday"."""
    counts = sorted(len(row.cells) for row in rows)
    if counts[-1] == 1:
        return 0
    multi_cell_counts = [count for count in counts if count > 1]
    median_cell_count = multi_cell_counts[len(multi_cell_counts) // 2]
    for index, row in enumerate(rows[:-1]):
        if len(row.cells) == 1:
            if _is_column_group(row, rows[index + 1]):
                return index
        elif 2 * _count_covered_columns(row) > median_cell_count and not _is_preamble(
            row, rows[index + 1], median_cell_count
        ):
            return index
    return len(rows) - 1 if len(rows[-1].cells) > 1 else 0


def _is_column_group(row: Row, next_row: Row) -> bool:
    """Return whether `row`, a single cell, is a column group in the header and not a title.

    A group is merged, and does not cover the first column.
    """
    return (
        bool(row.spans)
        and min(row.cells) > min(next_row.cells)
        and next_row.number == row.number + 1
    )


def _is_preamble(row: Row, next_row: Row, median_cell_count: int) -> bool:
    if len(row.cells) >= median_cell_count or next_row.inherited_columns:
        return False
    has_label = any("：" in text or ": " in f"{text} " for text in row.cells.values())
    return has_label or (next_row.number > row.number + 1 and not _find_numeric_columns(next_row))


def _count_header_rows(rows: list[Row]) -> int:
    first = rows[0]
    if len(rows) == 1 or not _can_be_header(first, rows[1]) or _is_form(rows):
        return 0
    depth = 1
    while depth < min(_MAX_HEADER_DEPTH, len(rows) - 1) and _is_header_continuation(
        rows[:depth], rows[depth:]
    ):
        depth += 1
    return depth


def _is_form(rows: list[Row]) -> bool:
    """Return whether the merge layout varies by row, as in a form, which has no header row."""
    layouts = {tuple(row.spans.items()) for row in rows[1:] if row.spans and len(row.cells) > 1}
    return len(layouts) > max(2, len(rows) // 4)


def _can_be_header(row: Row, next_row: Row) -> bool:
    texts = list(row.cells.values())
    if len(texts) == 1 and not row.spans:
        is_name = len(texts[0]) <= 30 and texts[0][-1] not in ".!?。！？"
        return is_name and row.cells.keys() <= next_row.cells.keys()
    if 2 * sum(len(text) > _MAX_NAME_LENGTH for text in texts) >= len(texts):
        return False
    numeric_columns = _find_numeric_columns(row)
    # Columns may be numbered, such as by week or question.
    numbers = [int(text) for text in texts if text.isdecimal() and len(text) < 4]
    is_sequence = len(numbers) > 2 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return (
        not numeric_columns
        or is_sequence
        or (row.bold and not next_row.bold)
        or numeric_columns != _find_numeric_columns(next_row)
    )


def _is_header_continuation(header: list[Row], rows: list[Row]) -> bool:
    """Return whether `rows[0]` is another row of `header`."""
    previous_row, row = header[-1], rows[0]
    if row.number > previous_row.number + 1 or list(row.cells) == [min(header[0].cells)]:
        return False
    if row.inherited_columns:
        return True
    if _find_numeric_columns(row):
        return False
    columns = sorted(row.cells)
    if any(
        bisect(columns, left) < bisect(columns, right) for left, right in previous_row.spans.items()
    ):
        return True
    # Without merged cells, as in CSV: text above numbers, with gaps that mark the groups.
    has_gaps = bool(row.cells.keys() - previous_row.cells.keys()) or min(row.cells) > min(
        header[0].cells
    )
    is_above_numbers = any(
        row.cells.keys() & _find_numeric_columns(next_row) for next_row in rows[1:_MAX_HEADER_DEPTH]
    )
    return has_gaps and is_above_numbers


def _build_column_names(header: list[Row], rows: list[Row]) -> dict[int, str]:
    columns = sorted({column for row in rows for column in row.cells})
    parts: dict[int, list[str]] = {column: [] for column in columns}
    has_implicit_groups = len(header) > 1 and _are_group_names_left_aligned(header, columns[-1])
    for row in header:
        text, last_covered_column = "", 0
        for column in columns:
            if column in row.cells:
                text, last_covered_column = row.cells[column], row.spans.get(column, column)
                if has_implicit_groups and row is header[0] and column in header[1].cells:
                    last_covered_column = columns[-1]
            if column <= last_covered_column and text not in parts[column]:
                parts[column].append(text)
    return {column: " ".join(texts) for column, texts in parts.items()}


def _are_group_names_left_aligned(header: list[Row], last_column: int) -> bool:
    """Return whether each name in an unmerged header applies to the columns up to the next name.

    It does not if the names are at the right end of their groups.
    """
    top_cells, lower_cells = header[0].cells, header[1].cells
    is_right_aligned = (
        last_column in top_cells
        and last_column in lower_cells
        and min(lower_cells) not in top_cells
    )
    return not is_right_aligned and not any(row.spans for row in header)
