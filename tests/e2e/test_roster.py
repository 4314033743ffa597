"""A roster from the admin's page or the command line to its members' first login."""

import csv
import io

from playwright.sync_api import expect

from pkb.common.ids import generate_id
from testkit.browser import assert_accessible
from testkit.member import PASSWORD
from tests.e2e.steps import activate_account, click_dialog_button, get_button


def test_admin_imports_exports_disables_and_deletes_a_class(visit, server):
    prefix = f"00{int(generate_id()[:6], 16):08}"
    admin = visit(f"{server.url}/admin/#/accounts", server.admin)
    get_button(admin, "Import roster").click()
    admin.get_by_label("Paste the class list").fill(
        f"学号\t姓名\n{prefix}1\t张三\n{prefix}2\t=1+1\n{prefix}1\t张三"
    )
    expect(admin.get_by_role("dialog")).to_contain_text("2 new, 0 existing, 1 skipped")
    assert_accessible(admin)
    click_dialog_button(admin, "Import 2 members")
    with admin.expect_download() as download:
        click_dialog_button(admin, "Export CSV")
    rows = list(csv.reader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
    assert [row[:2] for row in rows[1:]] == [[f'="{prefix}1"', "张三"], [f'="{prefix}2"', "'=1+1"]]
    assert_accessible(admin)
    admin.emulate_media(media="print")
    expect(admin.get_by_text(rows[1][2])).to_be_visible()
    expect(admin.locator("nav")).to_be_hidden()
    admin.emulate_media(media="screen")
    click_dialog_button(admin, "Done")

    student = visit(rows[1][2], size="phone", expected_errors=[401, 404])
    expect(student.get_by_text("Welcome, 张三.")).to_be_visible()
    assert_accessible(student)
    activate_account(student)
    student.goto(rows[1][2])
    expect(student.get_by_text("This link is used or has expired.")).to_be_visible()

    admin.reload()
    admin.get_by_label("Filter by name").fill(prefix)
    accounts = admin.get_by_role("main").get_by_role("listitem")
    expect(accounts).to_contain_text(["No login yet", "Last login"])
    admin.get_by_label("Select all").check()
    assert_accessible(admin)
    get_button(admin, "Disable").click()
    click_dialog_button(admin, "Disable")
    expect(accounts).to_contain_text(["Disabled", "Disabled"])
    get_button(admin, "Enable").click()
    expect(accounts.filter(has_text="Disabled")).to_have_count(0)
    get_button(admin, "Delete").click()
    click_dialog_button(admin, "Delete")
    expect(admin.get_by_role("heading", name="No account matches")).to_be_visible()


def test_import_command_prints_a_working_link_for_each_member(server, tmp_path):
    number, path = f"00{int(generate_id()[:6], 16):08}", tmp_path / "名单.csv"
    path.write_text(f"姓名,学号\n@张三,{number}\n李四,2.02701E+11\n", "gb18030")
    assert "Would create 1 account." in (
        server.run_command("user", "import", "--dry-run", path).stderr
    )
    result = server.run_command("user", "import", path)
    assert "Skipped row 3 (2.02701e+11 李四): a spreadsheet has rounded" in result.stderr
    [row] = csv.DictReader(io.StringIO(result.stdout))
    base_url, _, token = row.pop("link").partition("/app/#/activate?token=")
    assert (base_url, row) == (server.url, {"username": number, "name": "'@张三", "status": "new"})
    response = server.admin.http.post(
        "/api/v1/activation", json={"token": token, "password": PASSWORD}
    )
    assert response.json()["data"]["user"]["username"] == number
