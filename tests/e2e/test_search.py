import json
import re

import pytest
from playwright.sync_api import expect

from testkit.browser import assert_accessible, navigate_to
from testkit.samples.formats import SAMPLES
from testkit.samples.pdfs import create_text_pdf
from testkit.texts import create_note
from tests.e2e.steps import (
    get_button,
    get_file_row,
    get_results,
    log_in,
    open_result,
    read_clipboard,
    run_search,
    submit_search,
)

MARKUP = '<img src=x onerror="alert(1)">'
FIGURES = [f"${number},234,567.89 million" for number in range(100, 124)]
FILES = {
    "tides.pdf": create_text_pdf(
        [
            ["The harbour office records the height of the water each day, and it warns the"],
            ["pilots whenever a perigean tide is expected."],
        ]
    ),
    "office.json": json.dumps(
        {
            "opening": "The reading room opens at nine on weekdays.",
            "parking": "Bicycles are locked behind the boiler house.",
        }
    ),
    "metals.csv": "Metal,Symbol,Group,Period,Discoverer,Country,Kelvin\n"
    "Tungsten,W,6,6,Elhuyar,Spain,3695\nGallium,Ga,13,4,Lecoq,France,302.9",
    "samples.csv": "4471,0.25,17\n4472,0.75,19\n4473,0.5,23",
    "revenue.txt": f"{' '.join(FIGURES[:12])} turnover {' '.join(FIGURES[12:])}",
    "2026/exam.txt": "The viva covers 機器學習 and statistics.",
    "2027/exam.txt": "The viva covers optics.",
}


@pytest.fixture(scope="module")
def user_with_files(server):
    member = server.create_member("reader")
    for extension in ("txt", "pptx", "png"):
        member.upload_file(SAMPLES[extension].filename, SAMPLES[extension].content())
    birds = [f"{number},sparrow,hedge" for number in range(2, 701)]
    birds[246:249] = ["", "249,sparrow,hedge", "250,kingfisher,weir"]
    member.upload_file("birds.csv", "\n".join(["Ring,Species,Seen at", *birds]))
    member.upload_file("keys.md", create_note("walnut"), "house/keys.md")
    for path, content in FILES.items():
        member.upload_file(path.rpartition("/")[2], content, path)
    assert member.wait_until_idle()["status"] == "ready"
    return member


@pytest.fixture
def search_page(visit, server, user_with_files):
    return visit(f"{server.url}/app/", user_with_files, color_scheme="dark")


def test_result_opens_its_lines_row_slide_or_image(search_page):
    page = search_page
    passage = page.locator("[aria-current=location]")

    submit_search(page, "cool kiln")
    expect(open_result(page, "kiln.txt")).to_contain_text("lines 3–4")
    expect(passage.locator("p").first).to_have_text("3Let the kiln cool overnight")
    expect(passage.locator("mark")).to_have_text(["kiln cool"])

    submit_search(page, "kingfisher")
    expect(get_results(page).first.get_by_role("columnheader")).to_have_text(
        ["Ring", "Species", "Seen at"]
    )
    open_result(page, "birds.csv")
    matching_row = passage.get_by_role("row").filter(has=page.locator("mark"))
    expect(matching_row.get_by_role("cell")).to_have_text(["250", "250", "kingfisher", "weir"])
    expect(matching_row).to_be_in_viewport()
    expect(passage.locator("td.number")).to_contain_text(["247", "249", "250"])
    assert_accessible(page)

    submit_search(page, "工蜂扇动翅膀")
    expect(open_result(page, "bees.pptx").locator("header")).to_contain_text("slide 3")
    expect(passage.locator("mark").first).to_contain_text("工蜂")

    submit_search(page, "lanterns at dusk")
    source = open_result(page, "sign.png")
    expect(source.locator(".box")).to_be_in_viewport()
    get_button(source, "Show the text").click()
    expect(passage).to_contain_text("Lanterns are lit at dusk")


