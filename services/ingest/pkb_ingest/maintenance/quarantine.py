"""Originals of acknowledged uploads that have no row, as after a database rollback.

They are kept in `quarantine/COLLECTION/FILE` until the operator restores or erases them. Their
artifacts stay in `artifacts/`, so that a restore embeds nothing again.
"""

import contextlib
import logging
import re
import threading
import time
from collections.abc import Container
from pathlib import Path

import sqlalchemy as sa

from pkb.common import filesystem
from pkb.common.ids import generate_id
from pkb.errors import PkbError, Reason
from pkb_ingest import tables
from pkb_ingest.artifacts.metadata import FileMetadata, read_metadata, update_metadata
from pkb_ingest.catalog import collections, documents, files
from pkb_ingest.catalog.catalog import Catalog
from pkb_ingest.catalog.files import FileRow
from pkb_ingest.parsers import detection
from pkb_ingest.uploads.markers import PENDING_SUFFIX
from pkb_ingest.uploads.quota import Reservations

log = logging.getLogger(__name__)

_FILE_ID = re.compile(r"[0-9a-f]{32}")


class Quarantine:
    def __init__(self, catalog: Catalog, reservations: Reservations, root: Path) -> None:
        self._catalog, self._reservations = catalog, reservations
        self._directory = root / "quarantine"
        # Held while an original changes directory or gains a row.
        self.lock = threading.RLock()

    def list_collection_ids(self) -> list[str]:
        """Return every collection that has a directory in the root."""
        parents = (self._catalog.originals_root, self._catalog.artifacts_root, self._directory)
        return sorted(
            {name for parent in parents for name in filesystem.list_names(parent) if name.isalnum()}
        )

    def find_originals(self, collection_id: str) -> dict[str, Path]:
        """Return the paths by file id, including those that are still in `files/`."""
        # In this order, a concurrent upload is unlisted, marked, reserved or committed.
        directory = self._catalog.originals_root / collection_id
        names = filesystem.list_names(directory)
        paths = {n: directory / n for n in names if f"{n}{PENDING_SUFFIX}" not in names}
        paths |= {
            n: self._directory / collection_id / n
            for n in filesystem.list_names(self._directory / collection_id)
        }
        excluded_ids = self._reservations.list_file_ids() | self._list_row_ids(collection_id)
        return {
            file_id: path
            for file_id, path in paths.items()
            if file_id not in excluded_ids
            and _FILE_ID.fullmatch(file_id)
            and filesystem.path_exists(path)
        }

    def reconcile(self, collection_id: str) -> None:
        """Move originals without a row into the quarantine, and those with one out of it."""
        directory = self._directory / collection_id
        with self.lock:
            for file_id in filesystem.list_names(directory) & self._list_row_ids(collection_id):
                filesystem.move_path(
                    directory / file_id, self._catalog.get_original_path(collection_id, file_id)
                )
            with self._catalog.read() as db:
                # With the wrong or a new database, no original would have a row.
                if collections.find(db, collection_id) is None:
                    return
            self.erase_duplicates(collection_id)
            for file_id, path in self.find_originals(collection_id).items():
                if path.parent != directory:
                    filesystem.move_path(path, directory / file_id)
                    fields = {"collection_id": collection_id, "file_id": file_id}
                    log.warning("original quarantined", extra=fields)
            self._remove_empty_directory(collection_id)

    def restore(self, collection_id: str, file_id: str, new_collection_id: str) -> FileRow:
        """Add the original to the collection of `new_collection_id`. Quotas do not apply."""
        with self.lock:
            path = self._get_original(collection_id, file_id)
            sha256, size_bytes = filesystem.compute_sha256(path), path.stat().st_size
            if duplicate := self._merge_duplicate(collection_id, path, new_collection_id, sha256):
                return duplicate
            artifacts = self._catalog.get_artifact_directory(collection_id, file_id)
            metadata = read_metadata(artifacts) or _infer_metadata(path)
            orphan_id = None
            if new_collection_id != collection_id and (
                orphan_id := self._find_document_to_delete(collection_id, file_id)
            ):
                metadata = metadata.model_copy(update={"document_id": generate_id()})
            if new_collection_id != collection_id and artifacts.is_dir():
                filesystem.move_path(
                    artifacts, self._catalog.get_artifact_directory(new_collection_id, file_id)
                )
            filesystem.move_path(path, self._catalog.get_original_path(new_collection_id, file_id))
            with self._catalog.write() as db:
                file = _insert_row(db, new_collection_id, file_id, metadata, size_bytes, sha256)
                files.enqueue(db, [file], files.BUILD)
                if orphan_id:
                    _insert_tombstone(db, collection_id, generate_id(), orphan_id)
            self._remove_empty_directory(collection_id)
        update_metadata(self._catalog, new_collection_id, [file_id])
        return file

    def erase(self, collection_id: str, file_id: str) -> None:
        """Give the original a tombstone, so that erasure also reaches its points in snapshots."""
        with self.lock:
            path = self._get_original(collection_id, file_id)
            document_id = self._find_document_to_delete(collection_id, file_id) or generate_id()
            filesystem.move_path(path, self._catalog.get_original_path(collection_id, file_id))
            with self._catalog.write() as db:
                _insert_tombstone(db, collection_id, file_id, document_id)
            self._remove_empty_directory(collection_id)

    def erase_all(self, collection_id: str) -> None:
        with self.lock:
            self.reconcile(collection_id)
            for file_id in self.find_originals(collection_id):
                self.erase(collection_id, file_id)

    def erase_duplicates(self, collection_id: str) -> None:
        """Erase each original that was uploaded again, or a delete would leave a copy."""
        if not self.find_originals(collection_id):
            return
        with self._catalog.read() as db:
            sizes = {file.size_bytes for file in files.list_live_files(db, collection_id)}
        with self.lock:
            for file_id, path in self.find_originals(collection_id).items():
                try:
                    if path.stat().st_size in sizes:
                        self._merge_duplicate(
                            collection_id, path, collection_id, filesystem.compute_sha256(path)
                        )
                except OSError:
                    log.exception("original unreadable", extra={"file_id": file_id})

    def find_orphaned_documents(self, collection_id: str, sizes: Container[int]) -> dict[str, str]:
        """Return the ids of documents that exist only for a quarantined version, by its SHA-256.

        An upload of that content continues the document. Only originals of `sizes` are hashed.
        """
        document_ids = {}
        for file_id, path in self.find_originals(collection_id).items():
            # Also if it has just been moved. `erase_duplicates` logs an unreadable original.
            with contextlib.suppress(OSError):
                if path.stat().st_size in sizes and (
                    document_id := self._find_orphaned_document(collection_id, file_id)
                ):
                    document_ids[filesystem.compute_sha256(path)] = document_id
        return document_ids

    def _merge_duplicate(
        self, collection_id: str, path: Path, new_collection_id: str, sha256: str
    ) -> FileRow | None:
        """Return a file of `new_collection_id` with `sha256`, if any, after erasing `path`."""
        document_id = self._find_document_to_delete(collection_id, path.name) or generate_id()
        with self._catalog.write() as db:
            duplicates = files.list_live_files(
                db, new_collection_id, tables.files.c.sha256 == sha256
            )
            if not duplicates:
                return None
            _insert_tombstone(db, collection_id, path.name, document_id)
            # `path` has just been hashed, while the other copy may be corrupt.
            filesystem.move_path(
                path, self._catalog.get_original_path(new_collection_id, duplicates[0].id)
            )
        self._remove_empty_directory(collection_id)
        return duplicates[0]

    def _find_orphaned_document(self, collection_id: str, file_id: str) -> str | None:
        """Return the `document_id` of `file_id` if all of its other versions are tombstones.

        Such a document keeps its books and sentences only for this quarantined version.
        """
        if (document_id := self._read_document_id(collection_id, file_id)) is None:
            return None
        query = sa.select(tables.files.c.status).where(
            tables.files.c.collection_id == collection_id, tables.files.c.document_id == document_id
        )
        with self._catalog.read() as db:
            return document_id if set(db.scalars(query)) == {files.DELETED} else None

    def _find_document_to_delete(self, collection_id: str, file_id: str) -> str | None:
        """Return the orphaned document of `file_id` if it has no other quarantined version."""
        if (document_id := self._find_orphaned_document(collection_id, file_id)) is None:
            return None
        other_ids = self.find_originals(collection_id).keys() - {file_id}
        is_shared = any(
            self._read_document_id(collection_id, other_id) == document_id for other_id in other_ids
        )
        return None if is_shared else document_id

    def _read_document_id(self, collection_id: str, file_id: str) -> str | None:
        metadata = read_metadata(self._catalog.get_artifact_directory(collection_id, file_id))
        return metadata.document_id if metadata else None

    def _get_original(self, collection_id: str, file_id: str) -> Path:
        if collection_id.isalnum() and (path := self.find_originals(collection_id).get(file_id)):
            return path
        raise PkbError(
            Reason.NOT_FOUND, "quarantined_file_not_found", t"The quarantine has no file {file_id}."
        )

    def _list_row_ids(self, collection_id: str) -> set[str]:
        """Return the id of every file row of `collection_id`, including tombstones."""
        query = sa.select(tables.files.c.id).where(tables.files.c.collection_id == collection_id)
        with self._catalog.read() as db:
            return set(db.scalars(query))

    def _remove_empty_directory(self, collection_id: str) -> None:
        with contextlib.suppress(OSError):
            (self._directory / collection_id).rmdir()


