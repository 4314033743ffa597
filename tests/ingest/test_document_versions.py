"""Replacements, through HTTP. A version that fails to parse stays pending as long as needed."""

from google.protobuf.empty_pb2 import Empty

from testkit.member import KB
from testkit.polling import wait_until
from testkit.texts import create_note
from tests.support.postponed_jobs import postpone_jobs

INVALID_JSON = '{"animal": "a heron in the marsh", oops'


def upload_batch(member, contents_by_path, replaces=(), **options):
    """Upload one batch, and return its `accepted` list."""
    parts = [
        ("files", (path.rpartition("/")[2], content.encode()))
        for path, content in contents_by_path.items()
    ]
    fields = {"paths": list(contents_by_path), "replaces": list(replaces)}
    response = member.http.post(
        f"{KB}/files", files=parts, data=fields, params={"queue": True, **options}
    )
    assert response.status_code == 202, response.text
    return response.json()["accepted"]


def list_contents(member):
    """Wait until the collection is idle, and return its sorted (path, content) pairs."""
    return sorted(
        (file["path"], member.http.get(f"{KB}/files/{file['id']}/content").text)
        for file in member.wait_until_idle()["files"]
    )


def add_with_pending_version(member):
    """Return the ids of a ready `data.json` and of its failed replacement."""
    original_id = member.add_file("data.json", '{"word": "walnut"}')
    pending_id = member.upload_file("data.json", INVALID_JSON, replace=True)
    assert member.wait_for_file(pending_id)["status"] == "failed"
    return original_id, pending_id


def test_superseded_id_resolves_to_current_version_until_document_is_deleted(ada, bo):
    first_id = ada.add_file("plan.md", create_note("walnut"))
    second_id = ada.add_file("plan.md", create_note("hazel"), replace=True)
    third_id = ada.add_file("plan.md", create_note("almond"), replace=True)
    (current,) = ada.get_state()["files"]
    assert (current["id"], current["document_id"]) == (third_id, first_id)
    ada.delete_file(second_id)
    for file_id in (first_id, second_id, third_id):
        assert ada.http.get(f"{KB}/files/{file_id}").json() == current
        assert bo.http.get(f"{KB}/files/{file_id}").status_code == 404
    assert ada.http.get(f"{KB}/files/{first_id}/content").status_code == 404
    ada.delete_file(third_id)
    assert ada.http.get(f"{KB}/files/{first_id}").status_code == 404


def test_replacement_completes_after_clock_steps_back(server, ada):
    first_id = ada.add_file("plan.md", create_note("walnut"))
    server.execute_sql("UPDATE files SET uploaded_at = uploaded_at + 3600 WHERE id = ?", first_id)
    ada.add_file("plan.md", create_note("hazel"), replace=True)
    assert list_contents(ada) == [("plan.md", create_note("hazel"))]


def test_replace_after_keep_both_supersedes_one_document(ada):
    first_id = ada.add_file("plan.md", create_note("walnut"))
    ada.add_file("plan.md", create_note("hazel"))
    ada.add_file("plan.md", create_note("almond"), replace=True)
    assert list_contents(ada) == [
        ("plan.md", create_note("almond")),
        ("plan.md", create_note("walnut")),
    ]

    batch = {"new/plan.md": create_note("pecan"), "plan.md": create_note("cashew")}
    accepted = upload_batch(ada, batch, [first_id, ""], replace=True)
    assert [item["outcome"] for item in accepted] == ["replacing", "added"]
    assert list_contents(ada) == [
        ("new/plan.md", create_note("pecan")),
        ("plan.md", create_note("almond")),
        ("plan.md", create_note("cashew")),
    ]
    assert ada.get_file(accepted[0]["id"])["document_id"] == first_id


