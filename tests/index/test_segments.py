"""Erasure in an embedded index that has several segments with HNSW graphs."""

import numpy as np

from pkb.common.ids import generate_id
from pkb_index.vector_store.backends import edge_collection
from testkit.index_service import create_delete_change, create_point
from tests.index.local_index import LocalIndex


def test_deleted_file_leaves_no_bytes_in_indexed_segments(tmp_path, monkeypatch):
    monkeypatch.setattr(edge_collection, "_FULL_SCAN_THRESHOLD_KIB", 10)
    monkeypatch.setattr(edge_collection, "_MAX_SEGMENT_KIB", 40)
    monkeypatch.setattr(edge_collection, "_INDEXING_THRESHOLD_KIB", 10)
    index, file_id = LocalIndex(tmp_path, dimension=64), generate_id()
    vectors = np.random.default_rng(0).normal(size=(2, 300, 64)).astype("<f2")
    for part, (*retained_vectors, deleted_vector) in enumerate(vectors):
        points = [
            create_point(f"{part}-{n}", "tides", vector)
            for n, vector in enumerate(retained_vectors)
        ]
        index.add_file("ada", f"kept-{part}", *points)
        if part == 0:
            index.add_file("ada", file_id, create_point("deleted", "tides", deleted_vector))
        snapshot = index.take_snapshot()
        index.open_index(snapshot.name)
    assert list(tmp_path.glob("pkb-*/index/*/users/*/segments/*/vector_index-dense/graph.bin"))

    def find_markers(snapshot):
        archive = index.manager.snapshots.get_archive_path(snapshot.name).read_bytes()
        return [marker in archive for marker in (vectors[0, -1].tobytes(), file_id.encode())]

    assert find_markers(snapshot) == [True, True]
    index.apply_changes(create_delete_change("ada", file_id))
    clean_snapshot = index.take_snapshot([("ada", file_id)])
    assert find_markers(clean_snapshot) == [False, False]
    index.open_index(clean_snapshot.name)
    assert "1-7" in index.search("ada", "moon", vectors[1, 7].tolist())
