"""Applies journal entries to an index, both in normal operation and in recovery."""

import logging
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

import sqlalchemy as sa

from pkb.errors import PkbError, Reason
from pkb.index.v1.index_pb2 import ApplyChangesRequest, Change, IndexHandle, Tenant
from pkb.index.v1.index_pb2_grpc import IndexServiceStub
from pkb_ingest.artifacts.checksum import CorruptArtifactError
from pkb_ingest.artifacts.chunks import ChunkSetReader, format_chunk_id
from pkb_ingest.artifacts.vectors import EmbeddingModel, read_vectors
from pkb_ingest.catalog import files, image_links, index_entries
from pkb_ingest.catalog.catalog import Catalog
from pkb_ingest.catalog.index_entries import IndexEntry
from pkb_ingest.catalog.journal import ANY, REMOVE, JournalEntry
from pkb_ingest.indexing.points import generate_points
from pkb_ingest.metrics import STAGE_SECONDS

log = logging.getLogger(__name__)

# Bounds a long file's share of a batch, so that a note queued after it fits in the same batch.
_MAX_TASK_POINTS_PER_BATCH = 128
_MAX_BATCH_POINTS = 1024
_MAX_BATCH_TASKS = 256
_SCHEDULING_WINDOW_TASKS = 4096
_WRITE_TIMEOUT_SECONDS = 300


@dataclass(eq=False)
class ReplayTask:
    entry: JournalEntry
    change_batches: Generator[list[Change]] | None = None
    is_finished: bool = False
    # The result of a finished put: visible points, with or without vectors, or corrupt chunks.
    is_visible: bool = False
    is_embedded: bool = False
    is_corrupt: bool = False


class EntryRejectedError(Exception):
    """The index is available, but rejects the changes of `entry`."""

    def __init__(self, entry: JournalEntry) -> None:
        super().__init__()
        self.entry = entry


