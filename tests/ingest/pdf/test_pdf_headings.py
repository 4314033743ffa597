import pytest

from pkb.ingest.v1.markdown_pb2 import MarkdownDirectory, MarkdownSection
from pkb_ingest.chunking.chunker import chunk_blocks
from pkb_ingest.markdown.segments import iter_markdown_records
from testkit.samples.pdfs import draw_paragraphs, draw_pdf, draw_text

PROSE = (
    "Herons nest in the tall pines behind the mill, where the wardens count them every April from"
    " a hide that was built out of the timbers of the old footbridge."
)


@pytest.fixture
def parse_headings(parse_blocks):
    def parse(*lines):
        """Return the headings of a page that has `lines` between two paragraphs."""

        def draw_page(canvas):
            draw_paragraphs(canvas, [PROSE], top=100)
            draw_paragraphs(canvas, [PROSE], top=230)
            for line in lines:
                draw_text(canvas, 72, *line)

        blocks = parse_blocks("herons.pdf", draw_pdf(draw_page))
        return [block.text for block in blocks if block.role == "heading"]

    return parse


@pytest.mark.parametrize(
    ("text", "size", "font"),
    [
        ("NESTING SITES", 11, "Helvetica"),
        ("Counting the Nests", 11, "Helvetica"),
        ("Activity 4. Counting the nests.", 15, "Helvetica-Bold"),
    ],
)
def test_line_set_apart_from_prose_is_a_heading(parse_headings, text, size, font):
    assert parse_headings((220, text, size, font)) == [text]


@pytest.mark.parametrize(
    "text", ["Table: Nests by year", "Source: River Trust", "June 2023", "(All figures rounded)"]
)
def test_bold_caption_date_or_remark_is_not_a_heading(parse_headings, text):
    assert parse_headings((220, text, 11, "Helvetica-Bold")) == []


def test_running_header_of_a_single_page_is_not_a_heading(parse_headings):
    assert parse_headings((40, "River Trust report", 11, "Helvetica-Bold")) == []


def test_stacked_short_lines_are_one_title(parse_headings):
    assert parse_headings((180, "FURTHER", 24), (214, "READING", 24)) == ["FURTHER READING"]


def test_topic_above_a_title_and_text_of_a_caption_are_not_headings(parse_headings):
    lines = [(50, "River birds", 13), (78, "Herons", 24), (200, "Table 2", 11, "Helvetica-Oblique")]
    assert parse_headings(*lines, (215, "Nests by Year", 13, "Helvetica-Bold")) == ["Herons"]


def test_numbered_item_ends_the_notes_of_the_previous_item(parse_blocks):
    def draw_page(canvas):
        for index, text in enumerate(["Item 1. Accounts", "7. Debt", "Loans", "Item 2. Outlook"]):
            draw_text(canvas, 72, 100 + 80 * index, text, 11, "Helvetica-Bold")
            draw_paragraphs(canvas, [PROSE], top=110 + 80 * index)

    blocks = parse_blocks("report.pdf", draw_pdf(draw_page))
    assert [list(block.heading_path) for block in blocks[-3::2]] == [
        ["Item 1. Accounts", "7. Debt", "Loans"],
        ["Item 2. Outlook"],
    ]


def test_statement_in_a_small_font_ends_the_previous_section(parse_blocks):
    def draw_contacts(canvas):
        draw_text(canvas, 72, 100, "Press contacts", 11, "Helvetica-Bold")
        draw_paragraphs(canvas, [PROSE] * 3, top=110)

    def draw_statement(canvas):
        draw_text(canvas, 200, 100, "Balance sheet", 8, "Helvetica-Bold")
        for index, row in enumerate(
            [("Cash", "12", "15"), ("Boats", "7", "9"), ("Nets", "3", "4")]
        ):
            for left, text in zip((72, 300, 400), row, strict=True):
                draw_text(canvas, left, 125 + 12 * index, text, 8)

    blocks = parse_blocks("report.pdf", draw_pdf(draw_contacts, draw_statement))
    assert (blocks[-1].text, blocks[-1].heading_path) == ("Nets | 3 | 4", ["Balance sheet"])


