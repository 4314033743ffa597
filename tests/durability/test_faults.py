"""Each fault produces a clear response, and the server recovers without an operator."""

import contextlib
import os
import signal

import psutil
import pytest

from testkit.member import KB
from testkit.polling import wait_until
from testkit.texts import create_note
from tests.durability.reference_model import verify_all
from tests.support.postponed_jobs import postpone_jobs


def test_full_disk_rejects_uploads_and_postpones_builds(server, fault_directory, model):
    ada = model.member
    model.upload()
    model.verify()
    with postpone_jobs(server, ada):
        queued_id = model.upload()
        (fault_directory / "full").touch()
    response = ada.upload_files({"more.md": create_note("hazel")}, queue=True)
    assert (response.status_code, "disk is full" in response.json()["detail"]) == (507, True)
    assert len(list((server.root / "files" / ada.id).iterdir())) == 2
    wait_until(lambda: "disk is full" in (ada.get_file(queued_id)["stage_detail"] or ""))
    assert ada.search("cupboard")["result_count"] == 1
    (fault_directory / "full").unlink()
    verify_all(server, [model])


def test_list_upload_and_delete_work_while_index_is_down(server, model):
    ada = model.member
    deleted_id = model.upload()
    model.upload()
    model.verify()
    # A stopped supervisor cannot start the index again.
    os.kill(server.process.pid, signal.SIGSTOP)
    try:
        os.kill(server.read_run_file()["pids"]["index"], signal.SIGKILL)
        wait_until(lambda: "index" in ada.http.get("/readyz").text)
        assert [ada.http.get(probe).status_code for probe in ("/healthz", "/readyz")] == [200, 503]
        response = ada.search("cupboard")
        assert (response["results"], response["degraded"]) == (
            [],
            ["personal_collection_not_ready"],
        )
        model.delete(deleted_id)
        assert (
            deleted_id in model.deleted_files
            and model.upload()
            and ada.get_state()["file_count"] == 2
        )
    finally:
        os.kill(server.process.pid, signal.SIGCONT)
    verify_all(server, [model])


@pytest.mark.parametrize("name", ["gateway", "identity", "retrieval", "study"])
def test_killed_service_restarts_at_the_same_address(server, model, name):
    model.upload()
    model.verify()
    address = server.get_address(name)
    server.kill_service(name)
    verify_all(server, [model])
    assert server.get_address(name) == address


def test_killed_parser_process_fails_at_most_one_attempt(server, model):
    def list_parser_processes():
        ingest = psutil.Process(server.read_run_file()["pids"]["ingest"])
        return ingest.children()

    model.upload()
    model.verify()
    suspended = list_parser_processes()
    for process in suspended:
        process.suspend()
    failure_count = len(server.read_log_events("job failed"))
    file_id = model.upload()
    wait_until(lambda: model.member.get_file(file_id)["stage"] == "reading")
    for process in suspended:
        with contextlib.suppress(psutil.Error):
            process.kill()
    verify_all(server, [model])
    assert len(server.read_log_events("job failed")) - failure_count <= 1


def test_corrupt_chunks_are_not_returned_and_are_repaired(server, model):
    file_id = model.upload()
    model.verify()
    (chunks_path,) = (server.root / "artifacts" / model.member.id / file_id).glob("*.chunks")
    chunks_path.write_bytes(chunks_path.read_bytes().replace(b"cupboard", b"cardgame"))
    response = model.member.search("cupboard")
    assert response["results"] == [] and response["degraded"]
    verify_all(server, [model])
    assert "cupboard" in model.member.http.get(f"{KB}/files/{file_id}/passages").text
