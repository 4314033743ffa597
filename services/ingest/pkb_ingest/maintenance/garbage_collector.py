"""Garbage collection: unacknowledged uploads, unreferenced artifacts and expired tombstones."""

import logging
import time
from collections import defaultdict
from pathlib import Path

import sqlalchemy as sa

from pkb.common import filesystem
from pkb.common.settings import Settings
from pkb_ingest import tables
from pkb_ingest.artifacts import chunks, vectors
from pkb_ingest.artifacts.metadata import METADATA_FILE, update_metadata
from pkb_ingest.artifacts.vectors import EmbeddingModel
from pkb_ingest.catalog import collections, files, index_entries
from pkb_ingest.catalog.catalog import Catalog
from pkb_ingest.maintenance.deletion_gate import DeletionGate
from pkb_ingest.maintenance.quarantine import Quarantine
from pkb_ingest.uploads.markers import PENDING_SUFFIX
from pkb_ingest.uploads.quota import Reservations

log = logging.getLogger(__name__)

_ERASED = sa.select(tables.files.c.id).where(
    tables.files.c.status == files.DELETED, tables.files.c.deletion_sequence.is_(None)
)


class GarbageCollector:
    def __init__(
        self,
        catalog: Catalog,
        deletion_gate: DeletionGate,
        reservations: Reservations,
        quarantine: Quarantine,
        settings: Settings,
    ) -> None:
        self._catalog, self._deletion_gate, self._quarantine = catalog, deletion_gate, quarantine
        self._reservations, self._settings = reservations, settings

    def collect(self, model: EmbeddingModel | None) -> int:
        """Return the number of paths removed. If `model` is None, no vectors are removed."""
        self._expire_tombstones()
        removed_count = 0
        for collection_id in self._quarantine.list_collection_ids():
            try:
                garbage = self._list_garbage(collection_id, model)
                removed_count += sum(self._deletion_gate.remove(*paths) for paths in garbage)
                stored_ids = filesystem.list_names(self._catalog.originals_root / collection_id)
                update_metadata(self._catalog, collection_id, stored_ids)
            except OSError:
                log.exception("garbage not collected", extra={"collection_id": collection_id})
        return removed_count

    def _expire_tombstones(self) -> None:
        cutoff_time = time.time() - 3600 * self._settings.tombstone_hours
        expired = (
            tables.files.c.deleted_at < cutoff_time,
            tables.files.c.deletion_sequence.is_(None),
        )
        with self._catalog.database.write() as db:
            deleted_count = db.execute(tables.files.delete().where(*expired)).rowcount
        if deleted_count:
            self._catalog.database.truncate_wal()

    def _list_garbage(
        self, collection_id: str, model: EmbeddingModel | None
    ) -> list[tuple[Path, ...]]:
        """Return groups of paths, each to be removed in its order."""
        # In this order, whatever is written meanwhile is either not listed, or referenced.
        originals = list((self._catalog.originals_root / collection_id).glob("*"))
        directories = (self._catalog.artifacts_root / collection_id).glob("*")
        artifacts = {directory: list(directory.glob("*")) for directory in directories}
        uploading_ids = self._reservations.list_file_ids()
        with self._quarantine.lock:
            quarantined_ids = self._quarantine.find_originals(collection_id).keys()
            with self._catalog.read() as db:
                # With the wrong or a new database, every file would look like garbage.
                if collections.find(db, collection_id) is None:
                    return []
                live_ids = {file.id for file in files.list_live_files(db, collection_id)}
                erased_ids = set(
                    db.scalars(_ERASED.where(tables.files.c.collection_id == collection_id))
                )
                collection_jobs = sa.select(tables.jobs.c.resource_id).where(
                    tables.jobs.c.owner_id == collection_id
                )
                building_ids = set(db.scalars(collection_jobs))
                entries = defaultdict(list)
                for entry in index_entries.list_entries(
                    db, tables.index_entries.c.collection_id == collection_id
                ):
                    entries[entry.file_id].append(entry)

        retained_ids = uploading_ids | quarantined_ids
        garbage: list[tuple[Path, ...]] = []
        for path in originals:
            file_id = path.name.partition(".")[0]
            if file_id in retained_ids:
                continue
            # Checked again: a listed marker that is gone now belongs to an acknowledged upload.
            unacknowledged = path.suffix == PENDING_SUFFIX and path.exists()
            if unacknowledged and file_id not in live_ids:
                garbage.append((path.with_suffix(""), path))
            elif (
                path.suffix in (PENDING_SUFFIX, filesystem.PARTIAL_SUFFIX)
                or path.name in erased_ids
            ):
                garbage.append((path,))
        for directory, paths in artifacts.items():
            if directory.name in retained_ids or directory.name in building_ids:
                continue
            if directory.name not in live_ids:
                garbage.append((directory,))
                continue
            # The image pass, which is queued after the index write, starts from the checkpoints.
            if any(entry.pending_image_count for entry in entries[directory.name]):
                continue
            chunk_filenames = (
                chunk_set_id + chunks.SUFFIX
                for entry in entries[directory.name]
                for chunk_set_id in (entry.chunk_set_id, entry.previous_chunk_set_id)
            )
            referenced = {METADATA_FILE, *chunk_filenames}
            retained_model = (
                model if all(entry.is_embedded for entry in entries[directory.name]) else None
            )
            garbage += [
                (path,)
                for path in paths
                if path.name not in referenced and not _has_vectors(path, retained_model)
            ]
        return garbage


def _has_vectors(path: Path, model: EmbeddingModel | None) -> bool:
    return path.suffix == vectors.SUFFIX and (not model or path.name.startswith(model.fingerprint))
