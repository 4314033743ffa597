"""Builds an index that matches the catalog: open a snapshot, replay the journal, repair."""

import logging
from dataclasses import dataclass

from google.protobuf.empty_pb2 import Empty

from pkb.errors import PkbError, Reason
from pkb.index.v1.index_pb2 import IndexHandle, OpenIndexRequest
from pkb.index.v1.index_pb2_grpc import IndexServiceStub
from pkb_ingest.artifacts.vectors import EmbeddingModel
from pkb_ingest.catalog import index_entries, journal
from pkb_ingest.catalog.catalog import Catalog
from pkb_ingest.indexing.journal_cursor import JournalCursor
from pkb_ingest.indexing.recovery_points import RecoveryPoint, list_recovery_points, plan_repairs
from pkb_ingest.indexing.replay import JournalReplayer, ReplayTask

log = logging.getLogger(__name__)

_OPEN_TIMEOUT_SECONDS = 1800


@dataclass(frozen=True)
class RecoveryResult:
    replayer: JournalReplayer
    model: EmbeddingModel
    cursor: JournalCursor
    finished_tasks: list[ReplayTask]
    # None if recovery started from an empty index.
    snapshot_name: str | None
    replayed_count: int
    repaired_count: int


def recover_index(catalog: Catalog, index: IndexServiceStub) -> RecoveryResult:
    """Build and activate a new index. The previous one, if any, serves searches until then."""
    description = index.DescribeIndex(Empty())
    model = EmbeddingModel(description.model_fingerprint, description.dimension)
    recovery_point, handle = _open_newest_recovery_point(catalog, index)
    replayer = JournalReplayer(catalog, index, handle, model)
    with catalog.read() as db:
        entries = journal.list_entries_after(db, recovery_point.sequence)
    head = entries[-1].sequence if entries else recovery_point.sequence
    finished_tasks = replayer.drain(entries)
    point_counts = list(index.ListPointCounts(handle))
    with catalog.read() as db:
        repairs = plan_repairs(point_counts, index_entries.list_entries(db), head)
    finished_tasks += replayer.drain(repairs)
    index.ActivateIndex(handle, timeout=_OPEN_TIMEOUT_SECONDS)
    return RecoveryResult(
        replayer=replayer,
        model=model,
        cursor=JournalCursor(head, entries[-1] if entries else None),
        finished_tasks=finished_tasks,
        snapshot_name=recovery_point.snapshot or None,
        replayed_count=len(entries),
        repaired_count=len(repairs),
    )


def _open_newest_recovery_point(
    catalog: Catalog, index: IndexServiceStub
) -> tuple[RecoveryPoint, IndexHandle]:
    snapshots = index.ListSnapshots(Empty()).snapshots
    with catalog.read() as db:
        *snapshot_points, empty_point = list_recovery_points(snapshots, journal.get_bounds(db))
    for recovery_point in snapshot_points:
        try:
            return recovery_point, _open_index(index, recovery_point)
        except PkbError as error:
            if error.reason not in (Reason.UNREADABLE, Reason.NOT_FOUND, Reason.INTERNAL):
                raise
            log.warning("snapshot corrupt", extra={"snapshot": recovery_point.snapshot})
    return empty_point, _open_index(index, empty_point)


def _open_index(index: IndexServiceStub, recovery_point: RecoveryPoint) -> IndexHandle:
    request = OpenIndexRequest(snapshot_name=recovery_point.snapshot)
    return index.OpenIndex(request, timeout=_OPEN_TIMEOUT_SECONDS)
