"""Splits a grid that stacks several tables, each with its own columns, as reports and forms do."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from pkb_ingest.parsers.common.boxes import compute_bounds
from pkb_ingest.parsers.common.layout.text_layer import Row, Table


def split_sections(table: Table) -> Iterator[Table]:
    """Yield the parts of `table` between full-width rows, where the columns change there."""
    rows: list[Row] = []
    dividers: list[Row] = []
    columns: set[int] = set()
    has_header = table.has_header
    for is_full_width, group in groupby(table.rows, lambda row: len(_find_columns([row])) == 1):
        section = list(group)
        if is_full_width:
            dividers = section
            continue
        section_columns = _find_columns(section)
        if section_columns - columns and columns - section_columns:
            yield _build_table(rows, has_header)
            yield from (_build_table([divider], False) for divider in dividers)
            rows, dividers, columns, has_header = [], [], set(), False
        rows += dividers + section
        dividers, columns = [], columns | section_columns
    yield _build_table(rows + dividers, has_header)


def _find_columns(rows: list[Row]) -> set[int]:
    """Return the columns in which a cell of any of `rows` starts."""
    return {n for row in rows for n in range(len(row.cells)) if n not in row.merged_columns}


def _build_table(rows: list[Row], has_header: bool) -> Table:
    """Return `rows` as a table, without the columns that are merged in all of them."""
    columns = sorted(_find_columns(rows))
    narrowed = [
        replace(
            row,
            cells=[row.cells[column] for column in columns],
            merged_columns=frozenset(n for n, c in enumerate(columns) if c in row.merged_columns),
        )
        for row in rows
    ]
    return Table(*compute_bounds(rows), narrowed, has_header)
