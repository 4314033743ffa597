"""The main user flow from upload to deletion: at both viewport sizes, and behind a proxy."""

import io
import re

import pytest
from PIL import Image, ImageChops
from playwright.sync_api import expect

from testkit.browser import assert_accessible
from testkit.member import PASSWORD
from testkit.polling import wait_until
from testkit.samples.pdfs import draw_paragraphs, draw_pdf
from tests.e2e.proxy import run_reverse_proxy
from tests.e2e.steps import (
    add_files,
    click_action_menu_item,
    click_dialog_button,
    get_button,
    get_file_row,
    get_results,
    log_in,
    open_result,
    read_clipboard,
    run_search,
)

ANSWER = "Moraines are ridges of rubble that mark where the ice of a glacier once ended."
OTHER = "Sourdough rises because wild yeast ferments the sugars of the flour overnight."


def draw_answer_page(canvas):
    """Draw ANSWER as the only blue text, so that a screenshot shows its position."""
    text = canvas.beginText(72, 420)
    text.setFillColorRGB(0, 0, 1)
    text.textLine(ANSWER)
    canvas.drawText(text)


LECTURE = draw_pdf(lambda canvas: draw_paragraphs(canvas, [OTHER]), draw_answer_page)


def find_blue_bounds(page):
    """Return the viewport coordinates (left, top, right, bottom) of the blue pixels."""
    figure_box = page.locator("figure").bounding_box()
    red, _, blue = Image.open(io.BytesIO(page.screenshot(clip=figure_box))).convert("RGB").split()
    left, top, right, bottom = ImageChops.subtract(blue, red).point(lambda v: v > 60).getbbox()
    x, y = figure_box["x"], max(figure_box["y"], 0)
    return x + left, y + top, x + right, y + bottom


def upload_search_and_delete(page):
    expect(page.get_by_role("heading", name="Add your first documents")).to_be_visible()
    assert_accessible(page)
    add_files(page, {"冰川 lecture.pdf": LECTURE})
    expect(get_file_row(page, "冰川 lecture.pdf")).to_contain_text("Ready")
    assert_accessible(page)

    page.get_by_role("link", name="Search").click()
    run_search(page, "what is a moraine?")
    best = get_results(page).first
    expect(best).to_contain_text("p. 2")
    expect(best.locator("mark")).to_have_text(["Moraines"])
    assert_accessible(page)
    get_button(best, "Copy with citation").click()
    assert read_clipboard(page) == f"“{ANSWER}”\n— 冰川 lecture.pdf, p. 2"

    request_urls = []
    page.on("request", lambda request: request_urls.append(request.url))
    source = open_result(page, "冰川 lecture.pdf")
    expect(source.get_by_role("img", name="冰川 lecture.pdf, page 2")).to_be_visible()
    expect(source.locator(".box")).to_be_in_viewport(ratio=1)
    box = source.locator(".box").bounding_box()
    edges = box["x"], box["y"], box["x"] + box["width"], box["y"] + box["height"]
    assert edges == pytest.approx(find_blue_bounds(page), abs=5)
    assert [url for url in request_urls if re.search("/(content|download)", url)] == []
    assert_accessible(page)

    with page.expect_download() as download:
        get_button(source, "Download").click()
    assert download.value.path().read_bytes() == LECTURE

    page.get_by_role("link", name="Library").click()
    click_action_menu_item(page, "冰川 lecture.pdf", "Delete")
    click_dialog_button(page, "Delete")
    expect(page.get_by_role("heading", name="Add your first documents")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("heading", name="Nothing to search yet")).to_be_visible()
    expect(page.get_by_text("Moraines")).to_have_count(0)


def test_setup_link_leads_to_first_search_behind_plain_http_proxy(visit, new_server):
    server = new_server()
    with run_reverse_proxy(server) as address:
        server.settings["public_url"] = address
        server.start()
        link = wait_until(lambda: re.search(r"http\S+token=\w+", server.log.read_text()))[0]
        assert link.startswith(f"{address}/app")
        page = visit(link)
        assert page.evaluate("[isSecureContext, 'clipboard' in navigator]") == [False, False]
        page.get_by_label("User name").fill("Grace")
        page.get_by_label("Password", exact=True).fill(PASSWORD)
        page.get_by_label("Repeat the password").fill(PASSWORD)
        assert_accessible(page)
        get_button(page, "Create account").click()

        upload_search_and_delete(page)

        page.goto(f"{address}/admin")
        expect(page.get_by_text("Serving")).to_have_count(7)
        page.goto(link)
        expect(page.get_by_text("This server is already set up.")).to_be_visible()
        page.close()


def test_user_logs_in_uploads_searches_and_deletes(visit, server, ada, size):
    page = visit(server.url, size=size, expected_errors=[401])
    log_in(page, ada.name, "not the password")
    expect(page.get_by_role("alert")).to_contain_text("the password is wrong")
    assert_accessible(page)
    log_in(page, ada.name.upper())
    page.get_by_role("link", name="Add documents").click()

    upload_search_and_delete(page)

    assert ada.get_state()["files"] == []
