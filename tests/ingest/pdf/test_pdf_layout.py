import io
import itertools

import pypdfium2 as pdfium
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

from pkb_ingest.parsers.common.boxes import Box
from pkb_ingest.parsers.common.layout import analyze_layout
from pkb_ingest.parsers.common.layout.text_layer import PageTextLayer, Span
from testkit.samples.pdfs import (
    PAGE_HEIGHT,
    PAGE_WIDTH,
    create_text_pdf,
    draw_paragraphs,
    draw_pdf,
    draw_text,
)

OTTERS = (
    "Otters came back to the lower river once the tannery had closed, and their holts can now be"
    " found under most of the older alders between the weir and the railway bridge."
)
HERONS = (
    "Herons nest in the tall pines behind the mill, where the wardens count them every April from"
    " a hide that was built out of the timbers of the old footbridge."
)
VOLES = (
    "Water voles keep to the ditches of the upper meadow, because the banks there are steep enough"
    " for burrows and too soft for the cattle to trample them."
)


def create_line_drawer(*texts, left=72, top=100, line_height=14):
    return lambda canvas: [
        draw_text(canvas, left, top + line_height * n, t) for n, t in enumerate(texts)
    ]


@pytest.mark.parametrize("count", [2, 3])
def test_columns_follow_their_title_in_reading_order(parse_blocks, count):
    texts, width = [OTTERS, HERONS, VOLES][:count], 460 / count

    def draw_page(canvas):
        for number in reversed(range(count)):
            draw_paragraphs(canvas, [texts[number]], 72 + number * width, 120, width - 16)
        draw_text(canvas, 72, 90, "The animals of the river and of its meadows", 20)

    title, *columns = parse_blocks("river.pdf", draw_pdf(draw_page))
    assert (title.role, [block.text for block in columns]) == ("heading", texts)
    assert all(a.locator.bbox[2] < b.locator.bbox[0] for a, b in itertools.pairwise(columns))


@pytest.mark.parametrize(
    ("rotation", "corner"),
    [(0, (0.1, 0.2)), (90, (0.8, 0.1)), (180, (0.9, 0.8)), (270, (0.2, 0.9))],
)
def test_bbox_is_in_display_coordinates_after_crop_and_rotation(parse_blocks, rotation, corner):
    def draw_page(canvas):
        draw_text(canvas, 138, 204, "Cellists sit by the window.")
        draw_text(canvas, 20, 800, "Printer's marks are cut off.")

    document, buffer = pdfium.PdfDocument(draw_pdf(draw_page)), io.BytesIO()
    document[0].set_cropbox(100, PAGE_HEIGHT - 600, 500, PAGE_HEIGHT - 100)
    document[0].set_rotation(rotation)
    document.save(buffer)
    [block] = parse_blocks("seats.pdf", buffer.getvalue())
    left, top, right, bottom = block.locator.bbox
    assert block.text == "Cellists sit by the window."
    assert left < corner[0] < right and top < corner[1] < bottom
    assert (right - left) * (bottom - top) < 0.01


def test_line_break_hyphens_are_removed_and_compound_hyphens_are_kept(parse_texts):
    draw_page = create_line_drawer(
        "Snow that lies for many years is slowly com-",
        "pacted into ice, and the stakes stand in well-",
        "packed firn near the edge of the Franz-Josef-",
        "Land ice cap, far from any hut or any trail.",
    )
    assert parse_texts("ice.pdf", draw_pdf(draw_page)) == [
        "Snow that lies for many years is slowly compacted into ice, and the stakes stand in"
        " well-packed firn near the edge of the Franz-Josef-Land ice cap, far from any hut or"
        " any trail."
    ]


def test_word_hyphenated_across_pages_is_joined_on_first_page(parse_texts):
    pdf = draw_pdf(
        create_line_drawer("The tide is a kind of oscil-"),
        create_line_drawer("lation of the whole sea."),
    )
    assert parse_texts("tide.pdf", pdf) == [
        "The tide is a kind of oscillation",
        "of the whole sea.",
    ]


