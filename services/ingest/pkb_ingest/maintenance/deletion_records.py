"""Records deletions in the root, so that a database rollback does not undo them."""

import hashlib
import logging
import time
from collections.abc import Sequence
from pathlib import Path

import sqlalchemy as sa

from pkb.common import filesystem
from pkb_ingest import tables
from pkb_ingest.catalog import files
from pkb_ingest.catalog.catalog import Catalog

log = logging.getLogger(__name__)

_RETENTION_SECONDS = 90 * 24 * 3600


class DeletionRecords:
    """Each record is an empty file named by a hash of an id, so it reveals nothing."""

    def __init__(self, catalog: Catalog, root: Path) -> None:
        self._catalog = catalog
        self._directory = root / "deleted"

    def add(self, file_ids: Sequence[str]) -> None:
        """Record the tombstones `file_ids`, and each of their documents that has no live version.

        An I/O error is only logged, since it must not delay erasure.
        """
        deleted, live = tables.files.c, tables.files.alias().c
        has_live_version = sa.exists().where(
            live.collection_id == deleted.collection_id,
            live.document_id == deleted.document_id,
            live.status != files.DELETED,
        )
        query = sa.select(deleted.document_id).where(deleted.id.in_(file_ids), ~has_live_version)
        with self._catalog.read() as db:
            document_ids = set(db.scalars(query))
        paths = [self._get_path("file", file_id) for file_id in file_ids]
        paths += [self._get_path("document", document_id) for document_id in document_ids]
        try:
            filesystem.create_directory(self._directory)
            for path in paths:
                path.touch(0o600)
            filesystem.fsync_directory(self._directory)
        except OSError:
            log.exception("deletion not recorded")

    def has_file(self, file_id: str) -> bool:
        return self._get_path("file", file_id).exists()

    def has_document(self, document_id: str) -> bool:
        return self._get_path("document", document_id).exists()

    def remove_expired(self) -> None:
        for path in self._directory.glob("*"):
            if path.stat().st_mtime < time.time() - _RETENTION_SECONDS:
                filesystem.remove_path(path)

    def _get_path(self, kind: str, resource_id: str) -> Path:
        return self._directory / hashlib.sha256(f"{kind} {resource_id}".encode()).hexdigest()[:32]
