"""Schedules snapshots. A snapshot also compacts the index and erases deleted points."""

import logging
import threading
import time
from contextlib import AbstractContextManager

import sqlalchemy as sa
from google.protobuf.empty_pb2 import Empty

from pkb.common.settings import Settings
from pkb.errors import PkbError
from pkb.index.v1.index_pb2 import PruneSnapshotsRequest, Snapshot, TakeSnapshotRequest
from pkb.index.v1.index_pb2_grpc import IndexServiceStub
from pkb_ingest.catalog import journal
from pkb_ingest.catalog.catalog import Catalog
from pkb_ingest.indexing.index_writer import IndexWriter
from pkb_ingest.indexing.recovery_points import list_recovery_points, select_retained_snapshots
from pkb_ingest.indexing.writer_status import WriterStatus
from pkb_ingest.metrics import STAGE_SECONDS
from pkb_ingest.periodic_task import PeriodicTask
from pkb_ingest.tables import files

log = logging.getLogger(__name__)

_SNAPSHOT_TIMEOUT_SECONDS = 1800
# The cooldown limits snapshots to a third of the time, whatever the rate of deletes.
_COOLDOWN_FACTOR, _MAX_COOLDOWN_SECONDS = 2, 120
# A snapshot starts at this fraction of `snapshot_seconds`, so that it finishes within them.
_START_FRACTION = 0.8
# Above this, scanning the points outside the HNSW graph takes longer than embedding the query.
_MAX_UNINDEXED_POINTS = 30_000
_OLDEST_DELETION_TIME = sa.select(sa.func.min(files.c.deleted_at)).where(
    files.c.deletion_sequence.between(sa.bindparam("first"), sa.bindparam("last"))
)


class SnapshotScheduler:
    def __init__(
        self,
        catalog: Catalog,
        index: IndexServiceStub,
        index_writer: IndexWriter,
        writer_status: WriterStatus,
        settings: Settings,
    ) -> None:
        self._catalog, self._index, self._index_writer = catalog, index, index_writer
        self._writer_status, self._settings = writer_status, settings
        self.task = PeriodicTask("snapshots", self._take_snapshot_if_due, 0.5)
        self._lock = threading.Lock()
        self._lag_start_time: float | None = None
        self._cooldown_end_time = 0.0
        self._coverage: tuple[str, int] = ("", 0)

    def get_lag(self) -> int:
        """Return the number of journal entries that no snapshot of the current model covers."""
        handle, applied_sequence = self._index_writer.get_position()
        if self._coverage[0] != handle.id:
            snapshots = self._index.ListSnapshots(Empty()).snapshots
            with self._catalog.read() as db:
                recovery_point = list_recovery_points(snapshots, journal.get_bounds(db))[0]
            self._coverage = handle.id, recovery_point.sequence if recovery_point.snapshot else 0
        return max(applied_sequence - self._coverage[1], 0)

    def take_snapshot(self, *, reopen: bool = True) -> Snapshot:
        """Only shutdown omits `reopen`: the active index then keeps deleted points' bytes."""
        with self._lock, STAGE_SECONDS.labels("snapshot").time():
            start_time = time.monotonic()
            handle, sequence = self._index_writer.get_position()
            with self._catalog.read() as db:
                tombstones = db.execute(
                    sa.select(*files.c["collection_id", "id", "deletion_sequence"]).where(
                        files.c.deletion_sequence <= sequence
                    )
                ).all()
                trimmed = journal.get_bounds(db).trimmed
            deleted_files = [
                TakeSnapshotRequest.DeletedFile(collection_id=row.collection_id, file_id=row.id)
                for row in tombstones
            ]
            request = TakeSnapshotRequest(
                index=handle, sequence=sequence, deleted_files=deleted_files
            )
            snapshot = self._request_snapshot(request)
            others = [
                other
                for other in self._index.ListSnapshots(Empty()).snapshots
                if other.name != snapshot.name
            ]
            # A snapshot from before a database rollback can have any sequence, even a later one.
            if any(row.deletion_sequence > trimmed for row in tombstones):
                others = []
            min_sequence = max([trimmed, *(row.deletion_sequence for row in tombstones)])
            retained = select_retained_snapshots(
                [snapshot, *others], min_sequence, self._settings.snapshots_kept
            )
            self._index.PruneSnapshots(
                PruneSnapshotsRequest(retained_names=[other.name for other in retained])
            )
            if reopen and snapshot.needs_reopen:
                self._index_writer.reopen()
            else:
                self._coverage = handle.id, sequence
                self._index_writer.reset_unindexed_points()
            # This comes last, because `Eraser` treats a trimmed entry as proof that its points are
            # gone.
            with self._catalog.write() as db:
                journal.trim(db, min(snapshot.sequence for snapshot in retained))
            self._lag_start_time = None
            now = time.monotonic()
            self._cooldown_end_time = now + min(
                _COOLDOWN_FACTOR * (now - start_time), _MAX_COOLDOWN_SECONDS
            )
            log.info(
                "snapshot taken",
                extra={"points": snapshot.point_count, "erased": len(deleted_files)},
            )
            return snapshot

    def _request_snapshot(self, request: TakeSnapshotRequest) -> Snapshot:
        try:
            return self._index.TakeSnapshot(request, timeout=_SNAPSHOT_TIMEOUT_SECONDS)
        except PkbError as error:
            # A Qdrant server can apply a delayed write after the removal. Reconciling removes it.
            if error.error_code == "snapshot_contains_deleted_file":
                self._index_writer.reopen()
            raise

    def block_snapshots(self) -> AbstractContextManager[object]:
        """While the returned lock is held, no snapshot replaces the active index."""
        return self._lock

    def take_final_snapshot(self) -> None:
        if self._writer_status.wait_for_model(0) and self.get_lag():
            self.take_snapshot(reopen=False)

    def _take_snapshot_if_due(self) -> None:
        now = time.monotonic()
        if not self._writer_status.wait_for_model(0) or now < self._cooldown_end_time:
            return
        if self._lag_start_time is None and self.get_lag():
            self._lag_start_time = now
        lag_seconds = 0 if self._lag_start_time is None else now - self._lag_start_time
        if (
            lag_seconds >= _START_FRACTION * self._settings.snapshot_seconds
            or self._index_writer.count_unindexed_points() > _MAX_UNINDEXED_POINTS
            or self._is_erasure_due()
        ):
            self.take_snapshot()

    def _is_erasure_due(self) -> bool:
        """Erasure waits for `erasure_seconds`, so that several deletes share one snapshot."""
        with self._catalog.read() as db:
            uncovered_sequences = {
                "first": journal.get_bounds(db).trimmed + 1,
                "last": self._index_writer.applied_sequence,
            }
            oldest_deletion_time = db.scalar(_OLDEST_DELETION_TIME, uncovered_sequences)
        return (
            oldest_deletion_time is not None
            and time.time() - oldest_deletion_time >= self._settings.erasure_seconds
        )
