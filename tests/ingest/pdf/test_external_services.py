"""Integration with the optional external services: MinerU, the vision endpoint and LibreOffice."""

import io
import shutil

import pytest
from PIL import Image

from pkb.errors import PkbError, Reason
from pkb_ingest.content import rendering
from pkb_ingest.parsers import runner
from pkb_ingest.parsers.remote import mineru as mineru_parser
from pkb_ingest.parsers.remote import vision as vision_client
from pkb_ingest.parsers.remote.vision import UNAVAILABLE_WARNING
from testkit.member import KB
from testkit.polling import wait_until
from testkit.samples.formats import SAMPLES
from testkit.samples.images import encode_image
from testkit.samples.pdfs import (
    create_encrypted_pdf,
    create_text_pdf,
    draw_image,
    draw_paragraphs,
    draw_pdf,
)
from tests.ingest.pdf.mocks import MockVision, create_node

KITES = "Kites were all but gone from these hills a century ago, and are common again now. " * 3
BBOX = [0.1, 0.2, 0.8, 0.3]


def draw_illustrated_page(canvas):
    draw_paragraphs(canvas, [KITES])
    draw_image(canvas, Image.new("RGB", (40, 30), "red"), 100, 300, 300)


def create_office_file(extension):
    return SAMPLES[extension].content()


def test_mineru_blocks_keep_roles_heading_paths_and_bboxes(parse_blocks, mineru):
    table = "<table><tr><td>Bird</td><td>Pairs</td></tr><tr><td>Kite</td><td>40</td></tr></table>"
    formula = [{"type": "text", "content": "So "}, {"type": "equation_inline", "content": "n^2"}]
    mineru.pages = [
        [
            create_node("header", "Bird report"),
            create_node("doc_title", "Raptors", level=1),
            create_node("paragraph_title", "Counts", level=2),
            create_node(
                "table",
                [create_node("table_caption", "Table 1"), create_node("table_body", table)],
                bbox=BBOX,
            ),
            create_node(
                "list",
                [
                    create_node("text", "- Spring"),
                    create_node("list", [create_node("text", formula)]),
                ],
            ),
            create_node("page_footnote", "By wardens."),
        ]
    ]
    blocks = parse_blocks("birds.pdf", create_text_pdf([["x"]]), mineru_url=mineru.url)
    assert [(block.role, block.text) for block in blocks] == [
        ("heading", "Raptors"),
        ("heading", "Counts"),
        ("caption", "Table 1"),
        ("table", "Kite | 40"),
        ("body", "- Spring"),
        ("body", "So $n^2$"),
        ("note", "By wardens."),
    ]
    row = blocks[3]
    assert (row.table_header, row.heading_path) == ("Bird | Pairs", ["Raptors", "Counts"])
    assert (row.locator.page, row.locator.bbox) == (1, pytest.approx(BBOX))
    assert [name for name, _ in mineru.received] == ["document.pdf"]


@pytest.mark.parametrize(
    ("extension", "field", "value"),
    [("pptx", "slide", 2), ("xls", "sheet", "Costs"), ("docx", "group_id", "section-2")],
)
def test_office_file_parsed_by_mineru_has_section_locator(
    parse_blocks, mineru, extension, field, value
):
    mineru.pages = [
        [create_node("paragraph_title", title, level=2), create_node("text", "Words.")]
        for title in ("Plans", "Costs")
    ]
    last = parse_blocks(f"trip.{extension}", create_office_file(extension), mineru_url=mineru.url)[
        -1
    ]
    assert (last.locator.kind, getattr(last.locator, field)) == ("mineru_section", value)


def test_long_pdf_is_split_into_tasks_and_resumes_after_client_or_server_restart(
    make_source, mineru, monkeypatch
):
    monkeypatch.setattr(mineru_parser, "POLL_TIMEOUT_SECONDS", 0)
    pdf = create_text_pdf([[f"Lock {number}"] for number in range(1, 41)])
    source = make_source("canals.pdf", pdf, mineru_url=mineru.url)
    first = next(runner.parse_source(source))
    assert (first.done, first.total, first.blocks[-1].text) == (32, 40, "Lock 32")

    mineru.is_busy = True
    pending = next(runner.parse_source(source, first.resume))
    pending = next(runner.parse_source(source, pending.resume))
    assert (pending.done, len(mineru.received)) == (32, 2)

    mineru.is_busy, mineru.tasks = False, {}
    [last] = runner.parse_source(source, pending.resume)
    assert [(b.locator.page, b.text) for b in last.blocks] == [
        (n, f"Lock {n}") for n in range(33, 41)
    ]


