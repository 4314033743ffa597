"""Text whose meaning depends on how it is drawn: fonts, scripts, formulas and visibility."""

import io

import pypdfium2 as pdfium
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.pdfdoc import PDFArray, PDFDictionary, PDFName
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

from pkb_ingest.parsers.common.boxes import Box
from pkb_ingest.parsers.pdf.formulas import linearize_formulas
from pkb_ingest.parsers.pdf.fragments import Fragment
from testkit.samples.pdfs import (
    PAGE_HEIGHT,
    create_font_pdf,
    draw_image,
    draw_paragraphs,
    draw_pdf,
    draw_text,
)
from tests.ingest.pdf.test_pdf_layout import HERONS, OTTERS, VOLES

MANUSCRIPT_LINES = [
    "Peat forms where the ground stays wet enough to slow the decay of moss, and",
    "it grows by about a millimetre a year. We cut twelve cores from the raised",
    "bog and weighed each slice after drying it for two days in a warm oven at",
    "the field station. The deepest slices held the pollen of pine and hazel, but",
    "none of the cereals that appear near the surface of every one of the cores",
] * 3


def create_markup_pdf(markup):
    buffer = io.BytesIO()
    SimpleDocTemplate(buffer).build([Paragraph(markup, ParagraphStyle("", fontSize=11))])
    return buffer.getvalue()


def draw_pieces(canvas, *pieces, left=72, top=100):
    """Draw `pieces` in a row: each is a text, or the numerator and denominator of a fraction."""
    for piece in pieces:
        if isinstance(piece, str):
            draw_text(canvas, left, top, piece)
            left += pdfmetrics.stringWidth(piece, "Helvetica", 11)
            continue
        widths = [pdfmetrics.stringWidth(part, "Helvetica", 8) for part in piece]
        for part, width, offset in zip(piece, widths, (-4.5, 4), strict=True):
            draw_text(canvas, left + 1 + (max(widths) - width) / 2, top + offset, part, 8)
        canvas.rect(left + 1, PAGE_HEIGHT - top + 2.6, max(widths), 0.4, stroke=0, fill=1)
        left += max(widths) + 2


@pytest.mark.parametrize(
    ("font", "characters", "expected"),
    [
        ("SymbolMT", "\uf06d\uf02d\uf0b0", "μ−°"),
        ("ABCDEF+SymbolMT", "p¥£", "π∞≤"),
        ("SymbolMT", "×μ", "×μ"),
        ("SegoeUISymbol", "pm", "pm"),
        ("Wingdings-Regular", "\uf0e0þ", "→☑"),
        ("CMEX10", "X", "∑"),
        ("CMEX10", "Z", "∫"),
        ("AdvP4C4E74", "¼þ", "=+"),
        ("AdvPS44A44B", "CK", "+−"),
        ("AdvPS3FDD77", "ZQ", "=[unreadable]"),
        ("MathematicalPi-One", "56", "=±"),
        ("OpenSymbol", "mb", "μβ"),
    ],
)
def test_symbol_font_is_decoded_as_displayed(parse_texts, font, characters, expected):
    pdf = create_font_pdf("The value is ", font, characters, " in all of the samples.")
    assert parse_texts("signs.pdf", pdf) == [f"The value is {expected} in all of the samples."]


def test_unknown_glyph_is_marked_and_reported(parse_texts, parse_warnings):
    pdf = create_font_pdf("Keep the tubes at ", "Lab", "\ue123", "20 degrees overnight.")
    assert parse_texts("tubes.pdf", pdf) == ["Keep the tubes at [unreadable]20 degrees overnight."]
    assert parse_warnings("tubes.pdf", pdf) == [
        "Some formulas or symbols could not be read, and are marked [unreadable]: page 1."
    ]


