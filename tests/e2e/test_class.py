"""A class in the browser, from an empty server to a student's cited answer on a phone."""

import csv
import io
import re

from playwright.sync_api import expect

from testkit.browser import assert_accessible
from testkit.member import PASSWORD
from testkit.polling import wait_until
from testkit.samples.pdfs import create_text_pdf
from tests.e2e.steps import (
    activate_account,
    add_files,
    click_dialog_button,
    create_invitation_link,
    get_button,
    get_file_row,
    get_results,
    run_search,
    submit_search,
)

MORAINE = "A moraine is a ridge of rubble that marks where the ice of a glacier once ended."
COURSE_FILES = {
    "glaciers.pdf": create_text_pdf([["Snow that outlasts the summer turns into ice."], [MORAINE]]),
    "rivers.md": "# Rivers\n\nA delta forms where a river drops its sediment at the coast.",
}
HANDBOOK = {"handbook.md": "# Handbook\n\nThe reading room closes at 22:00 on weekdays."}
ROSTER = "学号,姓名\n" + "".join(f"00270{number:02},学生{number}\n" for number in range(1, 61))


def import_roster(page):
    """Return the activation link of each member of ROSTER by student number."""
    get_button(page, "Import roster").click()
    page.get_by_label("Or choose a file").set_input_files(
        {"name": "名单.csv", "mimeType": "text/csv", "buffer": ROSTER.encode("gb18030")}
    )
    click_dialog_button(page, "Import 60 members")
    with page.expect_download() as download:
        click_dialog_button(page, "Export CSV")
    rows = list(csv.reader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
    return {row[0].strip('="'): row[2] for row in rows[1:]}


def add_ready_files(page, files):
    add_files(page, files)
    for name in files:
        expect(get_file_row(page, name)).to_contain_text("Ready")


def test_student_on_a_phone_activates_joins_and_gets_a_cited_answer(visit, new_server):
    server = new_server()
    server.start()
    setup_link = wait_until(lambda: re.search(r"http\S+token=\w+", server.log.read_text()))[0]
    teacher = visit(setup_link)
    teacher.get_by_label("User name").fill("grace")
    teacher.get_by_label("Password", exact=True).fill(PASSWORD)
    teacher.get_by_label("Repeat the password").fill(PASSWORD)
    get_button(teacher, "Create account").click()

    teacher.get_by_role("link", name="Collections").click()
    teacher.get_by_role("link", name="Shared library").click()
    add_ready_files(teacher, HANDBOOK)
    teacher.get_by_role("link", name="Collections").click()
    get_button(teacher, "New collection").click()
    teacher.get_by_label("Name").fill("Geology")
    click_dialog_button(teacher, "Create")
    expect(teacher.get_by_role("heading", name="Geology")).to_be_visible()
    add_ready_files(teacher, COURSE_FILES)
    assert_accessible(teacher)
    teacher.get_by_role("link", name="Members").click()
    invitation_link = create_invitation_link(teacher)
    members_url = teacher.url
    teacher.goto(f"{server.url}/admin/#/accounts")
    activation_links = import_roster(teacher)
    assert len(set(activation_links.values())) == 60

    # The student opens the invitation first, and has no password yet.
    student = visit(invitation_link, size="phone")
    expect(get_button(student, "Log in")).to_be_visible()
    student.goto("about:blank")
    student.goto(activation_links["0027042"])
    activate_account(student)
    expect(get_button(student, "Join")).to_be_visible()
    assert_accessible(student)
    get_button(student, "Join").click()
    expect(get_file_row(student, "glaciers.pdf")).to_be_visible()
    expect(get_button(student, "Add files")).to_have_count(0)
    assert_accessible(student)

    student.get_by_role("link", name="Search").click()
    expect(student.get_by_text("Searches 3 files")).to_be_visible()
    assert_accessible(student)
    run_search(student, "What is a moraine?")
    answer = student.get_by_role("region", name="Answer")
    cited_files = answer.get_by_role("list", name="Cited files")
    expect(cited_files).to_contain_text("Geology · glaciers.pdf · p. 2")
    expect(get_results(student).first).to_contain_text("Geology")
    assert_accessible(student)
    answer.get_by_role("link", name=MORAINE).click()
    source = student.get_by_role("region", name="Source")
    expect(source.get_by_role("img", name="glaciers.pdf, page 2")).to_be_visible()
    expect(source.locator(".box").first).to_be_visible()
    get_button(source, "Close the source").click()

    student.get_by_label("Collection", exact=True).select_option("Shared library")
    submit_search(student, "When does the reading room close?")
    expect(cited_files).to_contain_text("Shared library · handbook.md")
    expect(get_results(student)).to_have_count(1)

    teacher.goto(members_url)
    members = teacher.get_by_role("list", name="Members").get_by_role("listitem")
    expect(members).to_contain_text(["grace", "学生42"])
    assert_accessible(teacher)
