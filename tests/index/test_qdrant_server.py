"""Requests to a Qdrant server, and behavior when it is slow, overloaded, outdated or empty."""

import random
import shutil

import pytest
from google.protobuf.empty_pb2 import Empty

from pkb.errors import PkbError, Reason
from pkb_index.vector_store.backends import server_backend, server_connection
from pkb_index.vector_store.snapshots import SnapshotRepository
from pkb_index.vector_store.store_id import STORE_ID_FILE
from testkit.index_service import create_point, create_upsert_change, get_error_reason
from testkit.polling import wait_until
from testkit.server import Server
from tests.index.fake_qdrant import MAX_EXACT_FACET_VALUES, FakeQdrant
from tests.index.local_index import X_AXIS, LocalIndex, create_removal
from tests.support.commands import run_cli

TIDES = create_point("c", "tides", X_AXIS)


@pytest.fixture
def qdrant(monkeypatch):
    monkeypatch.setattr(server_connection, "_RETRY_DELAYS", (0, 0, 0))
    monkeypatch.setattr(server_backend, "STARTUP_TIMEOUT_SECONDS", 0)
    with FakeQdrant() as fake_qdrant:
        yield fake_qdrant


@pytest.fixture
def connect(qdrant, tmp_path):
    defaults = {"qdrant_url": qdrant.url, "qdrant_api_key": qdrant.key}
    return lambda home=tmp_path, **settings: LocalIndex(home, **defaults | settings)


def test_collections_have_tenant_index_and_receive_no_text(qdrant, connect):
    connect().add_file("ada", "f", TIDES)
    indexes = qdrant.find_request_bodies("PUT", "_users/index")
    assert [i["field_name"] for i in indexes if i["field_schema"]["is_tenant"]] == ["shown_in"]
    changes = [path for method, path, _ in qdrant.requests if "/points?" in path]
    assert changes and all("wait=true" in path for path in changes)
    assert not any(b"tides" in body for _, _, body in qdrant.requests)


@pytest.mark.parametrize(
    ("settings", "expected_message"),
    [
        ({"qdrant_api_key": "wrong"}, "PERSONAL_KB_QDRANT_API_KEY"),
        ({"qdrant_shards": 2}, "distributed mode"),
        ({"qdrant_replicas": 2}, "distributed mode"),
        ({"dimension": 8}, "8 dimensions"),
    ],
)
def test_startup_error_names_invalid_setting(connect, settings, expected_message):
    connect()
    with pytest.raises(PkbError, match=expected_message):
        connect(**settings)


def test_server_without_per_tenant_idf_is_rejected(qdrant, connect):
    qdrant.version = "1.18.3"
    with pytest.raises(PkbError, match=r"1\.18\.3.*1\.19"):
        connect()


def test_unreachable_server_error_names_url_setting(qdrant, connect):
    qdrant.__exit__()
    with pytest.raises(PkbError, match="does not respond at PERSONAL_KB_QDRANT_URL"):
        connect()


@pytest.mark.parametrize("response", [(404, b"Not Found"), (200, b"<html>Dashboard</html>")])
def test_url_of_another_program_names_url_setting(qdrant, connect, monkeypatch, response):
    monkeypatch.setattr(qdrant, "handle_request", lambda *_: response)
    with pytest.raises(PkbError, match="does not respond at PERSONAL_KB_QDRANT_URL"):
        connect()


def test_first_snapshot_after_the_reconciliation_window_needs_reopen(qdrant, connect, monkeypatch):
    index = connect()
    qdrant.queued_responses = [503]
    index.add_file("ada", "f", TIDES)
    assert [index.take_snapshot().needs_reopen for _ in range(2)] == [True, True]
    monkeypatch.setattr(server_backend, "_RECONCILIATION_WINDOW_SECONDS", 0)
    assert [index.take_snapshot().needs_reopen for _ in range(2)] == [True, False]


