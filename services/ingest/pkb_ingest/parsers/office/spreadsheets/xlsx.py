"""Reads the worksheets of xlsx files as streams of rows.

The available libraries either lose cell addresses and number formats, or hold a worksheet as a
dense grid, which one cell in the last row and column expands to billions of cells.
"""

import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import Element, iterparse

from pkb.errors import PkbError, Reason
from pkb.messages import create_message
from pkb_ingest.parsers.common.runs import PLAIN, RunFormat
from pkb_ingest.parsers.common.tables.grid import MAX_COLUMNS, Merge, Row, normalize_cells
from pkb_ingest.parsers.office.ooxml_parts import OoxmlPackage, extract_paragraph_text
from pkb_ingest.parsers.office.spreadsheets.number_format import create_formatter
from pkb_ingest.parsers.office.spreadsheets.rich_text import RichText, render_rich_text
from pkb_ingest.parsers.office.spreadsheets.worksheet import Annotation, Worksheet
from pkb_ingest.parsers.office.spreadsheets.xlsx_controls import iter_controls
from pkb_ingest.parsers.office.spreadsheets.xlsx_text import (
    is_white_color,
    read_font,
    read_rich_text,
)

_MERGE = re.compile(rb"""<(?:\w++:)?mergeCell\s[^<>]*?ref=["']([A-Z]+)(\d+):([A-Z]+)(\d+)["']""")
_ROW = re.compile(rb"</(?:\w+:)?row>")
# What can color a cell that has no fill of its own.
_INDIRECT_FILL = re.compile(rb"<(?:\w++:)?(?:conditionalFormatting|tablePart|picture)\b")
_DIGITS = "0123456789"
_MAX_SHEET_NAME_LENGTH = 255
_MAX_XML_DEPTH = 100
# References to parts and shared strings may expand a workbook by these multiples of its unpacked
# size, plus an allowance. A worksheet is read twice, and a cell of 30 bytes may refer to a
# paragraph.
_MAX_PART_RATIO, _MAX_STRING_RATIO = 8, 32
_PART_ALLOWANCE, _STRING_ALLOWANCE = 1 << 20, 32 << 20


@contextmanager
def open_worksheets(path: Path) -> Iterator[list[Worksheet]]:
    with zipfile.ZipFile(path) as archive:
        yield _Workbook(_BoundedPackage(archive)).read_worksheets()