def test_replaces_field_is_validated_and_cannot_name_another_users_document(ada, bo):
    document_id = ada.add_file("plan.md", create_note("walnut"))
    parts = [("files", (f"{word}.md", create_note(word).encode())) for word in ("hazel", "pecan")]
    for replaces in ([document_id], [document_id, document_id]):
        response = ada.http.post(f"{KB}/files", files=parts, data={"replaces": replaces})
        assert (response.status_code, "`replaces`" in response.json()["detail"]) == (400, True)
    (accepted,) = upload_batch(bo, {"plan.md": create_note("hazel")}, [document_id], replace=True)
    assert accepted["outcome"] == "added"
    assert bo.wait_for_file(accepted["id"])["document_id"] == accepted["id"]
    assert list_contents(ada) == [("plan.md", create_note("walnut"))]


def test_copy_survives_replacement_in_same_batch(ada):
    first_id = ada.add_file("chapter.txt", create_note("walnut"), "book/chapter.txt")
    batch = {"book/draft1.txt": create_note("walnut"), "book/chapter.txt": create_note("hazel")}
    copy, edit = upload_batch(ada, batch, replace=True)
    assert copy == {"id": first_id, "duplicate": True, "outcome": "copied"}
    assert list_contents(ada) == sorted(batch.items())
    assert (
        ada.get_file(edit["id"])["document_id"] == first_id != ada.get_file(first_id)["document_id"]
    )
    assert ada.search_sources("walnut")[0] == "draft1.txt"


def test_copy_survives_pending_replacement(ada):
    add_with_pending_version(ada)
    upload_batch(ada, {"backup.json": '{"word": "walnut"}'})
    ada.add_file("data.json", '{"word": "hazel"}', replace=True)
    assert list_contents(ada) == [
        ("backup.json", '{"word": "walnut"}'),
        ("data.json", '{"word": "hazel"}'),
    ]


def test_uploading_original_again_undoes_pending_replacement(ada):
    original_id, _ = add_with_pending_version(ada)
    (accepted,) = upload_batch(ada, {"data.json": '{"word": "walnut"}'})
    assert accepted == {"id": original_id, "duplicate": True, "outcome": "restored"}
    assert list_contents(ada) == [("data.json", '{"word": "walnut"}')]


def test_uploading_original_again_undoes_queued_replacement(server, ada):
    original_id = ada.add_file("plan.md", create_note("walnut"))
    with postpone_jobs(server, ada):
        pending_id = ada.upload_file("plan.md", create_note("hazel"), replace=True)
        assert ada.get_file(pending_id)["status"] == "queued"
        (accepted,) = upload_batch(ada, {"plan.md": create_note("walnut")}, replace=True)
    assert accepted == {"id": original_id, "duplicate": True, "outcome": "restored"}
    assert list_contents(ada) == [("plan.md", create_note("walnut"))]
    assert server.execute_sql("SELECT id FROM ingest_jobs WHERE resource_id = ?", pending_id) == []


def test_failed_json_is_accepted_as_txt(ada):
    file_id = ada.upload_file("notes.json", INVALID_JSON)
    assert ada.wait_for_file(file_id)["status"] == "failed"
    assert upload_batch(ada, {"other.json": INVALID_JSON})[0]["outcome"] == "retried"
    assert ada.wait_for_file(file_id)["filename"] == "notes.json"
    (accepted,) = upload_batch(ada, {"notes.txt": INVALID_JSON})
    assert accepted == {"id": file_id, "duplicate": False, "outcome": "added"}
    assert list_contents(ada) == [("notes.txt", INVALID_JSON)]
    assert ada.search_sources("heron") == ["notes.txt"]


def test_failed_json_that_is_moved_to_txt_is_parsed_as_text(ada):
    file_id = ada.upload_file("notes.json", INVALID_JSON)
    assert ada.wait_for_file(file_id)["status"] == "failed"
    ada.http.patch(f"{KB}/files/{file_id}", json={"path": "notes.txt"}).raise_for_status()
    assert ada.wait_for_file(file_id)["status"] == "ready"