def test_transient_errors_are_retried_3_times(qdrant, connect):
    index = connect()
    qdrant.queued_responses = [503, 429, 500]
    index.add_file("ada", "f", TIDES)
    qdrant.queued_responses = [503] * 4
    assert get_error_reason(index.search, "ada", "tides") == Reason.UNAVAILABLE
    assert list(index.search("ada", "tides")) == ["c"]


def test_full_disk_is_reported_without_retries_and_searches_continue(qdrant, connect):
    index = connect()
    index.add_file("ada", "f", TIDES)
    qdrant.is_disk_full = True
    qdrant.requests.clear()
    assert get_error_reason(index.add_file, "ada", "g", TIDES) == Reason.DISK_FULL
    assert len(qdrant.find_request_bodies("PUT", "/points")) == 1
    assert list(index.search("ada", "tides")) == ["c"]


def test_persistent_server_error_names_its_status(qdrant, connect):
    index = connect()
    qdrant.queued_responses = [500] * 4
    with pytest.raises(PkbError, match="status 500") as raised:
        index.search("ada", "tides")
    assert raised.value.reason == Reason.UNAVAILABLE


@pytest.mark.parametrize("failure", ["stop", "shutdown"])
def test_calls_fail_over_to_the_next_url(qdrant, connect, monkeypatch, failure):
    monkeypatch.setattr(server_connection, "_FAILOVER_TIMEOUT_SECONDS", 1)
    first_node = qdrant.add_listener()
    index = connect(qdrant_url=f"{first_node.url}/, {qdrant.url}")
    index.add_file("ada", "f", TIDES)
    getattr(first_node, failure)()
    assert list(index.search("ada", "tides")) == ["c"]
    index.add_file("bo", "f", TIDES)
    assert index.take_snapshot().needs_reopen


def test_failover_skips_a_node_behind_a_broken_link(qdrant, connect):
    silent_node = qdrant.add_listener()
    index = connect(qdrant_url=f"{qdrant.url},{silent_node.url}")
    index.add_file("ada", "f", TIDES)
    silent_node.shutdown()
    qdrant.queued_responses = [500]
    assert list(index.search("ada", "tides")) == ["c"]
    silent_node.socket.settimeout(0)
    with silent_node.socket.accept()[0] as connection:
        assert connection.recv(6) == b"GET / "
    with pytest.raises(BlockingIOError):
        silent_node.socket.accept()


def test_writes_continue_on_one_of_two_replicas(qdrant, connect):
    qdrant.nodes, qdrant.live_replica_count = 3, 1
    index = connect(qdrant_shards=3, qdrant_replicas=2)
    index.add_file("ada", "f", TIDES)
    assert index.list_point_counts() == [("ada", "g", "f", "e", 1, 1, 1)]


def test_point_counts_are_exact_for_more_files_than_one_facet_can_count(connect):
    index = connect()
    file_ids = [f"{n:03}" for n in range(MAX_EXACT_FACET_VALUES + 1)]
    index.apply_changes(*(create_upsert_change("ada", file_id, [TIDES]) for file_id in file_ids))
    assert index.list_point_counts() == [("ada", "g", id, "e", 1, 0, 1) for id in file_ids]


def test_erasure_copies_nothing_and_needs_no_reopen(qdrant, connect):
    index = connect()
    index.add_file("ada", "f", TIDES)
    index.apply_changes(create_removal("remove_file", "ada", file_id="f"))
    collections = qdrant.list_collections()
    snapshot = index.take_snapshot([("ada", "f")])
    index.manager.prune_snapshots([snapshot.name])
    assert (qdrant.list_collections(), qdrant.snapshots) == (collections, {})
    assert not any("snapshots" in path for _, path, _ in qdrant.requests)
    assert not snapshot.needs_reopen


def test_unapplied_write_is_retried(qdrant, connect):
    index = connect()
    index.add_file("ada", "f", TIDES)
    qdrant.queued_responses = [{"operation_id": 1, "status": "wait_timeout"}]
    index.apply_changes(create_removal("remove_generation", "ada", "g"))
    assert index.list_point_counts() == []


