"""The only writer of the index. It applies the journal, and recovers when the index restarts."""

import logging
import threading
import time
from collections.abc import Callable

from google.protobuf.empty_pb2 import Empty

from pkb.errors import PkbError, Reason, to_pkb_error
from pkb.index.v1.index_pb2 import IndexHandle
from pkb.index.v1.index_pb2_grpc import IndexServiceStub
from pkb_ingest.catalog.catalog import Catalog
from pkb_ingest.indexing.journal_cursor import JournalCursor, JournalRollbackError
from pkb_ingest.indexing.recovery import recover_index
from pkb_ingest.indexing.replay import EntryRejectedError, JournalReplayer
from pkb_ingest.indexing.write_results import WriteResultRecorder
from pkb_ingest.indexing.writer_status import WriterState, WriterStatus
from pkb_ingest.metrics import STAGE_SECONDS
from pkb_ingest.parsers.common.source import ParserOptions
from pkb_ingest.periodic_task import PeriodicTask

log = logging.getLogger(__name__)

_POLL_INTERVAL_SECONDS = 0.5
# The minimum interval between two writes while builds are queued, so that each has several files.
_BACKLOG_WRITE_INTERVAL_SECONDS = 0.1
_RECONNECT_DELAY_SECONDS = 0.05
_HEALTH_CHECK_TIMEOUT_SECONDS = 30


class IndexWriter:
    def __init__(
        self,
        catalog: Catalog,
        index: IndexServiceStub,
        status: WriterStatus,
        parser_options: ParserOptions,
        *,
        has_backlog: Callable[[], bool],
    ) -> None:
        """`has_backlog` returns whether builds are queued."""
        self._has_backlog = has_backlog
        self._catalog, self._index, self._status = catalog, index, status
        self._results = WriteResultRecorder(catalog, parser_options)
        self.task = PeriodicTask("index writer", self._poll, _POLL_INTERVAL_SECONDS)
        # Every journal entry up to this sequence is in the active index.
        self.applied_sequence = 0
        # Called when the journal has lost entries, as after a database failover.
        self.rollback_listeners: list[Callable[[], None]] = []
        self._cursor = JournalCursor()
        # None from a failure until the next recovery has activated an index.
        self._replayer: JournalReplayer | None = None
        self._lock = threading.Lock()
        self._last_health_check_time = 0.0

    def get_position(self) -> tuple[IndexHandle, int]:
        """Return the active index, and a journal sequence up to which it is complete."""
        applied_sequence, replayer = self.applied_sequence, self._replayer
        if replayer is None:
            raise PkbError(
                Reason.UNAVAILABLE,
                "index_writer_not_ready",
                t"The index is not ready. Try again.",
                retry_after=2,
            )
        return replayer.handle, applied_sequence

    def count_unindexed_points(self) -> int:
        """Count the points written since recovery. Only a snapshot adds them to the HNSW graph."""
        replayer = self._replayer
        return replayer.points_written if replayer and not replayer.tasks else 0

    def reset_unindexed_points(self) -> None:
        """Called for a Qdrant server, which builds its HNSW graph without a snapshot."""
        if replayer := self._replayer:
            replayer.points_written = 0

    def reopen(self) -> None:
        """Switch to an index built from the newest snapshot. The state stays READY meanwhile."""
        self._run_exclusively(self._recover)

    def _poll(self) -> None:
        previous_sequence = self.applied_sequence
        self._run_exclusively(self._apply_journal)
        has_caught_up = previous_sequence < self.applied_sequence == self._cursor.sequence
        if has_caught_up and self._has_backlog():
            time.sleep(_BACKLOG_WRITE_INTERVAL_SECONDS)

    def _run_exclusively(self, operation: Callable[[], None]) -> None:
        """After any error the index's content is unknown, so the next poll recovers it."""
        with self._lock:
            try:
                operation()
            except Exception as error:
                self._invalidate_index(WriterState.RECOVERING, to_pkb_error(error))
                if isinstance(error, EntryRejectedError):
                    self._results.record_rejection(error.entry)
                raise

    def _invalidate_index(self, state: WriterState, error: PkbError | None = None) -> None:
        self._replayer = None
        self._status.set_unavailable(state, error)

    def _apply_journal(self) -> None:
        elapsed_seconds = time.monotonic() - self._last_health_check_time
        is_ready = self._status.state is WriterState.READY
        if not is_ready or elapsed_seconds > _POLL_INTERVAL_SECONDS / 2:
            self._check_index_health()
        if (replayer := self._replayer) is None:
            return
        try:
            with self._catalog.read() as db:
                entries = self._cursor.read_new_entries(db)
        except JournalRollbackError:
            self._recover_from_rollback()
            return
        replayer.add_entries(entries)
        if replayer.tasks:
            self._results.record_finished_tasks(replayer.apply_next_batch())
            self.applied_sequence = (
                replayer.tasks[0].entry.sequence - 1 if replayer.tasks else self._cursor.sequence
            )
            self.task.wake()

    def _check_index_health(self) -> None:
        """Recover unless the index service's active index is the one that this writer opened."""
        self._last_health_check_time = time.monotonic()
        try:
            description = self._index.DescribeIndex(Empty(), timeout=_HEALTH_CHECK_TIMEOUT_SECONDS)
        except PkbError:
            self._invalidate_index(WriterState.WAITING_FOR_INDEX)
            time.sleep(_RECONNECT_DELAY_SECONDS)
            self.task.wake()
            return
        if self._replayer is None or description.active_index_id != self._replayer.handle.id:
            self._invalidate_index(WriterState.RECOVERING)
            self._recover()

    def _recover_from_rollback(self) -> None:
        log.warning("database rolled back")
        self._invalidate_index(WriterState.RECOVERING)
        for listener in self.rollback_listeners:
            listener()
        self._recover()

    def _recover(self) -> None:
        start_time = time.monotonic()
        result = recover_index(self._catalog, self._index)
        self._replayer, self._cursor = result.replayer, result.cursor
        self.applied_sequence = result.cursor.sequence
        self._results.record_finished_tasks(result.finished_tasks)
        self._status.set_ready(result.model)
        elapsed_seconds = time.monotonic() - start_time
        STAGE_SECONDS.labels("recovery").observe(elapsed_seconds)
        fields = {
            "snapshot": result.snapshot_name,
            "replayed": result.replayed_count,
            "repaired": result.repaired_count,
            "seconds": round(elapsed_seconds, 2),
        }
        log.info("index opened", extra=fields)