def test_mineru_task_is_cancelled_after_timeout(get_parse_error, mineru, monkeypatch):
    monkeypatch.setattr(mineru_parser, "POLL_TIMEOUT_SECONDS", 0)
    monkeypatch.setattr(mineru_parser, "TASK_TIMEOUT_SECONDS", 0)
    mineru.is_busy = True
    error = get_parse_error("a.pdf", create_text_pdf([["x"]]), mineru_url=mineru.url)
    assert (error.reason, mineru.tasks) == (Reason.UNAVAILABLE, {})


@pytest.mark.parametrize(
    ("mock_state", "reason", "cause"),
    [
        ({"is_down": True}, Reason.UNAVAILABLE, "is unreachable"),
        ({"error": "engine_dead"}, Reason.UNAVAILABLE, "stopped before it had finished"),
        ({"error": "parse_failed"}, Reason.UNREADABLE, "MinerU could not read a.pdf"),
        ({"pages": [[{"text": "another format"}]]}, Reason.UNAVAILABLE, "MinerU 4 format"),
    ],
)
def test_mineru_errors_name_cause_without_server_paths(
    get_parse_error, mineru, mock_state, reason, cause
):
    vars(mineru).update(mock_state)
    error = get_parse_error("a.pdf", create_text_pdf([["x"]]), mineru_url=mineru.url)
    assert error.reason == reason and cause in error.message and "/srv" not in error.message


@pytest.mark.parametrize("version", ["3.4.5", "4.0.12", "5.0.0"])
def test_unsupported_mineru_version_is_named_and_receives_no_file(get_parse_error, mineru, version):
    mineru.version = version
    error = get_parse_error("a.pdf", create_text_pdf([["x"]]), mineru_url=mineru.url)
    assert f"has version {version}, and 4.1" in error.message
    assert mineru.received == []


def test_pages_that_mineru_splits_or_rotates_are_located_in_the_original(parse_blocks, mineru):
    mineru.pages = [[create_node("text", text, bbox=BBOX)] for text in ("Top", "Bottom", "Next")]
    mineru.extensions = {"mineru_source_transforms": {"2": [[-1, 0, 1], [0, -1, 1], [0, 0, 1]]}}
    mineru.pagination_plan = {"page_mappings": [{"source_page_index": n} for n in (0, 0, 1)]}
    blocks = parse_blocks("a.pdf", create_text_pdf([["x"], ["y"]]), mineru_url=mineru.url)
    assert [(block.locator.page, list(block.locator.bbox)) for block in blocks] == [
        (1, [0, 0, 1, 1]),
        (1, [0, 0, 1, 1]),
        (2, [0.2, 0.7, 0.9, 0.8]),
    ]
    mineru.pagination_plan = {"cuts": [0, 10, 30, 40], "height_px": 40}
    image = encode_image(Image.new("RGB", (10, 40)), "png")
    blocks = parse_blocks("a.png", image, mineru_url=mineru.url)
    assert list(blocks[1].locator.bbox) == [0, 0.25, 1, 0.75]


def test_file_over_local_limits_is_not_sent_to_mineru(get_parse_error, mineru):
    options = {"mineru_url": mineru.url, "max_pixels": 99, "max_archive_members": 2}
    assert "needs a password" in get_parse_error("a.pdf", create_encrypted_pdf(), **options).message
    image = encode_image(Image.new("RGB", (10, 10)), "png")
    assert get_parse_error("a.png", image, **options).reason == Reason.TOO_LARGE
    assert (
        get_parse_error("a.docx", create_office_file("docx"), **options).reason == Reason.TOO_LARGE
    )
    assert mineru.received == []


def test_only_cropped_figure_is_sent_and_caption_has_its_bbox(parse_blocks, vision):
    pdf = draw_pdf(draw_illustrated_page)
    blocks = parse_blocks("a.pdf", pdf, **vision.options, vision_api_key="k")
    _, caption = (block for block in blocks if block.text)
    assert (caption.role, caption.text) == ("caption", MockVision.CAPTION)
    assert caption.locator.bbox == pytest.approx([0.168, 0.356, 0.672, 0.624], abs=0.002)
    [(prompt, figure, key)] = vision.requests
    assert "English" in prompt and key == "Bearer k"
    assert figure.resize((1, 1)).getpixel((0, 0)) == pytest.approx((255, 0, 0), abs=8)