def test_large_upsert_is_split_into_batches(qdrant, connect):
    index = connect(dimension=4096)
    vector = [random.Random(n).random() for n in range(4096)]
    index.add_file("ada", "f", *(create_point(str(n), "tides", vector) for n in range(100)))
    sizes = [len(body) for _, path, body in qdrant.requests if "/points?" in path]
    assert len(sizes) == 2
    assert max(sizes) < 8 << 20


def test_cluster_routes_each_owner_to_one_shard(qdrant, connect):
    qdrant.nodes = 3
    index = connect(qdrant_shards=3, qdrant_replicas=2)
    assert [
        c["replication_factor"] for c in qdrant.find_request_bodies("PUT", r"_(users|library)$")
    ] == [2, 2]
    (placements,) = qdrant.shard_keys.values()
    assert list(placements.values()) == [[1, 2], [2, 3], [3, 1]]
    used_shard_keys = set()
    for owner in ("ada", "bo", "cy", "di", "ed", "flo"):
        qdrant.requests.clear()
        index.add_file(owner, "f", TIDES)
        index.search(owner, "tides")
        bodies = qdrant.find_request_bodies("PUT", "/points") + qdrant.find_request_bodies(
            "POST", "/points"
        )
        (key,) = {part["shard_key"] for body in bodies for part in body.get("searches", [body])}
        used_shard_keys.add(key)
    assert used_shard_keys == set(placements)
    assert get_error_reason(index.take_snapshot, [("ada", "f")]) == Reason.INTERNAL
    assert (index.take_snapshot().point_count, qdrant.snapshots) == (6, {})


def test_dropped_collections_are_detected_and_recreated_empty(qdrant, connect):
    index = connect()
    index.add_file("ada", "f", TIDES)
    snapshot = index.take_snapshot()
    qdrant.drop_collections()
    assert get_error_reason(index.search, "ada", "tides") == Reason.UNAVAILABLE
    assert index.manager.active_id != index.id
    index.open_index(snapshot.name)
    assert index.list_point_counts() == []


def prune_snapshots(index):
    index.manager.prune_snapshots([index.take_snapshot().name])


def test_roots_with_the_same_settings_keep_separate_collections(connect, tmp_path):
    first = connect(tmp_path / "first")
    first.add_file("ada", "f", TIDES)
    first.take_snapshot()
    shutil.copytree(tmp_path / "first", tmp_path / "copy")
    (tmp_path / "copy" / STORE_ID_FILE).unlink()
    for other in (connect(tmp_path / "copy"), connect(tmp_path / "new", model="other")):
        assert other.list_point_counts() == []
        other.apply_changes(create_removal("remove_generation", "ada", "g"))
        prune_snapshots(other)
    (tmp_path / "first").rename(tmp_path / "moved")
    assert list(connect(tmp_path / "moved").search("ada", "tides")) == ["c"]


def test_copied_root_with_another_prefix_keeps_the_original_collections(qdrant, connect, tmp_path):
    original = connect(tmp_path / "original")
    original.add_file("ada", "f", TIDES)
    snapshots = original.manager.snapshots
    snapshot = original.take_snapshot()
    legacy_directory = tmp_path / "original" / "qdrant-snapshots"
    legacy_snapshots = SnapshotRepository(legacy_directory, "qdrant-server personal_kb_0123abcd, m")
    legacy_snapshots.add_snapshot(snapshots.get_archive_path(snapshot.name), 0, 1)
    qdrant.local.create_collection("personal_kb_0123abcd_users", {})
    original_names = set(qdrant.list_collections())

    shutil.copytree(tmp_path / "original", tmp_path / "copy")
    prune_snapshots(connect(tmp_path / "copy", qdrant_collection="trial"))
    assert original_names < set(qdrant.list_collections())
    assert list(original.search("ada", "tides")) == ["c"]


def test_pruning_deletes_own_collections_of_another_model(qdrant, connect):
    connect(model="old")
    outdated_names = set(qdrant.list_collections())
    index = connect()
    current_names = set(qdrant.list_collections()) - outdated_names
    prune_snapshots(index)
    assert (set(qdrant.list_collections()), len(current_names)) == (current_names, 2)


