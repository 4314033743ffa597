import io
import random

import pytest
from reportlab.platypus import SimpleDocTemplate, Table

from pkb.passage.v1.passage_pb2 import Locator
from pkb_ingest.parsers.common.boxes import Box
from pkb_ingest.parsers.common.layout.structure import BlockBuilder
from pkb_ingest.parsers.common.layout.text_layer import PageTextLayer, Span
from testkit.samples.pdfs import PAGE_HEIGHT, draw_paragraphs, draw_pdf, draw_text

PROSE = (
    "Otters came back to the lower river once the tannery had closed, and their holts can now be"
    " found under most of the older alders between the weir and the railway bridge."
)
ALL_CELLS = (0, 0), (-1, -1)


def create_table_pdf(cells, widths, style=()):
    buffer = io.BytesIO()
    SimpleDocTemplate(buffer).build([Table(cells, widths, style=list(style))])
    return buffer.getvalue()


def draw_rows(canvas, rows, lefts, top=150, line_height=16):
    for index, row in enumerate(rows):
        for left, text in zip(lefts, row, strict=False):
            draw_text(canvas, left, top + line_height * index, text, 10)


def list_rows(blocks):
    """Return the header and the rows of each table in `blocks`, in order."""
    return [list(cells) for b in blocks for cells in (b.header_cells, b.cells) if cells]


@pytest.mark.parametrize(
    "rules",
    [
        [],
        [("GRID", *ALL_CELLS, 0.5, "black")],
        [("LINEBEFORE", (column, 0), (column, -1), 0.5, "black") for column in (1, 4)],
        [("LINEBELOW", (0, row), (-1, row), 0.5, "black") for row in (1, -1)]
        + [("LINEABOVE", (0, 0), (-1, 0), 0.5, "black")],
    ],
    ids=["none", "grid", "vertical", "horizontal"],
)
def test_spanning_header_names_every_column_that_it_covers(parse_blocks, rules):
    rows = [["Weir", *"123456"], ["Mill", *"234567"], ["Ford", *"345678"]]
    cells = [
        ["", "Spring", "", "", "Autumn", "", ""],
        ["Site", *["Pike", "Eel", "Carp"] * 2],
        *rows,
    ]
    spans = [("SPAN", (1, 0), (3, 0)), ("SPAN", (4, 0), (6, 0)), ("ALIGN", *ALL_CELLS, "CENTER")]
    blocks = parse_blocks("fish.pdf", create_table_pdf(cells, 55, spans + rules))
    names = [f"{season} {fish}" for season in ("Spring", "Autumn") for fish in cells[1][1:4]]
    assert list_rows(blocks) == [["Site", *names], *rows]
    assert {block.table_header for block in blocks} == {" | ".join(["Site", *names])}


def test_wrapped_name_stays_in_its_own_column(parse_blocks):
    cells = [["Site", "Pike", "Number of\nvisits", "Carp"], ["Weir", *"123"], ["Mill", *"456"]]
    blocks = parse_blocks(
        "fish.pdf", create_table_pdf(cells, 70, [("ALIGN", *ALL_CELLS, "CENTER")])
    )
    assert list_rows(blocks)[0] == ["Site", "Pike", "Number of visits", "Carp"]