@pytest.mark.parametrize(
    ("lines", "role"),
    [
        (["River 3", "Mammals 9", "Part two", "Fishes 20", "Trees 31", "Index 40"], "contents"),
        ([f"Week {number}" for number in range(1, 7)], "heading"),
    ],
)
def test_bold_lines_with_ascending_page_numbers_are_contents(parse_blocks, lines, role):
    def draw_page(canvas):
        for index, text in enumerate(lines):
            draw_text(canvas, 72, 100 + 40 * index, text, 11, "Helvetica-Bold")

    blocks = parse_blocks("book.pdf", draw_pdf(draw_page))
    assert [(block.role, block.text) for block in blocks] == [(role, text) for text in lines]


@pytest.mark.parametrize(
    ("lines", "expected_headings"),
    [
        ([(200, "Nests in the U.S.", 11, "Helvetica-Bold")], ["Nests in the U.S."]),
        ([(200, "Acme Boats, Inc.", 11, "Helvetica-Bold")], ["Acme Boats, Inc."]),
        ([(200, "Keep off the grass.", 11, "Helvetica-Bold")], []),
        (
            [(180, "THE ANNUAL HER-", 20), (202, "ON CENSUS", 17)],
            ["THE ANNUAL HERON CENSUS"],
        ),
        (
            [
                (170, "B. Colonies", 11, "Helvetica-Oblique"),
                (190, "The wardens counted these nests by area:"),
            ],
            ["B. Colonies"],
        ),
    ],
    ids=["initials", "abbreviation", "sentence", "hyphenated", "short lead-in"],
)
def test_heading_next_to_punctuation(parse_headings, lines, expected_headings):
    assert parse_headings(*lines) == expected_headings


def test_label_above_a_heading_starts_its_section_and_chunk(parse_blocks):
    def draw_page(canvas):
        draw_text(canvas, 72, 100, "Herons", 16, "Helvetica-Bold")
        draw_paragraphs(canvas, [PROSE], top=110)
        draw_text(canvas, 72, 200, "Field report 12", 9)
        draw_text(canvas, 72, 220, "Egrets", 16, "Helvetica-Bold")
        draw_paragraphs(canvas, [PROSE], top=230)

    blocks = parse_blocks("birds.pdf", draw_pdf(draw_page))
    assert [(list(chunk.section_path), chunk.content) for chunk in chunk_blocks(blocks)] == [
        (["Herons"], f"Herons\n{PROSE}"),
        (["Egrets"], f"Field report 12\nEgrets\n{PROSE}"),
    ]
    *records, directory = iter_markdown_records(blocks, 1)
    section_records = records[-MarkdownDirectory.FromString(directory).section_count :]
    titles = [MarkdownSection.FromString(record).section.title for record in section_records]
    assert titles == ["Herons", "Egrets"]


def test_left_aligned_heading_is_apart_from_a_centred_one_below(parse_blocks):
    def draw_page(canvas):
        draw_text(canvas, 72, 100, "Chapter 8 RESULTS OF THE SPRING COUNT", 11, "Helvetica-Bold")
        draw_text(canvas, 280, 114, "HERONS", 11, "Helvetica-Bold")
        draw_paragraphs(canvas, [PROSE] * 2, top=130)

    blocks = parse_blocks("birds.pdf", draw_pdf(draw_page))
    assert blocks[-1].heading_path == ["Chapter 8 RESULTS OF THE SPRING COUNT", "HERONS"]


def test_heading_above_a_list_of_pages_is_no_entry(parse_blocks):
    def draw_page(canvas):
        draw_text(canvas, 72, 100, "Item 8.", 11, "Helvetica-Bold")
        draw_text(canvas, 140, 100, "Surveys", 11, "Helvetica-Bold")
        draw_text(canvas, 490, 120, "Page")
        for index, title in enumerate(["Rivers", "Mammals", "Fishes", "Trees", "Grasses"]):
            draw_text(canvas, 72, 136 + 16 * index, title)
            draw_text(canvas, 500, 136 + 16 * index, str(36 + index))

    blocks = parse_blocks("birds.pdf", draw_pdf(draw_page))
    assert (blocks[-1].role, blocks[-1].heading_path) == ("contents", ["Item 8. Surveys"])
