"""The database is rolled back, while the root keeps what was written since."""

import pytest
from google.protobuf.empty_pb2 import Empty

from testkit.learner import Learner
from testkit.member import KB
from testkit.polling import wait_until
from testkit.samples.pdfs import create_text_pdf
from testkit.texts import create_note
from tests.durability.failures import copy_database, roll_back_database
from tests.durability.reference_model import verify_all
from tests.durability.test_erasure import (
    DATABASE_FILES,
    find_traces,
    upload_traceable_file,
    wait_for_erasure,
)


def restart_with_database(server, copy_path):
    server.kill()
    roll_back_database(server, copy_path)
    server.start()


def fail_over(server, copy_path):
    """Roll the database back under the running server, and wait until the server has noticed."""
    count = len(server.read_log_events("database rolled back"))
    roll_back_database(server, copy_path)
    wait_until(lambda: len(server.read_log_events("database rolled back")) > count)
    server.wait_until_ready()


def test_original_without_row_is_quarantined_reported_and_restored(server, ada):
    kept_id = ada.add_file("amber.md", create_note("amber"))
    copy_path = copy_database(server)
    renamed_id = ada.add_file("draft.md", create_note("birch"))
    ada.http.patch(f"{KB}/files/{renamed_id}", json={"path": "笔记/birch.md"}).raise_for_status()
    pdf = create_text_pdf([["The cedar stands by the gate."]])
    unnamed_id = ada.add_file("cedar.pdf", pdf)
    (server.root / "artifacts" / ada.id / unnamed_id / "metadata.json").unlink()
    vectors = set((server.root / "artifacts" / ada.id / renamed_id).glob("*.vectors"))
    restart_with_database(server, copy_path)
    server.operations.CollectGarbage(Empty())

    quarantine = server.root / "quarantine" / ada.id
    assert {path.name for path in quarantine.iterdir()} == {renamed_id, unnamed_id}
    report = server.run_command("check", "--user", ada.name, check=False)
    assert report.returncode == 1
    assert f"`pkb quarantine restore {renamed_id}`" in report.stdout
    assert "笔记/birch.md" in server.run_command("quarantine", "list").stdout

    assert "Restored 2 files." in server.run_command("quarantine", "restore", ada.id).stdout
    assert {
        file["id"]: (file["path"], file["status"]) for file in ada.wait_until_idle()["files"]
    } == {
        kept_id: ("amber.md", "ready"),
        renamed_id: ("笔记/birch.md", "ready"),
        unnamed_id: (f"recovered-{unnamed_id[:8]}.pdf", "ready"),
    }
    assert ada.search_sources("birch")[0] == "birch.md"
    assert ada.http.get(f"{KB}/files/{unnamed_id}/content").content == pdf
    assert set((server.root / "artifacts" / ada.id / renamed_id).glob("*.vectors")) == vectors
    assert not quarantine.exists()
    assert list(server.check_consistency(ada).problems) == []


def test_files_of_lost_account_are_restored_to_another_user_with_server_down(server, ada):
    copy_path = copy_database(server)
    lost_user = server.create_member()
    file_id = lost_user.add_file("birch.md", create_note("birch"))
    fail_over(server, copy_path)
    server.operations.CollectGarbage(Empty())
    assert any(file_id in problem for problem in server.check_consistency(lost_user).problems)
    server.kill()

    rejected = server.run_command("quarantine", "restore", file_id, check=False)
    assert rejected.returncode == 1
    assert f"restore {lost_user.id} --to USER" in rejected.stdout
    server.run_command("quarantine", "restore", lost_user.id, "--to", ada.name)
    server.start()
    assert ada.wait_for_file(file_id)["status"] == "ready"
    assert ada.search_sources("birch") == ["birch.md"]
    assert list(server.check_consistency(lost_user).problems) == []


def test_deleted_file_stays_deleted_and_replacement_keeps_its_document(server, model):
    ada = model.member
    deleted_id = model.upload()
    old_id = ada.add_file("elm.md", create_note("elm"))
    ada.wait_until_idle()
    copy_path = copy_database(server)
    model.delete(deleted_id)
    new_id = ada.add_file("elm.md", create_note("fir"), replace=True)
    wait_until(lambda: len(list((server.root / "files" / ada.id).iterdir())) == 1)
    fail_over(server, copy_path)

    assert ada.get_state()["files"] == []
    server.run_command("quarantine", "restore", new_id)
    assert ada.wait_for_file(new_id)["document_id"] == old_id
    ada.delete_file(new_id)
    verify_all(server, [model])


def test_erasing_quarantined_replacement_deletes_the_book_of_its_document(server, ada):
    learner = Learner(ada)
    old_id = ada.add_file("elm.md", create_note("elm"))
    book = learner.create_book_from_file(old_id)
    copy_path = copy_database(server)
    new_id = ada.add_file("elm.md", create_note("fir"), replace=True)
    wait_until(lambda: len(list((server.root / "files" / ada.id).iterdir())) == 1)
    fail_over(server, copy_path)
    assert ada.http.get(f"{KB}/files/{old_id}").status_code == 404
    assert learner.send_request("GET", f"/books/{book['id']}").is_success

    server.run_command("quarantine", "erase", new_id, "--yes")
    wait_until(lambda: learner.send_request("GET", f"/books/{book['id']}").status_code == 404)


def test_reuploaded_replacement_keeps_its_book_until_it_is_deleted(server, ada):
    learner = Learner(ada)
    old_id = ada.add_file("elm.md", create_note("elm"))
    book_path = f"/books/{learner.create_book_from_file(old_id)['id']}"
    copy_path = copy_database(server)
    ada.add_file("elm.md", create_note("fir"), replace=True)
    wait_until(lambda: len(list((server.root / "files" / ada.id).iterdir())) == 1)
    fail_over(server, copy_path)

    file_id = ada.add_file("elm.md", create_note("fir"))
    assert ada.get_file(file_id)["document_id"] == old_id
    wait_until(lambda: file_id in learner.send_request("GET", book_path).text)
    ada.delete_file(file_id)
    wait_until(lambda: learner.send_request("GET", book_path).status_code == 404)


def test_original_leaves_quarantine_when_its_row_returns(server, model):
    model.upload()
    model.verify()
    old_copy_path = copy_database(server).rename(server.home / "old.db")
    file_id = model.upload()
    model.verify()
    new_copy_path = copy_database(server)
    fail_over(server, old_copy_path)
    assert (server.root / "quarantine" / model.member.id / file_id).is_file()
    roll_back_database(server, new_copy_path)
    server.operations.CollectGarbage(Empty())
    verify_all(server, [model])


@pytest.mark.parametrize("removal", ["erase", "purge", "upload and delete"])
def test_no_trace_of_quarantined_file_remains_after_failover(server, model, removal):
    user = server.create_member()
    user.add_file("amber.md", create_note("amber"))
    copy_path = copy_database(server)
    file_id, traces = upload_traceable_file(server, user)
    content = user.http.get(f"{KB}/files/{file_id}/content").content
    fail_over(server, copy_path)
    assert (server.root / "quarantine" / user.id / file_id).is_file()

    if removal == "erase":
        server.run_command("quarantine", "erase", file_id, "--yes")
    elif removal == "purge":
        server.run_command("user", "purge", user.name, "--yes")
        assert not list(server.root.glob(f"*/{user.id}"))
    else:
        user.delete_file(user.add_file("again.pdf", content))
    wait_for_erasure(server)
    remaining = find_traces(server, traces)
    assert remaining.keys() <= {"id"} and remaining.get("id", set()) <= DATABASE_FILES
    model.upload()
    verify_all(server, [model])