class _BoundedPackage(OoxmlPackage):
    """Raises ValueError for repetition and nesting that no spreadsheet program writes."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        super().__init__(archive)
        self.unpacked_bytes = sum(member.file_size for member in archive.infolist())
        self._remaining_bytes = _PART_ALLOWANCE + _MAX_PART_RATIO * self.unpacked_bytes

    def open(self, part: str) -> IO[bytes]:
        self._remaining_bytes -= self.get_size(part)
        if self._remaining_bytes < 0:
            raise ValueError(f"Parts are read more than {_MAX_PART_RATIO} times.")
        return super().open(part)

    def parse(self, part: str) -> Element:
        root = super().parse(part)
        level = [root]
        for _ in range(_MAX_XML_DEPTH):
            if not (level := [child for element in level for child in element]):
                return root
        raise ValueError(f"XML is nested more than {_MAX_XML_DEPTH} levels deep.")


class _Workbook:
    def __init__(self, package: _BoundedPackage) -> None:
        self._package = package
        self._remaining_characters = _STRING_ALLOWANCE + _MAX_STRING_RATIO * package.unpacked_bytes
        [self._part] = package.find_related_parts("", "officeDocument")
        self._root = package.parse(self._part)
        tables = package.find_related_parts(self._part, "sharedStrings")
        self._strings = [
            read_rich_text(item) for table in tables for item in self._stream_elements(table, "si")
        ]
        self._formatters: dict[str | None, Callable[[float], str]] = {}
        self._bold_styles: set[str] = set()
        self._filled_styles: set[str] = set()
        self._font_formats: dict[str, RunFormat] = {}
        for styles in package.find_related_parts(self._part, "styles"):
            self._load_styles(package.parse(styles))

    def read_worksheets(self) -> list[Worksheet]:
        relationships = self._package.read_relationships(self._part)
        worksheets = []
        for entry in self._root.iterfind("{*}sheets/{*}sheet"):
            relationship_id = next(value for name, value in entry.items() if name.endswith("}id"))
            if relationship_id and relationships[relationship_id].kind in (
                "worksheet",
                "chartsheet",
            ):
                name = entry.attrib["name"][:_MAX_SHEET_NAME_LENGTH]
                worksheets.append(self._read_worksheet(name, relationships[relationship_id].part))
        return worksheets

    def _load_styles(self, styles: Element) -> None:
        uses_1904_epoch = any(
            properties.get("date1904") in ("1", "true")
            for properties in self._root.iterfind("{*}workbookPr")
        )
        formats = styles.iterfind("{*}numFmts/{*}numFmt")
        codes = {
            number_format.get("numFmtId"): number_format.get("formatCode")
            for number_format in formats
        }
        bold_fonts = {
            str(index)
            for index, font in enumerate(styles.iterfind("{*}fonts/{*}font"))
            if any(bold.get("val") not in ("0", "false") for bold in font.iterfind("{*}b"))
        }
        font_formats = {
            str(index): read_font(font)
            for index, font in enumerate(styles.iterfind("{*}fonts/{*}font"))
        }
        colored_fills = {
            str(index)
            for index, fill in enumerate(styles.iterfind("{*}fills/{*}fill"))
            if _is_colored_fill(fill)
        }
        for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
            self._font_formats[str(index)] = font_formats.get(style.get("fontId", ""), PLAIN)
            if style.get("fillId") in colored_fills:
                self._filled_styles.add(str(index))
            format_id = style.get("numFmtId", "0")
            self._formatters[str(index)] = create_formatter(
                int(format_id), codes.get(format_id), uses_1904_epoch
            )
            if style.get("fontId") in bold_fonts:
                self._bold_styles.add(str(index))

    def _read_worksheet(self, name: str, part: str) -> Worksheet:
        row_count, merges, has_indirect_fill = self._scan_worksheet(part)
        drawings = self._package.find_related_parts(part, "drawing")
        has_images = any(self._package.find_related_parts(drawing, "image") for drawing in drawings)
        sheet = Worksheet(
            name, row_count, iter(()), merges, list(self._iter_annotations(part)), has_images
        )
        # The text of a pivot table is colored by its style.
        has_indirect_fill |= bool(self._package.find_related_parts(part, "pivotTable"))
        sheet.rows = self._iter_rows(part, sheet, has_indirect_fill)
        for drawing in self._package.find_related_parts(part, "vmlDrawing"):
            with self._package.open(drawing) as vml:
                sheet.controls += iter_controls(vml.read())
        return sheet

    def _scan_worksheet(self, part: str) -> tuple[int, list[Merge], bool]:
        """Return the row count, the merged ranges and whether rules may color cells in `part`.

        Merged ranges follow the rows in the XML, and a regex scan is much faster than parsing.
        """
        row_count, merges, remainder, has_indirect_fill = 0, [], b"", False
        with self._package.open(part) as xml:
            while window := xml.read(1 << 20):
                complete_tags, _, remainder = (remainder[-1000:] + window).rpartition(b">")
                row_count += len(_ROW.findall(complete_tags + b">"))
                has_indirect_fill |= _INDIRECT_FILL.search(complete_tags) is not None
                for left, top, right, bottom in _MERGE.findall(complete_tags):
                    columns = _parse_column(left.decode()), _parse_column(right.decode())
                    merges.append(Merge(int(top), columns[0], int(bottom), columns[1]))
        return row_count, merges, has_indirect_fill

    def _stream_elements(self, part: str, name: str) -> Iterator[Element]:
        tag_suffix = f"}}{name}"
        with self._package.open(part) as xml:
            for _, element in iterparse(xml):
                if element.tag.endswith(tag_suffix):
                    yield element
                    element.clear()

    def _iter_rows(self, part: str, sheet: Worksheet, has_indirect_fill: bool) -> Iterator[Row]:
        row_number = missing_result_count = 0
        for row in self._stream_elements(part, "row"):
            namespace = row.tag.removesuffix("row")
            value_tag, formula_tag = f"{namespace}v", f"{namespace}f"
            row_number = int(row.get("r") or row_number + 1)
            column, texts, all_bold = 0, [], True
            for cell in row:
                address = cell.get("r")
                column = _parse_column(address.rstrip(_DIGITS)) if address else column + 1
                if not len(cell):
                    continue
                if cell.get("vm") and cell.get("t") == "e":  # Excel's picture in a cell
                    sheet.has_images = True
                    continue
                value, style = self._format_cell(cell, cell.findtext(value_tag)), cell.get("s", "0")
                has_fill = has_indirect_fill or style in self._filled_styles
                text = render_rich_text(value, self._font_formats.get(style, PLAIN), has_fill)
                if not value and cell.get("t") != "str" and (formula := cell.findtext(formula_tag)):
                    text = f"={formula}"
                    missing_result_count += "DISPIMG" not in formula
                texts.append((column, text))
                all_bold = all_bold and cell.get("s") in self._bold_styles
            yield Row(row_number, normalize_cells(texts), all_bold)
        if missing_result_count:
            sheet.warnings.append(
                create_message(
                    "formula_results_missing",
                    t"Sheet {sheet.name} was saved without the results of its formulas,"
                    t" so its formulas are indexed instead."
                    t" Open the file in a spreadsheet program and save it again.",
                )
            )

    def _format_cell(self, cell: Element, value: str | None) -> RichText:
        cell_type = cell.get("t", "n")
        if cell_type == "inlineStr":
            return next(map(read_rich_text, cell.iterfind("{*}is")), "") or value or ""
        if not value:
            return ""
        if cell_type == "s":
            return self._get_shared_string(int(value))
        if cell_type == "b":
            return "TRUE" if value in ("1", "true") else "FALSE"
        if cell_type == "d":
            return value.partition("T00:00:00")[0].replace("T", " ")
        if cell_type == "n" and (formatter := self._formatters.get(cell.get("s", "0"))):
            try:
                return formatter(float(value))
            except ValueError:  # Some exporters store text in a numeric cell.
                return value
        return value

    def _get_shared_string(self, index: int) -> RichText:
        text = self._strings[index]
        self._remaining_characters -= (
            len(text) if isinstance(text, str) else sum(len(run[0]) + 1 for run in text)
        )
        if self._remaining_characters < 0:
            raise PkbError(
                Reason.TOO_LARGE,
                "workbook_strings_too_large",
                t"Repeated cell text expands the workbook more than {_MAX_STRING_RATIO} times. "
                t"Split it into smaller files.",
            )
        return text

    def _iter_annotations(self, part: str) -> Iterator[Annotation]:
        for comments in self._package.find_related_parts(part, "comments"):
            for comment in self._package.parse(comments).iterfind(".//{*}comment"):
                address = comment.attrib["ref"].partition(":")[0]
                letters = address.rstrip(_DIGITS)
                text = render_rich_text(next(map(read_rich_text, comment.iterfind("{*}text")), ""))
                yield Annotation.from_cell(
                    int(address[len(letters) :]), _parse_column(letters), text
                )
        for drawing in self._package.find_related_parts(part, "drawing"):
            relationships = self._package.read_relationships(drawing).values()
            for text_part in (
                drawing,
                *(
                    target.part
                    for target in relationships
                    if target.kind in ("chart", "diagramData")
                ),
            ):
                lines = extract_paragraph_text(self._package.parse(text_part)).split("\n")
                # A shape may be stored twice, the second time for older programs.
                if text := "\n".join(dict.fromkeys(filter(None, lines))):
                    yield Annotation(text)


def _is_colored_fill(fill: Element) -> bool:
    if (pattern := fill.find("{*}patternFill")) is None:
        return len(fill) > 0
    is_empty = pattern.get("patternType", "none") == "none"
    return not is_empty and not is_white_color(pattern.find("{*}fgColor"))


@lru_cache(maxsize=MAX_COLUMNS)
def _parse_column(letters: str) -> int:
    if len(letters) > 7:
        raise ValueError(f"A column address has {len(letters)} characters.")
    return (
        (26 * _parse_column(letters[:-1]) + ord(letters[-1].upper()) - ord("A") + 1)
        if letters
        else 0
    )
