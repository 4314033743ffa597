"""Reconciles the root with a database that may have been rolled back."""

import logging
import time

from pkb.common import filesystem
from pkb_ingest import tables
from pkb_ingest.catalog import collections, documents, files, rebuild
from pkb_ingest.catalog.catalog import Catalog
from pkb_ingest.maintenance.deletion_records import DeletionRecords
from pkb_ingest.maintenance.quarantine import Quarantine

log = logging.getLogger(__name__)


def reconcile_root(catalog: Catalog, quarantine: Quarantine, records: DeletionRecords) -> None:
    """Quarantine originals that lost their rows, and delete rows that lost their tombstones."""
    with catalog.read() as db:
        known_ids = collections.list_ids(db)
    for collection_id in sorted({*quarantine.list_collection_ids(), *known_ids}):
        try:
            _repeat_deletions(catalog, records, collection_id)
            quarantine.reconcile(collection_id)
        except Exception:  # One collection's directory must not stop the others, or the start.
            log.exception("files not reconciled", extra={"collection_id": collection_id})


def advance_revisions(catalog: Catalog) -> None:
    """Skip every revision that was used before the rollback, since caches are keyed by it."""
    with catalog.write() as db:
        db.execute(tables.collections.update().values(revision=time.time_ns() // 1000))


def _repeat_deletions(catalog: Catalog, records: DeletionRecords, collection_id: str) -> None:
    """A file whose original is present stays: the operator has copied it back with its row."""
    stored_ids = filesystem.list_names(catalog.originals_root / collection_id)
    with catalog.read() as db:
        missing_ids = [
            file.id
            for file in files.list_live_files(db, collection_id)
            if file.id not in stored_ids
        ]
    for file_id in missing_ids:
        if not records.has_file(file_id) or filesystem.path_exists(
            catalog.get_original_path(collection_id, file_id)
        ):
            continue
        with catalog.write() as db:
            file = files.find(db, collection_id, file_id)
            if file is None or file.status == files.DELETED:
                continue
            # A superseded version keeps its document's books for the quarantined newer version.
            is_superseded = not records.has_document(file.document_id)
            files.mark_deleted(db, file, is_superseded=is_superseded)
            if not is_superseded:
                is_same_document = tables.files.c.document_id == file.document_id
                documents.expire_tombstones(db, collection_id, is_same_document)
            rebuild.switch_generation_if_complete(db, collection_id)
        log.warning("deletion repeated", extra={"collection_id": collection_id, "file_id": file_id})
