import json

import httpx
from playwright.sync_api import expect

from pkb.common.ids import generate_id
from testkit.browser import assert_accessible, navigate_to
from testkit.member import KB, PASSWORD
from testkit.texts import create_note
from tests.e2e.steps import (
    click_account_menu_item,
    click_action_menu_item,
    click_dialog_button,
    get_button,
    get_file_row,
    get_results,
    log_in,
    read_clipboard,
    submit_search,
    wait_for_toast,
)


def test_admin_creates_account_and_disabling_it_ends_its_session(visit, server, size):
    name = f"<b>eve</b> {generate_id()[:8]}"
    admin = visit(f"{server.url}/admin/#/accounts", server.admin, size)
    get_button(admin, "New account").click()
    admin.get_by_label("User name").fill(name)
    password = admin.get_by_label("Password").input_value()
    assert_accessible(admin)
    click_dialog_button(admin, "Create")
    dialog = admin.get_by_role("dialog", name=f"Created {name}")
    expect(dialog.get_by_label("Password")).to_have_value(password)
    click_dialog_button(admin, "Done")
    click_action_menu_item(admin, name, "Reset password")
    password = admin.get_by_role("textbox", name="Password").input_value()
    click_dialog_button(admin, "Reset password")
    dialog = admin.get_by_role("dialog", name=f"The password of {name} is reset")
    expect(dialog.get_by_label("Password")).to_have_value(password)
    assert_accessible(admin)
    click_dialog_button(admin, "Done")
    expect(get_button(admin, f"Actions for {name}")).to_be_visible()

    eve = visit(f"{server.url}/app/", size=size, expected_errors=[401])
    log_in(eve, name, password)
    expect(eve.get_by_role("heading", name="Nothing to search yet")).to_be_visible()

    click_action_menu_item(admin, name, "Disable")
    click_dialog_button(admin, "Disable")
    expect(admin.get_by_role("listitem").filter(has_text=name)).to_contain_text("Disabled")
    expect(eve.get_by_role("alert")).to_have_text("Your session has ended. Log in again.")

    admin.get_by_role("link", name="Changes").click()
    admin.get_by_label("Action", exact=True).select_option("Disable account")
    expect(admin.locator("tbody tr").first).to_contain_text(f"Disable account{name}adminSucceeded")
    assert_accessible(admin)
    admin.get_by_role("link", name="Logins").click()
    admin.get_by_label("User name").fill(name[-8:])
    expect(admin.locator("tbody tr")).to_contain_text([f"{name}127.0.0.1Succeeded"])
    expect(admin.locator("b")).to_have_count(0)
    admin.get_by_role("link", name="Overview").click()
    expect(admin.get_by_text("Serving")).to_have_count(7)
    assert_accessible(admin)


def test_next_login_shows_no_data_of_previous_user(desktop, server, ada, bo):
    page, pending_routes = desktop, []
    ada.add_file("diary.md", create_note("walnut"))
    bo.add_file("recipes.md", create_note("cherry"))
    page.reload()
    submit_search(page, "walnut")
    expect(get_results(page)).to_have_count(1)
    # Ada's file list response is delayed until she has logged out and Bo has logged in.
    delayed_response = ada.get_state()
    page.route(f"**{KB}", lambda route: pending_routes.append(route), times=1)
    with page.expect_request(f"**{KB}"):
        navigate_to(page, "/library")
    with page.expect_response("**/logout"):
        click_account_menu_item(page, "Log out")
    assert ada.http.get(KB).status_code == 401
    log_in(page, bo.name)
    expect(page.get_by_role("link", name="recipes.md")).to_be_visible()
    pending_routes[0].fulfill(json=delayed_response)

    expect(page.get_by_role("searchbox")).to_have_value("")
    navigate_to(page, "/library")
    expect(get_file_row(page, "recipes.md")).to_be_visible()
    expect(page.get_by_text("diary.md")).to_have_count(0)
    page.goto(f"{server.url}/admin/")
    expect(page.get_by_role("heading", name="This page is for admins")).to_be_visible()


def test_login_succeeds_with_changed_password(visit, server, ada):
    page = visit(f"{server.url}/app/", ada, "phone", expected_errors=[403])
    click_account_menu_item(page, "Change password")
    page.get_by_label("Current password").fill("a wrong guess")
    page.get_by_label("New password").fill("a longer secret 8")
    page.get_by_label("Repeat the password").fill("a longer secret 8")
    click_dialog_button(page, "Change password")
    expect(page.get_by_role("alert")).to_have_text("The current password is wrong.")
    page.get_by_label("Current password").fill(PASSWORD)
    click_dialog_button(page, "Change password")
    wait_for_toast(page, "Your password is changed.")
    click_account_menu_item(page, "Log out")
    log_in(page, ada.name, "a longer secret 8")
    expect(page.get_by_role("heading", name="Nothing to search yet")).to_be_visible()


def test_copied_mcp_config_is_read_only_and_fails_after_revocation(visit, server, ada):
    page = visit(f"{server.url}/app/#/agents", ada, "phone", locale="zh-CN", color_scheme="dark")
    get_button(page, "新建令牌").click()
    page.get_by_label("名称").fill("笔记本")
    click_dialog_button(page, "创建")
    click_dialog_button(page, "复制")
    setup = json.loads(read_clipboard(page, "已复制"))["mcpServers"]["personal-kb"]
    assert_accessible(page)
    assert setup["url"] == f"{server.url}/mcp"

    with httpx.Client(base_url=server.url, headers=setup["headers"], trust_env=False) as agent:
        assert agent.get(KB, timeout=60).status_code == 200
        assert agent.post(f"{KB}/rebuild", timeout=60).status_code == 403
        click_dialog_button(page, "完成")
        get_button(page, "撤销").click()
        click_dialog_button(page, "撤销")
        expect(page.get_by_role("heading", name="还没有连接智能体")).to_be_visible()
        assert agent.get(KB, timeout=60).status_code == 401
