import json
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pkb.errors import PkbError, Reason
from pkb_ingest.parsers import runner
from pkb_ingest.parsers.detection import detect_format
from testkit.samples.workbooks import create_xlsx

SIMPLIFIED = "图书馆周末延长开放。\n请把借阅的书放回原处。"
TRADITIONAL = "圖書館週末延長開放。\n請把借閱的書放回原處。"
WESTERN = "The café’s crème brûlée costs £4.\nIt’s worth it."


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((SIMPLIFIED, name) for name in ("utf-8", "utf-8-sig", "utf-16", "gb18030")),
        *((TRADITIONAL, name) for name in ("big5", "gbk")),
        (WESTERN, "cp1252"),
        (SIMPLIFIED, "utf-32"),
        ("図書館は週末も開いています。\n本を元の場所に戻してください。", "shift_jis"),
        ("도서관은 주말에도 엽니다.\n책을 제자리에 놓아 주세요.", "euc_kr"),
    ],
)
def test_text_is_independent_of_encoding_and_line_ending(
    parse_chunk_contents, text, encoding, newline
):
    assert parse_chunk_contents("note.txt", text.replace("\n", newline).encode(encoding)) == [text]


def test_gbk_text_after_long_ascii_prefix_is_decoded(parse_chunk_contents):
    text = "An ordinary line of a long log.\n" * 8000 + "值班的同学已经签到"
    assert parse_chunk_contents("log.txt", text.encode("gbk"))[-1].endswith("值班的同学已经签到")


@pytest.mark.parametrize(
    "data",
    [
        SIMPLIFIED.encode()[:-1],
        *(b"\xff ".join([SIMPLIFIED.encode(name)] * 2) for name in ("utf-8", "gb18030")),
        b"\xff ".join([TRADITIONAL.encode("big5")] * 2),
        ("Notes on the exam: 绿豆泡进清水, and more. " * 3).encode("gbk") + b"\xff ok",
    ],
)
def test_invalid_byte_rejects_the_file(parse_chunk_contents, data):
    with pytest.raises(PkbError, match=r"note\.txt has invalid bytes.*Save it as UTF-8"):
        parse_chunk_contents("note.txt", data)


@pytest.mark.parametrize(
    ("text", "encoding", "expected"),
    [("值日安排", "gbk", "GB18030"), ("Müller at 20°C", "cp1252", "Windows-1252")],
)
def test_short_legacy_text_names_the_assumed_encoding(
    parse_warnings, parse_chunk_contents, text, encoding, expected
):
    [warning] = parse_warnings("note.txt", text.encode(encoding))
    assert f"{expected} was assumed" in warning
    assert parse_chunk_contents("note.txt", text.encode(encoding)) == [text]
    assert parse_warnings("note.txt", text.encode()) == []
    assert parse_warnings("note.txt", SIMPLIFIED.encode("gbk")) == []


def test_accents_and_repeated_symbols_do_not_warn(parse_warnings):
    assert parse_warnings("menu.txt", "créée ··········· ×××××××× ¿Qué? ðəˈʃɪəɹɪŋ") == []


def test_chapter_headings_start_sections(parse_chunks):
    book = "第一章 出发\n天亮了。\n第二章很长。\n\nChapter 2: Rain\n\nChapter 3 is short\n"
    located_chunks = [
        (chunk, chunk.evidence[0].locators[0]) for chunk in parse_chunks("book.txt", book)
    ]
    assert [
        (chunk.section_path, locator.start_line, locator.end_line)
        for chunk, locator in located_chunks
    ] == [
        (["第一章 出发"], 1, 3),
        (["Chapter 2: Rain"], 5, 7),
    ]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (r"1\. snake\_case costs \$5", "1. snake_case costs $5"),
        (r"$\{a \\ b\}$", r"$\{a \\ b\}$"),
        ("**注意：**明天", "注意：明天"),
        ("|Sign|Name|\n|-|-|\n|a|b|or|", "Sign | Name\na | b | or"),
        ("<table><tr><td>Knot<td>Use<tr><td>Reef<td>Sails</table>", "Knot | Use\nReef | Sails"),
    ],
)
def test_markdown_escapes_and_nonstandard_syntax_are_rendered(
    parse_chunk_contents, source, expected
):
    assert parse_chunk_contents("notes.md", source) == [expected]


MARKDOWN_FRAGMENTS = [
    "# Knots",
    "",
    "",
    "words",
    "===",
    "- item",
    "  more",
    "```",
    "> said",
    "|a|b|\n|-|-|",
]


@settings(max_examples=100)
@given(st.lists(st.sampled_from(MARKDOWN_FRAGMENTS), min_size=1, max_size=30), st.integers(1, 40))
def test_markdown_blocks_are_independent_of_window_length(parse_blocks, lines, window):
    expected = parse_blocks("notes.md", source := "\n".join(lines) + "\n")
    with mock.patch("pkb_ingest.parsers.text.markdown._WINDOW_LENGTH", window):
        assert parse_blocks("notes.md", source) == expected