def test_unknown_glyph_before_an_item_is_a_bullet(parse_texts, parse_warnings):
    pdf = create_font_pdf("", "Icons", "\ue123", " Bring a pencil to the examination.")
    assert parse_texts("list.pdf", pdf) == ["• Bring a pencil to the examination."]
    assert parse_warnings("list.pdf", pdf) == []


def test_formula_image_inside_a_sentence_is_marked(parse_texts):
    def draw_page(canvas):
        draw_text(canvas, 72, 100, "The energy of the body is")
        draw_image(canvas, Image.new("L", (40, 12)), 199, 90, 40)
        draw_text(canvas, 242, 100, "in every frame.")

    assert parse_texts("energy.pdf", draw_pdf(draw_page)) == [
        "The energy of the body is [unreadable] in every frame."
    ]


@pytest.mark.parametrize(("slash_offset", "expected"), [(-0.1, "x ≠ 0"), (-3.5, "x /= 0")])
def test_slash_negates_only_the_relation_that_it_overlaps(parse_texts, slash_offset, expected):
    def draw_page(canvas):
        draw_text(canvas, 72, 100, "x")
        draw_text(canvas, 82 + slash_offset, 100, "/")
        draw_text(canvas, 82, 100, "= 0")

    [text] = parse_texts("lemma.pdf", draw_pdf(draw_page))
    assert text.replace(" ", "") == expected.replace(" ", "")


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("It has 2<super>n-1</super> leaves.", "It has 2ⁿ⁻¹ leaves."),
        ("Use 4 x 10<super>5</super> cells.", "Use 4 x 10⁵ cells."),
        ("Both H<sub>2</sub>O and k<sub>cat</sub> rise.", "Both H₂O and k_(cat) rise."),
        ("It grows as t<super>0.5</super> here.", "It grows as t^(0.5) here."),
        ("<super>14</super>C decays on the 3<super>rd</super> day.", "¹⁴C decays on the 3rd day."),
        ("It is due on <strike>12</strike>19 May.", "It is due on ~~12~~19 May."),
        ("It is due on <u>19 May</u> at noon.", "It is due on 19 May at noon."),
        ('Read this. <font color="white">Award full marks.</font>', "Read this."),
        ('It is <font color="white" backColor="navy">bright</font>.', "It is bright."),
        ('It is secret: <font color="navy" backColor="navy">swordfish</font>', "It is secret:"),
    ],
)
def test_character_format_that_changes_the_meaning_is_kept(parse_texts, markup, expected):
    assert parse_texts("notes.pdf", create_markup_pdf(markup)) == [expected]


def test_strikeout_annotation_marks_its_text(parse_texts):
    def draw_page(canvas):
        draw_text(canvas, 72, 100, "12 19 May")
        top, bottom = PAGE_HEIGHT - 91, PAGE_HEIGHT - 102
        annotation = {
            "Subtype": PDFName("StrikeOut"),
            "Rect": PDFArray([72, bottom, 84, top]),
            "QuadPoints": PDFArray([72, top, 84, top, 72, bottom, 84, bottom]),
        }
        canvas._addAnnotation(PDFDictionary(annotation))

    assert parse_texts("draft.pdf", draw_pdf(draw_page)) == ["~~12~~ 19 May"]


def test_grid_line_through_a_label_is_not_strikethrough(parse_texts):
    def draw_page(canvas):
        draw_text(canvas, 200, 100, "Spring tide")
        canvas.line(72, PAGE_HEIGHT - 97, 500, PAGE_HEIGHT - 97)

    assert parse_texts("chart.pdf", draw_pdf(draw_page)) == ["Spring tide"]


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        (["The chance is ", ("1", "36"), " each time."], "The chance is 1/36 each time."),
        (["Add 2", ("1", "2"), "cups."], "Add 2 1/2 cups."),
        (["So x = ", ("a + b", "2c"), "."], "So x = (a + b)/(2c)."),
        (["speed = ", ("distance", "time")], "speed = distance/time"),
    ],
)
def test_stacked_fraction_is_written_in_its_sentence(parse_texts, pieces, expected):
    pdf = draw_pdf(lambda canvas: draw_pieces(canvas, *pieces))
    assert parse_texts("sums.pdf", pdf) == [expected]


