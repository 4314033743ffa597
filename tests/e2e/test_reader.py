"""The reader and the review keep the learner's position, counts and words."""

import pytest
from playwright.sync_api import expect

from testkit.browser import assert_accessible, navigate_to
from testkit.learner import Learner
from tests.e2e.steps import get_button

FILLER = ["The tide came in slowly. " * 20] * 20
# Three pages. Each landmark is 2,000 words from the previous one.
LONG_TEXT = "\n\n".join(
    paragraph
    for landmark in ("Driftwood", "Seaweed", "Pebbles", "Gulls", "Limpets", "Cliffs", "Dunes")
    for paragraph in [*FILLER, landmark]
)


@pytest.fixture
def learner(ada):
    return Learner(ada)


def get_word(page, text):
    return page.locator("article span").get_by_text(text, exact=True).first


def expect_position_request(page, offset):
    def has_offset(response):
        return response.url.endswith("/position") and (
            response.request.post_data_json["offset"] == offset
        )

    return page.expect_response(has_offset)


def scroll_to_word(page, text):
    with expect_position_request(page, LONG_TEXT.index(text)):
        get_word(page, text).evaluate("word => word.scrollIntoView()")


def pause_clock(page):
    """Advance the clock by a minute, and pause it."""
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 60"))


def test_brief_visit_to_another_page_or_chapter_keeps_the_reading_position(desktop, learner):
    page = desktop
    first = learner.import_text(LONG_TEXT, "One")
    second_id = learner.import_text(LONG_TEXT, "Two", first["bookId"])["chapterId"]
    page.clock.install()
    navigate_to(page, f"/books/read/{first['chapterId']}")
    scroll_to_word(page, "Driftwood")
    page.get_by_label("Page", exact=True).select_option(index=1)
    scroll_to_word(page, "Gulls")
    navigate_to(page, f"/books/read/{second_id}")
    expect(page.get_by_role("heading", level=1)).to_have_text("Two")
    scroll_to_word(page, "Seaweed")

    navigate_to(page, f"/books/{first['bookId']}")
    page.get_by_role("link", name="Continue").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("One")
    expect(get_word(page, "Driftwood")).to_be_in_viewport()

    with page.expect_response(f"**/{second_id}/position"):
        navigate_to(page, f"/books/read/{second_id}?page=2")
    page.clock.fast_forward(21_000)
    scroll_to_word(page, "Gulls")
    assert learner.get(f"/books/{first['bookId']}")["currentChapterId"] == second_id
    assert learner.get(f"/chapters/{second_id}/page")["position"] == LONG_TEXT.index("Gulls")


def test_end_key_counts_only_the_words_that_were_displayed(desktop, learner):
    page = desktop
    page.clock.install()
    with expect_position_request(page, 0):
        navigate_to(page, f"/books/read/{learner.create_chapter(LONG_TEXT)}")
    # While the clock is paused, a slow scroll animation displays no other word for long enough.
    pause_clock(page)
    displayed_count = page.locator("article span").evaluate_all(
        "words => words.filter((word) => word.getBoundingClientRect().bottom <= innerHeight).length"
    )
    page.keyboard.press("End")
    expect(get_button(page, "Finish this page")).to_be_in_viewport()
    with page.expect_response("**/position"):
        page.clock.resume()
    assert 0 < learner.get("/progress")["wordsRead"] == displayed_count < 1000


def test_deleted_word_is_restored_with_its_history(page, learner):
    source = {"chapterId": learner.create_chapter("My mother-in-law saw geese."), "offset": 21}
    term = learner.submit_review(learner.save_term("geese", meaning="鹅", source=source), 4)["term"]
    navigate_to(page, f"/books/read/{source['chapterId']}")
    get_word(page, "geese").click()
    get_button(page, "Remove from my vocabulary").click()
    expect(get_word(page, "geese")).to_have_class("new")
    assert learner.get_terms() == {}
    assert_accessible(page)

    get_word(page, "mother-in-law").click()
    expect(page.get_by_role("region", name="Dictionary")).to_contain_text("mother of your spouse")
    get_word(page, "geese").click()
    get_button(page, "Undo").click()
    expect(get_word(page, "geese")).to_have_class("learning")
    expect(page.get_by_label("My meaning")).to_have_value("鹅")
    assert learner.get_terms() == {"goose": term}


def test_double_tap_neither_grades_a_card_nor_reveals_the_next(visit, server, ada, learner):
    for word in ("heron", "otter"):
        learner.save_term(word)
    page = visit(f"{server.url}/app/#/library", ada, "phone", timezone_id="Asia/Shanghai")
    page.clock.install()
    navigate_to(page, "/review")
    reveal_button = get_button(page, "Show the answer")
    expect(reveal_button).to_be_enabled()
    box = reveal_button.bounding_box()
    # The position of "Good", once the answer is shown.
    point = (box["x"] + box["width"] * 0.6, box["y"] + box["height"] / 2)
    review_urls = []
    page.on("request", lambda request: request.method == "POST" and review_urls.append(request.url))
    pause_clock(page)

    for _ in range(2):
        page.touchscreen.tap(*point)
    page.clock.run_for(1000)
    expect(get_button(page, "Good 10 min")).to_be_enabled()
    assert review_urls == []

    page.touchscreen.tap(*point)
    expect(page.get_by_role("main")).to_contain_text("1 word to review")
    page.touchscreen.tap(*point)
    page.clock.run_for(1000)
    expect(reveal_button).to_be_enabled()
    assert review_urls == [f"{server.url}/api/v1/reviews?timeZone=Asia%2FShanghai"]
