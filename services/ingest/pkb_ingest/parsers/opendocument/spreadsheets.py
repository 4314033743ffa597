"""Parses ods files, which store each cell's text as it is displayed.

The content is streamed twice: first for the merges and comments, then for the rows.
"""

from collections.abc import Iterator
from itertools import takewhile
from typing import Literal

from lxml import etree

from pkb.ingest.v1.artifacts_pb2 import Slice
from pkb_ingest.parsers.common import document_model
from pkb_ingest.parsers.common.document_model import EmbeddedImage
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.parsers.common.tables.grid import MAX_COLUMNS, Merge, Row, normalize_cells
from pkb_ingest.parsers.office.spreadsheets import slice_worksheets
from pkb_ingest.parsers.office.spreadsheets.worksheet import Annotation, Worksheet
from pkb_ingest.parsers.opendocument.converter import OpenDocumentConverter
from pkb_ingest.parsers.opendocument.package import (
    DRAW,
    FO,
    OFFICE,
    TABLE,
    TEXT,
    Package,
    get_count,
    open_package,
)
from pkb_ingest.parsers.opendocument.styles import StyleSheet, mark_background

_Element = etree._Element

_SHEET, _ROW, _SHAPES = f"{TABLE}table", f"{TABLE}table-row", f"{TABLE}shapes"
_CELL, _PARAGRAPH = f"{TABLE}table-cell", f"{TEXT}p"
_COLUMNS_REPEATED, _ROWS_REPEATED = (f"{TABLE}number-{it}-repeated" for it in ("columns", "rows"))
_VALUE_ATTRIBUTES = [f"{OFFICE}{it}value" for it in ("", "string-", "date-", "time-", "boolean-")]
_HAS_EXTRAS = etree.ETXPath(
    f"boolean(*/@{TABLE}number-rows-spanned | */@{TABLE}number-columns-spanned"
    f" | */*[not(self::{_PARAGRAPH})])"
)
_MAX_ROWS = 1 << 24


def parse(source: Source, resume: bytes) -> Iterator[Slice]:
    with open_package(source) as package:
        yield from slice_worksheets(list_worksheets(package), resume)


def list_worksheets(package: Package) -> list[Worksheet]:
    return _Workbook(package).list_worksheets()


class _Workbook:
    def __init__(self, package: Package) -> None:
        self._package = package
        # At this event, the tree holds the automatic styles, which precede the body.
        _, body = next(self._iterparse("start", f"{OFFICE}body"))
        root = body.getroottree().getroot()
        styles = StyleSheet([package.parse_member("styles.xml"), root])
        self._converter = OpenDocumentConverter(package, styles, root)

    def _iterparse(
        self, event: Literal["start", "end"], *tags: str
    ) -> Iterator[tuple[str, _Element]]:
        with self._package.archive.open("content.xml") as file:
            yield from etree.iterparse(
                file, (event,), tag=tags, resolve_entities=False, huge_tree=True
            )

    def _iter_elements(self) -> Iterator[tuple[_Element, int]]:
        """Yield each row with its number, each list of shapes, and each sheet after its content."""
        number = 1
        for _, element in self._iterparse("end", _SHEET, _ROW, _SHAPES):
            yield element, number
            if element.tag == _ROW:
                number += get_count(element, _ROWS_REPEATED)
            elif element.tag == _SHEET:
                number = 1
            if (parent := element.getparent()) is not None:
                element.clear()
                parent.remove(element)

    def list_worksheets(self) -> list[Worksheet]:
        # The sheets are read in order, so they share one pass over the rows.
        elements = self._iter_elements()
        sheets: list[Worksheet] = []
        sheet = Worksheet("", 0, self._iter_rows(elements), [], [], False)
        for element, number in self._iter_elements():
            if element.tag == _SHEET:
                sheet.name = element.get(f"{TABLE}name", "")
                sheets.append(sheet)
                sheet = Worksheet("", 0, self._iter_rows(elements), [], [], False)
            elif element.tag == _SHAPES:
                self._add_shapes(sheet, list(element))
            else:
                if element.find(f"*/{_PARAGRAPH}") is not None:
                    sheet.row_count = number
                if _HAS_EXTRAS(element):
                    self._add_row_extras(sheet, element, number)
        return sheets

    def _add_row_extras(self, sheet: Worksheet, row: _Element, number: int) -> None:
        for column, cell in _iter_cells(row):
            height, width = (
                get_count(cell, f"{TABLE}number-{it}-spanned") for it in ("rows", "columns")
            )
            if height > 1 or width > 1:
                right = min(column + width - 1, MAX_COLUMNS)
                sheet.merges.append(Merge(number, column, number + height - 1, right))
            for comment in cell.iterchildren(f"{OFFICE}annotation"):
                text = self._converter.extract_text(comment, {})
                sheet.annotations.append(Annotation.from_cell(number, column, text))
            self._add_shapes(sheet, [child for child in cell if str(child.tag).startswith(DRAW)])

    def _add_shapes(self, sheet: Worksheet, shapes: list[_Element]) -> None:
        for shape in shapes:
            items = list(self._converter.convert_element(shape, {}))
            images = (item for item in items if isinstance(item, EmbeddedImage))
            sheet.has_images |= not all(image.is_decoration for image in images)
            # A chart's table repeats the sheet's cells.
            texts = (item for item in items if isinstance(item, document_model.Text))
            if text := document_model.join_text(texts):
                sheet.annotations.append(Annotation(text))

    def _iter_rows(self, elements: Iterator[tuple[_Element, int]]) -> Iterator[Row]:
        for row, first_number in takewhile(lambda entry: entry[0].tag != _SHEET, elements):
            texts: list[tuple[int, str]] = []
            is_bold = True
            for column, cell in _iter_cells(row) if row.tag == _ROW else ():
                if cell.tag == _CELL and (text := self._read_cell(cell)):
                    end = min(column + get_count(cell, _COLUMNS_REPEATED), MAX_COLUMNS + 1)
                    texts += ((index, text) for index in range(column, end))
                    is_bold = is_bold and self._is_bold(cell)
            if cells := normalize_cells(texts):
                end = min(first_number + get_count(row, _ROWS_REPEATED), _MAX_ROWS)
                yield from (Row(it, dict(cells), is_bold) for it in range(first_number, end))

    def _is_bold(self, cell: _Element) -> bool:
        name = cell.get(f"{TABLE}style-name")
        properties = self._converter.styles.inherit_properties({}, "table-cell", name)
        return properties.get(f"{FO}font-weight") == "bold"

    def _read_cell(self, cell: _Element) -> str:
        if not (paragraphs := cell.findall(_PARAGRAPH)):
            values = (cell.get(name) for name in _VALUE_ATTRIBUTES)
            # A formula that was saved without a result stands as written.
            return next(filter(None, values), cell.get(f"{TABLE}formula", "").removeprefix("of:"))
        name = cell.get(f"{TABLE}style-name")
        if not name and len(paragraphs) == 1 and not len(paragraphs[0]):
            return paragraphs[0].text or ""
        # A column's style or a conditional format can give the cell its background.
        properties = mark_background(
            self._converter.styles.inherit_properties({}, "table-cell", name)
        )
        return document_model.join_text(
            item for it in paragraphs for item in self._converter.convert_element(it, properties)
        )


def _iter_cells(row: _Element) -> Iterator[tuple[int, _Element]]:
    column = 1
    for cell in row.iterchildren(etree.Element):
        yield column, cell
        column += get_count(cell, _COLUMNS_REPEATED)
