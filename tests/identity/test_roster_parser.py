"""Class lists as people keep them, from their bytes to the members."""

import io
from pathlib import Path

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from pkb.common.settings import Settings
from pkb.errors import PkbError
from pkb.identity.v1.roster_pb2 import PreviewRosterRequest
from pkb.ingest.v1.sheets_pb2 import Sheet, SheetRow, Sheets
from pkb_identity.roster.parser import parse_roster
from pkb_ingest.parsers.common.source import ParserOptions, Source
from pkb_ingest.parsers.sheet_reader import read_sheets

SOURCE = Source(Path(), "roster", "", ParserOptions.from_settings(Settings()))
CHINESE = [("0071", "张三"), ("0072", "李小四"), ("0105", "欧阳明月")]
ENGLISH = [("0071", "Ada King"), ("0072", "Bo Li"), ("0105", "Cy de Vries")]


def parse_bytes(data, **overrides):
    sheets = Sheets.FromString(read_sheets(SOURCE, data))
    return parse_roster(PreviewRosterRequest(sheets=sheets, **overrides))


def list_members(preview):
    return [(entry.username, entry.display_name) for entry in preview.entries if not entry.status]


def format_rows(header, template, members):
    lines = [template.format(*member, index=index) for index, member in enumerate(members, 1)]
    return "\n".join([header, *lines]).lstrip("\n")


@pytest.mark.parametrize(
    ("header", "template", "members"),
    [
        ("学号,姓名", "{},{}", CHINESE),
        (
            "2027 春季 点名册\n课程：高等数学\n\n序号,班级,姓　名,学 号",
            "{index},一班,{1},{0}",
            CHINESE,
        ),
        ("學號 Student ID;姓名 (Name);手机", "{};{};1380000000{index}", CHINESE),
        ("学号,姓名", '="{}",{}', CHINESE),
        ("学号\t姓名", "'{}\u200b\t{}", CHINESE),
        ("学号 姓名", "{} {}", CHINESE),
        ("学号，姓名", "{}，{}", CHINESE),
        ("", "{index}\t{1}\t{0}\t男", CHINESE),
        ("", "{index}. {1} {0}", CHINESE),
        ("ID,Student No.,Full name,E-mail", "{index},{},{},s{index}@example.edu", ENGLISH),
        ("Student,ID number,Username", "{1},,{0}", ENGLISH),
        ("Student ID Name", "{} {}", ENGLISH),
        ("", "{1}, {0}", ENGLISH),
        ("", "{}{}", CHINESE),
        ("", "{index}、{1}-{0}", CHINESE),
        ("", "{}：{}", CHINESE),
        ("", "{index}.{1} {0}", CHINESE),
        ("", "{1}（{0}）", CHINESE),
        ("", "{} {} 2027级一班", CHINESE),
        ("", "{1} <{0}>", [("ada@example.edu", "Ada King"), ("bo@example.edu", "Bo Li")]),
    ],
)
def test_text_roster_gives_the_members(header, template, members):
    assert list_members(parse_bytes(format_rows(header, template, members).encode())) == members


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16", "utf-8-sig"])
def test_encoding_does_not_matter(encoding):
    text = format_rows("学号,姓名", "{},{}", CHINESE)
    assert list_members(parse_bytes(text.encode(encoding))) == CHINESE


def test_first_and_last_names_are_joined_in_the_order_of_their_script():
    text = "Last name,First name,Email\nKing,Ada,Ada@example.edu\n张,三,san@example.edu"
    assert list_members(parse_bytes(text.encode())) == [
        ("ada@example.edu", "Ada King"),
        ("san@example.edu", "张三"),
    ]


def test_names_alone_become_the_usernames():
    assert list_members(parse_bytes("姓名\n张 三\n李四".encode())) == [
        ("张三", "张三"),
        ("李四", "李四"),
    ]
    assert list_members(parse_bytes(b"Ada King\nBo Li")) == [("ada king", ""), ("bo li", "")]


def test_printed_list_with_two_groups_a_repeated_header_and_a_footer():
    header = "学号,姓名,学号,姓名"
    text = f"{header}\n01,张三,03,王五\n{header}\n02,李四,,\nTotal,3,,\n教师签字：,,,"
    preview = parse_bytes(text.encode())
    assert list_members(preview) == [("01", "张三"), ("02", "李四"), ("03", "王五")]
    assert [(e.row, e.status) for e in preview.entries if e.status] == [
        (5, "invalid"),
        (6, "invalid"),
    ]


@pytest.mark.parametrize(
    "second_table",
    [
        "姓名,学号\n欧阳明月,0105",
        "序号,学号,姓名\n1,0105,欧阳明月",
        "Name,Email,Student ID\n欧阳明月,ming@example.edu,0105",
    ],
)
def test_each_table_of_a_sheet_is_read_by_its_own_header(second_table):
    preview = parse_bytes(
        f"一班\n学号,姓名\n0071,张三\n0072,李小四\n\n二班\n{second_table}".encode()
    )
    assert list_members(preview) == CHINESE


