import random
import shutil
import subprocess

import pypdfium2 as pdfium
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont, ImageOps

from pkb.errors import Reason
from pkb_ingest.parsers.pdf.characters import FIRST_GLYPH_CODE
from pkb_ingest.parsers.pdf.glyph_mapping import decode_texts
from testkit.samples.images import encode_image, render_text_image
from testkit.samples.pdfs import (
    create_text_pdf,
    create_unmapped_font_pdf,
    draw_image,
    draw_paragraphs,
    draw_pdf,
    draw_text,
    rasterize_pdf,
)

LINE = "Measure your shadow at noon."


def contains_point(block, x, y):
    left, top, right, bottom = block.locator.bbox
    return left < x < right and top < y < bottom and (right - left) * (bottom - top) < 0.3


def create_note_image():
    """Return a white image with LINE in its top left corner."""
    card = Image.new("RGB", (800, 400), "white")
    card.paste(render_text_image([LINE]))
    return card


@pytest.mark.parametrize(("orientation", "stored_angle"), [(1, 0), (3, 180), (6, 90), (8, 270)])
def test_ocr_applies_exif_orientation(parse_blocks, orientation, stored_angle):
    exif = Image.Exif()
    exif[0x0112] = orientation
    [block] = parse_blocks(
        "IMG.jpg",
        encode_image(create_note_image().rotate(stored_angle, expand=True), "jpg", exif=exif),
    )
    assert (block.text, block.locator.kind) == (LINE, "image_region") and contains_point(
        block, 0.3, 0.21
    )


@pytest.mark.parametrize(("angle", "point"), [(90, (0.21, 0.7)), (180, (0.7, 0.79))])
def test_rotated_image_is_recognized_with_bbox_in_display_coordinates(parse_blocks, angle, point):
    [block] = parse_blocks(
        "card.webp", encode_image(create_note_image().rotate(angle, expand=True), "webp")
    )
    assert block.text == LINE and contains_point(block, *point)


@pytest.mark.parametrize("color", ["black", "white"])
def test_text_on_transparent_background_is_recognized(parse_texts, color):
    drawing = Image.new("RGBA", create_note_image().size, color)
    drawing.putalpha(ImageOps.invert(create_note_image().convert("L")))
    assert parse_texts("label.png", encode_image(drawing, "png")) == [LINE]


@pytest.mark.parametrize(("mode", "format"), [("CMYK", "jpg"), ("P", "png"), ("I;16", "png")])
def test_cmyk_palette_and_16_bit_images_are_recognized(parse_texts, mode, format):
    grey = create_note_image().convert("L").point(lambda value: max(40, value))
    wide_range = grey.convert("I").point(lambda value: value * 257)
    image = (wide_range if mode == "I;16" else grey).convert(mode)
    assert parse_texts(f"card.{format}", encode_image(image, format)) == [LINE]


def test_tall_image_loses_no_line_at_tile_boundaries(parse_texts):
    screenshot, font = Image.new("RGB", (400, 5000), "white"), ImageFont.load_default(22)
    messages = [f"Message {number} came." for number in range(32)]
    for number, message in enumerate(messages):
        ImageDraw.Draw(screenshot).text((20, 140 + 151 * number), message, "black", font)
    assert " ".join(parse_texts("chat.png", encode_image(screenshot, "png"))) == " ".join(messages)


def test_50_megapixel_image_is_recognized(parse_blocks):
    photo = Image.new("L", (8660, 5774), "white")
    photo.paste(render_text_image([LINE], 150).convert("L"), (4000, 4000))
    [block] = parse_blocks("board.jpg", encode_image(photo, "jpg"))
    assert block.text == LINE and contains_point(block, 0.6, 0.76)


def test_chinese_text_is_recognized(parse_texts):
    command = ["fc-list", ":lang=zh-cn", "--format=%{file}\n"]
    fonts = shutil.which("fc-list") and subprocess.check_output(command, text=True).splitlines()
    if not fonts:
        pytest.skip("No Chinese font is installed to draw the image with.")
    image = Image.new("RGB", (600, 120), "white")
    font = ImageFont.truetype(min(fonts), 30)
    ImageDraw.Draw(image).text((40, 40), "退课申请将在周五中午截止", "black", font)
    assert parse_texts("截图.png", encode_image(image, "png")) == ["退课申请将在周五中午截止"]


