import httpx
import pytest
from playwright.sync_api import expect

from testkit.browser import assert_accessible, navigate_to
from testkit.courses import Course
from testkit.learner import Learner
from testkit.texts import create_note
from tests.e2e.steps import (
    click_action_menu_item,
    click_dialog_button,
    create_invitation_link,
    get_button,
    get_results,
    log_in,
    open_result,
    submit_search,
)

NOTES = "# Herons\n\nA heron waded through the reeds at noon, and nobody saw it pass."


@pytest.fixture
def course(ada):
    course = Course(ada, "Birds")
    course.files.add_file("herons.md", NOTES)
    return course


def get_roles(member):
    collections = member.http.get("/api/collections").json()["items"]
    return {item["name"]: item["role"] for item in collections if item["kind"] == "shared"}


def click_collection_menu_item(page, item):
    get_button(page, "More for the collection").click()
    page.get_by_role("menuitem", name=item).click()


def test_owner_invites_revokes_renames_transfers_and_leaves(visit, server, ada, bo, course):
    url = f"{server.url}/app/#/collections/{course.id}/members"
    # A poll can arrive just after the transfer (403) or the leave (404).
    owner = visit(url, ada, "phone", expected_errors=[403, 404])
    link = create_invitation_link(owner)
    member = visit(link, expected_errors=[404])
    expect(member.get_by_text("Log in to accept the invitation.")).to_be_visible()
    log_in(member, bo.name)
    get_button(member, "Join").click()
    expect(member.get_by_text("You can search and read")).to_be_visible()

    get_button(owner, "Revoke").click()
    click_dialog_button(owner, "Revoke")
    expect(owner.get_by_text("No link is active.")).to_be_visible()
    member.goto(link)
    get_button(member, "Join").click()
    expect(member.get_by_role("alert")).to_contain_text("invitation")

    click_collection_menu_item(owner, "Rename the collection")
    owner.get_by_label("Name", exact=True).fill("Waders")
    click_dialog_button(owner, "Rename the collection")
    expect(owner.get_by_role("heading", name="Waders")).to_be_visible()
    click_action_menu_item(owner, bo.name, "Make editor")
    expect(owner.get_by_role("list", name="Members")).to_contain_text("Editor")
    assert_accessible(owner)
    assert get_roles(bo) == {"Waders": "editor"}
    click_action_menu_item(owner, bo.name, "Transfer ownership")
    click_dialog_button(owner, "Transfer ownership")
    expect(owner.get_by_text("You can add and change files")).to_be_visible()
    assert_accessible(owner)
    assert get_roles(bo) == {"Waders": "owner"}

    navigate_to(member, "/collections")
    expect(member.get_by_role("link", name="Waders")).to_be_visible()
    assert_accessible(member)
    click_collection_menu_item(owner, "Leave the collection")
    click_dialog_button(owner, "Leave the collection")
    expect(owner.get_by_role("heading", name="Collections")).to_be_visible()
    assert get_roles(ada) == {}
    member.get_by_role("link", name="Waders").click()
    click_collection_menu_item(member, "Delete the collection")
    click_dialog_button(member, "Delete the collection")
    expect(member.get_by_role("heading", name="Collections")).to_be_visible()
    assert get_roles(bo) == {}


def test_reader_searches_downloads_and_reads_until_removed(visit, server, bo, course):
    course.add_member(bo)
    page = visit(f"{server.url}/app/#/search?q=heron", bo, expected_errors=[404])
    source = open_result(page, "herons.md")
    expect(source.get_by_role("article")).to_contain_text("waded through the reeds")
    expect(source.get_by_role("link", name="Edit")).to_have_count(0)
    assert_accessible(page)
    with page.expect_download() as download:
        get_button(source, "Download").click()
    assert download.value.path().read_text() == NOTES

    navigate_to(page, f"/collections/{course.id}")
    get_button(page, "Actions for herons.md").click()
    expect(page.get_by_role("menuitem")).to_have_text(
        ["Preview", "Search in this file", "Read this file", "Download"]
    )
    page.get_by_role("menuitem", name="Read this file").click()
    expect(page.get_by_role("listitem").get_by_role("link")).to_have_text(["Herons"])

    bo.add_file("diary.md", create_note("heron"))
    navigate_to(page, "/search?q=heron")
    expect(get_results(page)).to_have_count(2)
    page.get_by_label("Collection", exact=True).select_option("Mine")
    expect(get_results(page)).to_have_count(1)
    expect(get_results(page)).to_contain_text("diary.md")
    page.get_by_label("Collection", exact=True).select_option("Birds")
    expect(get_results(page)).to_contain_text("herons.md")

    course.remove_member(bo)
    submit_search(page, "heron reeds")
    expect(get_results(page).get_by_role("link")).to_have_text(["diary.md"])
    expect(page.get_by_label("Collection", exact=True)).to_have_count(0)


def test_member_adds_the_word_list_of_the_owner(visit, server, ada, bo, course):
    course.add_member(bo)
    url = f"{server.url}/app/#/collections/{course.id}/word-lists"
    owner = visit(url, ada)
    get_button(owner, "Add a word list").click()
    owner.get_by_label("File", exact=True).set_input_files(
        {"name": "Week 1.csv", "mimeType": "", "buffer": "heron,鹭\nreed,芦苇\n".encode()}
    )
    click_dialog_button(owner, "Hand it out")
    expect(owner.get_by_role("list", name="Word lists")).to_contain_text("Week 12 words")
    assert_accessible(owner)

    member = visit(url, bo, "phone")
    get_button(member, "Open").click()
    expect(member.get_by_role("dialog")).to_contain_text("芦苇")
    assert_accessible(member)
    click_dialog_button(member, "Add to my vocabulary")
    expect(get_button(member, "Done")).to_be_visible()
    assert sorted(Learner(bo).get_terms()) == ["heron", "reed"]


def test_token_is_limited_to_the_chosen_collection_and_expires(visit, server, ada, course):
    page = visit(f"{server.url}/app/#/agents", ada, "phone")
    get_button(page, "New token").click()
    page.get_by_label("Name").fill("Tutor")
    page.get_by_label("Expires").select_option("After 7 days")
    page.get_by_label("Access").select_option("Only the collections that I choose")
    click_dialog_button(page, "Create")
    expect(page.get_by_role("alert")).to_have_text("Choose at least one collection.")
    page.get_by_label("Birds").check()
    assert_accessible(page)
    click_dialog_button(page, "Create")
    headers = {"Authorization": f"Bearer {page.get_by_label('Token', exact=True).input_value()}"}
    click_dialog_button(page, "Done")
    expect(page.get_by_role("listitem").filter(has_text="Tutor")).to_contain_text("Birds")
    expect(page.get_by_role("listitem").filter(has_text="Tutor")).to_contain_text("Expires")
    assert_accessible(page)

    url = f"{server.url}/api/collections"
    collections = httpx.get(url, headers=headers, timeout=120, trust_env=False).json()["items"]
    assert [collection["id"] for collection in collections] == [course.id]