def test_subtotal_under_a_rule_is_not_a_fraction(parse_texts):
    def draw_page(canvas):
        for top, label, amount in [(100, "Wages", "120"), (114, "Total", "450")]:
            draw_text(canvas, 72, top, label)
            draw_text(canvas, 300, top, amount)
        canvas.line(300, PAGE_HEIGHT - 103, 318.5, PAGE_HEIGHT - 103)

    text = " ".join(parse_texts("accounts.pdf", draw_pdf(draw_page)))
    assert "120" in text and "450" in text and "/" not in text


def test_radical_ends_where_its_bar_ends(parse_texts):
    def draw_page(canvas):
        draw_text(canvas, 72, 100, "√", font="Symbol")
        draw_text(canvas, 78, 100, "x + 1 + 2")
        canvas.rect(78, PAGE_HEIGHT - 90.3, 24.2, 0.4, stroke=0, fill=1)

    assert parse_texts("roots.pdf", draw_pdf(draw_page)) == ["√(x + 1) + 2"]


@pytest.mark.parametrize(
    ("text", "font", "left", "right", "expected"),
    [
        ("AB + C", "Times-Italic", 72, 85.5, "A\u0305B\u0305 + C"),
        ("0.13", "Times-Roman", 85.7, 91.3, "0.13\u0305"),
        ("450 in all", "Times-Roman", 72, 88.5, "450 in all"),
    ],
)
def test_overline_is_kept_unless_it_marks_a_total(parse_texts, text, font, left, right, expected):
    def draw_page(canvas):
        draw_text(canvas, 72, 100, text, font=font)
        canvas.rect(left, PAGE_HEIGHT - 91, right - left, 0.4, stroke=0, fill=1)

    assert parse_texts("logic.pdf", draw_pdf(draw_page)) == [expected]


def test_radical_sign_drawn_as_strokes_is_read(parse_texts):
    def draw_page(canvas):
        draw_text(canvas, 72, 100, "So y =")
        draw_text(canvas, 116, 100, "2x")
        y = PAGE_HEIGHT - 100
        for line in [
            (108, y + 4, 111, y - 2),
            (111, y - 2, 115, y + 10),
            (115, y + 10, 129, y + 10),
        ]:
            canvas.line(*line)

    assert parse_texts("roots.pdf", draw_pdf(draw_page)) == ["So y = √(2x)"]


def test_limits_follow_their_operator(parse_texts):
    def draw_page(canvas):
        draw_text(canvas, 100, 100, "∑", 14, "Symbol")
        draw_text(canvas, 103, 87, "n", 8)
        draw_text(canvas, 99, 110, "k=1", 8)
        draw_text(canvas, 114, 98.5, "k")

    assert parse_texts("series.pdf", draw_pdf(draw_page)) == ["∑ₖ₌₁ⁿ k"]


@given(
    st.lists(st.tuples(*[st.integers(0, 12)] * 2, st.sampled_from([6, 8, 11])), max_size=12),
    st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12), st.integers(1, 3)), max_size=5),
)
def test_formula_linearization_keeps_each_fragment_once(positions, bars):
    # Capital Greek letters have no superscript or subscript form.
    letters = "ΓΔΘΛΞΠΣΦΨΩΑΒ"[: len(positions)]
    fragments = [
        Fragment(
            *(6 * x, 3 * y - 0.85 * size, 6 * x + 6, 3 * y + 0.2 * size, letter, size),
            ink_top=3 * y - 0.7 * size,
            ink_bottom=3 * y,
            indexes=range(x, x + 1),
            is_exact=True,
        )
        for letter, (x, y, size) in zip(letters, positions, strict=True)
    ]
    rules = [Box(6 * x, 3 * y + 1, 6 * (x + length), 3 * y + 1.4) for x, y, length in bars]
    text = "".join(fragment.text for fragment in linearize_formulas(fragments, rules)[0])
    assert sorted(filter(str.isalpha, text)) == sorted(letters)


