"""Reads the cells of a small table in any tabular format. Runs only in a parser process."""

import contextlib
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from pkb.errors import PkbError, Reason
from pkb.ingest.v1.sheets_pb2 import Sheets
from pkb_ingest.parsers.common.decoding import read_text
from pkb_ingest.parsers.common.guard import guard_source
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.parsers.common.tables.grid import Cell, Row, layout_table
from pkb_ingest.parsers.detection import detect_format

MAX_CELLS = 200_000

_NamedRows = tuple[str, Iterable[Row]]


def read_sheets(source: Source, data: bytes) -> bytes:
    """Return the serialized `Sheets` of `data`. `source.path` and `source.format` are not read."""
    sheets, cell_count = Sheets(), 0
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        source = replace(source, path=Path(file.name))
        for name, rows in _iter_sheets(replace(source, format=_detect_table_format(source))):
            sheet = None
            for row in (row for row in rows if row.cells):
                if (cell_count := cell_count + len(row.cells)) > MAX_CELLS:
                    raise PkbError(
                        Reason.TOO_LARGE,
                        "table_too_many_cells",
                        t"{source.filename} has more than {MAX_CELLS:,} cells. Split it.",
                    )
                sheet = sheet or sheets.items.add(name=name)
                sheet.rows.add(number=row.number, cells=row.cells)
    return sheets.SerializeToString()


def _detect_table_format(source: Source) -> str:
    """Pasted text has no extension, and registries export HTML or text under that of a workbook."""
    for filename in ("table.xlsx", "table.csv"):
        with contextlib.suppress(PkbError):
            return detect_format(source.path, filename)
    return ""


def _iter_sheets(source: Source) -> Iterator[_NamedRows]:
    match source.format:
        case "csv" | "tsv" | "txt":
            from pkb_ingest.parsers.text.csv import read_rows

            yield "", read_rows(source)
        case "xlsx" | "xls":
            from pkb_ingest.parsers.office.spreadsheets import xls, xlsx

            open_worksheets = (xls if source.format == "xls" else xlsx).open_worksheets
            with guard_source(source), open_worksheets(source.path) as worksheets:
                yield from ((sheet.name, sheet.rows) for sheet in worksheets)
        case "ods":
            from pkb_ingest.parsers.opendocument.package import open_package
            from pkb_ingest.parsers.opendocument.spreadsheets import list_worksheets

            with open_package(source) as package:
                yield from ((sheet.name, sheet.rows) for sheet in list_worksheets(package))
        case "html":
            yield "", _read_html_rows(source)
        case _:
            raise PkbError(
                Reason.UNSUPPORTED,
                "table_format_unsupported",
                t"{source.filename} is not a table. Save it as CSV or xlsx.",
            )


def _read_html_rows(source: Source) -> list[Row]:
    from lxml import html

    def parse_span(value: str) -> int:
        return max(1, int(value)) if value.isdecimal() and len(value) < 5 else 1

    page = html.document_fromstring(read_text(source).encode(), html.HTMLParser(encoding="utf-8"))
    return layout_table(
        [
            Cell(
                cell.text_content(),
                parse_span(cell.get("rowspan", "")),
                parse_span(cell.get("colspan", "")),
            )
            for cell in row.iterchildren("td", "th")
        ]
        for row in page.iter("tr")
        if row.find(".//tr") is None
    )
