"""The temp root loses its content under a running server."""

import shutil

import pytest
from google.protobuf.empty_pb2 import Empty

from pkb.errors import PkbError
from testkit.polling import wait_until
from tests.durability.failures import empty_temp_root
from tests.durability.reference_model import verify_all
from tests.durability.test_erasure import find_traces, upload_traceable_file, wait_for_erasure
from tests.durability.test_recovery import wait_for_recovery


def remove_temp_root(server):
    """Rename it first: `rmtree` alone would race with the server, which recreates directories."""
    shutil.rmtree(server.temp_root.rename(server.home / "removed"), ignore_errors=True)


@pytest.mark.parametrize("is_root_removed", [False, True])
def test_uploads_snapshots_and_erasure_resume_without_restart(server, model, is_root_removed):
    model.upload()
    file_id, traces = upload_traceable_file(server, model.member)
    pids = server.read_run_file()["pids"]
    if is_root_removed:
        wait_for_recovery(server, lambda: remove_temp_root(server))
    else:
        wait_for_recovery(server, lambda: empty_temp_root(server))

    model.upload()
    model.member.delete_file(file_id)
    wait_for_erasure(server)
    assert find_traces(server, traces).keys() == {"id"}
    verify_all(server, [model])
    assert server.operations.TakeSnapshot(Empty()).point_count >= 2
    assert server.read_run_file()["pids"] == pids
    (temp_directory,) = server.temp_root.iterdir()
    assert temp_directory.stat().st_mode & 0o777 == 0o700


def test_readyz_is_503_while_temp_root_is_unusable(server, model):
    model.upload()
    model.verify()
    server.temp_root.rename(server.home / "moved")
    server.temp_root.write_text("not a directory")
    try:
        wait_until(lambda: "PERSONAL_KB_TEMP_ROOT" in model.member.http.get("/readyz").text)
        assert model.member.http.get("/readyz").status_code == 503
    finally:
        server.temp_root.unlink()
        shutil.rmtree(server.home / "moved")
    verify_all(server, [model])


def test_index_is_reopened_when_a_cleaner_removes_only_regular_files(server, model):
    model.upload()
    model.verify()
    wait_for_erasure(server)

    def remove_files_and_take_snapshot():
        for path in server.temp_root.glob("*/index/store-*/**/*.json"):
            path.unlink()
        with pytest.raises(PkbError, match="Try again"):
            server.operations.TakeSnapshot(Empty())

    wait_for_recovery(server, remove_files_and_take_snapshot)
    assert server.operations.TakeSnapshot(Empty()).point_count >= 1
    verify_all(server, [model])
