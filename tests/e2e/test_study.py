"""The reading system in the browser."""

import csv
import io
import re

import pytest
from playwright.sync_api import expect

from testkit.browser import TEST_HOST, assert_accessible, navigate_to
from testkit.learner import Learner
from testkit.samples.pdfs import draw_paragraphs, draw_pdf
from tests.e2e.steps import get_button
from tests.study.stalling import mark_job_stalled

STORY = """The marsh

😀 The geese took off at dawn, past the quillwort. What did it take? Off they went.

A goose takes off <b>slowly</b>."""


@pytest.fixture
def learner(ada):
    return Learner(ada)


def get_word(page, text):
    return page.locator("article span").get_by_text(text, exact=True).first


def get_word_panel(page):
    return page.get_by_role("complementary", name="Word panel")


def tap_or_click(locator, size):
    locator.tap() if size == "phone" else locator.click()


def click_menu_item(page, menu, item):
    get_button(page, menu).click()
    page.get_by_role("menuitem", name=item).click()


def select_words(page, first, last, size):
    """Select from inside word `first` to inside `last`. A phone's handles cannot be scripted."""
    ends = [get_word(page, first), get_word(page, last)]
    if size == "phone":
        page.evaluate(
            "([from, to]) => getSelection().setBaseAndExtent(from.firstChild, 1, to.firstChild, 1)",
            [end.element_handle() for end in ends],
        )
    else:
        ends[0].hover()
        page.mouse.down()
        ends[1].hover()
        page.mouse.up()


def get_underlined_phrases(page):
    """Return the first and last word of each phrase with the status "learning"."""
    return page.evaluate(
        """[...CSS.highlights.get("learning-phrase")].map(
            (range) => `${range.startContainer.textContent} ${range.endContainer.textContent}`)"""
    )


def get_statistic(page, name):
    return page.locator("dl > div").filter(has_text=name).locator("dd")


def test_learner_pastes_reads_saves_reviews_and_sees_progress(visit, server, ada, size):
    page = visit(f"http://{TEST_HOST}:{server.port}/app/#/books", ada, size)
    tap_or_click(get_button(page, "New book"), size)
    page.get_by_label("Text").fill(STORY)
    tap_or_click(get_button(page, "Add"), size)
    tap_or_click(page.get_by_role("link", name="Start reading"), size)
    expect(page.get_by_role("article")).to_contain_text("A goose takes off <b>slowly</b>.")

    tap_or_click(get_word(page, "geese"), size)
    expect(get_word_panel(page)).to_contain_text("web-footed")
    expect(get_word_panel(page)).to_contain_text("base form of “geese”")
    page.get_by_label("My meaning").fill("鹅")
    expect(get_word(page, "goose")).to_have_class("new")
    tap_or_click(get_button(page, "Learn"), size)
    expect(get_word_panel(page)).to_contain_text("Saved: Learning")
    expect(get_word(page, "goose")).to_have_class("learning")
    assert_accessible(page)

    select_words(page, "took", "at", size)
    expect(get_word_panel(page).get_by_role("heading", level=2)).to_have_text("took off at")
    tap_or_click(get_button(page, "Drop the last word"), size)
    tap_or_click(get_button(page, "Learn"), size)
    expect(get_word_panel(page)).to_contain_text("Saved: Learning")
    assert get_underlined_phrases(page) == ["took off", "takes off"]

    tap_or_click(get_button(page, "Close"), size)
    page.get_by_label("new words left as known").check()
    tap_or_click(get_button(page, "Finish this chapter"), size)
    expect(page.get_by_role("main")).to_contain_text("25 words · Finished")
    expect(page.get_by_role("main")).to_contain_text("92% known")

    tap_or_click(page.get_by_role("link", name="Review"), size)
    card = page.get_by_role("article")
    expect(card).to_contain_text("The geese took off at dawn")
    expect(card).not_to_contain_text("鹅")
    for answer, expected_status in (("鹅", "1 word to review"), ("take off", "due in 10 min")):
        get_button(page, "Show the answer").tap() if size == "phone" else page.keyboard.press(
            "Space"
        )
        expect(card).to_contain_text(answer)
        get_button(page, "Good 10 min").tap() if size == "phone" else page.keyboard.press("3")
        expect(page.get_by_role("main")).to_contain_text(expected_status)

    tap_or_click(page.get_by_role("link", name="See my progress"), size)
    for name, count in (("Words read", "25"), ("Reviews", "2"), ("Learning", "2"), ("Due", "0")):
        expect(get_statistic(page, name)).to_have_text(count)
    expect(page.get_by_role("figure").locator(".some")).to_have_count(1)
    assert_accessible(page)