def test_markdown_blocks_have_rendered_text_and_source_lines(parse_blocks):
    source = (
        "---\ntitle: Knots\n---\nKnots\n=====\n\n"
        "A **firm** [hitch](http://example.org) keeps a*b*c and List<String>.\n\n"
        "1. Loop\n\n```\n# no heading\n```\n\n"
        "| Knot | Use |\n|--|--|\n| Reef | Bandages |\n\n"
        "![a reef knot](data:image/png;base64,AAAA)\n\n[^1]: 平结\n"
    )
    blocks = parse_blocks("knots.md", source)
    assert [
        (block.text, block.role, block.locator.start_line, block.locator.end_line)
        for block in blocks
    ] == [
        ("title: Knots", "body", 2, 2),
        ("Knots", "heading", 4, 5),
        ("A firm hitch keeps a*b*c and List<String>.", "body", 7, 7),
        ("1. Loop", "body", 9, 9),
        ("# no heading", "code", 12, 12),
        ("Reef | Bandages", "table", 17, 17),
        ("a reef knot", "body", 19, 19),
        ("[^1]: 平结", "body", 21, 21),
    ]
    assert blocks[5].table_header == "Knot | Use"
    assert blocks[-1].locator.heading_path == ["Knots"]


def test_json_prose_has_own_pointer_and_numbers_keep_source_text(parse_blocks):
    source = '{"a/b": [{"~q": "\\u51b2积扇多出现在山口的外侧", "fee": 1.50}], "seen": [1, 2]}'
    assert [
        (block.locator.pointer, block.text) for block in parse_blocks("cards.json", source)
    ] == [
        ("/a~1b", "a/b:"),
        ("/a~1b/0/~0q", "~q: 冲积扇多出现在山口的外侧"),
        ("/a~1b/0/fee", "fee: 1.50"),
        ("/seen", "seen: 1, 2"),
    ]


def test_json_record_is_not_split_across_chunks(parse_chunk_contents):
    cards = [{"ask": f"What is the name of river {n}?", "answer": f"Stream {n}"} for n in range(99)]
    contents = parse_chunk_contents("cards.json", json.dumps(cards))
    assert len(contents) > 3
    assert all(text.startswith("ask: ") for text in contents)


@pytest.mark.parametrize(
    "source",
    ['{"a": "x//y"}\n{"a": 2}\n', '[{"a": "x//y",}, // note\n{"a": 2},]', '{"a": "x//y", "a": 2}'],
)
def test_json_lines_comments_and_duplicate_keys_keep_all_values(parse_chunk_contents, source):
    assert parse_chunk_contents("export.json", source) == ["a: x//y\na: 2"]


def test_invalid_json_error_has_line_and_column(parse_blocks):
    with pytest.raises(PkbError, match="line 2, column 6"):
        parse_blocks("export.json", '{"a": 1,\n"b": }')


@pytest.mark.parametrize("depth", [101, 100_000])
def test_json_above_depth_limit_is_rejected(parse_blocks, parse_chunk_contents, depth):
    assert parse_chunk_contents("deep.json", "[" * 100 + '"core"' + "]" * 100) == ["core"]
    with pytest.raises(PkbError, match="more than 100 levels") as raised:
        parse_blocks("deep.json", "[" * depth + "]" * depth)
    assert raised.value.reason == Reason.TOO_LARGE


LONG_FILES = {
    "long.txt": lambda: "A line.\n\n" * 4500,
    "long.md": lambda: "# Part\n\nA line.\n\n" * 2100,
    "long.json": lambda: json.dumps([{"n": n} for n in range(4500)]),
    "long.csv": lambda: "name,n\n" + "beetle,1\n" * 4500,
    "long.xlsx": lambda: create_xlsx([("name", "n"), *[("beetle", 1)] * 4500]),
}


@pytest.mark.parametrize("name", LONG_FILES)
def test_long_file_reports_progress_and_resumes_to_same_slices(make_source, name):
    source = make_source(name, LONG_FILES[name]())
    first, second, last = runner.parse_source(source, b"")
    assert 0 < first.done < second.done < last.done == last.total
    assert not last.resume
    assert list(runner.parse_source(source, first.resume)) == [second, last]


@pytest.mark.parametrize("text", ["# A\nb\n# C\nd\n" * 3000, "A line of words. " * 9000], ids=len)
def test_file_above_chunk_limit_is_rejected_in_first_slice(make_source, text):
    slices = runner.parse_source(make_source("long.md", text, max_chunks_per_file=50), b"")
    with pytest.raises(PkbError, match="more than 50 passages") as raised:
        next(slices)
    assert raised.value.reason == Reason.TOO_LARGE


def test_utf16_file_is_detected_when_the_sample_ends_within_a_character(tmp_path):
    path = tmp_path / "original"
    # After the BOM and this text, the 256 KiB that detection reads end within the emoji.
    path.write_bytes(("a" * (2**17 - 2) + "😀 end").encode("utf-16"))
    assert detect_format(path, "log.txt") == "txt"
