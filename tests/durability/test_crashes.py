"""Ingest is killed at the first durable step of an operation, then at the second, and so on."""

import itertools

import pytest

from testkit.member import KB
from testkit.polling import wait_until
from tests.durability.reference_model import verify_all


def is_idle(server, member):
    response = member.http.get(KB)
    if not (response.is_success and response.json()["status"] in ("idle", "ready")):
        return False
    return not server.execute_sql("SELECT id FROM files WHERE deletion_sequence IS NOT NULL")


def crash_at_each_step(server, fault_directory, model, operation, step, prepare=lambda: None):
    """Crash `operation` at each `step` in turn, and return the number of crashes."""
    countdown_path, crashed_path = fault_directory / step, fault_directory / "crashed"
    for crash_count in itertools.count():
        prepare()
        wait_until(lambda: is_idle(server, model.member))
        pid = server.read_run_file()["pids"]["ingest"]
        (fault_directory / "countdown").write_text(f"{crash_count:<9}")
        (fault_directory / "countdown").replace(countdown_path)
        operation()
        wait_until(lambda: crashed_path.exists() or is_idle(server, model.member))
        countdown_path.unlink(missing_ok=True)
        if not crashed_path.exists():
            break
        crashed_path.unlink()
        wait_until(lambda pid=pid: server.read_run_file()["pids"]["ingest"] != pid)
        verify_all(server, [model])
    verify_all(server, [model])
    return crash_count


def list_stored_ids(server, model):
    return {path.name for path in server.root.glob(f"*/{model.member.id}/*")}


@pytest.mark.parametrize("step", ["commit", "publish", "index"])
def test_upload_is_atomic_across_a_crash(server, fault_directory, model, step):
    assert crash_at_each_step(server, fault_directory, model, model.upload, step)
    wait_until(lambda: list_stored_ids(server, model) == model.live_files.keys())


@pytest.mark.parametrize("step", ["commit", "remove", "index"])
def test_delete_completes_after_a_crash(server, fault_directory, model, step):
    kept_id = model.upload()

    def delete_other_file():
        model.delete(next(file_id for file_id in model.live_files if file_id != kept_id))

    def prepare():
        return len(model.live_files) > 1 or model.upload()

    assert crash_at_each_step(server, fault_directory, model, delete_other_file, step, prepare)
    assert list_stored_ids(server, model) == {kept_id}


@pytest.mark.parametrize("step", ["commit", "index"])
def test_rebuild_leaves_one_generation_after_a_crash(server, fault_directory, model, step):
    model.upload()
    assert crash_at_each_step(server, fault_directory, model, model.rebuild, step)
    assert (
        len(
            server.execute_sql(
                "SELECT * FROM index_entries WHERE collection_id = ?", model.member.id
            )
        )
        == 1
    )
    wait_until(lambda: server.check_consistency(model.member).point_count == 1)