class JournalReplayer:
    """A put writes the catalog's current state, so a repeated or late replay is harmless."""

    def __init__(
        self, catalog: Catalog, index: IndexServiceStub, handle: IndexHandle, model: EmbeddingModel
    ) -> None:
        self._catalog, self._index, self._model = catalog, index, model
        self.handle = handle
        self.tasks: list[ReplayTask] = []
        self.points_written = 0

    def add_entries(self, entries: Iterable[JournalEntry]) -> None:
        """Queue `entries`. An unstarted put is dropped if an identical one follows it."""
        if added := list(map(ReplayTask, entries)):
            tasks = self.tasks + added
            latest = {task.entry[1:]: task for task in tasks}
            self.tasks = [
                task
                for task in tasks
                if task.change_batches
                or task.entry.operation == REMOVE
                or latest[task.entry[1:]] is task
            ]

    def apply_next_batch(self) -> list[ReplayTask]:
        """Write one batch to the index, and return the tasks that it finished."""
        batch = self._build_next_batch()
        self._write_batch(batch)
        return self._pop_finished_tasks(batch)

    def drain(self, entries: Iterable[JournalEntry]) -> list[ReplayTask]:
        """Apply `entries` and all queued tasks. Building a batch overlaps the previous write."""
        self.add_entries(entries)
        finished = []
        with ThreadPoolExecutor(1) as writer:
            write_future = writer.submit(self._write_batch, {})
            while self.tasks:
                batch = self._build_next_batch()
                write_future.result()
                write_future = writer.submit(self._write_batch, batch)
                finished += self._pop_finished_tasks(batch)
            write_future.result()
        return finished

    def _build_next_batch(self) -> dict[ReplayTask, list[Change]]:
        batch: dict[ReplayTask, list[Change]] = {}
        point_count = 0
        for task in self._list_runnable_tasks():
            if task.change_batches is None:
                task.change_batches = self._generate_changes(task)
            batch[task] = next(task.change_batches)
            point_count += sum(len(change.upsert_points.points) for change in batch[task])
            if point_count >= _MAX_BATCH_POINTS:
                break
        self.points_written += point_count
        return batch

    def _pop_finished_tasks(self, batch: Iterable[ReplayTask]) -> list[ReplayTask]:
        self.tasks = [task for task in self.tasks if not task.is_finished]
        return [task for task in batch if task.is_finished]

    def _list_runnable_tasks(self) -> list[ReplayTask]:
        """Return the tasks that conflict with no earlier task on their file or its collection.

        Collections are interleaved, so that one collection's rebuild does not delay another's note.
        """
        runnable = []
        earlier: dict[str, set[str]] = {}
        for task in self.tasks[:_SCHEDULING_WINDOW_TASKS]:
            file_id = task.entry.file_id
            earlier_ids = earlier.setdefault(task.entry.collection_id, set())
            if not earlier_ids or (file_id != ANY and earlier_ids.isdisjoint((file_id, ANY))):
                runnable.append((len(earlier_ids), task))
            earlier_ids.add(file_id)
        runnable.sort(key=lambda pair: pair[0])
        return [task for _, task in runnable[:_MAX_BATCH_TASKS]]

    def _write_batch(self, batch: dict[ReplayTask, list[Change]]) -> None:
        try:
            self._write_changes([change for changes in batch.values() for change in changes])
        except PkbError as error:
            if error.reason not in (Reason.INTERNAL, Reason.INVALID, Reason.TOO_LARGE):
                raise
            if len(batch) == 1:
                raise EntryRejectedError(next(iter(batch)).entry) from error
            for task, changes in batch.items():
                self._write_batch({task: changes})

    def _write_changes(self, changes: list[Change]) -> None:
        if changes:
            request = ApplyChangesRequest(index=self.handle, changes=changes)
            with STAGE_SECONDS.labels("indexing").time():
                self._index.ApplyChanges(request, timeout=_WRITE_TIMEOUT_SECONDS)

    def _generate_changes(self, task: ReplayTask) -> Generator[list[Change]]:
        """Yield the changes of `task` batch by batch, setting `is_finished` before the last."""
        entry = task.entry
        tenant = Tenant(collection_id=entry.collection_id, generation=entry.generation)
        last_changes = []
        if entry.operation == REMOVE:
            last_changes = [_create_removal(tenant, entry.file_id)]
        else:
            with self._catalog.read() as db:
                result = self._find_index_entry(db, entry)
            if result:
                try:
                    last_changes = yield from self._generate_upserts(task, tenant, *result)
                    task.is_visible = True
                except CorruptArtifactError:
                    task.is_corrupt = True
                    log.warning("chunks unreadable", extra={"file_id": entry.file_id})
        task.is_finished = True
        yield last_changes

    def _find_index_entry(
        self, db: sa.Connection, entry: JournalEntry
    ) -> tuple[IndexEntry, str, list[str]] | None:
        """Return the index entry, its file's path, and the heading path that links give it."""
        index_entry = index_entries.find(db, entry.file_id, entry.generation)
        if index_entry is None:
            return None
        file, heading_paths = files.get(db, entry.collection_id, entry.file_id), {}
        if file.format in image_links.IMAGE_FORMATS:
            heading_paths = image_links.list_heading_paths(db, file.collection_id, file.path)
        return index_entry, file.path, heading_paths.get(file.path, [])

    def _generate_upserts(
        self,
        task: ReplayTask,
        tenant: Tenant,
        index_entry: IndexEntry,
        path: str,
        heading_path: list[str],
    ) -> Generator[list[Change], None, list[Change]]:
        file_id, chunk_set_id = index_entry.file_id, index_entry.chunk_set_id
        chunk_count = index_entry.chunk_count
        directory = self._catalog.get_artifact_directory(index_entry.collection_id, file_id)
        changes: list[Change] = []
        with ChunkSetReader(directory, chunk_set_id, chunk_count) as chunks:
            digests = chunks.read_digests()
            vectors = read_vectors(directory, self._model)
            # If any vector is missing, as after a model change, only keywords are indexed for now.
            task.is_embedded = all(digest in vectors for digest in digests)
            points = enumerate(generate_points(path, chunks, heading_path))
            for _ in range(0, chunk_count, _MAX_TASK_POINTS_PER_BATCH):
                if changes:
                    yield changes
                upsert = Change.UpsertPoints(file_id=file_id, chunk_set_id=chunk_set_id)
                changes = [Change(tenant=tenant, upsert_points=upsert)]
                for ordinal, point in islice(points, _MAX_TASK_POINTS_PER_BATCH):
                    point.chunk_id = format_chunk_id(file_id, chunk_set_id, ordinal)
                    if task.is_embedded:
                        point.vector = vectors[digests[ordinal]]
                    changes[0].upsert_points.points.append(point)
        commit = Change.CommitFile(
            file_id=file_id, chunk_set_id=chunk_set_id, point_count=chunk_count
        )
        return [*changes, Change(tenant=tenant, commit_file=commit)]


def _create_removal(tenant: Tenant, file_id: str) -> Change:
    """Translate a removal entry, which has a `file_id`, a generation, or both."""
    if file_id == ANY:
        return Change(tenant=tenant, remove_generation=Change.RemoveGeneration())
    if tenant.generation == ANY:
        return Change(tenant=tenant, remove_file=Change.RemoveFile(file_id=file_id))
    removal = Change.RemoveFileFromGeneration(file_id=file_id)
    return Change(tenant=tenant, remove_file_from_generation=removal)
