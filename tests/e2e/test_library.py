from playwright.sync_api import expect

from testkit.browser import assert_accessible, navigate_to
from testkit.member import KB
from testkit.samples.pdfs import create_encrypted_pdf
from testkit.texts import create_note
from tests.e2e.steps import add_files, click_dialog_button, get_button, get_file_row, get_file_rows
from tests.support.commands import run_cli


def get_upload_panel(page):
    return page.get_by_role("region", name="Uploads")


def test_directory_upload_asks_about_code_and_follows_gitignore(desktop, ada, tmp_path):
    contents = {"notes.md": create_note("amber"), "a.py": "a = 1", "b.py": "b = 2"}
    contents |= {".gitignore": "b.py\n*.md", "node_modules/c.js": "c = 3"}
    for name, content in contents.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    navigate_to(desktop, "/library?show=all")
    for button, expected in (("Cancel", ["notes.md"]), ("Add the code too", ["a.py", "notes.md"])):
        with desktop.expect_file_chooser() as dialog:
            get_button(desktop, "Add a folder").click()
        dialog.value.set_files(tmp_path)
        expect(desktop.get_by_role("dialog")).to_contain_text("Also add 1 source code file?")
        click_dialog_button(desktop, button)
        expect(get_upload_panel(desktop).get_by_role("status")).to_contain_text("Added 1 file")
        expect(get_file_rows(desktop)).to_have_count(len(expected))
        assert sorted(file["filename"] for file in ada.get_state()["files"]) == expected


def test_directory_upload_spans_batches_and_reports_skipped_files(visit, server, ada, tmp_path):
    course = tmp_path / "course"
    (course / ".git").mkdir(parents=True)
    contents = {f"week {number}.md": create_note(f"week{number}") for number in range(1, 46)}
    contents |= {".git/HEAD.txt": "x", "~$essay.docx": "x", "Thumbs.db": "x"}
    contents |= {"empty.txt": "", "film.mp4": "x", "fake.pdf": "\0\1\2" * 50}
    for name, content in contents.items():
        (course / name).write_text(content)
    page = visit(f"{server.url}/app/#/library", ada, expected_errors=[415])
    with page.expect_file_chooser() as dialog:
        get_button(page, "Add a folder").click()
    dialog.value.set_files(course)

    expect(get_upload_panel(page).get_by_role("status")).to_have_text("Added 45 files · 3 left out")
    reasons = sorted(get_upload_panel(page).get_by_role("listitem").all_inner_texts())
    assert reasons[0] == "course/empty.txt\nEmpty"
    assert reasons[1].startswith("course/fake.pdf\nfake.pdf ")
    assert reasons[2] == "course/film.mp4\nNot a supported type"
    get_file_rows(page).get_by_role("link", name="course").click()
    expect(page.get_by_text("45 files", exact=True)).to_be_visible()
    expect(page.get_by_role("list", name="Current folder")).to_contain_text("course")
    assert get_file_rows(page).count() < 30, "only the rows near the screen exist"

    page.get_by_label("Sort").select_option("By name")
    page.get_by_label("Filter by name").fill("WEEK 4")
    names = [f"week {number}.md" for number in (4, 14, 24, 34, 40, 41, 42, 43, 44, 45)]
    expect(get_file_rows(page).get_by_role("link")).to_have_text(names)
    page.get_by_label("Select all").check()
    get_button(page, "Delete").click()
    click_dialog_button(page, "Delete")
    expect(page.get_by_role("heading", name="No file matches")).to_be_visible()
    assert ada.get_state()["file_count"] == 35


def test_dropped_duplicate_is_reported_and_replacement_needs_confirmation(desktop, ada):
    ada.add_file("keys.md", create_note("walnut"))
    expect(desktop.get_by_role("searchbox")).to_be_visible()
    transfer = desktop.evaluate_handle(
        """text => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([text], "copy.md"));
            return transfer;
        }""",
        create_note("walnut"),
    )
    desktop.dispatch_event("main", "dragenter", {"dataTransfer": transfer})
    desktop.get_by_text("Drop to add").dispatch_event("drop", {"dataTransfer": transfer})
    expect(get_upload_panel(desktop)).to_contain_text("Already in your library as keys.md")

    add_files(desktop, {"keys.md": create_note("cherry")})
    expect(desktop.get_by_role("dialog", name="Replace the old version?")).to_be_visible()
    assert_accessible(desktop)
    click_dialog_button(desktop, "Cancel")
    expect(get_upload_panel(desktop)).to_contain_text("the old version was kept")
    assert "walnut" in ada.search("cupboard")["results"][0]["content"]

    add_files(desktop, {"keys.md": create_note("cherry")})
    with desktop.expect_response("**/files?*"):
        click_dialog_button(desktop, "Replace")
    assert ada.wait_until_idle()["file_count"] == 1
    assert "cherry" in ada.search("cupboard")["results"][0]["content"]