def create_chapter_drawer(title, text):
    def draw(canvas):
        draw_paragraphs(canvas, [text, text], top=draw_paragraphs(canvas, [title], size=22))

    return draw


def test_uploaded_pdf_opens_as_book(page, ada, size):
    marsh = "A heron waded through the reeds at noon, and nobody on the bank saw it pass. " * 2
    cliff = "Two herons nested on the cliff that spring, far above the reach of the tide. " * 2
    pdf = draw_pdf(
        create_chapter_drawer("The marsh", marsh), create_chapter_drawer("The cliff", cliff)
    )
    file_id = ada.add_file("Field notes.pdf", pdf)
    navigate_to(page, "/library")
    page.get_by_role("button", name="Field notes.pdf").click()
    page.get_by_role("menuitem", name="Read this file").click()
    expect(page.get_by_role("listitem").get_by_role("link")).to_have_text(
        ["The marsh", "The cliff"]
    )
    expect(page.get_by_role("main")).to_contain_text("is deleted with the file")
    assert_accessible(page)

    tap_or_click(page.get_by_role("link", name="Start reading"), size)
    tap_or_click(get_word(page, "heron"), size)
    expect(get_word_panel(page)).to_contain_text("Two herons nested on the cliff that spring")
    tap_or_click(get_word_panel(page).get_by_role("link", name="Field notes.pdf").first, size)
    expect(page).to_have_url(re.compile(f"/library/{file_id}\\?chunk="))


def test_keyboard_moves_and_extends_selection_saves_term_and_closes_panel(desktop, learner):
    page = desktop
    navigate_to(page, f"/books/read/{learner.create_chapter(STORY)}")
    heading = get_word_panel(page).get_by_role("heading", level=2)
    get_word(page, "dawn").click()
    for key, expected_heading in [
        ("ArrowRight", "past"),
        ("Shift+ArrowLeft", "dawn, past"),
        ("Shift+ArrowRight", "past"),
        ("Shift+ArrowRight", "past the"),
        ("ArrowRight", "quillwort"),
        ("Shift+ArrowRight", "quillwort"),  # The sentence ends here.
    ]:
        page.keyboard.press(key)
        expect(heading).to_have_text(expected_heading)
    page.keyboard.press("m")
    page.keyboard.type("2 leaves")
    page.keyboard.press("Escape")
    expect(heading).to_have_count(0)
    assert learner.get_terms() == {}

    page.keyboard.press("ArrowRight")
    expect(page.get_by_label("My meaning")).to_have_value("2 leaves")
    page.keyboard.press("2")
    expect(get_word(page, "quillwort")).to_have_class("known")

    select_words(page, "past", "quillwort", "desktop")
    expect(get_word_panel(page)).to_contain_text("The dictionaries have nothing on this.")
    page.keyboard.press("1")
    expect(get_word_panel(page)).to_contain_text("Saved: Learning")
    saved = {
        family: (term["status"], term["meaning"]) for family, term in learner.get_terms().items()
    }
    assert saved == {"quillwort": ("known", "2 leaves"), "past the quillwort": ("learning", "")}


def test_reading_resumes_at_saved_position(desktop, learner):
    page = desktop
    paragraphs = ["The tide came in slowly. " * 20] * 20
    created = learner.import_text("\n\n".join([*paragraphs, "Driftwood lay there.", *paragraphs]))
    learner.import_text("The end.", "Two", created["bookId"])
    navigate_to(page, f"/books/read/{created['chapterId']}")
    click_menu_item(page, "Reading options", "Mark the commonest words")
    page.get_by_label("The commonest 500").check()
    get_button(page, "Save").click()
    expect(get_word(page, "came")).to_have_class("known")

    def has_driftwood_offset(response):
        return '"offset":10040' in (response.request.post_data or "")

    with page.expect_response(has_driftwood_offset):
        get_word(page, "Driftwood").evaluate("word => word.scrollIntoView()")
    click_menu_item(page, "Reading options", "Next chapter")
    expect(page.get_by_role("article")).to_have_text("The end.")
    click_menu_item(page, "Reading options", "Previous chapter")
    expect(get_word(page, "Driftwood")).to_be_in_viewport()
    page.reload()
    expect(get_word(page, "Driftwood")).to_be_in_viewport()
    # Of the 2,000 words above it, at most the first screen was displayed.
    assert learner.get("/progress")["wordsRead"] < 1000


