"""The image pass and the re-parse after an upgrade, against a server."""

import pytest

from testkit.member import KB
from testkit.polling import wait_until
from testkit.samples.illustrated import create_illustrated_pdf
from testkit.samples.images import create_text_image_file
from testkit.texts import create_note
from tests.support.refreshes import postpone_refreshes, resume_refreshes

PDF = create_illustrated_pdf(
    {"Harbour": None, "Timetable": "The ferry leaves at dawn", "Fares": None}
)


def list_artifacts(server, file_id, suffix):
    return list(server.root.glob(f"artifacts/*/{file_id}/*{suffix}"))


def find_result(member, query, source):
    return next(it for it in member.search(query)["results"] if it["source"] == source)


def simulate_upgrade(server, member, file_id, new_path):
    """Give `file_id` another parser's fingerprint. The index write of a rename then notices it."""
    statement = "UPDATE index_entries SET parser_fingerprint = 'old' WHERE file_id = ?"
    server.execute_sql(statement, file_id)
    member.http.patch(f"{KB}/files/{file_id}", json={"path": new_path}).raise_for_status()


def test_images_are_pending_in_a_ready_library_and_then_become_searchable(server, ada):
    postpone_refreshes(server)
    try:
        file_id = ada.add_file("port.pdf", PDF)
        state = ada.get_state()
        assert (state["status"], state["pending_image_count"]) == ("ready", 1)
        response = ada.search("keeper ledger")
        assert response["degraded"] == ["images_pending"]
        assert ada.upload_files({"a.md": create_note("amber")}).status_code == 202
        ada.wait_until_idle()
        ada.rebuild_index()
        assert ada.wait_until_idle()["pending_image_count"] == 1
        (first_segment,) = list_artifacts(server, file_id, ".vectors")
    finally:
        resume_refreshes(server)

    def is_recognized():
        assert "port.pdf" in ada.search_sources("keeper ledger")
        state = ada.get_state()
        assert state["status"] == "ready"
        return state["pending_image_count"] == 0

    wait_until(is_recognized)
    assert ada.search("ferry at dawn")["degraded"] == []
    result = find_result(ada, "ferry at dawn", "port.pdf")
    assert (result["content"], result["section"]) == ("The ferry leaves at dawn", "Timetable")
    (new_segment,) = set(list_artifacts(server, file_id, ".vectors")) - {first_segment}
    assert 2 * new_segment.stat().st_size < first_segment.stat().st_size
    assert not list_artifacts(server, file_id, ".checkpoint")
    earlier_result = response["results"][0]
    passages = ada.http.get(
        f"{KB}/files/{file_id}/passages",
        params={"around": earlier_result["chunk_id"], "before": 0, "after": 0},
    ).json()["passages"]
    assert [passage["content"] for passage in passages] == [earlier_result["content"]]
    assert not server.check_consistency(ada).problems


def test_file_that_is_deleted_during_its_image_pass_is_erased(server, ada):
    sections = {f"Part {number}": f"Ferry {number} leaves at dawn" for number in range(12)}
    file_id = ada.add_file("port.pdf", create_illustrated_pdf(sections))
    wait_until(lambda: list_artifacts(server, file_id, ".images.1.checkpoint"))
    ada.delete_file(file_id)
    assert ada.get_state()["pending_image_count"] == 0
    wait_until(lambda: not list(server.root.glob(f"*/*/{file_id}")))
    assert not server.execute_sql("SELECT id FROM ingest_jobs WHERE resource_id = ?", file_id)


def test_failed_reparse_keeps_the_earlier_passages(server, ada):
    file_id = ada.add_file("amber.md", create_note("amber"))
    (original,) = server.root.glob(f"files/*/{file_id}")
    original.unlink()
    simulate_upgrade(server, ada, file_id, "russet.md")
    wait_until(lambda: ada.get_file(file_id)["warnings"])
    assert "the earlier passages were kept" in ada.get_file(file_id)["warnings"][0]
    assert ada.wait_until_idle()["status"] == "ready"
    assert ada.search_sources("amber") == ["russet.md"]
    ada.delete_file(file_id)


@pytest.mark.parametrize("order", [1, -1])
def test_linked_image_has_the_heading_while_the_markdown_file_links_to_it(ada, order):
    uploads = [
        ("a.md", "# Trip\n\n## Zeebrugge\n\nSee below.\n\n![](../img/b%20c.png)\n", "notes/a.md"),
        ("b c.png", create_text_image_file(["The ferry leaves at dawn"], "png"), "img/b c.png"),
    ]
    markdown_id, _ = [ada.add_file(*upload) for upload in uploads[::order]][::order]

    def get_section_path():
        ada.wait_until_idle()
        return find_result(ada, "ferry", "b c.png")["evidence"][0]["section_path"]

    assert get_section_path() == ["Trip", "Zeebrugge"]
    assert "b c.png" in ada.search_sources("Zeebrugge")
    for path, expected in (("a.md", []), ("other/a.md", ["Trip", "Zeebrugge"])):
        ada.http.patch(f"{KB}/files/{markdown_id}", json={"path": path}).raise_for_status()
        assert get_section_path() == expected
    ada.delete_file(markdown_id)
    assert get_section_path() == []
