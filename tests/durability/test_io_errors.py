"""An I/O error affects only its file, and is retried with backoff."""

import os
import shutil

import pytest
from google.protobuf.empty_pb2 import Empty

from testkit.polling import wait_until
from testkit.texts import create_note
from tests.durability.failures import replace_with_directory
from tests.durability.reference_model import verify_all
from tests.durability.test_erasure import wait_for_erasure
from tests.durability.test_recovery import kill_index


def get_artifact(server, user, file_id, pattern):
    (path,) = (server.root / "artifacts" / user.id / file_id).glob(pattern)
    return path


def list_events(server, name, file_id):
    return [event for event in server.read_log_events(name) if file_id in event.values()]


def test_recovery_repairs_only_files_with_unreadable_artifacts(server, model):
    file_ids = [model.upload() for _ in range(6)]
    model.verify()
    paths = [get_artifact(server, model.member, id, "*.chunks") for id in file_ids]
    intact_mtime = paths[0].stat().st_mtime_ns
    replace_with_directory(paths[1])
    paths[2].unlink()
    paths[2].symlink_to(paths[2])
    paths[3].unlink()
    os.mkfifo(paths[3])
    shutil.rmtree(paths[4].parent)
    paths[4].parent.write_text("not a directory")
    replace_with_directory(get_artifact(server, model.member, file_ids[5], "*.vectors"))
    assert len(server.check_consistency(model.member).problems) == 5
    shutil.rmtree(server.root / "qdrant-snapshots")
    (server.root / "qdrant-snapshots" / "000000000001-00000000.json").mkdir(parents=True)

    assert kill_index(server)["snapshot"] is None
    verify_all(server, [model])
    repaired_ids = {event["file_id"] for event in server.read_log_events("repairing file")}
    assert repaired_ids & set(file_ids) == set(file_ids[1:])
    assert paths[0].stat().st_mtime_ns == intact_mtime


def test_transient_read_error_on_original_does_not_fail_the_file(server, fault_directory, model):
    (fault_directory / "unreadable").write_text(f"/files/{model.member.id}/[0-9a-f]{{32}}$")
    file_id = model.upload()
    wait_until(lambda: list_events(server, "job failed", file_id))
    (fault_directory / "unreadable").unlink()
    verify_all(server, [model])


def test_repair_retries_past_max_attempts_with_exponential_backoff(server, fault_directory, model):
    file_id = model.upload()
    model.verify()
    (fault_directory / "unreadable").write_text(f"/files/{model.member.id}/{file_id}$")
    get_artifact(server, model.member, file_id, "*.chunks").unlink()
    assert model.member.search("cupboard")["degraded"]
    wait_until(lambda: len(list_events(server, "job postponed", file_id)) >= 6)
    (fault_directory / "unreadable").unlink()
    delays = [event["delay_seconds"] for event in list_events(server, "job postponed", file_id)]
    assert delays[:6] == pytest.approx([0.1, 0.2, 0.4, 0.8, 1.6, 3.2])
    verify_all(server, [model])


def test_original_replaced_by_directory_fails_only_its_file_until_reupload(server, ada):
    file_id = ada.add_file("amber.md", create_note("amber"))
    ada.add_file("birch.md", create_note("birch"))
    replace_with_directory(server.root / "files" / ada.id / file_id)
    (problem,) = server.check_consistency(ada).problems
    assert problem == f"File {file_id} of {ada.id}: its original cannot be read (Is a directory)."
    get_artifact(server, ada, file_id, "*.chunks").unlink()
    ada.search("amber")
    wait_until(lambda: ada.get_file(file_id)["status"] == "failed")
    assert "Upload it again" in ada.get_file(file_id)["error"]
    assert ada.search_sources("birch") == ["birch.md"]

    assert ada.add_file("amber.md", create_note("amber")) == file_id
    assert list(server.check_consistency(ada).problems) == []


def test_unremovable_original_does_not_block_other_erasures(server, fault_directory, model):
    blocked_id, other_id = model.upload(), model.upload()
    model.verify()
    (fault_directory / "unremovable").write_text(f"/files/{model.member.id}/{blocked_id}$")
    model.delete(blocked_id)
    model.delete(other_id)
    wait_until(
        lambda: server.execute_sql(
            "SELECT 1 FROM files WHERE id = ? AND deletion_sequence IS NULL", other_id
        )
    )
    assert server.operations.GetTotals(Empty()).pending_erasures == 1
    (fault_directory / "unremovable").unlink()
    wait_for_erasure(server)
    assert not list(server.root.glob(f"*/{model.member.id}/*"))
