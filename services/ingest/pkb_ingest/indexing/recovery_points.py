"""Pure functions that plan index recovery and snapshot retention."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pkb.index.v1.index_pb2 import PointCounts, Snapshot
from pkb_ingest.catalog.index_entries import IndexEntry
from pkb_ingest.catalog.journal import PUT, REMOVE, JournalBounds, JournalEntry


@dataclass(frozen=True)
class RecoveryPoint:
    # The snapshot's name, or "" for an empty index.
    snapshot: str
    # Replay starts after this journal sequence.
    sequence: int


def list_recovery_points(
    snapshots: Iterable[Snapshot], bounds: JournalBounds
) -> list[RecoveryPoint]:
    """Return the recovery points, newest first. The last is an empty index, which always opens."""
    replayable = [
        snapshot
        for snapshot in snapshots
        if snapshot.is_compatible and bounds.trimmed <= snapshot.sequence <= bounds.head
    ]
    replayable.sort(key=lambda snapshot: (snapshot.sequence, snapshot.created_at), reverse=True)
    return [
        *(RecoveryPoint(snapshot.name, snapshot.sequence) for snapshot in replayable),
        RecoveryPoint("", bounds.head),
    ]


def plan_repairs(
    point_counts: Iterable[PointCounts], index_entries: Iterable[IndexEntry], sequence: int
) -> list[JournalEntry]:
    """Return the journal entries that make `point_counts` match `index_entries` exactly."""
    indexed: dict[tuple[str, str, str], list[tuple[str, int, int, int]]] = {}
    for counts in point_counts:
        key = (counts.tenant.collection_id, counts.tenant.generation, counts.file_id)
        indexed.setdefault(key, []).append(
            (counts.chunk_set_id, counts.point_count, counts.visible_count, counts.embedded_count)
        )
    puts = []
    for entry in index_entries:
        key = (entry.collection_id, entry.generation, entry.file_id)
        expected = (
            entry.chunk_set_id,
            entry.chunk_count,
            entry.chunk_count,
            entry.chunk_count if entry.is_embedded else 0,
        )
        if indexed.get(key) == [expected] and not entry.pending_sequence:
            del indexed[key]
        else:
            puts.append(JournalEntry(sequence, PUT, *key))
    return [JournalEntry(sequence, REMOVE, *key) for key in indexed] + puts


def select_retained_snapshots(
    snapshots: Sequence[Snapshot], min_sequence: int, max_count: int
) -> list[Snapshot]:
    """Return up to `max_count` of `snapshots`, which are ordered newest first.

    A snapshot before `min_sequence` still contains the points of an erased file.
    """
    max_sequence = snapshots[0].sequence
    return [
        snapshot
        for snapshot in snapshots
        if snapshot.is_compatible and min_sequence <= snapshot.sequence <= max_sequence
    ][:max_count]