@pytest.fixture(scope="module")
def migrated(tmp_path_factory):
    """A server that has switched from the embedded index to a fake Qdrant, and its user."""
    with (
        FakeQdrant() as qdrant,
        Server(tmp_path_factory.mktemp("migrated"), erasure_seconds=0) as server,
    ):
        ada = server.create_member("ada")
        ada.add_file("tides.md", "The moon raises tides.")
        ada.add_file("cats.md", "Cats nap.")
        server.stop()
        server.settings |= {"qdrant_url": qdrant.url, "qdrant_api_key": qdrant.key}
        yield server.start(), qdrant, ada


def erase_file(server, member, file_id):
    member.delete_file(file_id)
    wait_until(lambda: not server.operations.GetTotals(Empty()).pending_erasures)


def test_library_migrates_to_qdrant_server_and_recovers_from_dropped_collections(migrated):
    server, qdrant, ada = migrated
    assert len(qdrant.list_collections()) == 2
    assert ada.search_sources("what moves the sea") == ["tides.md", "cats.md"]
    recovery_count = len(server.read_log_events("index opened"))
    qdrant.drop_collections()
    wait_until(lambda: ada.search_sources("what moves the sea") == ["tides.md", "cats.md"])
    wait_until(lambda: len(server.read_log_events("index opened")) > recovery_count)
    assert not server.read_log_events("index opened")[-1]["snapshot"]


def test_erasure_neither_copies_nor_lists_the_index(migrated):
    server, qdrant, ada = migrated
    file_id = ada.add_file("dogs.md", "Dogs bark.")
    qdrant.requests.clear()
    erase_file(server, ada, file_id)
    assert {path.partition("?")[0].rpartition("/")[2] for _, path, _ in qdrant.requests} == {
        "delete",
        "count",
        "collections",
    }


def test_erasure_removes_points_of_a_write_that_arrives_after_the_removal(migrated, monkeypatch):
    server, qdrant, ada = migrated
    file_id = ada.add_file("owls.md", "Owls hoot.")
    delayed_writes = [r for r in qdrant.requests if r[0] == "PUT" and file_id.encode() in r[2]]
    handle_request = qdrant.handle_request
    recovery_count = len(server.read_log_events("index opened"))

    def apply_writes_after_count(method, path, key, body):
        response = handle_request(method, path, key, body)
        while delayed_writes and "/points/count" in path and file_id.encode() in body:
            delayed_method, delayed_path, delayed_body = delayed_writes.pop()
            handle_request(delayed_method, delayed_path, key, delayed_body)
        return response

    monkeypatch.setattr(qdrant, "handle_request", apply_writes_after_count)
    erase_file(server, ada, file_id)
    assert len(server.read_log_events("index opened")) > recovery_count
    assert list(server.check_consistency().problems) == []


def test_readiness_names_a_full_disk_and_indexing_resumes(migrated):
    _, qdrant, ada = migrated
    qdrant.is_disk_full = True
    try:
        file_id = ada.upload_file("bees.md", "Bees hum.")
        wait_until(lambda: "Qdrant's disk is full" in ada.http.get("/readyz").text)
        assert ada.search_sources("what moves the sea")[0] == "tides.md"
    finally:
        qdrant.is_disk_full = False
    assert ada.wait_for_file(file_id)["status"] == "ready"


def test_restored_root_gets_its_own_collections(migrated, new_server, tmp_path):
    server, qdrant, _ = migrated
    restored = new_server()
    run_cli(server.env, "backup", tmp_path / "backup")
    run_cli(restored.env, "restore", tmp_path / "backup")
    original_names = set(qdrant.list_collections())
    index = LocalIndex(restored.root, qdrant_url=qdrant.url, qdrant_api_key=qdrant.key)
    prune_snapshots(index)
    assert original_names < set(qdrant.list_collections())
