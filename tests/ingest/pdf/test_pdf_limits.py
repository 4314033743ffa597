import subprocess
import sys

import pytest
from PIL import Image
from reportlab.lib.pdfencrypt import StandardEncryption

from pkb.errors import Reason
from pkb_ingest.parsers import runner
from testkit.samples.pdfs import (
    create_encrypted_pdf,
    create_text_pdf,
    draw_image,
    draw_paragraphs,
    draw_pdf,
    draw_text,
)


def test_pdf_with_only_an_owner_password_is_parsed(parse_texts):
    pdf = create_text_pdf(
        [["Tides rise twice a day."]], encrypt=StandardEncryption("", "own", canCopy=0)
    )
    assert parse_texts("tides.pdf", pdf) == ["Tides rise twice a day."]


@pytest.mark.parametrize(
    ("content", "reason", "cause"),
    [
        (create_encrypted_pdf(), Reason.UNREADABLE, "needs a password"),
        (create_text_pdf([["Cut off."]])[:400], Reason.UNREADABLE, "is corrupt"),
        (create_text_pdf([["Page."]] * 4), Reason.TOO_LARGE, "has 4 pages, and the limit is 3"),
    ],
    ids=["password", "truncated", "pages"],
)
def test_encrypted_truncated_and_oversized_pdfs_are_rejected_with_cause(
    get_parse_error, content, reason, cause
):
    error = get_parse_error("marks.pdf", content, max_pages=3)
    assert error.reason == reason and error.message.startswith(f"marks.pdf {cause}")


def test_blank_pdf_fails_with_no_text_error(ada):
    file = ada.wait_for_file(ada.upload_file("blank.pdf", create_text_pdf([[], []])))
    assert (file["status"], file["error"]) == ("failed", "No text was found in blank.pdf.")


def test_image_on_text_page_gets_placeholder(parse_slices):
    def draw_page(canvas):
        draw_paragraphs(
            canvas, ["The chart below shows the height of the tide at the harbour wall. " * 5]
        )
        draw_image(canvas, Image.new("RGB", (40, 30), "navy"), 72, 300, 300)

    pdf = draw_pdf(lambda canvas: draw_text(canvas, 72, 100, "Contents"), draw_page)
    (result,) = parse_slices("tide.pdf", pdf)
    assert [block.locator.page for block in result.blocks if block.image_id] == [2]
    assert not result.warnings


def test_1500_page_pdf_reports_progress_and_resumes_with_identical_slices(make_source):
    def create_page_drawer(number):
        def draw(canvas):
            draw_text(canvas, 72, 40, "A history of canals", 9)
            if number % 50 == 1:
                draw_text(canvas, 72, 100, f"Chapter {number // 50 + 1}", 20)
            draw_text(canvas, 72, 200, f"Lock {number} lifts the barges by two metres.")
            draw_text(canvas, 290, 810, str(number), 9)

        return draw

    source = make_source("canals.pdf", draw_pdf(*map(create_page_drawer, range(1, 1501))))
    slices = list(runner.parse_source(source))
    assert (slices[0].done, slices[0].total, slices[0].unit) == (32, 1500, "pages")
    # The sentences, the headings, and the running header once.
    assert sum(len(parsed_slice.blocks) for parsed_slice in slices) == 1500 + 30 + 1
    last = slices[-1].blocks[-1]
    assert (last.locator.page, last.heading_path) == (1500, ["Chapter 30"])
    assert list(runner.parse_source(source, slices[40].resume)) == slices[41:]


def test_pdf_parser_does_not_import_ocr_and_ocr_disables_telemetry():
    script = (
        "import sys, pkb_ingest.parsers.pdf\n"
        "assert not {'numpy', 'cv2', 'openvino'} & set(sys.modules)\n"
        "import pkb_ingest.parsers.image.ocr\n"
        "assert 'openvino' in sys.modules and not sys.modules['openvino_telemetry']\n"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
