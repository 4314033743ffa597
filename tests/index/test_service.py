import contextlib
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from google.protobuf.empty_pb2 import Empty

from pkb.common.ids import generate_id
from pkb.errors import PkbError, Reason
from pkb.index.v1 import index_pb2 as pb
from testkit.index_service import (
    IndexProcess,
    create_commit_change,
    create_delete_change,
    create_point,
    create_upsert_change,
    get_error_reason,
)
from testkit.shards import is_same_shard

CATS = "Cats sleep for most of the day and hunt at dusk."
TIDES = "潮汐是月球和太阳的引力造成的海水涨落。"


@pytest.fixture(scope="module")
def index_process(tmp_path_factory):
    with IndexProcess(tmp_path_factory.mktemp("index")) as index:
        with pytest.raises(PkbError) as error_info:
            index.search("ada", "cats")
        index.initial_error_reason = error_info.value.reason
        yield index


@pytest.fixture
def index(index_process):
    for path in index_process.snapshot_directory.iterdir():
        path.unlink()
    index_process.open_index()
    return index_process


def search_chunk_ids(index, owner, query="cats"):
    return [candidate.chunk_id for candidate in index.search(owner, query).candidates]


def find_markers(directory, markers):
    """Return the `markers` that occur in any file. It skips holes, which are slow to read."""
    matches = set()
    for path in filter(lambda path: path.is_file(), directory.rglob("*")):
        with path.open("rb", buffering=0) as file, contextlib.suppress(OSError):
            while True:
                start = file.seek(file.tell(), os.SEEK_DATA)
                end = file.seek(start, os.SEEK_HOLE)
                file.seek(start)
                data = file.read(end - start)
                matches.update(marker for marker in markers if marker in data)
    return matches


def test_search_is_unavailable_until_index_is_activated(index_process):
    assert index_process.initial_error_reason == Reason.UNAVAILABLE


def test_dense_retrieval_works_across_languages(index):
    index.add_file("ada", "notes", CATS, TIDES)
    response = index.search("ada", "what causes tides")
    assert max(response.candidates, key=lambda c: c.dense).chunk_id == "notes-1"
    assert (response.point_count, response.dense_failed) == (2, False)


@pytest.mark.parametrize("query", ["", " ", "the", "？！", "\0", "猫" * 50_000])
def test_search_accepts_any_query(index, query):
    index.add_file("ada", "notes", CATS)
    assert search_chunk_ids(index, "ada", query) == ["notes-0"]


def test_service_runs_int8_without_loading_torch(index):
    description = index.rpc.DescribeIndex(Empty())
    assert description.runtime.startswith("openvino-int8") and description.dimension == 384
    assert description.active_index_id == index.store.id
    if psutil.LINUX:
        mapped = [region.path for region in psutil.Process(index.process.pid).memory_maps()]
        assert any("libopenvino" in path for path in mapped)
        assert not any("libtorch" in path for path in mapped)


def test_writes_go_to_opened_index_and_searches_to_active_index(index):
    index.add_file("ada", "old", CATS)
    previous_handle = index.store
    index.open_index(activate=False)
    index.add_file("ada", "new", CATS)
    assert search_chunk_ids(index, "ada") == ["old-0"]
    assert (
        get_error_reason(index.rpc.ApplyChanges, pb.ApplyChangesRequest(index=previous_handle))
        == Reason.CONFLICT
    )
    assert get_error_reason(index.rpc.ActivateIndex, previous_handle) == Reason.CONFLICT
    index.rpc.ActivateIndex(index.store)
    assert search_chunk_ids(index, "ada") == ["new-0"]
    assert len(list(index.home.glob("temp-root/*/index/*"))) == 1


def test_search_results_are_unchanged_during_snapshot_and_restore(index):
    index.add_file("ada", "notes", CATS, TIDES)
    before = index.search("ada", "cats")
    with ThreadPoolExecutor(1) as pool:
        restore_future = pool.submit(lambda: index.open_index(index.take_snapshot(1).name))
        while not restore_future.done():
            assert index.search("ada", "cats") == before
        restore_future.result()
    assert index.search("ada", "cats") == before


def test_restored_index_has_hidden_and_shared_points_and_accepts_writes(index):
    index.add_file("library", "atlas", TIDES)
    index.apply_changes(create_upsert_change("ada", "draft", [create_point("draft-0", CATS)]))
    point_counts = list(index.rpc.ListPointCounts(index.store))
    snapshot = index.take_snapshot(7)
    assert (snapshot.sequence, snapshot.point_count, snapshot.is_compatible) == (7, 2, True)
    index.open_index(snapshot.name)
    assert list(index.rpc.ListPointCounts(index.store)) == point_counts
    index.apply_changes(create_commit_change("ada", "draft", 1))
    assert (search_chunk_ids(index, "ada"), search_chunk_ids(index, "library")) == (
        ["draft-0"],
        ["atlas-0"],
    )


def test_snapshot_is_small_and_private_and_contains_no_path(index):
    index.add_file("ada", "notes", CATS)
    snapshot = index.take_snapshot(1)
    assert snapshot.size_bytes < 2 << 20
    assert stat.S_IMODE(index.snapshot_directory.stat().st_mode) == 0o700
    for path in index.snapshot_directory.iterdir():
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert str(index.home).encode() not in path.read_bytes()


@pytest.mark.parametrize(("restore_first", "other_count"), [(False, 1), (True, 0)])
def test_snapshot_after_removal_contains_no_bytes_of_file(index, restore_first, other_count):
    owner = next(id for id in iter(generate_id, None) if is_same_shard(id, "bo"))
    file_id = generate_id()
    vector = index.add_file(owner, file_id, TIDES)[0]
    if other_count:
        index.add_file("bo", "notes", CATS)
    markers = {vector.tobytes(), file_id.encode(), owner.encode()}
    before = index.take_snapshot(1)
    assert (
        find_markers(index.snapshot_directory, markers)
        == find_markers(index.home / "temp-root", markers)
        == markers
    )
    if restore_first:
        index.open_index(before.name)

    index.apply_changes(create_delete_change(owner, file_id))
    clean_snapshot = index.take_snapshot(2, [(owner, file_id)])
    index.open_index(clean_snapshot.name)
    index.rpc.PruneSnapshots(pb.PruneSnapshotsRequest(retained_names=[clean_snapshot.name]))

    assert find_markers(index.home, markers) == set()
    assert clean_snapshot.point_count == other_count


def test_snapshot_containing_deleted_file_is_discarded(index):
    index.add_file("ada", "notes", CATS)
    assert get_error_reason(index.take_snapshot, 1, [("ada", "notes")]) == Reason.INTERNAL
    assert list(index.snapshot_directory.iterdir()) == []


def test_corrupt_snapshot_is_rejected_and_deleted_while_search_continues(index):
    index.add_file("ada", "notes", CATS)
    snapshot = index.take_snapshot(1)
    with (index.snapshot_directory / f"{snapshot.name}.tar").open("r+b") as archive:
        archive.seek(snapshot.size_bytes // 2)
        archive.write(b"corrupt")
    assert get_error_reason(index.open_index, snapshot.name) == Reason.UNREADABLE
    assert list(index.snapshot_directory.iterdir()) == []
    assert search_chunk_ids(index, "ada") == ["notes-0"]
