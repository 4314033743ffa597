"""Records the results of index writes in the catalog."""

from collections import Counter
from collections.abc import Sequence

from pkb.messages import create_message
from pkb_ingest.catalog import files, index_entries, rebuild, refresh
from pkb_ingest.catalog.catalog import Catalog
from pkb_ingest.catalog.journal import JournalEntry
from pkb_ingest.indexing.replay import ReplayTask
from pkb_ingest.parsers.common.source import ParserOptions

_MAX_REJECTIONS = 3


class WriteResultRecorder:
    def __init__(self, catalog: Catalog, parser_options: ParserOptions) -> None:
        self._catalog, self._parser_options = catalog, parser_options
        self._rejection_counts: Counter[str] = Counter()

    def record_finished_tasks(self, tasks: Sequence[ReplayTask]) -> None:
        """Call this after the index write, so that a file is searchable once it is ready."""
        if not tasks:
            return
        with self._catalog.write() as db:
            for task in tasks:
                if task.is_visible:
                    index_entries.mark_written(db, task.entry, is_embedded=task.is_embedded)
                elif task.is_corrupt:
                    files.enqueue_repair(db, task.entry.collection_id, task.entry.file_id)
            for collection_id in {task.entry.collection_id for task in tasks}:
                rebuild.switch_generation_if_complete(db, collection_id)
            written_ids = {task.entry.file_id for task in tasks if task.is_visible}
            refresh.enqueue_stale_files(db, self._parser_options, written_ids)

    def record_rejection(self, entry: JournalEntry) -> None:
        """Fail a queued file that the index rejects repeatedly, so that it blocks no other."""
        self._rejection_counts[entry.file_id] += 1
        if self._rejection_counts[entry.file_id] < _MAX_REJECTIONS:
            return
        del self._rejection_counts[entry.file_id]
        with self._catalog.write() as db:
            file = files.find(db, entry.collection_id, entry.file_id)
            if file and file.status == files.QUEUED:
                error = create_message(
                    "index_rejected_file", t"The index rejected {file.filename}. Retry it."
                )
                files.mark_failed(db, file, error)