def test_filtered_search_copy_and_open_work_by_keyboard(search_page):
    page = search_page
    page.get_by_label("Search in").select_option("house/")
    page.locator("main").press("/")
    page.keyboard.type("walnut password\n")
    expect(get_results(page)).to_have_count(1)
    get_button(page, "Copy for a chat model").press("Enter")
    assert read_clipboard(page).split("\n\n")[1:] == [
        "Question: walnut password",
        "[1] house/keys.md, Note, lines 1–3\nNote\n"
        "The password of the walnut cupboard is written inside the walnut lid.",
    ]

    link = get_results(page).get_by_role("link")
    link.press("Enter")
    expect(page.get_by_role("heading", name="keys.md")).to_be_focused()
    page.reload()
    expect(page.get_by_role("heading", name="keys.md")).to_be_focused()
    # The source opens before the results arrive. Until then, Escape focuses the search box.
    expect(link).to_have_attribute("aria-current", "true")
    page.keyboard.press("Escape")
    expect(link).to_be_focused()


def test_notices_follow_the_servers_matching(search_page):
    page = search_page
    notice = page.get_by_text("None of these passages has your words")
    submit_search(page, "陶瓷窑炉冷却")
    expect(notice).to_be_visible()
    submit_search(page, "机器学习")
    expect(get_results(page).first.locator("mark")).to_have_text("機器學習")
    expect(notice).to_have_count(0)
    submit_search(page, '"kiln of walnut"')
    expect(page.get_by_text("The quoted phrase was not found.")).to_be_visible()


def test_bookmark_opens_its_passage_after_login_although_it_is_no_result(
    visit, server, user_with_files
):
    chunk_id = user_with_files.search("kingfisher")["results"][0]["chunk_id"]
    keys_id = user_with_files.search("walnut")["results"][0]["file_id"]
    url = f"{server.url}/app/#/search?q=kingfisher&file={keys_id}&open={chunk_id}"
    page = visit(url, user_with_files, expected_errors=[401])
    mark = page.locator("[aria-current=location] mark")
    expect(mark).to_have_text("kingfisher")
    expect(get_results(page)).to_have_text([re.compile("keys.md")])

    page.evaluate(
        """() => {
            const session = JSON.parse(localStorage["pkb:/:session"]);
            localStorage["pkb:/:session"] = JSON.stringify({ ...session, token: "expired" });
        }"""
    )
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("Your session has ended.")
    log_in(page, user_with_files.name)
    expect(mark).to_have_text("kingfisher")

    get_button(page, "Copy the link").click()
    link = read_clipboard(page)
    assert link.endswith(f"?chunk={chunk_id}")
    page.goto(link)
    expect(get_button(page, "Back")).to_be_visible()
    expect(page.locator("[aria-current=location]")).to_contain_text("kingfisher")


def test_result_points_to_the_page_or_value_that_matches(search_page):
    page = search_page
    submit_search(page, "perigean")
    expect(get_results(page).first).to_contain_text("pp. 1–2")
    source = open_result(page, "tides.pdf")
    expect(source.get_by_role("img", name="tides.pdf, page 2")).to_be_visible()

    run_search(page, "bicycles")
    expect(get_results(page).first).to_contain_text("office.json")
    get_button(get_results(page).first, "Copy with citation").click()
    citation = read_clipboard(page)
    assert "opening: " in citation
    assert citation.endswith("— office.json, /parking")


def test_cards_show_whole_figures_every_column_and_the_directory(visit, server, user_with_files):
    page = visit(f"{server.url}/app/", user_with_files, "phone")
    card = get_results(page).first

    submit_search(page, "turnover")
    expect(card.locator(".excerpt")).to_have_text(
        re.compile(r"^… ((\$\d{3},234,567\.89 million|turnover) )+…$")
    )

    run_search(page, "gallium")
    expect(card.get_by_role("term").last).to_have_text("Kelvin")
    expect(card.get_by_role("definition").last).to_have_text("302.9")
    expect(card.get_by_role("definition").last).to_be_in_viewport(ratio=1)
    assert_accessible(page)

    submit_search(page, "4472")
    expect(card.get_by_role("cell").first).to_have_text("4471")
    expect(card.get_by_role("columnheader")).to_have_count(0)

    submit_search(page, "viva optics")
    expect(card.locator("header")).to_contain_text("exam.txt2027/")
    expect(get_results(page).nth(1).locator("header")).to_contain_text("exam.txt2026/")


def test_search_narrows_to_one_file(search_page):
    page = search_page
    submit_search(page, "viva optics")
    get_button(get_results(page).first, "Search in this file only").press("Enter")
    expect(get_results(page)).to_have_text([re.compile("2027/")])
    expect(get_results(page).get_by_role("link")).to_be_focused()
    page.get_by_label("Search in").select_option(label="2026/exam.txt")
    expect(get_results(page)).to_have_text([re.compile("2026/")])


