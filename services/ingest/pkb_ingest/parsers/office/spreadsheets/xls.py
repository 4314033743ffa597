"""Reads the worksheets of Excel 97-2003 files."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, pairwise, repeat
from pathlib import Path

import xlrd

from pkb_ingest.parsers.common.runs import RunFormat, is_white
from pkb_ingest.parsers.common.symbols import Script, is_symbol_font
from pkb_ingest.parsers.common.tables.grid import Merge, Row, normalize_cells
from pkb_ingest.parsers.office.spreadsheets.number_format import create_formatter
from pkb_ingest.parsers.office.spreadsheets.rich_text import RichText, render_rich_text
from pkb_ingest.parsers.office.spreadsheets.worksheet import Annotation, Worksheet
from pkb_ingest.parsers.office.spreadsheets.xls_shapes import Shapes, read_worksheet_shapes

_SCRIPTS: dict[int, Script] = {1: "superscript", 2: "subscript"}


@contextmanager
def open_worksheets(path: Path) -> Iterator[list[Worksheet]]:
    with xlrd.open_workbook(
        path,
        logfile=io.StringIO(),
        formatting_info=True,
        ragged_rows=True,
        # Excel opens the slightly malformed containers that many exporters write.
        ignore_workbook_corruption=True,
    ) as book:
        styles = _Styles(book)
        yield [
            _create_worksheet(sheet, _iter_rows(sheet, styles, shapes.has_indirect_fill), shapes)
            for sheet, shapes in zip(
                book.sheets(), chain(read_worksheet_shapes(path), repeat(Shapes())), strict=False
            )
        ]


class _Styles:
    def __init__(self, book: xlrd.Book) -> None:
        def is_white_index(color_index: int) -> bool:
            return is_white(bytes(book.colour_map.get(color_index) or ()).hex())

        # By font index. White text counts as hidden.
        self.font_formats = {
            index: RunFormat(
                font.name if is_symbol_font(font.name) else "",
                _SCRIPTS.get(font.escapement),
                bool(font.struck_out),
                is_white_index(font.colour_index),
            )
            for index, font in enumerate(book.font_list)
        }
        # By style index.
        self.formatters = [_create_formatter(book, style.format_key) for style in book.xf_list]
        self.cell_formats = [self.font_formats[style.font_index] for style in book.xf_list]
        self.is_bold = [book.font_list[style.font_index].weight >= 700 for style in book.xf_list]
        self.has_fill = [
            bool(fill.fill_pattern) and not is_white_index(fill.pattern_colour_index)
            for fill in (style.background for style in book.xf_list)
        ]

    def split_runs(self, text: str, font_changes: list[tuple[int, int]]) -> RichText:
        """Split `text` at `font_changes`, each of which has a UTF-16 offset and a font index."""
        data = text.encode("utf-16-le", "surrogatepass")
        offsets = [0, *(2 * offset for offset, _ in font_changes), len(data)]
        formats = [None, *(self.font_formats.get(font) for _, font in font_changes)]
        return [
            (data[start:end].decode("utf-16-le", "replace"), run_format)
            for (start, end), run_format in zip(pairwise(sorted(offsets)), formats, strict=True)
        ]


def _create_worksheet(sheet: xlrd.sheet.Sheet, rows: Iterator[Row], shapes: Shapes) -> Worksheet:
    merges = [Merge(top + 1, left + 1, end, right) for top, end, left, right in sheet.merged_cells]
    annotations = [
        Annotation.from_cell(row + 1, column + 1, note.text)
        for (row, column), note in sheet.cell_note_map.items()
    ]
    annotations += map(Annotation, dict.fromkeys(filter(None, shapes.texts)))
    return Worksheet(
        sheet.name,
        sheet.nrows,
        rows,
        merges,
        annotations,
        shapes.has_images,
        controls=shapes.controls,
    )


def _create_formatter(book: xlrd.Book, format_id: int) -> Callable[[float], str]:
    # xlrd gives built-in date formats in US order, whichever locale displayed them.
    number_format = book.format_map.get(format_id) if format_id not in (14, 22) else None
    return create_formatter(
        format_id, number_format and number_format.format_str, uses_1904_epoch=bool(book.datemode)
    )


def _iter_rows(sheet: xlrd.sheet.Sheet, styles: _Styles, has_indirect_fill: bool) -> Iterator[Row]:
    for index in range(sheet.nrows):
        texts, all_bold = [], True
        for column, (cell_type, value) in enumerate(
            zip(sheet.row_types(index), sheet.row_values(index), strict=True)
        ):
            if value == "":
                continue
            style = sheet.cell_xf_index(index, column)
            all_bold &= styles.is_bold[style]
            if cell_type in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                value = styles.formatters[style](value)
            elif cell_type == xlrd.XL_CELL_BOOLEAN:
                value = "TRUE" if value else "FALSE"
            elif cell_type == xlrd.XL_CELL_ERROR:
                value = xlrd.error_text_from_code.get(value, "")
            elif font_changes := sheet.rich_text_runlist_map.get((index, column)):
                value = styles.split_runs(value, font_changes)
            has_fill = has_indirect_fill or styles.has_fill[style]
            texts.append(
                (column + 1, render_rich_text(value, styles.cell_formats[style], has_fill))
            )
        yield Row(index + 1, normalize_cells(texts), all_bold)