@pytest.mark.parametrize(
    ("statuses", "retry_after", "expected_delays", "has_caption"),
    [
        ([429, 503], None, [1, 4], True),
        ([429], "7", [7], True),
        ([429], "3600", [], False),
        ([503] * 5, None, [1, 4, 10, 20], False),
        ([400], None, [], False),
    ],
)
def test_overloaded_vision_server_is_retried(
    make_source, vision, monkeypatch, statuses, retry_after, expected_delays, has_caption
):
    monkeypatch.setattr(vision_client.time, "sleep", (delays := []).append)
    vision.error_statuses = list(statuses)
    vision.response_headers = {"Retry-After": retry_after} if retry_after else {}
    options = make_source("a.txt", "text", **vision.options).options
    caption = vision_client.request_caption(Image.new("RGB", (9, 9)), options, False)
    assert (caption, delays) == (MockVision.CAPTION if has_caption else None, expected_delays)


def test_caption_that_was_cut_off_is_dropped(parse_slices, vision):
    vision.finish_reason = "length"
    [parsed_slice] = parse_slices("a.pdf", draw_pdf(draw_illustrated_page), **vision.options)
    assert [block.role for block in parsed_slice.blocks if block.text] == ["body"]
    assert (len(vision.requests), parsed_slice.provisional) == (1, False)


def test_vision_outage_keeps_text_and_fails_textless_image_as_unavailable(
    parse_slices, get_parse_error, vision
):
    vision.is_down = True
    [parsed_slice] = parse_slices("a.pdf", draw_pdf(draw_illustrated_page), **vision.options)
    assert [block.text for block in parsed_slice.blocks if block.text] == [KITES.strip()]
    assert (parsed_slice.warnings, parsed_slice.provisional) == ([UNAVAILABLE_WARNING], True)
    photo = encode_image(Image.new("RGB", (64, 64), "red"), "jpg")
    assert get_parse_error("kite.jpg", photo, **vision.options).reason == Reason.UNAVAILABLE


def test_retry_and_rebuild_succeed_after_optional_services_recover(new_server, mineru, vision):
    server = new_server(mineru_url=mineru.url, max_attempts=2, retry_seconds=0.05, **vision.options)
    ada = server.start().create_member("ada")

    mineru.is_down = vision.is_down = True
    kites = ada.upload_file("kites.pdf", draw_pdf(draw_illustrated_page))
    ada.add_file("note.txt", "Text files need no service.")
    assert "the MinerU server is unreachable" in ada.wait_for_file(kites)["error"]

    mineru.is_down = False
    assert ada.http.post(f"{KB}/files/{kites}/retry").status_code == 202
    wait_until(lambda: ada.get_file(kites)["status"] == "ready")
    assert ada.get_file(kites)["warnings"] == [UNAVAILABLE_WARNING.text]
    assert ada.search("kites in the hills")["results"][0]["location"]["bbox"] == pytest.approx(BBOX)

    vision.is_down = False
    ada.rebuild_index()
    wait_until(lambda: ada.get_file(kites)["warnings"] == [])
    ada.wait_until_idle()
    assert MockVision.CAPTION in ada.search("green valley")["results"][0]["content"]

    photo = ada.add_file("kite.webp", encode_image(Image.new("RGB", (64, 64), "red"), "webp"))
    [hit] = ada.search("kite", file_ids=[photo])["results"]
    assert (hit["content"], hit["location"]["kind"]) == (MockVision.CAPTION, "image_region")


def test_page_preview_is_limited_to_1600_pixels(make_source):
    source = make_source("a.pdf", draw_pdf(draw_illustrated_page))
    data, media_type, count = rendering.render_pdf_page(source, 1)
    image = Image.open(io.BytesIO(data))
    assert (media_type, count, image.height) == ("image/jpeg", 1, 1600)
    assert image.getpixel((450, 800)) == pytest.approx((255, 0, 0), abs=8)


@pytest.mark.parametrize(
    ("script", "reason"),
    [("exit 0", Reason.UNREADABLE), ("sleep 600", Reason.TIMED_OUT), (None, Reason.UNAVAILABLE)],
)
def test_failing_hanging_or_missing_libreoffice_raises_error(
    make_source, tmp_path, monkeypatch, script, reason
):
    if reason == Reason.TIMED_OUT:
        monkeypatch.setattr(rendering, "OFFICE_TIMEOUT_SECONDS", 0.1)
    executable = tmp_path / "soffice"
    if script:
        executable.write_text(f"#!/bin/sh\n{script}\n")
        executable.chmod(0o700)
    with pytest.raises(PkbError) as raised:
        rendering.convert_office_to_pdf(
            make_source("a.docx", create_office_file("docx"), libreoffice_bin=executable)
        )
    assert raised.value.reason == reason


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed.")
def test_libreoffice_converts_docx_to_pdf(make_source):
    source = make_source("a.docx", create_office_file("docx"), libreoffice_bin="soffice")
    assert rendering.convert_office_to_pdf(source).startswith(b"%PDF-")
