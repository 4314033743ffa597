from playwright.sync_api import expect

from testkit.browser import assert_accessible, navigate_to
from testkit.member import KB
from testkit.texts import create_note
from tests.e2e.steps import (
    add_files,
    click_action_menu_item,
    click_dialog_button,
    get_button,
    get_file_row,
    get_file_rows,
    log_in,
)


def get_contents(member):
    """Return each original's bytes by path, once every build has finished."""
    files = member.wait_until_idle()["files"]
    return {f["path"]: member.http.get(f"{KB}/files/{f['id']}/content").content for f in files}


def get_paths(member):
    return sorted(file["path"] for file in member.get_state()["files"])


def save_note(page, text):
    page.get_by_label("Text of the note").fill(text)
    expect(page.get_by_text("Not saved yet")).to_be_visible()
    page.keyboard.press("ControlOrMeta+s")


def expect_saved(page):
    expect(page.get_by_role("main").get_by_role("status")).to_have_text("Saved")


def test_note_is_saved_and_a_concurrent_edit_is_not_overwritten(visit, server, ada):
    page = visit(f"{server.url}/app/#/library", ada, "phone", expected_errors=[409])
    page.get_by_role("link", name="New note").click()
    save_note(page, "# Tides\n\nThe moon raises **two** tides.\n")
    expect_saved(page)
    get_button(page, "Preview").click()
    expect(page.get_by_role("article").locator("strong")).to_have_text("two")
    get_button(page, "Write").click()
    assert get_contents(ada) == {"Tides.md": b"# Tides\n\nThe moon raises **two** tides.\n"}
    assert ada.search_sources("moon") == ["Tides.md"]

    ada.add_file("Tides.md", "# Tides\nWritten elsewhere.", replace=True)
    save_note(page, "# Tides\nWritten here.")
    conflict = page.get_by_role("region", name="Conflict")
    expect(conflict.locator("mark")).to_have_text(["Written elsewhere."])
    assert_accessible(page)
    assert get_contents(ada) == {"Tides.md": b"# Tides\nWritten elsewhere."}
    get_button(conflict, "Keep both").click()
    expect_saved(page)
    assert get_contents(ada) == {
        "Tides.md": b"# Tides\nWritten elsewhere.",
        "Tides (2).md": b"# Tides\nWritten here.",
    }

    ada.add_file("Tides (2).md", "Changed again.", replace=True)
    save_note(page, "Mine.")
    get_button(conflict, "Replace it with mine").click()
    expect_saved(page)
    assert get_contents(ada)["Tides (2).md"] == b"Mine."

    navigate_to(page, "/library/note")
    expect(page.get_by_role("heading", name="New note")).to_be_visible()
    save_note(page, "# Tides\nA third one.")
    expect(page.get_by_role("alert")).to_have_text("Tides.md exists already. Choose another name.")
    save_note(page, "Mine.")
    expect(page.get_by_role("alert")).to_contain_text("Tides (2).md has exactly the same text")
    page.get_by_role("link", name="Library", exact=True).click()
    click_dialog_button(page, "Cancel")
    expect(page.get_by_label("Text of the note")).to_have_value("Mine.")


def test_edit_keeps_line_endings_and_survives_a_move_and_a_delete(visit, server, ada):
    text = "# 潮汐\r\n\r\n月球的引力使海水每天涨落两次，这种现象叫做潮汐。\r\n"
    file_id = ada.add_file("tides.md", text.encode("gbk"))
    page = visit(f"{server.url}/app/#/library/{file_id}", ada, expected_errors=[409])
    page.get_by_role("link", name="Edit").click()
    expect(page.get_by_label("Text of the note")).to_have_value(text.replace("\r", ""))
    ada.http.patch(f"{KB}/files/{file_id}", json={"path": "moon.md"}).raise_for_status()
    save_note(page, "# 潮汐\nEdited.")
    expect_saved(page)
    assert get_contents(ada) == {"moon.md": "# 潮汐\r\nEdited.".encode()}

    ada.delete_file(ada.get_state()["files"][0]["id"])
    save_note(page, "Edited after the delete.")
    get_button(page, "Save as a new note").click()
    expect_saved(page)
    assert get_contents(ada) == {"moon.md": b"Edited after the delete."}


def test_unsaved_note_survives_the_end_of_its_session(visit, server, ada):
    page = visit(f"{server.url}/app/#/library/note", ada, expected_errors=[401])
    page.get_by_label("Text of the note").fill("Not saved before the session ended.")
    ada.http.post("/api/auth/logout").raise_for_status()
    page.keyboard.press("ControlOrMeta+s")
    log_in(page, ada.name)
    expect(page.get_by_label("Text of the note")).to_have_value(
        "Not saved before the session ended."
    )


def test_files_and_directories_are_browsed_renamed_and_moved(desktop, ada):
    page = desktop
    paths = ["lab/week1/a.md", "lab/b.md", "b.md"]
    for index, path in enumerate(paths):
        ada.upload_file(path.split("/")[-1], create_note(f"word{index}"), path)
    ada.wait_until_idle()
    navigate_to(page, "/library")
    expect(get_file_row(page, "lab")).to_contain_text("2 files")
    click_action_menu_item(page, "lab", "Rename")
    page.get_by_label("Name", exact=True).fill("物理")
    click_dialog_button(page, "Rename")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert get_paths(ada) == ["b.md", "物理/b.md", "物理/week1/a.md"]

    click_action_menu_item(page, "b.md", "Move")
    page.get_by_label("Destination").select_option("物理")
    click_dialog_button(page, "Move")
    expect(page.get_by_role("alert")).to_contain_text("Two files would have the path 物理/b.md")
    page.get_by_label("New folder").fill("old")
    click_dialog_button(page, "Move")
    expect(page.get_by_role("dialog")).to_have_count(0)

    get_file_rows(page).get_by_role("link", name="物理").click()
    click_action_menu_item(page, "b.md", "Rename")
    page.get_by_label("Name", exact=True).fill("version 1.2")
    click_dialog_button(page, "Rename")
    expect(get_file_row(page, "version 1.2.md")).to_be_visible()
    add_files(page, {"c.md": create_note("cedar")})
    expect(get_file_row(page, "c.md")).to_contain_text("Ready")
    assert_accessible(page)
    for name in ("week1", "c.md"):
        page.get_by_label(f"Select {name}").check()
    get_button(page, "Move").click()
    page.get_by_label("Destination").select_option("Top level")
    click_dialog_button(page, "Move")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert get_paths(ada) == ["c.md", "week1/a.md", "物理/old/b.md", "物理/version 1.2.md"]
