"""Index recovery from the newest valid recovery point."""

import shutil

import pytest
from google.protobuf.empty_pb2 import Empty

from pkb.errors import PkbError
from testkit.polling import wait_until
from tests.durability.reference_model import verify_all
from tests.index.qdrant_server import iterate_collections
from tests.support.suspension import suspend_service


def take_snapshot(server):
    wait_until(lambda: not server.operations.GetTotals(Empty()).pending_erasures)
    return server.operations.TakeSnapshot(Empty()).name


def wait_for_recovery(server, cause_failure):
    """Call `cause_failure`, and return the log event of the recovery that follows."""
    event_count = len(server.read_log_events("index opened"))
    cause_failure()
    wait_until(lambda: len(server.read_log_events("index opened")) > event_count)
    server.wait_until_ready()
    return server.read_log_events("index opened")[event_count]


def kill_index(server):
    return wait_for_recovery(server, lambda: server.kill_service("index"))


def test_build_resumes_after_node_loss(server, model):
    model.upload()
    model.verify()
    with suspend_service(server, "index"):  # The build blocks in its first embedding request.
        long_file_id = model.upload(paragraph_count=30)
        wait_until(lambda: list(server.root.glob(f"artifacts/*/{long_file_id}/*.chunks")))
        server.kill()
    assert server.execute_sql("SELECT status FROM files WHERE id = ?", long_file_id) == [
        ("queued",)
    ]
    server.clear_temp_root()
    server.start()
    verify_all(server, [model])
    model.delete(long_file_id)


def test_journal_after_the_last_snapshot_is_replayed(server, model):
    model.upload()
    model.verify()
    name = take_snapshot(server)
    model.upload()
    model.member.wait_until_idle()
    model.rebuild()
    model.verify()
    recovery = kill_index(server)
    assert (recovery["snapshot"], recovery["replayed"], recovery["repaired"]) == (name, 4, 0)
    verify_all(server, [model])


def test_three_snapshots_are_retained_and_recovery_skips_a_corrupt_one(server, model):
    names = []
    for _ in range(4):
        model.upload()
        model.member.wait_until_idle()
        names.append(take_snapshot(server))
    directory = server.root / "qdrant-snapshots"
    assert {path.stem for path in directory.iterdir()} == set(names[1:])
    oldest_sequence = int(names[1].partition("-")[0])
    assert server.execute_sql("SELECT sequence FROM journal") == [
        (oldest_sequence + 1,),
        (oldest_sequence + 2,),
    ]

    with (directory / f"{names[3]}.tar").open("r+b") as archive:
        archive.seek(2000)
        archive.write(b"rot")
    recovery = kill_index(server)
    assert (recovery["snapshot"], recovery["replayed"], recovery["repaired"]) == (names[2], 1, 0)
    verify_all(server, [model])


def test_interrupted_snapshot_is_never_used(server, fault_directory, model):
    model.upload()
    model.verify()
    complete_name = take_snapshot(server)
    model.upload()
    model.verify()

    def interrupt_snapshot():
        (fault_directory / "snapshot_crash").touch()
        with pytest.raises(PkbError):
            take_snapshot(server)

    assert wait_for_recovery(server, interrupt_snapshot)["snapshot"] == complete_name
    verify_all(server, [model])
    assert list(server.root.glob("qdrant-snapshots/*.partial"))
    take_snapshot(server)
    assert not list(server.root.glob("qdrant-snapshots/*.partial"))


def test_recovery_without_snapshot_uses_artifacts_then_originals(server, model):
    intact, no_chunks, bad_vectors = (model.upload(paragraph_count=2) for _ in range(3))
    model.verify()
    artifacts = server.root / "artifacts" / model.member.id
    mtimes = {path: path.stat().st_mtime_ns for path in (artifacts / intact).iterdir()}
    shutil.rmtree(server.root / "qdrant-snapshots")
    shutil.rmtree(artifacts / no_chunks)
    for path in (artifacts / bad_vectors).glob("*.vectors"):
        path.write_bytes(path.read_bytes()[::-1])
    assert len(server.check_consistency(model.member).problems) == 2
    for http, path in iterate_collections(server.settings):
        http.delete(path).raise_for_status()

    assert kill_index(server)["snapshot"] is None
    verify_all(server, [model])
    assert {path: path.stat().st_mtime_ns for path in (artifacts / intact).iterdir()} == mtimes


def test_shutdown_takes_a_snapshot_and_startup_removes_orphans(server, model):
    file_id = model.upload()
    model.verify()
    assert server.stop() == 0
    owner = model.member.id
    orphans = [
        server.root / "files" / owner / ("0" * 32),
        server.root / "files" / owner / f"{'0' * 32}.pending",
        server.root / "files" / owner / f"{'1' * 32}.00000000.partial",
        server.root / "artifacts" / owner / file_id / "0000000000000000.chunks",
    ]
    for orphan in orphans:
        orphan.write_text("left by a crash")
    recovery = wait_for_recovery(server, server.start)
    assert recovery["snapshot"] and (recovery["replayed"], recovery["repaired"]) == (0, 0)
    wait_until(lambda: not any(orphan.exists() for orphan in orphans))
    verify_all(server, [model])
