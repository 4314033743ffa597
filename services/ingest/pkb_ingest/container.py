"""Constructs and connects the components of the ingest service."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator

from pkb.common.database.engine import Database
from pkb.common.disk_reserve import refill_reserve
from pkb.common.jobs.runner import JobRunner
from pkb.common.rpc.client import Peers
from pkb.common.settings import Settings
from pkb.index.v1.index_pb2_grpc import IndexServiceStub
from pkb.study.v1.study_pb2_grpc import StudyServiceStub
from pkb_ingest.catalog.catalog import Catalog
from pkb_ingest.catalog.files import BUILD, REFRESH, REPAIR
from pkb_ingest.catalog.refresh import enqueue_all_stale_files
from pkb_ingest.catalog.search_scope import SearchScopeCache
from pkb_ingest.content.documents import DocumentReader
from pkb_ingest.content.passages import PassageReader
from pkb_ingest.content.previews import PreviewStreamer
from pkb_ingest.content.quotes import QuoteLocator
from pkb_ingest.indexing.index_writer import IndexWriter
from pkb_ingest.indexing.writer_status import WriterStatus
from pkb_ingest.maintenance.deletion_gate import DeletionGate
from pkb_ingest.maintenance.deletion_records import DeletionRecords
from pkb_ingest.maintenance.erasure import Eraser
from pkb_ingest.maintenance.garbage_collector import GarbageCollector
from pkb_ingest.maintenance.quarantine import Quarantine
from pkb_ingest.maintenance.rollback import advance_revisions, reconcile_root
from pkb_ingest.maintenance.snapshots import SnapshotScheduler
from pkb_ingest.periodic_task import PeriodicTask
from pkb_ingest.pipeline.build import BuildPipeline
from pkb_ingest.pipeline.parser_pool import ParserPools
from pkb_ingest.tables import jobs
from pkb_ingest.uploads.handler import UploadHandler

log = logging.getLogger(__name__)

_GARBAGE_COLLECTION_INTERVAL_SECONDS = 3600
_RESERVE_REFILL_INTERVAL_SECONDS = 10


class IngestContainer:
    """`set_not_ready` receives the reason why ingest is not ready, or "" once it is ready."""

    def __init__(self, settings: Settings, set_not_ready: Callable[[str], None]) -> None:
        peers = Peers.from_settings(settings)
        self.settings = settings
        self.catalog = catalog = Catalog(Database(settings, "ingest"), settings.root)
        self.index = IndexServiceStub(peers.open_channel("index"))
        self.search_scopes = SearchScopeCache(catalog)
        self.passages = PassageReader(catalog, self.search_scopes)
        self.documents = DocumentReader(self.passages)
        self.upload_handler = UploadHandler(catalog, settings)
        self.parser_pools = ParserPools(catalog, settings)
        self.previews = PreviewStreamer(catalog, self.passages, self.parser_pools.interactive)
        self.quotes = QuoteLocator(catalog, self.passages, self.parser_pools.interactive)
        self.writer_status = WriterStatus(set_not_ready)
        pipeline = BuildPipeline(catalog, self.parser_pools, self.index, self.writer_status)
        self._runner = JobRunner(
            catalog.database,
            jobs,
            dict.fromkeys((BUILD, REPAIR, REFRESH), pipeline.run),
            settings,
            worker_count=settings.workers,
            spare_worker_count=1,  # One user's upload blocks all other workers in `Embed` calls.
            on_failure=pipeline.handle_failure,
        )
        self.index_writer = IndexWriter(
            catalog,
            self.index,
            self.writer_status,
            self.parser_pools.options,
            has_backlog=lambda: self._runner.has_backlog,
        )
        self.deletion_gate = DeletionGate()
        self._deletion_records = DeletionRecords(catalog, settings.root)
        study = StudyServiceStub(peers.open_channel("study"))
        self.eraser = Eraser(
            catalog,
            self.deletion_gate,
            self._runner,
            self.parser_pools,
            study,
            self._deletion_records,
        )
        self.snapshots = SnapshotScheduler(
            catalog, self.index, self.index_writer, self.writer_status, settings
        )
        reservations = self.upload_handler.reservations
        self.quarantine = Quarantine(catalog, reservations, settings.root)
        self._garbage_collector = GarbageCollector(
            catalog, self.deletion_gate, reservations, self.quarantine, settings
        )
        self.index_writer.rollback_listeners += [
            lambda: advance_revisions(catalog),
            self._reconcile_root,
        ]
        catalog.listeners += [self._runner.wake, self.index_writer.task.wake]
        catalog.deletion_listeners.append(self.eraser.task.wake)

    def collect_garbage(self) -> int:
        self._reconcile_root()
        removed_count = self._garbage_collector.collect(self.writer_status.wait_for_model(0))
        self._deletion_records.remove_expired()
        return removed_count

    def _enqueue_stale_files(self) -> None:
        enqueue_all_stale_files(self.catalog, self.parser_pools.options)

    def _stop_idle_parsers(self) -> None:
        self.parser_pools.stop_idle_processes(has_backlog=self._runner.has_backlog)

    def _reconcile_root(self) -> None:
        reconcile_root(self.catalog, self.quarantine, self._deletion_records)

    @contextlib.contextmanager
    def run_background_tasks(self) -> Iterator[None]:
        """Run the background tasks. On exit, drain the jobs and take a final snapshot."""
        root = self.settings.root
        self._reconcile_root()  # Before any request or job can see a deleted file's row.
        with self.index_writer.task:
            with (
                self.snapshots.task,
                self.eraser.task,
                PeriodicTask(
                    "garbage collection", self.collect_garbage, _GARBAGE_COLLECTION_INTERVAL_SECONDS
                ),
                PeriodicTask(
                    "reserve", lambda: refill_reserve(root), _RESERVE_REFILL_INTERVAL_SECONDS
                ),
                PeriodicTask("idle parsers", self._stop_idle_parsers, 1),
                # Parsers change only at a restart, so this runs until it has succeeded once.
                PeriodicTask("stale files", self._enqueue_stale_files, threading.TIMEOUT_MAX),
                self._runner,
            ):
                yield
            try:
                self.snapshots.take_final_snapshot()
            except Exception:  # The next start replays the journal instead.
                log.exception("final snapshot failed")