def test_rounded_number_is_reported_and_a_formatted_one_is_restored():
    preview = parse_bytes(b'id,name\n2.02701E+11,Ada\n20270002.0,Bo\n"20,270,003",Cy')
    assert [(entry.username, entry.status) for entry in preview.entries] == [
        ("2.02701e+11", "rounded_number"),
        ("20270002", ""),
        ("20270003", ""),
    ]


@pytest.mark.parametrize(
    "text", ["0071,男,张三\n0072,女,李小四", "0071,zs@example.edu,张三\n0072,li@example.edu,李小四"]
)
def test_gender_or_address_is_not_the_name_in_a_short_list_without_a_header(text):
    assert list_members(parse_bytes(text.encode())) == CHINESE[:2]


@pytest.mark.parametrize("text", ["0071,一班,张三", "0071,一班,张三\n0072,二班,李小四"])
def test_two_text_columns_without_a_header_need_a_choice(text):
    preview = parse_bytes(text.encode())
    assert (preview.is_name_ambiguous, preview.username_column) == (True, 1)
    assert not preview.entries
    assert list_members(parse_bytes(text.encode(), name_column=3))[0] == ("0071", "张三")
    assert list_members(parse_bytes(text.encode(), name_column=0))[0] == ("0071", "")


def test_two_number_columns_without_a_header_need_a_choice():
    data = format_rows("", "{},{},1380000000{index}", CHINESE).encode()
    preview = parse_bytes(data)
    assert (preview.username_column, list(preview.entries)) == (0, [])
    assert [column.label for column in preview.columns] == ["0071", "张三", "13800000001"]
    assert list_members(parse_bytes(data, username_column=1, name_column=2)) == CHINESE


def test_numbers_under_an_unknown_header_need_a_choice():
    data = format_rows("生日,姓名,考号", "2008-01-0{index},{1},{0}", CHINESE).encode()
    assert (parse_bytes(data).username_column, list(parse_bytes(data).entries)) == (0, [])
    assert list_members(parse_bytes(data, username_column=3)) == CHINESE


@pytest.mark.parametrize(("tail", "status"), [("000", "rounded_number"), ("017", "")])
def test_long_numbers_that_all_end_in_zeros_are_reported(tail, status):
    preview = parse_bytes(f"id\n202701010100001000\n202701010100002{tail}".encode())
    assert [entry.status for entry in preview.entries] == [status, status]


def test_markdown_table_in_a_code_fence():
    rows = format_rows("```\n| 学号 | 姓名 |\n|---|---|", "| {} | {} |", CHINESE)
    preview = parse_bytes(f"{rows}\n```".encode())
    assert (list_members(preview), len(preview.entries)) == (CHINESE, 3)


def test_workbook_keeps_displayed_zeros_and_skips_a_sheet_of_notes():
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as workbook:
        workbook.add_worksheet("说明").write("A1", "请勿修改")
        sheet = workbook.add_worksheet("一班")
        sheet.merge_range("B1:C1", "学生名单")
        sheet.write_row("B3", ["学号", "姓名"])
        sheet.write_number("B4", 71, workbook.add_format({"num_format": "0000"}))
        sheet.write_string("B5", "0072")
        sheet.write_number("B6", 202701020105)
        sheet.write_column("C4", [name for _, name in CHINESE])
        workbook.add_worksheet("二班").write_column("A1", ["学号", "0200"])
    preview = parse_bytes(output.getvalue())
    assert (preview.sheet, list(preview.sheets)) == ("一班", ["说明", "一班", "二班"])
    assert list_members(preview) == [*CHINESE[:2], ("202701020105", "欧阳明月")]
    assert list_members(parse_bytes(output.getvalue(), sheet="二班")) == [("0200", "")]


def test_html_that_a_registry_exports_as_xls():
    rows = format_rows("<tr><th>学号<th>姓名", "<tr><td>{}<td><b>{}</b>", CHINESE)
    assert list_members(parse_bytes(f"<html><table>{rows}</table>".encode())) == CHINESE


@pytest.mark.parametrize(
    ("data", "error_code"),
    [
        (b"%PDF-1.7\n", "table_format_unsupported"),
        (b"PK\x03\x04truncated", "file_corrupt"),
        ("学号,姓名\n".encode(), "roster_empty"),
        (b"\n\n", "roster_empty"),
        ("\n".join(f"s{n}" for n in range(2001)).encode(), "roster_too_many_members"),
    ],
    ids=["pdf", "truncated", "header", "blank", "long"],
)
def test_unusable_file_is_rejected_with_its_cause(data, error_code):
    with pytest.raises(PkbError) as raised:
        parse_bytes(data)
    assert raised.value.error_code == error_code


CELLS = st.sampled_from(["学号", "name", "名", "姓", "id", "1", "007", "，"]) | st.text(min_size=1)


@given(st.lists(st.dictionaries(st.integers(1, 4), CELLS, min_size=1), min_size=1, max_size=6))
def test_any_table_gives_a_preview_or_the_empty_error(table):
    rows = [SheetRow(number=number, cells=cells) for number, cells in enumerate(table, 1)]
    try:
        preview = parse_roster(PreviewRosterRequest(sheets=Sheets(items=[Sheet(rows=rows)])))
    except PkbError as error:
        assert error.error_code == "roster_empty"
    else:
        assert {entry.row for entry in preview.entries} <= {row.number for row in rows}
