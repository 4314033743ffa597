"""Replacing, keeping and resending files, and what the upload panel reports."""

import pytest
from playwright.sync_api import expect

from testkit.browser import assert_accessible, navigate_to
from testkit.samples.pdfs import create_encrypted_pdf
from testkit.texts import create_note
from tests.e2e.steps import (
    add_files,
    click_account_menu_item,
    click_dialog_button,
    get_button,
    get_file_row,
    get_file_rows,
    log_in,
)

UPLOAD_ROUTE = "**/files?*"
CORRUPT_JSON = "[" * 500 + '"cherry cupboard"' + "]" * 500


@pytest.fixture
def library_page(visit, server, ada):
    return visit(f"{server.url}/app/#/library", ada, expected_errors=["ERR_FAILED"])


def get_upload_panel(page):
    return page.get_by_role("region", name="Uploads")


def get_contents(member):
    """Return the original's text by path, once every build has finished."""
    route = "/api/me/knowledge-base/files/{}/content"
    files = member.wait_until_idle()["files"]
    assert len({file["path"] for file in files}) == len(files)
    return {file["path"]: member.http.get(route.format(file["id"])).text for file in files}


def submit_dialog(page, action):
    with page.expect_response(UPLOAD_ROUTE):
        click_dialog_button(page, action)
    expect(get_button(page, "Stop")).to_have_count(0)


def test_single_edited_file_replaces_the_chosen_nested_file(page, ada):
    ada.add_file("exam.txt", create_note("amber"), "lab/week1/exam.txt")
    navigate_to(page, "/library")
    add_files(page, {"exam.txt": create_note("birch")})
    expect(page.get_by_role("radio", name="lab/week1/exam.txt")).to_be_checked()
    submit_dialog(page, "Replace")
    assert get_contents(ada) == {"lab/week1/exam.txt": create_note("birch")}

    ada.add_file("exam.txt", create_note("cedar"), "lab/week2/exam.txt")
    add_files(page, {"exam.txt": create_note("daisy")})
    click_dialog_button(page, "Replace")  # Neither candidate is chosen, so the dialog stays open.
    page.get_by_role("radio", name="lab/week2/exam.txt").check()
    assert_accessible(page)
    submit_dialog(page, "Replace")
    assert get_contents(ada) == {
        "lab/week1/exam.txt": create_note("birch"),
        "lab/week2/exam.txt": create_note("daisy"),
    }


def test_copy_survives_replacement_of_its_original(library_page, ada):
    ada.add_file("chapter.txt", create_note("amber"))
    add_files(
        library_page, {"draft1.txt": create_note("amber"), "chapter.txt": create_note("birch")}
    )
    submit_dialog(library_page, "Replace")
    expect(get_file_row(library_page, "draft1.txt")).to_contain_text("Ready")
    assert get_contents(ada) == {
        "chapter.txt": create_note("birch"),
        "draft1.txt": create_note("amber"),
    }


def test_keep_both_numbers_the_copy_and_replace_erases_one_file(library_page, ada):
    ada.add_file("plan.txt", create_note("amber"))
    add_files(library_page, {"plan.txt": create_note("birch")})
    submit_dialog(library_page, "Keep both")
    add_files(library_page, {"plan.txt": create_note("cedar")})
    submit_dialog(library_page, "Replace")
    assert get_contents(ada) == {
        "plan.txt": create_note("cedar"),
        "plan (2).txt": create_note("birch"),
    }


def test_original_content_undoes_unfinished_replacement(library_page, ada):
    original = '{"cupboard": "amber"}'
    ada.add_file("a.json", original)
    ada.wait_for_file(ada.upload_file("a.json", CORRUPT_JSON, replace=True))
    add_files(library_page, {"a.json": original})
    submit_dialog(library_page, "Replace")
    expect(get_upload_panel(library_page).get_by_role("status")).to_have_text("Restored 1 file")
    assert get_contents(ada) == {"a.json": original}


def test_file_that_fails_again_is_not_reported_as_added(library_page, ada):
    content = create_encrypted_pdf()
    ada.wait_for_file(ada.upload_file("marks.pdf", content))
    add_files(library_page, {"marks.pdf": content})
    status = get_upload_panel(library_page).get_by_role("status")
    expect(status).to_have_text("Nothing was added · 1 could not be read")
    expect(get_upload_panel(library_page)).to_contain_text("marks.pdf needs a password")


def test_failed_json_renamed_to_txt_becomes_searchable(library_page, ada):
    ada.wait_for_file(ada.upload_file("a.json", CORRUPT_JSON))
    add_files(library_page, {"a.txt": CORRUPT_JSON})
    expect(get_file_row(library_page, "a.txt")).to_contain_text("Ready")
    expect(get_file_rows(library_page)).to_have_count(1)
    expect(get_upload_panel(library_page)).to_have_count(0)


def test_file_stored_before_stop_is_reported_as_added(library_page, ada):
    requests = []
    library_page.route(UPLOAD_ROUTE, lambda route: requests.append(route))  # It gets no response.
    with library_page.expect_request(UPLOAD_ROUTE):
        add_files(library_page, {"a.md": create_note("amber"), "film.mp4": "x"})
    get_button(library_page, "Stop").click()
    expect(get_upload_panel(library_page)).to_contain_text("Stopped before it was sent")
    ada.add_file(
        "a.md", create_note("amber")
    )  # The server commits after the page has stopped waiting.
    expect(get_upload_panel(library_page).get_by_role("status")).to_have_text(
        "Added 1 file · 1 left out"
    )


def test_unsent_file_stays_listed_after_another_upload_and_a_logout(library_page, ada):
    library_page.route(UPLOAD_ROUTE, lambda route: route.abort(), times=1)
    add_files(library_page, {"unsent.md": create_note("amber")})
    expect(get_upload_panel(library_page)).to_contain_text("The server cannot be reached")
    add_files(library_page, {"other.md": create_note("birch")})
    expect(get_upload_panel(library_page).get_by_role("status")).to_have_text(
        "Added 1 file · 1 left out"
    )

    click_account_menu_item(library_page, "Log out")
    expect(library_page.get_by_role("dialog")).to_contain_text("have not reached your library")
    click_dialog_button(library_page, "Log out")
    log_in(library_page, ada.name)
    library_page.get_by_role("link", name="Library", exact=True).click()
    get_button(get_upload_panel(library_page), "Try again").click()
    expect(get_file_row(library_page, "unsent.md")).to_contain_text("Ready")


def test_drop_on_open_dialog_uploads_and_keeps_the_dialog(library_page, ada, tmp_path):
    path = tmp_path / "dropped.md"
    path.write_text(create_note("amber"))
    library_page.get_by_role("navigation").get_by_role("button").click()
    library_page.get_by_role("menuitem", name="password").click()
    field = library_page.get_by_role("dialog").locator("input[type=password]").first
    field.fill("half typed")

    devtools = library_page.context.new_cdp_session(library_page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    drag = {"x": 680, "y": 430, "data": data}
    devtools.send("Input.dispatchDragEvent", drag | {"type": "dragEnter"})
    expect(library_page.get_by_text("Drop to add")).to_be_visible()
    for event_type in ("dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", drag | {"type": event_type})

    expect(library_page.get_by_text("Drop to add")).to_have_count(0)
    expect(field).to_have_value("half typed")
    click_dialog_button(library_page, "Cancel")
    expect(get_file_row(library_page, "dropped.md")).to_contain_text("Ready")