def _infer_metadata(original: Path) -> FileMetadata:
    format = detection.detect_format(original, f"{original.name}.txt")
    filename = f"recovered-{original.name[:8]}.{format}"
    return FileMetadata(filename=filename, path=filename, format=format, document_id=original.name)


def _insert_row(
    db: sa.Connection,
    collection_id: str,
    file_id: str,
    metadata: FileMetadata,
    size_bytes: int,
    sha256: str,
) -> FileRow:
    collections.get_or_create(db, collection_id)
    # As a version of a live document, it would supersede a file that may be newer.
    if documents.list_versions(db, collection_id, metadata.document_id):
        metadata = metadata.model_copy(update={"document_id": generate_id()})
    now = time.time()
    file = FileRow(
        **metadata.model_dump(),
        id=file_id,
        collection_id=collection_id,
        size_bytes=size_bytes,
        sha256=sha256,
        status=files.QUEUED,
        error=None,
        uploaded_at=now,
        queued_at=now,
        sequence=documents.get_last_sequence(db, collection_id) + 1,
        copy_path=None,
    )
    db.execute(tables.files.insert(), file._asdict())
    return file


def _insert_tombstone(
    db: sa.Connection, collection_id: str, file_id: str, document_id: str
) -> None:
    """`document_id` must have no live version. Its books and sentences are deleted."""
    metadata = FileMetadata(filename="", path="", format="", document_id=document_id)
    files.mark_deleted(db, _insert_row(db, collection_id, file_id, metadata, 0, ""))
    documents.expire_tombstones(db, collection_id, tables.files.c.document_id == document_id)