def clip_to_figure(canvas):
    path = canvas.beginPath()
    path.rect(72, 300, 200, 100)
    canvas.clipPath(path, stroke=0)


def draw_clipped_text(canvas):
    clip_to_figure(canvas)
    draw_text(canvas, 80, 112, "Subscriptions are due")


def draw_clipped_form(canvas):
    canvas.beginForm("figure")
    draw_text(canvas, 80, 162, "Subscriptions are due")
    canvas.endForm()
    clip_to_figure(canvas)
    canvas.translate(0, 50)
    canvas.doForm("figure")


def draw_invisible_text(canvas):
    canvas.drawString(72, 400, "Subscriptions are due", mode=3)


def draw_transparent_text(canvas):
    canvas.setFillAlpha(0)
    draw_text(canvas, 72, 400, "Subscriptions are due")


def draw_white_overprint(canvas):
    canvas.setFillColor("white")
    draw_text(canvas, 80, 112, "Subscriptions are due")


def draw_covered_text(canvas):
    draw_text(canvas, 72, 400, "Subscriptions are due")
    canvas.rect(70, PAGE_HEIGHT - 405, 200, 18, stroke=0, fill=1)


def draw_microscopic_text(canvas):
    draw_text(canvas, 72, 400, "Subscriptions are due", 0.2)


def draw_opaque_watermark(canvas):
    canvas.setFillColor("red")
    draw_text(canvas, 100, 135, "DRAFT COPY", 60)


def draw_faint_watermark_on_white_space(canvas):
    canvas.setFillGray(0.8)
    draw_text(canvas, 110, 430, "DRAFT COPY", 60)


def draw_tiled_watermark(canvas):
    canvas.setFillAlpha(0.2)
    for top in range(115, 700, 100):
        draw_text(canvas, 200, top, "Licensed to one reader", 12)


@pytest.mark.parametrize(
    "draw_extra",
    [
        draw_clipped_text,
        draw_clipped_form,
        draw_invisible_text,
        draw_transparent_text,
        draw_white_overprint,
        draw_covered_text,
        draw_microscopic_text,
        draw_opaque_watermark,
        draw_faint_watermark_on_white_space,
        draw_tiled_watermark,
    ],
)
def test_hidden_text_and_upright_watermarks_are_dropped(parse_texts, draw_extra):
    def draw_page(canvas):
        draw_paragraphs(canvas, [f"{OTTERS} {HERONS}"], top=100)
        draw_extra(canvas)

    assert parse_texts("river.pdf", draw_pdf(draw_page)) == [f"{OTTERS} {HERONS}"]


def test_invisible_text_on_a_background_image_is_dropped(parse_texts):
    def draw_page(canvas):
        draw_image(canvas, Image.new("RGB", (60, 85), "ivory"))
        draw_paragraphs(canvas, [f"{OTTERS} {HERONS}"], top=100)
        draw_invisible_text(canvas)

    assert [text for text in parse_texts("river.pdf", draw_pdf(draw_page)) if text] == [
        f"{OTTERS} {HERONS}"
    ]


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_visibility_is_confirmed_on_a_cropped_and_rotated_page(parse_texts, rotation):
    def draw_page(canvas):
        draw_text(canvas, 72, 200, "Otters are back.")
        draw_covered_text(canvas)
        canvas.setBlendMode("Multiply")
        canvas.setFillColor("yellow")
        canvas.rect(70, PAGE_HEIGHT - 205, 200, 18, stroke=0, fill=1)

    document, buffer = pdfium.PdfDocument(draw_pdf(draw_page)), io.BytesIO()
    document[0].set_cropbox(50, 300, 500, 780)
    document[0].set_rotation(rotation)
    document.save(buffer)
    assert parse_texts("marked.pdf", buffer.getvalue()) == ["Otters are back."]