def test_ligatures_are_expanded(parse_texts):
    pdfmetrics.registerFont(TTFont("Vera", "Vera.ttf"))
    pdf = draw_pdf(
        lambda canvas: draw_text(canvas, 72, 100, "Five \ufb01sh \ufb02ee.", font="Vera")
    )
    assert parse_texts("fish.pdf", pdf) == ["Five fish flee."]


def test_chinese_lines_are_joined_without_spaces(parse_texts):
    text = "惊蛰过后才把红薯种埋进温床，等到谷雨前后再剪下藤苗，移栽到向阳的坡地上。" * 3
    assert parse_texts("节气.pdf", create_text_pdf([[text]])) == [text]


def test_vertical_chinese_is_ordered_top_down_and_right_to_left(parse_texts):
    columns = ["山不在高有仙则名水不在深有龙则灵", "斯是陋室惟吾德馨苔痕上阶绿草色入"]

    def draw_page(canvas):
        for number, column in enumerate(columns):
            for row_index, character in enumerate(column):
                draw_text(canvas, 500 - 20 * number, 100 + 12 * row_index, character, 12)
        draw_text(canvas, 72, 500, "Copied by hand")

    assert parse_texts("陋室铭.pdf", draw_pdf(draw_page)) == ["".join(columns), "Copied by hand"]


def test_running_header_is_kept_once_without_page_numbers_and_watermarks(parse_texts):
    def create_page_drawer(number, text):
        def draw(canvas):
            draw_text(canvas, 72, 40, "River Trust annual report", 9)
            draw_paragraphs(canvas, [text], top=100)
            draw_text(canvas, 280, 810, f"Page {number} of 3", 9)
            canvas.rotate(40)
            draw_text(canvas, 300, 700, "DRAFT", 70)

        return draw

    pdf = draw_pdf(
        create_page_drawer(1, OTTERS), create_page_drawer(2, HERONS), create_page_drawer(3, VOLES)
    )
    assert parse_texts("report.pdf", pdf) == ["River Trust annual report", OTTERS, HERONS, VOLES]


def test_unrepeated_footer_becomes_a_note_after_the_columns(parse_blocks):
    def draw_page(canvas):
        draw_paragraphs(canvas, [OTTERS], 72, 100, 210)
        draw_paragraphs(canvas, [HERONS], 310, 100, 210)
        draw_text(canvas, 72, 815, "Printed by the River Trust", 8)

    assert [
        (block.role, block.text) for block in parse_blocks("leaflet.pdf", draw_pdf(draw_page))
    ] == [
        ("body", OTTERS),
        ("body", HERONS),
        ("note", "Printed by the River Trust"),
    ]


def test_text_drawn_twice_as_shadow_is_deduplicated(parse_texts):
    def draw_page(canvas):
        draw_text(canvas, 72, 100, "Mind the steep ")
        draw_text(canvas, 72.7, 100.7, "Mind the steep bank by the weir.")

    assert parse_texts("sign.pdf", draw_pdf(draw_page)) == ["Mind the steep bank by the weir."]


def test_headings_nest_by_font_size_and_outline(parse_blocks):
    def draw_page(canvas):
        draw_text(canvas, 72, 90, "The river", 20)
        draw_text(canvas, 72, 130, "Mammals", 15)
        draw_paragraphs(canvas, [OTTERS, "Small ones", VOLES], top=140)
        draw_text(canvas, 72, 330, "Birds", 15)
        draw_paragraphs(canvas, [HERONS], top=340)
        for level, title in [(0, "The river"), (1, "Mammals"), (2, "Small ones"), (1, "Birds")]:
            canvas.bookmarkPage(title)
            canvas.addOutlineEntry(title, title, level)

    paths = {b.text: list(b.heading_path) for b in parse_blocks("river.pdf", draw_pdf(draw_page))}
    assert paths[OTTERS] == ["The river", "Mammals"]
    assert paths[VOLES] == ["The river", "Mammals", "Small ones"]
    assert paths[HERONS] == ["The river", "Birds"]


