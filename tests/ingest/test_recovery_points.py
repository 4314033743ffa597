from hypothesis import given
from hypothesis import strategies as st

from pkb.index.v1.index_pb2 import PointCounts, Snapshot, Tenant
from pkb_ingest.catalog.index_entries import IndexEntry
from pkb_ingest.catalog.journal import PUT, JournalBounds
from pkb_ingest.indexing.recovery_points import (
    RecoveryPoint,
    list_recovery_points,
    plan_repairs,
    select_retained_snapshots,
)

small_integers = st.integers(0, 9)
snapshots = st.lists(st.tuples(small_integers, st.booleans()), max_size=6).map(
    lambda pairs: [
        Snapshot(name=f"s{index}", sequence=s, is_compatible=is_compatible)
        for index, (s, is_compatible) in enumerate(pairs)
    ]
)
keys = st.tuples(*[st.sampled_from("ab")] * 3)
contents = st.dictionaries(keys, st.tuples(st.sampled_from("xy"), st.integers(1, 2)))


@given(snapshots, small_integers, small_integers)
def test_recovery_points_are_within_the_journal_bounds(candidates, trimmed, entry_count):
    *recovery_points, last = list_recovery_points(
        candidates, JournalBounds(trimmed + entry_count, trimmed)
    )
    assert last == RecoveryPoint("", trimmed + entry_count)
    sequences = [recovery_point.sequence for recovery_point in recovery_points]
    assert sequences == sorted(sequences, reverse=True)
    expected_names = {
        s.name
        for s in candidates
        if s.is_compatible and s.sequence in range(trimmed, last.sequence + 1)
    }
    assert {recovery_point.snapshot for recovery_point in recovery_points} == expected_names


@given(contents, contents)
def test_repairs_make_index_match_catalog_and_skip_correct_entries(index, catalog):
    point_counts = [
        PointCounts(
            tenant=Tenant(collection_id=owner, generation=generation),
            file_id=file_id,
            chunk_set_id=chunk_set_id,
            point_count=count,
            visible_count=count,
            embedded_count=count,
        )
        for (owner, generation, file_id), (chunk_set_id, count) in index.items()
    ]
    entries = [
        IndexEntry(file_id, generation, owner, chunk_set_id, "", count, [], 0, True, True)
        for (owner, generation, file_id), (chunk_set_id, count) in catalog.items()
    ]
    for entry in plan_repairs(point_counts, entries, 0):
        key = entry.collection_id, entry.generation, entry.file_id
        if entry.operation == PUT:
            assert index.get(key) != catalog[key]
            index[key] = catalog[key]
        else:
            del index[key]
    assert index == catalog


@given(snapshots, small_integers)
def test_snapshots_before_an_erasure_are_not_retained(older, min_sequence):
    newest = Snapshot(name="newest", sequence=9, is_compatible=True)
    retained = select_retained_snapshots([newest, *older], min_sequence, 3)
    assert retained[0] == newest and len(retained) <= 3
    assert all(
        snapshot.is_compatible and snapshot.sequence >= min_sequence for snapshot in retained
    )
