"""Manages the index that receives writes, the index that serves searches, and their snapshots."""

import contextlib
import tempfile
import threading
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from pkb.common import filesystem
from pkb.common.settings import Settings
from pkb.errors import PkbError, Reason
from pkb.index.v1.index_pb2 import Change, PointCounts, Snapshot
from pkb_index.vector_store import bm25
from pkb_index.vector_store.backends.protocol import create_backend
from pkb_index.vector_store.collection import LAYOUT_VERSION
from pkb_index.vector_store.snapshots import SnapshotRepository
from pkb_index.vector_store.tenant import validate_id
from pkb_index.vector_store.vector_index import DeletedFile, VectorIndex


class IndexManager:
    def __init__(self, settings: Settings, dimension: int, model_fingerprint: str) -> None:
        scheme = f"model {model_fingerprint}, keywords {bm25.VERSION}, layout {LAYOUT_VERSION}"
        self.backend = create_backend(settings, dimension, scheme)
        directory = settings.root / "qdrant-snapshots"
        self.snapshots = SnapshotRepository(directory, f"{self.backend.format}, {scheme}")
        self._temp_directory = settings.temp_directory / "index"
        self._opened_index: VectorIndex | None = None
        self._active_index: VectorIndex | None = None
        self._search_counts: Counter[VectorIndex] = Counter()
        self._search_condition = threading.Condition()
        self._write_lock = threading.Lock()
        self._snapshot_lock = threading.Lock()

    @property
    def active_id(self) -> str:
        """The active index's id; empty if its files were removed, so that ingest opens another."""
        index = self._active_index
        return index.id if index and self.backend.is_intact(index) else ""

    def open_index(self, snapshot_name: str) -> str:
        self._ensure_temp_directory()
        index = (
            self._restore_snapshot(snapshot_name)
            if snapshot_name
            else self.backend.open_index(None)
        )
        with self._write_lock:
            previous_index, self._opened_index = self._opened_index, index
            if previous_index and previous_index is not self._active_index:
                self.backend.close_index(previous_index)
        return index.id

    def _ensure_temp_directory(self) -> None:
        try:
            filesystem.ensure_temp_directory(self._temp_directory)
        except OSError as error:
            raise PkbError(
                Reason.UNAVAILABLE,
                "index_temp_root_not_writable",
                t"PERSONAL_KB_TEMP_ROOT cannot be written: {error.strerror}.",
            ) from error

    def _restore_snapshot(self, snapshot_name: str) -> VectorIndex:
        try:
            return self.backend.open_index(self.snapshots.verify_archive(snapshot_name))
        except PkbError as error:
            if error.reason == Reason.UNREADABLE:
                self.snapshots.remove_snapshot(snapshot_name)
            raise

    def activate_index(self, index_id: str) -> None:
        with self._lock_opened_index(index_id) as index, self._search_condition:
            previous_index, self._active_index = self._active_index, index
            if previous_index is None or previous_index is index:
                return
            self._search_condition.wait_for(lambda: not self._search_counts[previous_index])
            del self._search_counts[previous_index]
        self.backend.close_index(previous_index)

    @contextlib.contextmanager
    def acquire_active_index(self) -> Iterator[VectorIndex]:
        with self._search_condition:
            if (index := self._active_index) is None:
                raise PkbError(
                    Reason.UNAVAILABLE,
                    "index_restoring",
                    t"The index is being restored. Try again.",
                    retry_after=2,
                )
            self._search_counts[index] += 1
        try:
            yield index
        finally:
            with self._search_condition:
                self._search_counts[index] -= 1
                self._search_condition.notify_all()

    def apply_changes(self, index_id: str, changes: Iterable[Change]) -> None:
        with self._lock_opened_index(index_id) as index:
            for change in changes:
                index.apply_change(change)

    def list_point_counts(self, index_id: str) -> list[PointCounts]:
        with self._lock_opened_index(index_id) as index:
            return list(index.list_point_counts())

    def take_snapshot(
        self, index_id: str, sequence: int, deleted_files: Sequence[DeletedFile]
    ) -> Snapshot:
        for collection_id, file_id in deleted_files:
            validate_id("collection_id", collection_id)
            validate_id("file_id", file_id)
        self._ensure_temp_directory()
        with (
            self._snapshot_lock,
            tempfile.TemporaryDirectory(dir=self._temp_directory) as work_directory,
        ):
            copy_directory, archive = (
                Path(work_directory, "copy"),
                Path(work_directory, "archive.tar"),
            )
            with self._lock_opened_index(index_id) as index:
                self.backend.copy_index(index, copy_directory)
            point_count = self.backend.build_snapshot(index, copy_directory, deleted_files, archive)
            snapshot = self.snapshots.add_snapshot(archive, sequence, point_count)
        snapshot.needs_reopen = self.backend.needs_reopen()
        return snapshot

    def prune_snapshots(self, retained_names: Collection[str]) -> None:
        if not retained_names:
            raise PkbError(
                Reason.INVALID,
                "retained_snapshots_empty",
                t"retained_names is empty; pruning must retain at least one snapshot.",
            )
        with self._snapshot_lock:
            # First, because it reads the manifests that pruning removes.
            self.backend.delete_stale_data(self.snapshots.list_schemes())
            self.snapshots.prune_snapshots(retained_names)

    @contextlib.contextmanager
    def _lock_opened_index(self, index_id: str) -> Iterator[VectorIndex]:
        with self._write_lock:
            if self._opened_index is None or self._opened_index.id != index_id:
                raise PkbError(
                    Reason.CONFLICT,
                    "index_handle_stale",
                    t"Index {index_id} is not the opened index; the service may have restarted.",
                )
            if not self.backend.is_intact(self._opened_index):
                raise PkbError(
                    Reason.UNAVAILABLE,
                    "index_files_missing",
                    t"Files of the live index were removed. Try again.",
                    retry_after=2,
                )
            yield self._opened_index