def test_statement_keeps_its_title_years_and_currency_signs(parse_blocks):
    rows = [
        ["", "", "2021", "", "2022"],
        ["Fees", "$", "1,200", "$", "1,350"],
        ["Grants", "", "300", "", "410"],
        [],
        [],
        ["Expenses:"],
        ["Repairs to the fence and", "", "", "", ""],
        ["the hide", "", "(90)", "", "(75)"],
        ["Surplus", "$", "1,410", "$", "1,685"],
    ]

    def draw_page(canvas):
        draw_text(canvas, 72, 80, "Report of the auditor", 10, "Helvetica-Bold")
        draw_paragraphs(canvas, [PROSE], top=86, size=10)
        for index, line in enumerate(["STATEMENT OF INCOME", "(in thousands)"]):
            draw_text(canvas, 200 + 20 * index, 160 + 12 * index, line, 10, "Helvetica-Bold")
        draw_text(canvas, 385, 196, "Year ended March 31,", 10)
        canvas.line(350, PAGE_HEIGHT - 200, 510, PAGE_HEIGHT - 200)
        draw_rows(canvas, rows, [72, 350, 390, 440, 480], top=212, line_height=13)

    blocks = parse_blocks("accounts.pdf", draw_pdf(draw_page))
    assert list_rows(blocks) == [
        ["", "Year ended March 31, 2021", "Year ended March 31, 2022"],
        ["Fees", "$1,200", "$1,350"],
        ["Grants", "300", "410"],
        ["Expenses:", "", ""],
        ["Repairs to the fence and the hide", "(90)", "(75)"],
        ["Surplus", "$1,410", "$1,685"],
    ]
    assert blocks[-1].heading_path == ["STATEMENT OF INCOME"]


def test_shaded_spacer_columns_do_not_separate_the_header(parse_blocks):
    rows = [
        ["Fees", "", "12", "", "13"],
        ["Grants", "", "30", "", "41"],
        ["Sales", "", "7", "", "9"],
    ]
    style = [("LINEBELOW", (0, row), (-1, row), 0.5, "black") for row in (0, -1)]
    style += [("BACKGROUND", (column, 1), (column, -1), "#cceeff") for column in range(5)]
    cells = [["Year", "", "2021", "", "2022"], *rows]
    blocks = parse_blocks("accounts.pdf", create_table_pdf(cells, [150, 2, 60, 2, 60], style))
    assert {block.table_header for block in blocks} == {"Year | 2021 | 2022"}


def test_centered_group_label_is_repeated_in_its_rows(parse_blocks):
    cells = [
        ["River", "Site", "Count"],
        *[["Avon", "Weir", "12"], ["", "Mill", "7"], ["Wye", "Ford", "3"], ["", "Lock", "9"]],
    ]
    style = [("SPAN", (0, 1), (0, 2)), ("SPAN", (0, 3), (0, 4)), ("VALIGN", *ALL_CELLS, "MIDDLE")]
    style += [("LINEBELOW", (0, row), (-1, row), 0.5, "black") for row in (0, 2, 4)]
    blocks = parse_blocks("otters.pdf", create_table_pdf(cells, 70, style))
    assert [block.cells[0] for block in blocks] == ["Avon", "Avon", "Wye", "Wye"]


def test_merged_cell_is_repeated_in_cells_but_not_in_text(parse_blocks):
    cells = [["Site", "May", "June"], ["Weir", "closed", ""], ["Mill", "a | b", "4"]]
    style = [("GRID", *ALL_CELLS, 0.5, "black"), ("SPAN", (1, 1), (2, 1))]
    blocks = parse_blocks("visits.pdf", create_table_pdf(cells, 70, style))
    assert list_rows(blocks) == [cells[0], ["Weir", "closed", "closed"], cells[2]]
    assert [block.text for block in blocks] == ["Weir | closed", "Mill | a|b | 4"]


def test_table_with_blank_answer_column_is_detected_between_rules(parse_blocks):
    cells = [["Sample", "Observed colour"], ["Clay", ""], ["Silt", ""], ["Sand", ""]]
    style = [
        (side, (0, n), (-1, n), 0.5, "black") for side, n in [("LINEABOVE", 0), ("LINEBELOW", -1)]
    ]
    style += [("FONTNAME", (0, 0), (-1, 0), "Helvetica-Bold")]
    assert list_rows(parse_blocks("soil.pdf", create_table_pdf(cells, 90, style))) == cells


