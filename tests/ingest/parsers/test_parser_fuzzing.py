"""Seeded fuzzing of the CSV, JSON, xlsx and number format parsers."""

import contextlib
import csv
import io
import tracemalloc
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pkb.errors import PkbError, Reason
from pkb_ingest.parsers import runner
from pkb_ingest.parsers.office.spreadsheets.number_format import create_formatter
from pkb_ingest.parsers.text import csv as csv_parser
from testkit.samples.workbooks import create_xlsx

FRAGMENTS = {
    "csv": [",", ";", "\t", '"', '""', "\n", " ", "a", "1", '="', "名", "sep="],
    "json": ["[", "]", "{", "}", ",", ":", '"', '"a"', "1", "\\", "/*", "*/", "//", "\n", "null"],
    "xlsx": [
        *("<row>", "</row>", '<row r="9"/>', "<c/>", "<c><v>1e999</v></c>", "mergeCell "),
        *('<row><c t="s"><v>0</v></c><c r="XFD1"><v>1</v></c></row>', '<c t="s"><v>9</v></c>'),
        '<mergeCell ref="A1:XFD1048576"/>',
    ],
}
FORMAT_TOKENS = [
    *'0#?.,%/;@ "\\_*[]ymdhsaeſ-',
    *("[h]", "[ſ]", "[>1]", "[$€-1]", "E+0", "AM/PM", "General", ".000", "aaa", "9" * 40),
]


def join_fragments(fragments, max_count):
    return st.lists(st.sampled_from(fragments), max_size=max_count).map("".join)


def create_raw_xlsx(sheet_xml, shared_string="a", sheet_count=1):
    replacements = {
        "xl/worksheets/sheet1.xml": f'<worksheet xmlns="x">{sheet_xml}</worksheet>',
        "xl/sharedStrings.xml": f'<sst xmlns="x"><si><t>{shared_string}</t></si></sst>',
        "xl/workbook.xml": '<workbook xmlns="x" xmlns:r="r"><sheets>'
        + '<sheet name="Sheet" r:id="rId1"/>' * sheet_count
        + "</sheets></workbook>",
    }
    output = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(create_xlsx([["a"]]))) as template,
        zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for name in {*template.namelist(), *replacements}:
            archive.writestr(name, replacements.get(name) or template.read(name))
    return output.getvalue()


@pytest.mark.parametrize("extension", FRAGMENTS)
@given(data=st.data())
def test_repeated_fragment_is_parsed_or_rejected_in_bounded_memory(make_source, extension, data):
    prefix, unit, suffix = (data.draw(join_fragments(FRAGMENTS[extension], 6)) for _ in range(3))
    content = f"{prefix}{unit * 100}{suffix} "
    source = make_source(
        f"a.{extension}", create_raw_xlsx(content) if extension == "xlsx" else content
    )
    with contextlib.suppress(PkbError):
        list(runner.parse_source(source))  # Imports modules outside the measurement.
    tracemalloc.start()
    try:
        with contextlib.suppress(PkbError):
            list(runner.parse_source(source))
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < (2 << 20) + 200 * len(content)


@settings(max_examples=1000)
@given(join_fragments(FORMAT_TOKENS, 12), st.floats(), st.booleans())
def test_any_number_format_gives_short_text(code, value, uses_1904_epoch):
    assert 0 < len(create_formatter(164, code, uses_1904_epoch)(value)) < 2000


@settings(max_examples=500)
@given(join_fragments([",", '"', "\n", "a", 'a","b\n'], 20))
def test_csv_error_recovery_equals_restarting_at_each_line(text):
    lines, expected = io.StringIO(text).readlines(), []
    while lines:
        reader = csv.reader(lines, strict=True)
        try:
            expected.append(next(reader))
            del lines[: reader.line_num]
        except csv.Error:
            line = lines.pop(0)
            quoting = csv.QUOTE_NONE if line.count('"') % 2 else csv.QUOTE_MINIMAL
            expected += csv.reader([line], quoting=quoting)
    assert list(csv_parser._parse_records(text, ",")) == expected


def test_csv_with_an_unclosed_quote_on_every_line_is_scanned_a_constant_number_of_times(
    monkeypatch,
):
    scanned_lines, create_reader = [], csv.reader

    def create_counting_reader(lines, **dialect):
        return create_reader((scanned_lines.append(line) or line for line in lines), **dialect)

    monkeypatch.setattr(csv, "reader", create_counting_reader)
    assert len(list(csv_parser._parse_records('a","b\n' * 1000, ","))) == 1000
    assert len(scanned_lines) < 4000


def test_csv_cells_past_the_column_limit_join_the_last_cell():
    [row] = csv_parser._parse_rows("a," * 20_000, ",")
    assert len(row.cells) == 16_384
    assert " ".join(row.cells.values()).count("a") == 20_000


def test_long_column_name_is_not_repeated_in_full(parse_blocks):
    blocks = parse_blocks("a.csv", f"a,b,{'x' * 100_000}\n" + "a,1,2\n" * 100)
    assert blocks[0].text.count("x") == 100_000
    assert max(block.ByteSize() for block in blocks[1:]) < 5000


def test_json_value_under_a_long_key_gets_its_ancestors_pointer(parse_blocks):
    blocks = parse_blocks("a.json", f'{{"a": {{"{"k" * 5000}": [{{"b": "{"word " * 900}"}}]}}}}')
    assert {block.locator.pointer for block in blocks} == {"/a"}


def test_output_far_larger_than_its_file_is_rejected(parse_blocks, monkeypatch):
    monkeypatch.setattr(runner, "_UNCHECKED_BYTES", 1 << 20)
    with pytest.raises(PkbError, match="more than 200 times its size"):
        parse_blocks("a.csv", f"a,b,{'x' * 2000}\n" + "a,1,2\n" * 2000)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (("<row>" + '<c t="s"><v>0</v></c>' * 4000 + "</row>", "a" * 30_000), Reason.TOO_LARGE),
        (('<row><c t="s"><v>0</v></c></row>' + " " * 100_000, "a", 100), Reason.UNREADABLE),
    ],
    ids=["shared string", "shared worksheet"],
)
def test_xlsx_that_expands_through_references_is_rejected(parse_blocks, arguments, reason):
    with pytest.raises(PkbError) as raised:
        parse_blocks("a.xlsx", create_raw_xlsx(*arguments))
    assert raised.value.reason == reason


def test_xlsx_text_is_not_searched_for_merged_ranges(parse_blocks):
    row = '<row><c t="s"><v>0</v></c></row>'
    text = 'mergeCell ref="A1:B1"'
    [block] = parse_blocks("a.xlsx", create_raw_xlsx(f"{row}<extension>{text}</extension>"))
    assert block.locator.cell_range == "A1:A1"