def test_blank_truncated_and_oversized_images_are_rejected_with_cause(get_parse_error):
    png = encode_image(create_note_image(), "png")
    blank = get_parse_error("wall.png", encode_image(Image.new("RGB", (300, 200), "white"), "png"))
    assert blank.message == "wall.png is an image with no readable text."
    assert get_parse_error("cut.png", png[: len(png) // 2]).message.startswith("cut.png is corrupt")
    # The file is also truncated, which shows that the size is checked from the header alone.
    large = get_parse_error("big.png", png[:100], max_pixels=300_000)
    assert large.reason == Reason.TOO_LARGE
    assert large.message.startswith("big.png has 800 by 400 pixels, and the limit is 300,000")


def test_ocr_runs_only_on_scanned_pages_and_ends_the_slice(parse_slices):
    def draw_scanned_page(canvas):
        draw_image(canvas, create_note_image())
        draw_text(canvas, 72, 700, "Received on Monday.")

    pdf = draw_pdf(
        lambda canvas: draw_paragraphs(canvas, ["The coach leaves at eight."]),
        draw_scanned_page,
        lambda canvas: draw_image(canvas, Image.new("RGB", (60, 80), "green")),
        lambda canvas: draw_paragraphs(canvas, ["We are back by five."]),
    )
    slices = parse_slices("trip.pdf", pdf)
    assert [[(b.locator.page, b.text) for b in parsed_slice.blocks] for parsed_slice in slices] == [
        [(1, "The coach leaves at eight."), (2, LINE), (2, "Received on Monday.")],
        [],
        [(4, "We are back by five.")],
    ]
    assert [warning.text for warning in slices[-1].warnings] == [
        "Only images, with no readable text: page 3."
    ]


def test_hidden_text_layer_is_used_instead_of_ocr(parse_texts):
    def draw_page(canvas):
        draw_image(canvas, create_note_image())
        text = canvas.beginText(48, 775)
        text.setTextRenderMode(3)
        text.setFont("Helvetica", 24)
        text.textLine("Measure your shadow at NOON.")
        canvas.drawText(text)

    assert parse_texts("scan.pdf", draw_pdf(draw_page)) == ["Measure your shadow at NOON."]


def test_hidden_text_layer_that_contradicts_the_scan_is_replaced(parse_texts):
    sentence = "The ferry leaves the north quay every morning."
    with pdfium.PdfDocument(create_text_pdf([[sentence]])) as document:
        scan = document[0].render(2).to_pil()

    def draw_page(canvas):
        draw_image(canvas, scan)
        canvas.drawString(72, 759, "ZQR AS HH BEXR LG) F Je Fay aie, EA eit", mode=3)

    assert parse_texts("scan.pdf", draw_pdf(draw_page)) == [sentence]


def test_scanned_columns_are_in_reading_order(parse_texts):
    left = "The ferry leaves the north quay every morning and calls at three islands before noon."
    right = "Tickets are sold on board and children under twelve travel free with their parents."

    def draw_page(canvas):
        draw_paragraphs(canvas, [left], 72, 100, 200, 13)
        draw_paragraphs(canvas, [right], 310, 100, 200, 13)

    assert parse_texts("ferry.pdf", rasterize_pdf(draw_pdf(draw_page))) == [left, right]


def test_scanned_page_is_searchable_with_page_and_bbox(ada):
    ada.add_file(
        "kit.pdf", rasterize_pdf(create_text_pdf([["Please pack a warm scarf and spare socks."]]))
    )
    [hit] = ada.search("warm scarf")["results"]
    assert hit["content"] == "Please pack a warm scarf and spare socks."
    assert hit["location"]["page"] == 1
    assert hit["location"]["bbox"] == pytest.approx([0.12, 0.087, 0.47, 0.103], abs=0.015)


def test_font_without_unicode_mapping_is_decoded_by_ocr(parse_texts):
    lines = [
        "The keeper winds the clock of the lighthouse each night,",
        "and then he trims the wicks and wipes the great lens clean,",
        "so that the ships can see the light when the tide is high.",
    ]
    assert parse_texts("keeper.pdf", create_unmapped_font_pdf(lines)) == [" ".join(lines)]


@given(st.integers(), st.sampled_from([1, 26]))
def test_decoding_needs_few_ocr_calls_unless_glyphs_share_a_code(seed, code_count):
    rng = random.Random(seed)
    words = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=n)) for n in range(30, 130)]
    expected = {
        "".join(chr(FIRST_GLYPH_CODE + ord(c) % code_count) for c in word): word for word in words
    }
    ocr_inputs = []
    assert (
        decode_texts(
            expected, lambda texts: ocr_inputs.extend(texts) or [expected[t] for t in texts]
        )
        == expected
    )
    assert len(ocr_inputs) < 10 if code_count == 26 else len(ocr_inputs) == len(words)
