from testkit.member import KB
from testkit.polling import wait_until
from testkit.texts import create_note, generate_prose


def wait_for_embedding(member, file_id):
    return wait_until(lambda: member.get_file(file_id)["stage"] == "embedding")


def test_long_build_does_not_block_a_note_and_is_cancelled_by_delete(server, ada):
    long_file_id = ada.upload_file("textbook.md", generate_prose(1, 3000))
    wait_for_embedding(ada, long_file_id)
    ada.add_file("note.md", create_note("walnut"))
    assert set(ada.search_sources("walnut harbour lantern", top_k=20)) == {"note.md"}
    assert (ada.get_file(long_file_id)["status"], ada.get_state()["status"]) == (
        "building",
        "building",
    )

    ada.delete_file(long_file_id)
    state = ada.get_state()
    assert (state["status"], [file["filename"] for file in state["files"]]) == (
        "ready",
        ["note.md"],
    )
    wait_until(lambda: not list(server.root.glob(f"*/{ada.id}/{long_file_id}*")))
    assert ada.search_sources("harbour lantern", top_k=20) == ["note.md"]


def test_progress_is_monotonic(ada):
    ada.upload_files({"a.md": generate_prose(2, 30), "b.md": generate_prose(3, 20)})
    states = []
    wait_until(lambda: states.append(ada.get_state()) or states[-1]["status"] == "ready")
    for progress in zip(*([s, *s["files"]] for s in states), strict=True):
        values = [step["progress"] for step in progress]
        assert values == sorted(values) and values[-1] == 1


def test_search_results_are_unchanged_during_a_rebuild(server, ada):
    ada.upload_files({f"{n}.md": f"{generate_prose(n, 1, 20)} Walnut." for n in range(12)})
    ada.wait_until_idle()
    before = ada.search("walnut", top_k=20)
    assert before["result_count"] == 12

    def list_generations():
        return server.execute_sql(
            "SELECT DISTINCT generation FROM index_entries WHERE collection_id = ?", ada.id
        )

    old_generations = list_generations()
    for _ in range(3):
        ada.rebuild_index()
        while ada.get_state()["status"] != "ready":
            during = ada.search("walnut", top_k=20)
            assert (during["results"], during["degraded"]) == (before["results"], [])
    assert ada.search("walnut", top_k=20) == before
    assert len(list_generations()) == 1 and list_generations() != old_generations
    wait_until(lambda: server.check_consistency(ada).point_count == 12)


def test_uploads_and_deletes_during_a_rebuild_persist(ada):
    ada.upload_files({f"{n}.md": create_note(f"word{n}") for n in range(10)})
    deleted_file = ada.wait_until_idle()["files"][0]
    ada.rebuild_index()
    ada.upload_file("late.md", create_note("walnut"))
    ada.delete_file(deleted_file["id"])
    state = ada.wait_until_idle()
    names = {f"{n}.md" for n in range(10)} - {deleted_file["filename"]} | {"late.md"}
    assert (state["index_count"], state["rebuilding"]) == (10, False)
    assert {file["filename"] for file in state["files"]} == names
    assert set(ada.search_sources("cupboard", top_k=20)) == names


def test_file_that_fails_in_a_rebuild_keeps_its_passages(server, ada):
    file = ada.add_file("note.md", create_note("walnut"))
    (server.root / "files" / ada.id / file).write_bytes(b"rotten")
    server.execute_sql(
        "UPDATE index_entries SET parser_fingerprint = 'an older reader' WHERE file_id = ?", file
    )
    ada.rebuild_index()
    file_info = ada.wait_until_idle()["files"][0]
    assert file_info["status"] == "ready" and "damaged" in file_info["warnings"][0]
    assert ada.search_sources("walnut") == ["note.md"]

    assert ada.upload_file("note.md", create_note("walnut")) == file
    assert ada.http.get(f"{KB}/files/{file}/content").text == create_note("walnut")
    ada.rebuild_index()
    assert ada.wait_until_idle()["files"][0]["warnings"] == []