def test_column_names_above_a_grid_are_its_header(parse_blocks):
    cells = [["", "Spring", "Autumn"], ["Weir", "open", "closed"], ["Mill", "closed", "open"]]
    pdf = create_table_pdf(cells, 70, [("GRID", (0, 1), (-1, -1), 0.5, "black")])
    assert list_rows(parse_blocks("visits.pdf", pdf)) == cells


def test_rotated_table_beside_upright_prose_keeps_its_header(parse_blocks):
    rows = [["Site", "Pike", "Carp"], *([f"Pool {n}", f"{n}.5", f"{n}.7"] for n in range(6))]

    def draw_page(canvas):
        draw_paragraphs(canvas, [PROSE] * 3, left=300, width=220)
        canvas.translate(PAGE_HEIGHT, 0)
        canvas.rotate(90)
        draw_rows(canvas, rows, [200, 300, 400], top=100)
        for top in (88, 104, 202):
            canvas.line(195, PAGE_HEIGHT - top, 440, PAGE_HEIGHT - top)

    assert list_rows(parse_blocks("pools.pdf", draw_pdf(draw_page))) == rows


def test_tables_stacked_in_one_grid_keep_their_own_columns_over_pages(parse_blocks):
    rows = [[f"Holder {n}", f"{n}.5", "", f"{n}00"] for n in range(45)]
    cells = [["Holders in all", "", "45", ""], ["Largest holders", "", "", ""]]
    cells += [["Name", "Share", "", "Votes"], *rows]
    spans = [((0, 0), (1, 0)), ((2, 0), (3, 0)), ((0, 1), (3, 1))]
    spans += [((1, row), (2, row)) for row in range(2, len(cells))]
    style = [("GRID", *ALL_CELLS, 0.5, "black"), *(("SPAN", *span) for span in spans)]
    blocks = parse_blocks("holders.pdf", create_table_pdf(cells, 70, style))
    assert [block.text for block in blocks[:2]] == ["Holders in all | 45", "Largest holders"]
    assert [list(block.cells) for block in blocks[2:]] == [[a, b, d] for a, b, _, d in rows]
    assert {block.table_header for block in blocks[2:]} == {"Name | Share | Votes"}
    assert blocks[-1].locator.page == 2


def test_chart_labels_are_one_caption_outside_the_prose(parse_blocks):
    def draw_page(canvas):
        draw_paragraphs(canvas, [PROSE])
        for index, (year, count) in enumerate([("2020", 40), ("2021", 90), ("2022", 65)]):
            left = 150 + 60 * index
            canvas.rect(left, PAGE_HEIGHT - 260, 30, count, stroke=0, fill=1)
            draw_text(canvas, left + 8, 255 - count, str(count), 10)
            draw_text(canvas, left + 4, 274, year, 10)
        draw_paragraphs(canvas, [PROSE], top=300)

    assert [(b.role, b.text) for b in parse_blocks("otters.pdf", draw_pdf(draw_page))] == [
        ("body", PROSE),
        ("caption", "90\n65\n40\n2020\n2021\n2022"),
        ("body", PROSE),
    ]


def test_two_value_axes_are_not_a_table(parse_blocks):
    rows = [[str(10 * step), f"{25 * step}%"] for step in reversed(range(5))]
    pdf = draw_pdf(lambda canvas: draw_rows(canvas, rows, [100, 400], line_height=25))
    assert list_rows(parse_blocks("chart.pdf", pdf)) == []


def test_aligned_equations_are_not_a_table(parse_blocks):
    rows = [
        ["f(x)", "=", "a + b", "(1)"],
        ["g(x)", "=", "a - b", "(2)"],
        ["h(x)", "=", "ab", "(3)"],
    ]
    pdf = draw_pdf(lambda canvas: draw_rows(canvas, rows, [200, 235, 260, 480]))
    assert {block.role for block in parse_blocks("algebra.pdf", pdf)} == {"body"}


