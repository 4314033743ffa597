"""Erases the data of deleted files. Every step is idempotent, so a crash only delays erasure."""

import threading
from typing import Any

import sqlalchemy as sa

from pkb.common.jobs.runner import JobRunner
from pkb.errors import PkbError, Reason
from pkb.study.v1.study_pb2_grpc import StudyServiceStub
from pkb_ingest import tables
from pkb_ingest.catalog import documents, files, journal
from pkb_ingest.catalog.catalog import Catalog
from pkb_ingest.maintenance.deletion_gate import DeletionGate
from pkb_ingest.maintenance.deletion_records import DeletionRecords
from pkb_ingest.maintenance.notifications import BATCH_SIZE, notify_deletions, notify_new_versions
from pkb_ingest.periodic_task import PeriodicTask
from pkb_ingest.pipeline.parser_pool import ParserPools

_PENDING = sa.select(*tables.files.c["collection_id", "id", "deletion_sequence"]).where(
    tables.files.c.deletion_sequence > 0
)


class Eraser:
    def __init__(
        self,
        catalog: Catalog,
        deletion_gate: DeletionGate,
        runner: JobRunner,
        parser_pools: ParserPools,
        study: StudyServiceStub,
        deletion_records: DeletionRecords,
    ) -> None:
        self._deletion_records = deletion_records
        self._catalog, self._deletion_gate, self._study = catalog, deletion_gate, study
        self._runner, self._parser_pools = runner, parser_pools
        self.task = PeriodicTask("erasure", self.erase_pending, 0.5)
        self._lock = threading.Lock()
        # Pending files whose data is unlinked. They wait only for a snapshot without their points.
        self._unlinked_ids: set[str] = set()

    def erase_pending(self) -> None:
        with self._lock:
            with self._catalog.read() as db:
                pending = db.execute(_PENDING).all()
                trimmed = journal.get_bounds(db).trimmed if pending else 0
            # The database may have rolled back.
            self._unlinked_ids &= {file.id for file in pending}
            not_unlinked = [file for file in pending if file.id not in self._unlinked_ids]
            for start in range(0, len(not_unlinked), BATCH_SIZE):
                self._unlink_files(not_unlinked[start : start + BATCH_SIZE])
            if erased_ids := [
                file.id
                for file in pending
                if file.id in self._unlinked_ids and file.deletion_sequence <= trimmed
            ]:
                self._catalog.database.truncate_wal()
                statement = tables.files.update().where(tables.files.c.id == sa.bindparam("file"))
                with self._catalog.database.write() as db:
                    db.execute(
                        statement.values(deletion_sequence=None),
                        [{"file": file_id} for file_id in erased_ids],
                    )
                self._unlinked_ids.difference_update(erased_ids)
            notify_new_versions(self._catalog, self._study)

    def purge_collection(self, collection_id: str) -> None:
        """Delete every file and row of `collection_id`. Raise UNAVAILABLE until they are erased."""
        is_in_collection = tables.files.c.collection_id == collection_id
        with self._catalog.write() as db:
            for file in files.list_live_files(db, collection_id):
                files.mark_deleted(db, file)
            documents.expire_tombstones(db, collection_id)
            pending = db.execute(_PENDING.where(is_in_collection)).first()
        directories = (
            self._catalog.originals_root / collection_id,
            self._catalog.artifacts_root / collection_id,
        )
        if pending or not self._deletion_gate.remove(*directories):
            raise PkbError(
                Reason.UNAVAILABLE,
                "purge_erasure_pending",
                t"The files are being erased. Try again.",
                retry_after=1,
            )
        with self._catalog.write() as db:
            for table in (tables.files, tables.journal, tables.collections):
                db.execute(table.delete().where(table.c.collection_id == collection_id))
        self._catalog.database.truncate_wal()

    def _unlink_files(self, deleted: list[Any]) -> None:
        self._deletion_records.add([file.id for file in deleted])
        for file in deleted:
            self._runner.cancel(file.id)
            self._parser_pools.kill_processes_for_file(file.id)
        running_ids = self._runner.get_active_resource_ids()
        unlinked_ids = [
            file.id
            for file in deleted
            if file.id not in running_ids
            and self._deletion_gate.remove(
                self._catalog.get_original_path(file.collection_id, file.id),
                self._catalog.get_artifact_directory(file.collection_id, file.id),
            )
        ]
        notify_deletions(self._catalog, self._study, [file.id for file in deleted])
        self._unlinked_ids.update(unlinked_ids)
