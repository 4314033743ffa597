"""Sample workbooks. The .xls files in `legacy/` are LibreOffice conversions of them."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

import xlsxwriter

from testkit.samples.images import create_text_image_file


@contextmanager
def open_workbook_writer(buffer: io.BytesIO, **options) -> Iterator[xlsxwriter.Workbook]:
    with xlsxwriter.Workbook(buffer, {"in_memory": True, **options}) as book:
        yield book


def create_xlsx(rows) -> bytes:
    with open_workbook_writer(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for row_index, row in enumerate(rows):
            sheet.write_row(row_index, 0, row)
    return buffer.getvalue()


def create_orchard_xlsx() -> bytes:
    """Include a title, a two-row header, merged cells, formats, a comment and a second sheet."""
    with open_workbook_writer(buffer := io.BytesIO()) as book:
        date_format, percent_format = (
            book.add_format({"num_format": code}) for code in ("yyyy-mm-dd", "0.0%")
        )
        sheet = book.add_worksheet("Harvest")
        sheet.merge_range("B2:E2", "Orchard records")
        sheet.merge_range("B4:B5", "Field")
        sheet.merge_range("C4:C5", "Variety")
        sheet.merge_range("D4:E4", "Picking")
        sheet.write_row("D5", ["Day", "Bruised"])
        sheet.merge_range("B6:B7", "North slope")
        picks = [("Russet", date(2026, 9, 14), 0.125), ("Pippin", date(2026, 10, 2), 0.04)]
        for row, (variety, picked, bruised) in enumerate(picks, 5):
            sheet.write(row, 2, variety)
            sheet.write(row, 3, picked, date_format)
            sheet.write(row, 4, bruised, percent_format)
        sheet.write_comment("C7", "Grafted in a wet spring")
        book.add_worksheet("Empty")
        tools = book.add_worksheet("工具")
        tools.write_row("A1", ["名称", "数量"])
        tools.write_row("A2", ["长柄修枝剪", 3])
    return buffer.getvalue()


def create_shapes_xlsx() -> bytes:
    """Include a text box, rich text on a hidden sheet, a chart title and an image."""
    with open_workbook_writer(buffer := io.BytesIO()) as book:
        book.add_worksheet().insert_textbox("C3", "Read me first 请先阅读")
        hidden = book.add_worksheet()
        hidden.write_rich_string("A1", "Handle ", book.add_format({"bold": True}), "with care")
        hidden.hide()
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=Sheet1!$B$2:$B$3"})
        chart.set_title({"name": "Rainfall by month"})
        sheet = book.add_worksheet()
        sheet.insert_chart("H1", chart)
        sheet.insert_image(
            "A1", "a.png", {"image_data": io.BytesIO(create_text_image_file(["Hut"], "png"))}
        )
    return buffer.getvalue()