def test_deleting_pending_version_keeps_document_and_deleting_ready_version_does_not(ada):
    original_id, pending_id = add_with_pending_version(ada)
    ada.delete_file(pending_id)
    assert [file["id"] for file in ada.get_state()["files"]] == [original_id]
    assert ada.http.get(f"{KB}/files/{pending_id}").status_code == 404
    ada.upload_file("data.json", INVALID_JSON, replace=True)
    ada.delete_file(original_id)
    assert ada.get_state()["files"] == []


def test_moved_version_is_no_longer_replaced(ada):
    original_id, _ = add_with_pending_version(ada)
    ada.http.patch(f"{KB}/files/{original_id}", json={"path": "old.json"}).raise_for_status()
    ada.add_file("data.json", '{"word": "hazel"}', replace=True)
    assert [path for path, _ in list_contents(ada)] == ["data.json", "old.json"]


def test_backup_skips_superseded_versions(server, ada, tmp_path):
    first_id = ada.add_file("plan.md", create_note("walnut"))
    second_id = ada.add_file("plan.md", create_note("hazel"), replace=True)
    wait_until(lambda: not (server.root / "files" / ada.id / first_id).exists())
    server.run_command("backup", tmp_path / "backup")
    assert [path.name for path in tmp_path.glob(f"**/files/{ada.id}/*")] == [second_id]


def test_only_a_delete_forces_an_early_snapshot(new_server):
    server = new_server(erasure_seconds=0, tombstone_hours=1e-9).start()
    member = server.create_member()

    def list_unerased_ids():
        return [
            id
            for (id,) in server.execute_sql(
                "SELECT id FROM files WHERE deletion_sequence IS NOT NULL"
            )
        ]

    first_id = member.add_file("plan.md", create_note("walnut"))
    second_id = member.add_file("plan.md", create_note("hazel"), replace=True)
    wait_until(lambda: not (server.root / "files" / member.id / first_id).exists())
    member.add_file("other.md", create_note("pecan"))
    assert (list_unerased_ids(), server.read_log_events("snapshot taken")) == ([first_id], [])

    server.operations.TakeSnapshot(Empty())
    wait_until(lambda: not list_unerased_ids())
    server.run_command("gc")
    assert member.http.get(f"{KB}/files/{first_id}").json()["id"] == second_id

    member.delete_file(member.add_file("plan.md", create_note("almond"), replace=True))
    wait_until(lambda: not list_unerased_ids())
    server.run_command("gc")
    assert server.execute_sql("SELECT filename FROM files") == [("other.md",)]


def test_expected_version_is_checked_against_edit_move_and_delete(ada):
    def save(word, expected_version):
        return ada.http.post(
            f"{KB}/files",
            files=[("files", ("plan.md", create_note(word).encode()))],
            data={"paths": ["plan.md"], "expected_versions": [expected_version]},
            params={"queue": True, "replace": True},
        )

    def assert_conflict(expected_version):
        response = save("pecan", expected_version)
        assert response.status_code == 409
        assert response.json()["error_code"] == "upload_version_conflict"
        assert response.json()["params"] == {"path": "plan.md"}

    first_id = save("walnut", "none").json()["accepted"][0]["id"]
    assert_conflict("none")
    (second,) = save("hazel", first_id).json()["accepted"]
    assert second["outcome"] == "replacing"
    assert_conflict(first_id)
    (repeated,) = save("hazel", first_id).json()["accepted"]
    assert (repeated["id"], repeated["outcome"]) == (second["id"], "duplicate")
    assert list_contents(ada) == [("plan.md", create_note("hazel"))]
    ada.http.patch(f"{KB}/files/{second['id']}", json={"path": "old.md"}).raise_for_status()
    assert_conflict(second["id"])
    ada.delete_file(second["id"])
    assert_conflict(second["id"])
    assert list_contents(ada) == []
