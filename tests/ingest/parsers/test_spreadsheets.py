import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pkb_ingest.parsers.office.spreadsheets.number_format import create_formatter
from testkit.samples.formats import SAMPLES, read_legacy_sample
from testkit.samples.workbooks import create_shapes_xlsx, open_workbook_writer


@pytest.mark.parametrize("extension", ["xls", "xlsx"])
def test_workbook_cells_are_parsed_as_displayed(parse_chunks, extension):
    chunks = parse_chunks(f"orchard.{extension}", SAMPLES[extension].content())
    locators = [chunk.evidence[0].locators[0] for chunk in chunks]
    assert [chunk.content.split("\n") for chunk in chunks] == [
        [
            "Harvest",
            "Orchard records",
            "Field | Variety | Picking Day | Picking Bruised",
            "North slope | Russet | 2026-09-14 | 12.5%",
            "North slope | Pippin | 2026-10-02 | 4.0%",
        ],
        ["Grafted in a wet spring"],
        ["工具", "名称 | 数量", "长柄修枝剪 | 3"],
    ]
    assert [(locator.sheet, locator.cell_range) for locator in locators] == [
        ("Harvest", "B2:E7"),
        ("Harvest", "C7:C7"),
        ("工具", "A2:B2"),
    ]


def test_sparse_worksheet_with_last_cell_set_yields_two_blocks(parse_blocks):
    with open_workbook_writer(output := io.BytesIO()) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", "near")
        sheet.write("XFD1048576", "far")
    blocks = parse_blocks("stray.xlsx", output.getvalue())
    assert [(block.text, block.locator.cell_range) for block in blocks] == [
        ("near", "A1:A1"),
        ("far", "XFD1048576:XFD1048576"),
    ]


@pytest.mark.parametrize(
    "content", [create_shapes_xlsx, lambda: read_legacy_sample("shapes.xls")], ids=["xlsx", "xls"]
)
def test_shapes_and_hidden_worksheets_are_parsed_and_image_warns(parse_slices, content):
    [parsed_slice] = parse_slices("odd.xlsx", content())
    assert [(block.locator.sheet, block.text) for block in parsed_slice.blocks] == [
        ("Sheet1", "Read me first 请先阅读"),
        ("Sheet2", "Handle with care"),
        ("Sheet3", "Rainfall by month"),
    ]
    assert [warning.text for warning in parsed_slice.warnings] == [
        "Text inside the images on sheet Sheet3 cannot be searched."
    ]


def test_formula_without_cached_result_warns(parse_slices):
    with open_workbook_writer(output := io.BytesIO()) as workbook:
        workbook.add_worksheet().write_formula("A1", "=SUM(B1:B9)", value="")
    [parsed_slice] = parse_slices("made-by-a-script.xlsx", output.getvalue())
    assert parsed_slice.blocks[0].text == "=SUM(B1:B9)"
    assert "without the results of its formulas" in parsed_slice.warnings[0].text


@pytest.mark.parametrize(
    ("code", "value", "expected"),
    [
        ("General", 0.1 + 0.2, "0.3"),
        ("General", 13800138000, "13800138000"),
        ("0.00", 2.675, "2.68"),
        ("0", -0.2, "0"),
        ("00000", 42, "00042"),
        ("0.", 5, "5."),
        ("#,##0.", 1234, "1,234."),
        (".00", 0.5, ".50"),
        ("0.00;@", -2.5, "-2.50"),
        ("0.00;(0.00);@", 0, "0.00"),
        ("000-0000", 5550123, "555-0123"),
        ("#,##0.00", -1234567.891, "-1,234,567.89"),
        ('#,##0,"k"', 12600, "13k"),
        ("[$€-407]#,##0.00;[Red](#,##0.00)", -5, "(5.00)"),
        ('_("¥"* #,##0_);_("¥"* (#,##0);_("¥"* "-"??_);_(@_)', 0, "¥-"),
        ('[>=60]"pass";"fail"', 59, "fail"),
        ('General"元"', 7.5, "7.5元"),
        ('0\\.0,"万"', 123456, "12.3万"),
        ("[$-404]e/m/d;@", 45730, "2025/3/14"),
        (";;;", 7, "7"),
        ("0.00E+00", 12345.678, "1.23E+04"),
        ("# ?/?", 2.5, "2 1/2"),
        ('yyyy"年"m"月"d"日" aaaa', 45730, "2025年3月14日 星期五"),
        ("[$-409]d-mmm-yy;@", 45730, "14-Mar-25"),
        ("m/d/yyyy h:mm AM/PM", 45730.75, "3/14/2025 6:00 PM"),
        ("[h]:mm", 1.5, "36:00"),
        ("mm:ss.0", 61.5 / 86400, "01:01.5"),
        ("yyyy-mm-dd", 1e12, "1000000000000"),
    ],
)
def test_number_format_is_applied(code, value, expected):
    assert create_formatter(164, code, False)(float(value)) == expected


def test_date_uses_1904_epoch():
    assert create_formatter(14, None, True)(44268.0) == "2025-03-14"


@given(st.text('0#?.,%;"\\_*[]$<>=/ E+ymdhsa@-1', max_size=12), st.floats())
def test_any_number_format_returns_non_empty_text(code, value):
    assert create_formatter(164, code, False)(value)