def test_chapters_are_added_retried_renamed_and_deleted(visit, server, ada, learner):
    created = learner.import_text("Third time lucky.", "One")
    mark_job_stalled(server, created["jobId"], attempts=5)
    assert learner.wait_for_job(created["jobId"])["status"] == "failed"
    page = visit(
        f"{server.url}/app/#/books/{created['bookId']}", ada, expected_errors=["ERR_FAILED"]
    )
    chapters = page.get_by_role("listitem").get_by_role("link")
    expect(page.get_by_role("listitem")).to_contain_text("It was interrupted too many times.")
    get_button(page, "Try again").click()
    expect(chapters).to_have_text(["One"])

    def drop_response(route):
        route.fetch()
        route.abort()

    page.route("**/chapters", drop_response, times=1)
    get_button(page, "Add a chapter").click()
    page.get_by_label("Text").fill("Two\n\nMore words.")
    get_button(page, "Add").click()
    expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached.")
    get_button(page, "Add").click()
    expect(chapters).to_have_text(["One", "Two"])

    click_menu_item(page, "More for Two", "Rename")
    page.get_by_label("Title").fill("第二章")
    get_button(page, "Save").click()
    expect(chapters).to_have_text(["One", "第二章"])
    get_button(page, "More for One").first.click()
    page.get_by_role("menuitem", name="Delete").click()
    get_button(page, "Delete").click()
    expect(page.get_by_role("heading", name="Read something in English")).to_be_visible()


def test_vocabulary_is_imported_searched_edited_and_exported(desktop):
    page = desktop
    navigate_to(page, "/vocabulary")
    get_button(page, "Import a word list").click()
    word_list = "单词;释义\nheron;苍鹭\notter;水獭\n你好;hello\n".encode("gb18030")
    page.get_by_label("File").set_input_files(
        {"name": "words.csv", "mimeType": "text/csv", "buffer": word_list}
    )
    get_button(page, "Import").click()
    expect(page.get_by_role("dialog")).to_contain_text("Added 2 words.")
    expect(page.get_by_role("dialog")).to_contain_text("Skipped 1 row")
    get_button(page, "Done").click()

    page.get_by_role("searchbox").fill("水獭")
    expect(page.get_by_role("listitem")).to_have_count(1)
    get_button(page, "otter").click()
    page.get_by_label("My meaning").fill("=水獭")
    page.get_by_label("Status").select_option("Known")
    get_button(page, "Save").click()
    expect(page.get_by_role("listitem")).to_contain_text("Known")
    assert_accessible(page)

    with page.expect_download() as download:
        click_menu_item(page, "More for the vocabulary", "Export as CSV")
    rows = csv.reader(io.StringIO(download.value.path().read_text("utf-8-sig")))
    assert [row[:4] for row in rows][1:] == [
        ["heron", "heron", "learning", "苍鹭"],
        ["otter", "otter", "known", "'=水獭"],
    ]

    get_button(page, "otter").click()
    get_button(page, "Delete").click()
    page.get_by_role("dialog", name="Delete “otter”?").get_by_text("Delete", exact=True).click()
    expect(page.get_by_role("heading", name="No word matches")).to_be_visible()


def test_imported_dictionary_shows_chinese_meanings_in_chinese_locale(visit, server, ada, learner):
    admin = visit(f"{server.url}/admin/#/dictionaries", server.admin)
    get_button(admin, "Import a dictionary").click()
    admin.get_by_label("File").set_input_files(
        {"name": "Plants.csv", "mimeType": "text/csv", "buffer": "quillwort,水韭\n".encode()}
    )
    get_button(admin, "Import").click()
    expect(admin.get_by_role("listitem").filter(has_text="Plants")).to_contain_text("1 entry")

    url = f"{server.url}/app/#/books/read/{learner.create_chapter(STORY)}"
    page = visit(url, ada, "phone", locale="zh-CN", color_scheme="dark")
    get_word(page, "quillwort").tap()
    expect(page.get_by_role("region", name="词典")).to_contain_text("水韭")
    expect(page.get_by_label("我的释义")).to_have_value("")
    assert_accessible(page)

    get_button(admin, "Delete Plants").click()
    get_button(admin, "Delete").click()
    expect(admin.get_by_role("heading", name="Plants", exact=True)).to_have_count(0)
