"""Blocks render as Markdown, in which the document's text stays text."""

import random

from markdown_it import MarkdownIt

from pkb.ingest.v1.artifacts_pb2 import Block
from pkb_ingest.markdown.rendering import render_markdown

RENDERER = MarkdownIt("commonmark").enable("table")
MARKUP_SAMPLES = (
    *("*", "**", "_", "__", "`", "```", "~~~", "#", "# ", "> ", "<b>", "</b>", "<!--", "<", ">"),
    *("[a]", "(b)", "![a](b)", "[a]: b", "&amp;", "&#35;", "\\", "|", "---", "===", "|---|"),
    *("<http://a.example>", "<div", "a", "字", " ", " ", "\n", "\n\n", "\n\n    "),
)


def create_heading(*path):
    return Block(text=path[-1], role="heading", heading_path=path)


def create_row(*cells, header=()):
    return Block(text=" | ".join(cells), role="table", cells=cells, header_cells=header)


def parse_inline_tokens(markdown):
    return [child for token in RENDERER.parse(markdown) for child in token.children or []]


def test_headings_tables_and_code_render_as_markdown():
    blocks = [
        create_heading("Bees"),
        Block(text="Workers live six weeks.", role="body"),
        create_heading("Bees", "Yield"),
        create_row("2025", "a | b", header=["Year", "Hive"]),
        create_row("2026", ""),
        create_row("x", "y", header=["", ""]),
        Block(text="print('```')", role="code"),
    ]
    assert render_markdown(blocks) == (
        "# Bees\n\nWorkers live six weeks.\n\n## Yield\n\n"
        "| Year | Hive |\n|---|---|\n| 2025 | a \\| b |\n| 2026 | |\n\n"
        "| | |\n|---|---|\n| x | y |\n\n"
        "````\nprint('```')\n````\n"
    )


def test_split_row_and_separate_header_line_are_not_repeated():
    blocks = [
        Block(text="Name | Story", role="table"),
        create_row("Ada", "A long story", header=["Name", "Story"]),
        Block(text="A long story", role="table", table_header="Name: Ada\nStory:"),
        Block(text="A note between rows", role="body"),
        create_row("Bob", "Short"),
    ]
    assert render_markdown(blocks) == (
        "| Name | Story |\n|---|---|\n| Ada | A long story |\n\nA note between rows\n\n"
        "| Name | Story |\n|---|---|\n| Bob | Short |\n"
    )


def test_note_that_spans_a_row_is_not_repeated():
    note = "*Counted at the northern hide"
    blocks = [create_row(note, note, header=["a", "b"]), Block(text=note, cells=[note, note])]
    assert render_markdown(blocks).splitlines()[2:] == [f"| {note} | {note} |", f"| {note} | |"]


def test_row_without_cells_is_split_at_its_separators():
    blocks = [Block(text=text, role="table", table_header="a | b") for text in ("1 | 2", "| 4")]
    assert render_markdown(blocks) == "| a | b |\n|---|---|\n| 1 | 2 |\n| | 4 |\n"


def test_formulas_lists_and_ordinary_punctuation_are_not_escaped():
    text = "- snake_case, 2 * 3 < 7, [1] C:\\Users & $a_{i} * \\{b_j\\}^*$"
    assert render_markdown([Block(text=text, role="body")]) == f"{text}\n"


def test_random_text_stays_text_in_paragraphs_headings_and_cells():
    generator = random.Random(0)
    for _ in range(500):
        text = "a" * generator.randrange(2) + "".join(generator.choices(MARKUP_SAMPLES, k=6)) + "z"
        text = text.replace("* ", "*a")  # A list marker is kept as markup.
        for block in (Block(text=text), create_heading(text), create_row(text, header=[""])):
            tokens = parse_inline_tokens(render_markdown([block]))
            assert {token.type for token in tokens} <= {"text", "softbreak", "hardbreak"}, text
            rendered_text = "".join(token.content for token in tokens)
            assert "".join(rendered_text.split()) == "".join(text.split())


def test_dollar_signs_do_not_let_tags_links_or_images_through():
    for text in ('$<img a="$" src=x>', "$![a](http://a.example)$", "$$\n<script>\n$$"):
        html = RENDERER.render(render_markdown([Block(text=text)]))
        assert "<" not in html.removeprefix("<p>").removesuffix("</p>\n")