def test_contents_without_dot_leaders_are_not_a_table(parse_blocks):
    rows = [["1", "The river", "3"], ["2", "Its mammals", "18"], ["3", "Its birds", "42"]]
    pdf = draw_pdf(lambda canvas: draw_rows(canvas, rows, [72, 100, 480]))
    assert [(block.role, block.text) for block in parse_blocks("book.pdf", pdf)] == [
        ("contents", " ".join(row)) for row in rows
    ]


def test_justified_lines_with_wide_spaces_are_not_a_table(parse_texts):
    lines = [
        ["wardens counted all of the"],
        ["overwintering", "waterfowl"],
        ["throughout", "neighbouring"],
        ["marshlands", "uninterrupted"],
    ]

    def draw_page(canvas):
        right = 72 + canvas.stringWidth(lines[0][0], "Helvetica", 11)
        for index, words in enumerate(lines):
            draw_text(canvas, 72, 100 + 14 * index, words[0])
            if words[1:]:
                canvas.drawRightString(right, PAGE_HEIGHT - 100 - 14 * index, words[1])

    expected = " ".join(word for words in lines for word in words)
    assert parse_texts("count.pdf", draw_pdf(draw_page)) == [expected]


def test_rows_of_measurements_between_two_rules_stay_apart(parse_blocks):
    cells = [
        ["Site", "Spring", "Autumn"],
        ["Weir", "66.4% (0.8%)", "70.9% (0.9%)"],
        ["Mill", "64.0% (1.6%)", "75.6% (0.4%)"],
        ["Ford", "61.5% (1.8%)", "76.6% (1.0%)"],
    ]
    rules = [
        ("BOX", *ALL_CELLS, 0.5, "black"),
        ("LINEBEFORE", *ALL_CELLS, 0.5, "black"),
        ("LINEBELOW", (0, 0), (-1, 0), 0.5, "black"),
    ]
    assert list_rows(parse_blocks("otters.pdf", create_table_pdf(cells, [100] * 3, rules))) == cells


def create_random_layer(seed):
    """Return a page of unique words and numbers among signs, rules, bars and curves."""
    rng = random.Random(seed)
    spans, top, column_count = [], 20, rng.randint(1, 6)
    density, jitter = rng.choice([0.3, 0.6, 0.95]), rng.choice([0, 3, 20])
    for _ in range(rng.randint(0, 12)):
        top, bold = top + rng.choice([6, 11, 14, 14, 35]), rng.random() < 0.15
        for column in (column for column in range(column_count) if rng.random() < density):
            number, left = 7000 + len(spans), 40 + 60 * column + rng.uniform(0, jitter)
            text = rng.choice([f"Word{number}", f"{number}", f"{number} $", "$", "%", "2020", "="])
            spans.append(
                Span(left, top, left + rng.choice([8, 30, 54, 110]), top + 10, text, 10, bold)
            )
    right, bottom = 40 + 60 * column_count, top + 14
    ys = [22, bottom, *(rng.uniform(15, bottom) for _ in range(3))][: rng.randint(0, 5)]
    rules = [Box(rng.choice([38, 38, 98]), y, right, y) for y in ys]
    rules += [Box(x, 20, x, bottom) for x in range(38, right, 60) if rng.random() < 0.3]
    bars = [Box(x, rng.uniform(30, 100), x + 20, 150) for x in range(50, rng.choice([0, 170]), 30)]
    return PageTextLayer(Box(0, 0, 600, 800), 0, spans, rules, bars)


def test_blocks_keep_every_word_and_number_of_any_page():
    for seed in range(200):
        layer = create_random_layer(seed)
        blocks = BlockBuilder().build_blocks(layer, lambda _: Locator())
        text = " ".join(f"{block.table_header} {block.text}" for block in blocks)
        tokens = [span.text.removesuffix(" $") for span in layer.spans if "7" in span.text]
        assert [token for token in tokens if token not in text] == [], f"{seed=}"
