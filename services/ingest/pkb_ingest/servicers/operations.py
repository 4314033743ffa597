"""The gRPC servicer of `OperationsService`."""

import contextlib
import shutil
import threading
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from google.protobuf.empty_pb2 import Empty
from grpc import ServicerContext

from pkb.common.jobs.table import FAILED, QUEUED, RUNNING
from pkb.errors import PkbError, Reason
from pkb.index.v1.index_pb2 import PointCounts
from pkb.ingest.v1 import operations_pb2 as pb
from pkb.ingest.v1.operations_pb2_grpc import OperationsServiceServicer
from pkb.messages import Message
from pkb_ingest.artifacts.metadata import read_metadata
from pkb_ingest.catalog import commands
from pkb_ingest.container import IngestContainer
from pkb_ingest.maintenance.consistency_check import check_consistency
from pkb_ingest.servicers.validation import validate_collection_id
from pkb_ingest.tables import collections, files, index_entries, jobs


def _count_rows(table: sa.Table, *conditions: sa.ColumnElement[bool]) -> sa.ScalarSelect[int]:
    return sa.select(sa.func.count()).select_from(table).where(*conditions).scalar_subquery()


_LIVE = index_entries.c.is_visible & index_entries.c.generation.in_(
    sa.select(collections.c.generation)
)
_TOTALS = sa.select(
    _count_rows(files, files.c.status != "deleted").label("files"),
    _count_rows(files, files.c.status == FAILED).label("failed_files"),
    sa.select(sa.func.sum(index_entries.c.chunk_count)).where(_LIVE).label("chunks"),
    sa.select(sa.func.sum(files.c.size_bytes)).label("original_bytes"),
    _count_rows(jobs.table, jobs.c.status == QUEUED).label("queued_jobs"),
    _count_rows(jobs.table, jobs.c.status == RUNNING).label("running_jobs"),
    _count_rows(files, files.c.deletion_sequence > 0).label("pending_erasures"),
)
_JOBS = sa.select(
    jobs.c.owner_id.label("collection_id"),
    *jobs.c["id", "status", "stage", "progress", "attempts", "error"],
    jobs.c.resource_id.label("file_id"),
).order_by(jobs.c.created_at)


def _to_job_message(error: Message | None, **fields: Any) -> pb.Job:
    return pb.Job(error=error.text if error else None, **fields)


class OperationsServicer(OperationsServiceServicer):
    def __init__(self, container: IngestContainer) -> None:
        self._container, self._catalog = container, container.catalog

    def get_totals(self) -> pb.Totals:
        with self._catalog.read() as db:
            counts = {
                name: int(count or 0) for name, count in db.execute(_TOTALS).one()._asdict().items()
            }
        totals = pb.Totals(
            free_bytes=shutil.disk_usage(self._container.settings.root).free, **counts
        )
        with contextlib.suppress(PkbError):  # Unknown while the index is down.
            totals.snapshot_lag = self._container.snapshots.get_lag()
        return totals

    def GetTotals(self, request: Empty, context: ServicerContext) -> pb.Totals:
        return self.get_totals()

    def CheckConsistency(
        self, request: pb.CheckRequest, context: ServicerContext
    ) -> pb.CheckReport:
        read_point_counts = None if self._container.settings.idle else self._read_point_counts
        model = self._container.writer_status.wait_for_model(0)
        collection_id = request.collection_id if request.HasField("collection_id") else None
        if collection_id is not None:
            validate_collection_id(collection_id)
        return check_consistency(
            self._catalog, self._container.quarantine, collection_id, model, read_point_counts
        )

    def ListJobs(self, request: Empty, context: ServicerContext) -> pb.Jobs:
        with self._catalog.read() as db:
            return pb.Jobs(jobs=[_to_job_message(**row._asdict()) for row in db.execute(_JOBS)])

    def RetryJobs(self, request: pb.RetryJobsRequest, context: ServicerContext) -> pb.Count:
        if bool(request.ids) == request.all_failed:
            raise PkbError(
                Reason.INVALID,
                "job_retry_selection_invalid",
                t"Set exactly one of `ids` and `all_failed`.",
            )
        with self._catalog.write() as db:
            failed = {job.id: job for job in db.execute(_JOBS.where(jobs.c.status == FAILED))}
            selected_ids = set(failed if request.all_failed else request.ids)
            if unknown_ids := selected_ids - failed.keys():
                job_id = min(unknown_ids)
                raise PkbError(
                    Reason.NOT_FOUND, "failed_job_not_found", t"There is no failed job {job_id}."
                )
            for job_id in selected_ids:
                commands.retry_file(db, failed[job_id].collection_id, failed[job_id].file_id)
        return pb.Count(count=len(selected_ids))

    def CollectGarbage(self, request: Empty, context: ServicerContext) -> pb.Count:
        if self.get_totals().pending_erasures:
            self._container.snapshots.take_snapshot()
            self._container.eraser.erase_pending()
        return pb.Count(count=self._container.collect_garbage())

    def TakeSnapshot(self, request: Empty, context: ServicerContext) -> pb.SnapshotReport:
        snapshot = self._container.snapshots.take_snapshot()
        return pb.SnapshotReport(
            name=snapshot.name, point_count=snapshot.point_count, size_bytes=snapshot.size_bytes
        )

    def PauseUnlinking(self, request: Empty, context: ServicerContext) -> Iterator[Empty]:
        call_ended = threading.Event()
        if context.add_callback(call_ended.set):
            with self._container.deletion_gate.pause():
                yield Empty()
                call_ended.wait()

    def ListQuarantined(
        self, request: Empty, context: ServicerContext
    ) -> Iterator[pb.QuarantinedFile]:
        quarantine = self._container.quarantine
        for collection_id in quarantine.list_collection_ids():
            with quarantine.lock:
                originals = sorted(quarantine.find_originals(collection_id).items())
                sizes = {file_id: path.stat().st_size for file_id, path in originals}
            for file_id, size_bytes in sizes.items():
                metadata = read_metadata(
                    self._catalog.get_artifact_directory(collection_id, file_id)
                )
                path = metadata.path if metadata else ""
                yield pb.QuarantinedFile(
                    collection_id=collection_id, file_id=file_id, size_bytes=size_bytes, path=path
                )

    def RestoreQuarantined(
        self, request: pb.RestoreQuarantinedRequest, context: ServicerContext
    ) -> pb.QuarantinedFile:
        if not request.new_collection_id.isalnum():
            raise PkbError(
                Reason.INVALID,
                "quarantine_new_collection_invalid",
                t"new_collection_id must be a user's id.",
            )
        source = request.file
        file = self._container.quarantine.restore(
            source.collection_id, source.file_id, request.new_collection_id
        )
        return pb.QuarantinedFile(
            collection_id=file.collection_id,
            file_id=file.id,
            size_bytes=file.size_bytes,
            path=file.path,
        )

    def EraseQuarantined(self, request: pb.QuarantinedFile, context: ServicerContext) -> Empty:
        self._container.quarantine.erase(request.collection_id, request.file_id)
        return Empty()

    def _read_point_counts(self) -> tuple[list[PointCounts], int]:
        with self._container.snapshots.block_snapshots():
            handle, applied_sequence = self._container.index_writer.get_position()
            return list(self._container.index.ListPointCounts(handle)), applied_sequence