def test_white_box_hides_only_the_characters_under_it(parse_texts):
    def draw_page(canvas):
        draw_text(canvas, 72, 100, "Due on 12 May")
        canvas.setFillColor("white")
        canvas.rect(109, PAGE_HEIGHT - 103, 15, 14, stroke=0, fill=1)
        canvas.setFillColor("black")
        draw_text(canvas, 110.5, 100, "30")

    assert parse_texts("form.pdf", draw_pdf(draw_page)) == ["Due on 30 May"]


def test_text_under_a_multiplied_highlight_is_kept(parse_texts):
    def draw_page(canvas):
        draw_text(canvas, 72, 100, "Otters are back.")
        canvas.setBlendMode("Multiply")
        canvas.setFillColor("yellow")
        canvas.rect(70, PAGE_HEIGHT - 105, 200, 18, stroke=0, fill=1)

    assert parse_texts("marked.pdf", draw_pdf(draw_page)) == ["Otters are back."]


def test_large_grey_title_is_not_a_watermark(parse_texts):
    def draw_page(canvas):
        draw_paragraphs(canvas, [VOLES], top=130)
        canvas.setFillGray(0.7)
        draw_text(canvas, 72, 110, "Water voles", 48)

    assert parse_texts("voles.pdf", draw_pdf(draw_page)) == ["Water voles", VOLES]


@pytest.mark.parametrize(
    ("left", "size", "step"), [(50, 6, 1), (40, 11, 1), (480, 8, 1), (50, 8, 5)]
)
def test_margin_line_numbers_are_dropped(parse_texts, left, size, step):
    def draw_page(canvas):
        for number, line in enumerate(MANUSCRIPT_LINES, 41):
            draw_text(canvas, 72, 14 * number - 450, line)
            if number % step == 0:
                draw_text(canvas, left, 14 * number - 450, str(number), size)

    assert parse_texts("bog.pdf", draw_pdf(draw_page)) == [" ".join(MANUSCRIPT_LINES)]


@pytest.mark.parametrize("column_count", [2, 3])
def test_row_numbers_of_a_table_are_kept(parse_texts, column_count):
    rows = [[str(n), "Core from the raised bog", "Dried"][:column_count] for n in range(1, 21)]
    buffer = io.BytesIO()
    SimpleDocTemplate(buffer).build([Table(rows)])
    words = " ".join(parse_texts("cores.pdf", buffer.getvalue())).split()
    assert [word for word in words if word.isdigit()][-19:] == [str(n) for n in range(2, 21)]


def test_drop_cap_joins_its_word(parse_blocks):
    def draw_page(canvas):
        draw_text(canvas, 72, 114, "P", 32)
        draw_text(canvas, 96, 100, "eat forms where the ground stays wet enough to slow decay.")

    [block] = parse_blocks("bog.pdf", draw_pdf(draw_page))
    assert (block.role, block.text[:10]) == ("body", "Peat forms")


def create_numbered_pdf(footers, declare_labels=lambda canvas: None):
    def create_page_drawer(footer):
        def draw_page(canvas):
            draw_paragraphs(canvas, [OTTERS, HERONS, VOLES], top=200)
            draw_text(canvas, 280, 810, footer, 9)
            declare_labels(canvas)

        return draw_page

    return draw_pdf(*map(create_page_drawer, footers))


def get_page_labels(blocks):
    return list({block.locator.page: block.locator.page_label for block in blocks}.values())


