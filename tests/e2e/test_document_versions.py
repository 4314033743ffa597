from playwright.sync_api import expect

from testkit.browser import navigate_to
from testkit.learner import Learner
from testkit.polling import wait_until
from testkit.texts import create_note


def test_link_to_superseded_version_opens_current_version(visit, server, ada):
    first_id = ada.add_file("plan.md", create_note("walnut"))
    chunk_id = ada.search("walnut")["results"][0]["chunk_id"]
    second_id = ada.add_file("plan.md", create_note("hazel"), replace=True)
    url = f"{server.url}/app/#/library/{first_id}?chunk={chunk_id}"
    page = visit(url, ada, expected_errors=[404])
    viewer = page.get_by_role("region", name="Source")
    expect(viewer).to_contain_text("hazel cupboard")
    expect(viewer).to_contain_text("This is its current version.")

    ada.delete_file(second_id)
    page.reload()
    expect(viewer).to_contain_text("This file is not in your library")


def test_reader_resumes_at_same_text_after_replacement(desktop, ada):
    learner = Learner(ada)
    paragraphs = [f"Lantern {'x' * number} burns beside the harbour." for number in range(1, 61)]
    book = learner.create_book_from_file(ada.add_file("story.txt", "\n\n".join(paragraphs)))
    chapter_id = book["chapters"][0]["id"]
    offset = learner.get(f"/chapters/{chapter_id}")["originalText"].index(paragraphs[29])
    learner.request_data("PUT", f"/chapters/{chapter_id}/position", {"offset": offset})
    inserted = [f"Meadow {'y' * number} lies under the snow." for number in range(1, 61)]
    file_id = ada.add_file("story.txt", "\n\n".join(inserted + paragraphs), replace=True)
    wait_until(lambda: learner.get(f"/books/{book['id']}")["fileId"] == file_id)

    navigate_to(desktop, f"/books/{book['id']}")
    expect(desktop.get_by_text("1 chapter · 720 words")).to_be_visible()
    desktop.get_by_role("link", name="Continue").click()
    expect(desktop.get_by_role("paragraph").filter(has_text=paragraphs[29])).to_be_in_viewport()
