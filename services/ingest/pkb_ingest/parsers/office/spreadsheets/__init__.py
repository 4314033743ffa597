"""Parses xls and xlsx files: every worksheet, with its cells as they are displayed."""

import re
from collections.abc import Iterator

from pkb.ingest.v1.artifacts_pb2 import Block, Slice
from pkb.messages import create_message
from pkb.passage.v1.passage_pb2 import Locator
from pkb_ingest.parsers.common import locators
from pkb_ingest.parsers.common.guard import guard_source
from pkb_ingest.parsers.common.slicing import Step, build_slices
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.parsers.common.tables.grid import Row, apply_merges
from pkb_ingest.parsers.common.tables.lines import iter_table_lines
from pkb_ingest.parsers.office.spreadsheets.worksheet import Worksheet

_DEFAULT_SHEET_NAME = re.compile(r"(Sheet|工作表|Tabelle|Feuil|Hoja) ?\d*", re.IGNORECASE)


def parse(source: Source, resume: bytes) -> Iterator[Slice]:
    if source.format == "xls":
        from pkb_ingest.parsers.office.spreadsheets.xls import open_worksheets
    else:
        from pkb_ingest.parsers.office.spreadsheets.xlsx import open_worksheets

    with guard_source(source), open_worksheets(source.path) as worksheets:
        yield from slice_worksheets(worksheets, resume)


def slice_worksheets(worksheets: list[Worksheet], resume: bytes) -> Iterator[Slice]:
    total = sum(sheet.row_count for sheet in worksheets)
    return build_slices(_iter_steps(worksheets), total, "rows", resume)


def _iter_steps(worksheets: list[Worksheet]) -> Iterator[Step]:
    rows_done = 0
    for sheet_number, sheet in enumerate(worksheets, 1):
        for block, row_number in _iter_blocks(sheet, f"sheet-{sheet_number}"):
            yield block, rows_done + min(row_number, sheet.row_count)
        rows_done += sheet.row_count
        yield from ((warning, rows_done) for warning in sheet.warnings)
        if sheet.has_images:
            yield (
                create_message(
                    "sheet_images_not_searchable",
                    t"Text inside the images on sheet {sheet.name} cannot be searched.",
                ),
                rows_done,
            )


def _iter_blocks(sheet: Worksheet, group_id: str) -> Iterator[tuple[Block, int]]:
    sheet_path = [] if _DEFAULT_SHEET_NAME.fullmatch(sheet.name) else [sheet.name]

    def create_locator(row: Row | None, title: str = "") -> Locator:
        path = [*sheet_path, title] if title and title != sheet.name else sheet_path
        cell_range = _format_row_range(row) if row else None
        return locators.create_office_locator(
            group_id, path, sheet=sheet.name, cell_range=cell_range
        )

    def create_block(text: str, role: str, locator: Locator) -> Block:
        return Block(text=text, role=role, heading_path=locator.section_path, locator=locator)

    for index, line in enumerate(
        iter_table_lines(apply_merges(sheet.iter_displayed_rows(), sheet.merges))
    ):
        locator = create_locator(line.row, line.title)
        if index == 0 and sheet_path:
            yield create_block(sheet.name, "heading", locator), 0
        yield line.to_block(locator.section_path, locator), line.row.number
    for annotation in sheet.annotations:
        yield create_block(annotation.text, "note", create_locator(annotation.row)), sheet.row_count


def _format_row_range(row: Row) -> str:
    right = max(row.cells)
    return locators.format_cell_range(
        row.number, min(row.cells), row.number, row.spans.get(right, right)
    )
