"""One constructor for each kind of locator, and operations on locator ranges."""

import re
from collections.abc import Sequence

from pkb.passage.v1.passage_pb2 import Locator

SCHEMA_VERSION = 1

# A longer interval without subtitles ends a passage.
_MAX_PAUSE_SECONDS = 30
_CELL_ADDRESS = re.compile(r"([A-Z]+)(\d+)")


def create_text_locator(start_line: int, end_line: int) -> Locator:
    return Locator(
        kind="text_lines", schema_version=SCHEMA_VERSION, start_line=start_line, end_line=end_line
    )


def create_markdown_locator(heading_path: Sequence[str], start_line: int, end_line: int) -> Locator:
    return Locator(
        kind="markdown_section",
        schema_version=SCHEMA_VERSION,
        heading_path=heading_path,
        start_line=start_line,
        end_line=end_line,
    )


def create_csv_locator(start_row: int, end_row: int, columns: Sequence[str]) -> Locator:
    return Locator(
        kind="csv_rows",
        schema_version=SCHEMA_VERSION,
        start_row=start_row,
        end_row=end_row,
        columns=columns,
    )


def create_json_locator(pointer: str) -> Locator:
    return Locator(kind="json_pointer", schema_version=SCHEMA_VERSION, pointer=pointer)


def create_notebook_locator(cell: int) -> Locator:
    return Locator(kind="notebook_cell", schema_version=SCHEMA_VERSION, cell=cell)


def create_html_locator(section_path: Sequence[str], chapter: int | None = None) -> Locator:
    return Locator(
        kind="html_section",
        schema_version=SCHEMA_VERSION,
        section_path=section_path,
        chapter=chapter,
    )


def create_time_locator(start_seconds: float, end_seconds: float) -> Locator:
    return Locator(
        kind="time_range",
        schema_version=SCHEMA_VERSION,
        start_seconds=start_seconds,
        end_seconds=end_seconds,
    )


def create_pdf_locator(page: int, bbox: Sequence[float]) -> Locator:
    """`bbox` is left, top, right, bottom in 0..1, from the top left of the page as displayed."""
    return Locator(
        kind="pdf_region", schema_version=SCHEMA_VERSION, page=page, bbox=_normalize_bbox(bbox)
    )


def create_image_locator(asset_id: str, bbox: Sequence[float]) -> Locator:
    return Locator(
        kind="image_region",
        schema_version=SCHEMA_VERSION,
        asset_id=asset_id,
        bbox=_normalize_bbox(bbox),
    )


def create_office_locator(
    group_id: str,
    section_path: Sequence[str],
    *,
    slide: int | None = None,
    sheet: str | None = None,
    cell_range: str | None = None,
) -> Locator:
    """Return a locator in an Office file. `group_id` names its section, slide or table."""
    return Locator(
        kind="mineru_section",
        schema_version=SCHEMA_VERSION,
        group_id=group_id,
        section_path=section_path,
        slide=slide,
        sheet=sheet,
        cell_range=cell_range,
    )


def format_cell_range(top: int, left: int, bottom: int, right: int) -> str:
    """Return a range such as B2:D7. Rows and columns are 1-based."""
    return f"{format_column_letters(left)}{top}:{format_column_letters(right)}{bottom}"


def format_column_letters(column: int) -> str:
    quotient, remainder = divmod(column - 1, 26)
    return (format_column_letters(quotient) if quotient else "") + chr(ord("A") + remainder)


def narrow_to_lines(locator: Locator, line_offset: int, line_count: int) -> Locator:
    """Return the locator of `line_count` lines that start `line_offset` lines into a block."""
    if not locator.HasField("start_line"):
        return locator
    narrowed = Locator()
    narrowed.CopyFrom(locator)
    narrowed.start_line = min(locator.start_line + line_offset, locator.end_line)
    narrowed.end_line = min(narrowed.start_line + line_count - 1, locator.end_line)
    return narrowed


def is_discontinuous(first: Locator, second: Locator) -> bool:
    """Return whether a notebook cell, a chapter or a pause separates two adjacent locators."""
    return (
        first.cell != second.cell
        or first.chapter != second.chapter
        or abs(second.start_seconds - first.end_seconds) > _MAX_PAUSE_SECONDS
    )


def list_line_numbers(locator: Locator, line_count: int) -> list[int]:
    """Return the line or row number of each of a block's `line_count` lines, or 0 where unknown."""
    if locator.start_line and locator.end_line - locator.start_line + 1 == line_count:
        return list(range(locator.start_line, locator.end_line + 1))
    address = _CELL_ADDRESS.match(locator.cell_range)
    first_number = locator.start_line or locator.start_row or (int(address[2]) if address else 0)
    return [first_number] + [0] * (line_count - 1)


def merge_locators(first: Locator, second: Locator) -> Locator | None:
    """Return one locator that covers two adjacent ones, or None if none can.

    Fields other than the range come from `second`.
    """
    if first.bbox or first.pointer != second.pointer or first.page != second.page:
        return None
    if is_discontinuous(first, second) or (first.columns and first.columns != second.columns):
        return None
    merged = Locator()
    merged.CopyFrom(second)
    if first.HasField("start_line"):
        merged.start_line = first.start_line
    if first.HasField("start_row"):
        merged.start_row = first.start_row
    if first.HasField("start_seconds"):
        merged.start_seconds = min(first.start_seconds, second.start_seconds)
        merged.end_seconds = max(first.end_seconds, second.end_seconds)
    if addresses := _CELL_ADDRESS.findall(f"{first.cell_range}:{second.cell_range}"):
        columns = sorted((len(letters), letters) for letters, _ in addresses)
        rows = sorted(int(row) for _, row in addresses)
        merged.cell_range = f"{columns[0][1]}{rows[0]}:{columns[-1][1]}{rows[-1]}"
    return merged


def _normalize_bbox(bbox: Sequence[float]) -> list[float]:
    left, top, right, bottom = (round(min(1.0, max(0.0, edge)), 4) for edge in bbox)
    return [min(left, right), min(top, bottom), max(left, right), max(top, bottom)]