def test_failed_search_leaves_nothing_to_copy(visit, server, user_with_files):
    page = visit(f"{server.url}/app/#/search?q=kiln", user_with_files, expected_errors=[503])
    expect(get_button(page, "Copy for a chat model")).to_be_visible()
    page.route("**/{answer,search}", lambda route: route.fulfill(status=503))
    submit_search(page, "kingfisher")
    expect(page.get_by_role("alert")).to_contain_text("503")
    expect(get_button(page, "Copy for a chat model")).to_have_count(0)
    expect(get_results(page)).to_have_count(0)


def test_search_is_repeated_while_files_are_building(search_page, user_with_files):
    page = search_page
    partial_response = user_with_files.search("walnut") | {"degraded": ["files_still_building"]}
    declined_answer = partial_response | {"status": "not_found", "mode": "quoted", "sentences": []}
    events = (
        f"event: sources\ndata: {json.dumps(partial_response)}\n\n"
        f"event: done\ndata: {json.dumps(declined_answer)}\n\n"
    )
    expect(page.get_by_text("Added lately")).to_be_visible()
    page.route("**/answer", lambda route: route.fulfill(body=events), times=1)
    page.route("**/search", lambda route: route.fulfill(json=partial_response))
    submit_search(page, "kingfisher")
    expect(page.get_by_text("Some files are still being prepared.")).to_be_visible()
    with page.expect_request("**/answer"):
        page.unroute("**/search")
        expect(get_results(page).first).to_contain_text("birds.csv")
    expect(page.get_by_text("Some files are still being prepared.")).to_have_count(0)


def test_loading_more_keeps_the_scroll_position_and_moves_the_focus(search_page):
    page = search_page

    def assert_position_is_kept(button, anchor, expected_focus):
        button.focus()
        top = anchor.bounding_box()["y"]
        page.keyboard.press("Enter")
        expect(expected_focus).to_be_focused()
        assert anchor.bounding_box()["y"] == pytest.approx(top, abs=2)

    run_search(page, "kingfisher")
    results = get_results(page)
    expect(results).to_have_count(8)
    # `content-visibility` changes a card's height when the card first comes into view.
    for index in range(8):
        results.nth(index).scroll_into_view_if_needed()
    button = get_button(page, "Show more")
    assert_position_is_kept(button, results.nth(7), results.nth(8).get_by_role("link"))

    source = open_result(page, "birds.csv")
    ordinal = int(source.locator(".passage").first.get_attribute("data-ordinal"))
    first_passage = source.locator(f"[data-ordinal='{ordinal}']")
    previous_passage = source.locator(f"[data-ordinal='{ordinal - 1}']")
    assert_position_is_kept(get_button(source, "Show earlier"), first_passage, previous_passage)

    navigate_to(page, f"/library/{re.search('open=([^-]+)', page.url)[1]}")
    expect(get_button(page, "Back")).to_be_visible()
    button, passages = get_button(page, "Show more"), page.locator(".passage")
    assert_position_is_kept(button, passages.nth(12), passages.nth(13))


def test_new_search_cancels_pending_request(search_page):
    page, pending_routes = search_page, []
    expect(page.get_by_text("Added lately")).to_be_visible()
    page.route("**/answer", lambda route: pending_routes.append(route), times=1)
    with page.expect_request("**/answer"):
        submit_search(page, "kingfisher")
    with page.expect_event("requestfailed") as cancelled_request:
        submit_search(page, "cool kiln")
    assert cancelled_request.value.post_data_json["query"] == "kingfisher"
    expect(get_results(page).first).to_contain_text("kiln.txt")


def test_html_in_filename_or_content_is_escaped(desktop, ada):
    name = "<img src=x onerror=alert(1)>.txt"
    ada.add_file(name, f"Zebras graze. {MARKUP} <script>alert(2)</script>")
    navigate_to(desktop, "/library")
    expect(get_file_row(desktop, name)).to_be_visible()
    navigate_to(desktop, "/search")
    submit_search(desktop, f"zebras {MARKUP}")
    expect(get_results(desktop).first).to_contain_text(MARKUP)
    expect(open_result(desktop, name)).to_contain_text("<script>alert(2)</script>")
    expect(desktop.locator("main img, main script")).to_have_count(0)