@pytest.mark.parametrize("align", ["TOP", "MIDDLE", "BOTTOM"])
@pytest.mark.parametrize("rules", ["GRID", "LINEBELOW", None])
def test_multi_page_table_keeps_wrapped_rows_and_header(parse_blocks, rules, align):
    notes = [
        "Seen wading at dawn beside the old sluice gate, and feeding on small frogs",
        "Resting",
    ]
    rows = [[f"Heron {n}", notes[n % 2], str(7 * n)] for n in range(40)]
    cells = [[bird, Paragraph(note, ParagraphStyle("")), count] for bird, note, count in rows]
    all_cells = (0, 0), (-1, -1)
    style = [("VALIGN", *all_cells, align), *([(rules, *all_cells, 0.5, "black")] if rules else [])]
    buffer = io.BytesIO()
    table = Table([["Bird", "Notes", "Count"], *cells], [90, 200, 60], style=style)
    SimpleDocTemplate(buffer).build([table])
    blocks = parse_blocks("birds.pdf", buffer.getvalue())
    assert [block.text for block in blocks] == [" | ".join(row) for row in rows]
    assert {block.table_header for block in blocks} == {"Bird | Notes | Count"}
    assert blocks[-1].locator.page == 2


def test_header_of_empty_table_is_kept(parse_texts):
    buffer, cells = io.BytesIO(), [["Bird", "Place", "Count"], ["-", "-", "-"]]
    SimpleDocTemplate(buffer).build([Table(cells, style=[("GRID", (0, 0), (-1, -1), 1, "black")])])
    assert parse_texts("blank.pdf", buffer.getvalue()) == ["Bird | Place | Count"]


def test_form_values_and_comments_are_extracted(parse_texts):
    def draw_page(canvas):
        draw_text(canvas, 72, 100, "Name of the boat:")
        canvas.acroForm.textfield(
            value="Kingfisher", x=165, y=PAGE_HEIGHT - 106, width=120, height=18
        )
        canvas.textAnnotation("Ask about the mooring fee.", (300, 400, 320, 420))

    assert parse_texts("form.pdf", draw_pdf(draw_page)) == [
        "Name of the boat: Kingfisher",
        "Ask about the mooring fee.",
    ]


@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 30), st.integers(1, 4)), max_size=40),
    st.lists(st.tuples(st.booleans(), st.integers(0, 10)), max_size=8),
)
def test_layout_analysis_loses_no_span_for_any_spans_and_rules(positions, strokes):
    spans = [
        Span(55 * x, 13 * y, 55 * x + 50 * length, 13 * y + 10, f"word{n}x", 10)
        for n, (x, y, length) in enumerate(positions)
    ]
    rules = [
        Box(0, 39 * n, 550, 39 * n) if is_horizontal else Box(55 * n, 0, 55 * n, 400)
        for is_horizontal, n in strokes
    ]
    elements = analyze_layout(PageTextLayer(Box(0, 0, PAGE_WIDTH, PAGE_HEIGHT), 0, spans, rules))
    output_text = "".join(
        element.text
        if isinstance(element, Span)
        else "".join(c for row in element.rows for c in row.cells)
        for element in elements
    )
    assert [span.text for span in spans if span.text not in output_text] == []


@pytest.mark.parametrize("labels", [("1.", "2."), ("(a)", "(b)"), ("i.", "ii."), ("I)", "J)")])
def test_list_item_does_not_join_a_full_line(parse_blocks, labels):
    lines = [
        "Before the survey of the lower river each warden has to",
        f"{labels[0]} count the holts under the older alders by the weir and",
        f"{labels[1]} note the nests in the tall pines behind the mill on page",
        "7. Both totals go into the ledger that is kept in the hide.",
    ]
    blocks = parse_blocks("a.pdf", draw_pdf(create_line_drawer(*lines)))
    assert [block.text for block in blocks] == [*lines[:2], " ".join(lines[2:])]


@pytest.mark.parametrize("item", ["D.Four holts", "iv. four holts"])
def test_single_list_item_does_not_join_a_short_line(parse_blocks, item):
    lines = ["Each warden of the lower river answers these in April.", "2. Second question", item]
    blocks = parse_blocks("a.pdf", draw_pdf(create_line_drawer(*lines)))
    assert [block.text for block in blocks] == lines
