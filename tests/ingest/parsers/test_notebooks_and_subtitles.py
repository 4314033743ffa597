import pytest

from pkb.errors import PkbError
from testkit.samples.notebooks import (
    create_code_cell,
    create_markdown_cell,
    create_notebook,
    create_stream_output,
)


def create_display_output(**data):
    return {"data": {name.replace("_", "/"): value for name, value in data.items()}}


def list_timed_texts(blocks):
    return [(it.text, it.locator.start_seconds, it.locator.end_seconds) for it in blocks]


def test_notebook_cells_keep_their_text_outputs(parse_blocks):
    table = "<table><tr><th>Site<th>Depth<tr><td>Pond<td>3</table>"
    notebook = create_notebook(
        create_markdown_cell("# Lab\n10<sup>5</sup> cells"),
        create_markdown_cell("## Data"),
        create_code_cell(
            "plot(x)\n",
            create_stream_output("10%\r100%\n\x1b[32mdone\x1b[0m\n"),
            create_display_output(image_png="AAAA", text_plain="<Figure size 640x480 with 1 Axes>"),
            create_display_output(text_html=table, text_plain="Site Depth"),
            {"ename": "KeyError", "evalue": "'b'", "traceback": ["frames"]},
        ),
        language="R",
    )
    blocks = parse_blocks("a.ipynb", notebook)
    assert [(it.locator.cell, it.role, it.language, it.text) for it in blocks] == [
        (1, "heading", "", "Lab"),
        (1, "body", "", "10⁵ cells"),
        (2, "heading", "", "Data"),
        (3, "code", "r", "plot(x)"),
        (3, "code", "output", "100%\ndone"),
        (3, "table", "", "Pond | 3"),
        (3, "code", "output", "KeyError: 'b'"),
    ]
    assert blocks[-1].heading_path == ["Lab", "Data"]


def test_passage_ends_at_a_cell(parse_chunk_contents):
    notebook = create_notebook(create_code_cell("a = 1"), create_code_cell("b = 2"))
    assert parse_chunk_contents("a.ipynb", notebook) == ["a = 1", "b = 2"]


@pytest.mark.parametrize("content", ['{"cells": [', "[1]", '{"cells": [7]}', "{}"])
def test_malformed_notebook_is_rejected(parse_blocks, content):
    with pytest.raises(PkbError, match="corrupt or incomplete"):
        parse_blocks("a.ipynb", content)


def test_srt_cues_join_into_sentences(parse_blocks):
    source = (
        "1\n00:00:01,000 --> 00:00:02,500\n{\\an8}<i>It was built in</i>\n\n"
        "2\n00:00:02,500 --> 00:00:04,000\n1887\n\n"
        "3\n01:00:04,000 --> 01:00:05,000\nIf a < b, stop.\n"
        "4\n01:00:05,000 --> 01:00:06,000\nNo blank line.\n"
    )
    assert list_timed_texts(parse_blocks("a.srt", source)) == [
        ("It was built in 1887", 1, 4),
        ("If a < b, stop.", 3604, 3605),
        ("No blank line.", 3605, 3606),
    ]


def test_webvtt_loses_comments_identifiers_and_scrolled_lines(parse_blocks):
    source = (
        "WEBVTT\n\nSTYLE\n::cue { color: red }\n\nintro\n00:01.000 --> 00:02.000 align:start\n"
        "<v Ann>Salt &amp; sand.\n\nNOTE secret\nsecret\n\nnext\n"
        "00:03.000 --> 00:04.000\n \nthe<00:03.500><c> tide</c>\n\n"
        "00:04.000 --> 00:04.010\nthe tide\n \n\n00:04.010 --> 00:05.000\nthe tide\nturns\n"
    )
    assert list_timed_texts(parse_blocks("a.vtt", source)) == [
        ("Ann: Salt & sand.", 1, 2),
        ("the tide turns", 3, 5),
    ]


def test_subtitles_without_times_are_rejected(parse_blocks):
    with pytest.raises(PkbError, match="has no line such as"):
        parse_blocks("a.srt", "Only words")


@pytest.mark.parametrize(
    "text",
    [
        *("a<b and c>d", "u<v and w>x", "0<i and j=2>1", "List<int> or Vec<U> or Set<P>"),
        *("Type <your name> or <a number>", "cp <source> <code>"),
    ],
)
def test_text_that_resembles_a_tag_is_kept(parse_chunk_contents, text):
    markup = f"<i>So</i> {text}"
    table = f"<table><tr><th>Key<th>Value<tr><td nowrap>1<td>{markup}</table>"
    for name, content in (
        ("a.md", markup),
        ("a.md", f"<div align=center>{markup}</div>"),
        ("a.ipynb", create_notebook(create_markdown_cell(markup))),
        ("a.srt", f'1\n00:00:01,000 --> 00:00:02,000\n<font color="red">{markup}</font>\n'),
        ("a.vtt", f"WEBVTT\n\n00:01.000 --> 00:02.000\n<lang en><c.red>{markup}</c></lang>\n"),
    ):
        assert parse_chunk_contents(name, content) == [f"So {text}"]
    assert parse_chunk_contents("a.md", table) == [f"Key | Value\n1 | So {text}"]