def test_failed_file_shows_error_in_both_languages_and_can_be_retried(desktop, ada):
    ada.add_file("keys.md", create_note("walnut"))
    ada.wait_for_file(ada.upload_file("marks.pdf", create_encrypted_pdf()))
    navigate_to(desktop, "/library")
    expect(get_file_row(desktop, "marks.pdf")).to_contain_text("marks.pdf needs a password")
    with desktop.expect_response("**/retry") as retried:
        get_button(get_file_row(desktop, "marks.pdf"), "Try again").click()
    assert retried.value.status == 202
    ada.wait_until_idle()

    get_button(desktop, "More for the library").click()
    desktop.get_by_role("menuitem", name="Rebuild").click()
    with desktop.expect_response("**/rebuild") as rebuilt:
        click_dialog_button(desktop, "Rebuild")
    assert rebuilt.value.status == 202

    desktop.get_by_label("Show", exact=True).select_option("Failed")
    expect(get_file_rows(desktop).get_by_role("link")).to_have_text(["marks.pdf"])
    get_button(desktop, ada.name).click()
    desktop.get_by_role("menuitem", name="中文").click()
    expect(desktop.get_by_text("marks.pdf 有密码保护")).to_be_visible()


def test_file_list_and_upload_recover_from_network_failure(visit, server, ada):
    page = visit(f"{server.url}/app/#/library", ada, expected_errors=["ERR_FAILED"])
    expect(get_button(page, "Add files")).to_be_visible()
    page.route(f"**{KB}**", lambda route: route.abort())
    add_files(page, {"mine.md": create_note("cherry")})
    expect(get_upload_panel(page)).to_contain_text("The server cannot be reached")
    expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached")
    ada.add_file("elsewhere.md", create_note("walnut"))

    page.unroute(f"**{KB}**")
    expect(get_file_row(page, "elsewhere.md")).to_contain_text("Ready")
    expect(page.get_by_role("alert")).to_have_count(0)
    get_button(get_upload_panel(page), "Try again").click()
    expect(get_file_row(page, "mine.md")).to_contain_text("Ready")


def test_filter_and_sort_persist_after_back_navigation(desktop, ada):
    for name in ("week a.md", "week b.md", "other.md"):
        ada.add_file(name, create_note(name))
    navigate_to(desktop, "/library")
    desktop.get_by_label("Sort").select_option("By name")
    desktop.get_by_label("Filter by name").press_sequentially("week ")
    get_file_rows(desktop).get_by_role("link", name="week b.md").click()
    expect(desktop.get_by_role("region", name="Source")).to_be_visible()
    desktop.go_back()
    expect(desktop.get_by_label("Filter by name")).to_have_value("week ")
    expect(get_file_rows(desktop).get_by_role("link")).to_have_text(["week a.md", "week b.md"])


def test_long_name_is_not_truncated_on_a_phone(visit, server, ada):
    name = "Introduction_to_Statistical_Thermodynamics_lecture_notes_week_11.md"
    ada.add_file(name, create_note("amber"))
    page = visit(f"{server.url}/app/#/library", ada, "phone")
    link = get_file_rows(page).get_by_role("link", name=name)
    expect(link).to_be_visible()
    assert link.evaluate("link => link.scrollWidth <= link.clientWidth")
    assert_accessible(page)


def test_long_name_is_not_truncated_in_search_or_viewer_on_a_phone(visit, server, ada):
    name = "Introduction_to_Statistical_Thermodynamics_lecture_notes_week_11.md"
    ada.add_file(name, create_note("amber"))
    page = visit(f"{server.url}/app/#/search", ada, "phone")
    has_no_overflow = "element => element.scrollWidth <= element.clientWidth"
    assert page.get_by_role("link").get_by_text(name, exact=True).evaluate(has_no_overflow)
    navigate_to(page, "/search?q=amber")
    link = page.locator(".result").get_by_role("link", name=name).first
    assert link.evaluate(has_no_overflow)
    link.click()
    assert page.get_by_role("heading", name=name).evaluate(has_no_overflow)


def test_page_heading_does_not_wrap_inside_a_word_on_a_phone(visit, server, ada):
    page = visit(f"{server.url}/app/#/library", ada, "phone")
    navigate_to(page, "/vocabulary")
    line_count = page.get_by_role("heading", name="Vocabulary", exact=True).evaluate(
        """heading => {
          const range = document.createRange();
          range.selectNodeContents(heading);
          return range.getClientRects().length;
        }"""
    )
    assert line_count == 1


def test_quota_is_the_same_on_the_page_and_in_ls(desktop, server, ada, tmp_path):
    ada.add_file("a.txt", "word " * 256)
    navigate_to(desktop, "/library")
    expect(desktop.get_by_text("1.3 KiB of 10 GiB")).to_be_visible()
    env = {"HOME": str(tmp_path), "PERSONAL_KB_URL": server.url, "PERSONAL_KB_TOKEN": ada.token}
    assert run_cli(env, "ls").last_line == "1 of 1,000 files, 1.3 KiB of 10 GiB."