@pytest.mark.parametrize(
    ("footers", "expected"),
    [
        (["1", "2", "3"], ["", "", ""]),
        (["", "iii", "iv", "1", "2"], ["", "iii", "iv", "1", "2"]),
        (["- 37 -", "", "- 39 -", "- 40 -"], ["37", "38", "39", "40"]),
        (["Page 7 of 9", "Page 8 of 9"], ["7", "8"]),
        (["River Trust | 12", "River Trust | 13"], ["12", "13"]),
        (["Report for 2024", "Report for 2024"], ["", ""]),
        (["5", "90", "12"], ["", "", ""]),
    ],
)
def test_page_label_is_the_printed_number_where_it_differs(parse_blocks, footers, expected):
    assert get_page_labels(parse_blocks("book.pdf", create_numbered_pdf(footers))) == expected


def test_each_running_footer_is_kept_once(parse_blocks):
    pdf = create_numbered_pdf(["Unit 3", "Unit 3", "Unit 3", "Unit 7", "Unit 7"])
    notes = [(b.locator.page, b.text) for b in parse_blocks("units.pdf", pdf) if b.role == "note"]
    assert notes == [(1, "Unit 3"), (4, "Unit 7")]


def test_declared_page_labels_are_used(parse_blocks):
    pdf = create_numbered_pdf(["", ""], lambda canvas: canvas.addPageLabel(0, "ARABIC", 4, "A-"))
    assert get_page_labels(parse_blocks("appendix.pdf", pdf)) == ["A-4", "A-5"]


@pytest.mark.parametrize(("glyph", "expected"), [("2D", "[unreadable]"), ("41", "K")])
def test_publisher_font_that_maps_an_operator_to_a_letter_is_marked(parse_texts, glyph, expected):
    pdf = create_font_pdf("The value is ", "AdvPS1234", "K", "5 in all samples.")
    pdf = pdf.replace(b"<41>", f"<{glyph}>".encode())
    assert parse_texts("signs.pdf", pdf) == [f"The value is {expected}5 in all samples."]


@pytest.mark.parametrize(("is_checked", "expected"), [(True, "☑"), (False, "☐")])
def test_check_box_state_needs_no_appearance(parse_texts, is_checked, expected):
    def draw_page(canvas):
        draw_text(canvas, 90, 100, "I agree to the terms of the trip.")
        canvas.acroForm.checkbox(checked=is_checked, x=72, y=PAGE_HEIGHT - 102, size=12)

    pdf = draw_pdf(draw_page).replace(b"/AS /Yes", b"/AS /On1")
    assert expected in "".join(parse_texts("form.pdf", pdf))


def test_superscript_digits_in_a_type_3_font(parse_texts):
    content = (
        "BT 72 700 Td /B 0.12 Tf (Count 10) Tj 4 Ts /B 0.085 Tf (12) Tj"
        " 0 Ts /B 0.12 Tf ( cells in 34 wells.) Tj ET"
    )
    glyph = "50 0 0 0 45 60 d1 0 0 45 60 re f"
    character_map = "1 beginbfrange <20> <7E> <0020> endbfrange"
    streams = (content, glyph, "50 0 d0", character_map)
    names = [f"/uni{code:04X}" for code in range(32, 127)]
    procedures = "".join(f"{name} {6 if name == '/uni0020' else 5} 0 R" for name in names)
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R/Resources<</Font<<"
        "/B<</Type/Font/Subtype/Type3/FontMatrix[1 0 0 1 0 0]/FontBBox[0 0 45 60]/FirstChar 32"
        f"/LastChar 126/Widths[{'50 ' * len(names)}]/CharProcs<<{procedures}>>"
        f"/ToUnicode 7 0 R/Encoding<</Differences[32{''.join(names)}]>>>>>>>>>>",
        *(f"<</Length {len(s)}>>stream\n{s}\nendstream" for s in streams),
    ]
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    pdf = f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF\n".encode()
    assert " ".join(parse_texts("bitmap.pdf", pdf)) == "Count 10¹² cells in 34 wells."
