"""Neither a retried upload nor a library sentence silently overwrites a user's text."""

from playwright.sync_api import expect

from testkit.learner import Learner, format_sentence
from testkit.texts import create_note
from tests.e2e.steps import add_files, click_dialog_button, get_button
from tests.e2e.test_uploads import UPLOAD_ROUTE, get_contents, get_upload_panel, submit_dialog


def test_copy_is_retried_with_its_failed_replacement(visit, server, ada):
    ada.add_file("chapter.txt", create_note("amber"))
    page = visit(f"{server.url}/app/#/library", ada, expected_errors=["ERR_FAILED"])
    page.route(UPLOAD_ROUTE, lambda route: route.abort(), times=1)
    add_files(page, {"draft1.txt": create_note("amber"), "chapter.txt": create_note("birch")})
    click_dialog_button(page, "Replace")
    retry_button = get_upload_panel(page).get_by_role("button", name="Try again")
    expect(retry_button).to_be_visible()
    expect(get_button(page, "Stop")).to_have_count(0)
    retry_button.click()
    submit_dialog(page, "Replace")
    assert get_contents(ada) == {
        "chapter.txt": create_note("birch"),
        "draft1.txt": create_note("amber"),
    }


def test_library_sentence_replaces_a_saved_one_only_after_confirmation(visit, server, ada):
    learner = Learner(ada)
    ada.add_file("diary.txt", "The lodger hid a sextant.")
    chapter_id = learner.create_chapter("A lodger came.")
    term = learner.save_term("lodger")
    learner.request_data("PATCH", f"/terms/{term['id']}", {"sentence": "My lodger sings."})
    page = visit(f"{server.url}/app/#/books/read/{chapter_id}", ada)
    page.locator("article span").get_by_text("lodger", exact=True).first.click()
    get_button(page, "Review with this sentence").click()
    expect(page.get_by_text("My lodger sings.")).to_be_visible()
    assert format_sentence(learner.get_terms()["lodger"]) == "My [lodger] sings."
    with page.expect_response("**/api/v1/terms"):
        click_dialog_button(page, "Review with this sentence")
    assert format_sentence(learner.get_terms()["lodger"]) == "The [lodger] hid a sextant."
