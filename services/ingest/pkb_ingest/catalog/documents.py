"""A document is the files that share a `document_id`: its versions, ordered by `sequence`.

A document has several live versions only while a replacement is queued or has failed.
"""

import time

import sqlalchemy as sa

from pkb.common.ids import generate_id
from pkb_ingest import tables
from pkb_ingest.catalog import files
from pkb_ingest.catalog.files import FileRow

_COLUMNS = tables.files.c


def list_versions(db: sa.Connection, collection_id: str, document_id: str) -> list[FileRow]:
    """Return the live versions of `document_id`, oldest first."""
    versions = files.list_document_files(db, collection_id, document_id)
    return sorted(versions, key=lambda version: version.sequence)


def list_older_versions(db: sa.Connection, file: FileRow) -> list[FileRow]:
    versions = list_versions(db, file.collection_id, file.document_id)
    return [version for version in versions if version.sequence < file.sequence]


def get_last_sequence(db: sa.Connection, collection_id: str) -> int:
    query = sa.select(sa.func.max(_COLUMNS.sequence)).where(_COLUMNS.collection_id == collection_id)
    return db.scalar(query) or 0


def resolve_file(db: sa.Connection, collection_id: str, file_id: str) -> FileRow:
    """Return the file `file_id` or, if it was superseded, its document's current version."""
    file = files.find(db, collection_id, file_id)
    if file and file.status != files.DELETED:
        return file
    superseded = sa.exists().where(_COLUMNS.id == file_id, _COLUMNS.deleted_at.is_(None))
    if file is None or not db.scalar(sa.select(superseded)):
        raise files.create_not_found_error()
    versions = list_versions(db, collection_id, file.document_id)
    if not versions:  # After a database rollback, the newer version is in the quarantine.
        raise files.create_not_found_error()
    return next((version for version in versions if version.status == files.READY), versions[-1])


def supersede_versions(
    db: sa.Connection, current: FileRow, superseded: list[FileRow]
) -> list[FileRow]:
    """Remove `superseded` from the document of `current`.

    A version with a `copy_path` becomes a new document at that path, and the others become
    tombstones. Returns the files whose path changed, which must be indexed again.
    """
    renamed = []
    for version in superseded:
        if version.copy_path is None:
            files.mark_deleted(db, version, is_superseded=True)
            continue
        filename = version.copy_path.rpartition("/")[2]
        _assign_new_document(db, [version])
        files.update(db, version, path=version.copy_path, filename=filename)
        if version.copy_path != version.path:
            renamed.append(version)
    _clear_copy_path(db, current)
    return renamed


def split_version(db: sa.Connection, file: FileRow) -> None:
    """Separate `file` from the other versions, so that neither side supersedes the other.

    The side with the oldest version keeps the `document_id`.
    """
    versions = list_versions(db, file.collection_id, file.document_id)
    others = [version for version in versions if version.id != file.id]
    if others:
        _assign_new_document(db, others if versions[0].id == file.id else [file])
        _clear_copy_path(db, file)


def delete_version(db: sa.Connection, file: FileRow) -> None:
    """Delete `file`. If it is ready or the only version, delete its whole document."""
    versions = list_versions(db, file.collection_id, file.document_id)
    if file.status != files.READY and len(versions) > 1:
        files.mark_deleted(db, file)
        _clear_copy_path(db, file)
        return
    for version in versions:
        files.mark_deleted(db, version)
    expire_tombstones(db, file.collection_id, _COLUMNS.document_id == file.document_id)


def expire_tombstones(
    db: sa.Connection, collection_id: str, *filters: sa.ColumnElement[bool]
) -> None:
    """Mark superseded versions as deleted now, which erases them early and lets them expire."""
    superseded = (_COLUMNS.status == files.DELETED, _COLUMNS.deleted_at.is_(None))
    statement = tables.files.update().where(
        _COLUMNS.collection_id == collection_id, *superseded, *filters
    )
    db.execute(statement, {"deleted_at": time.time()})


def _assign_new_document(db: sa.Connection, versions: list[FileRow]) -> None:
    document_id = generate_id()
    for version in versions:
        files.update(db, version, document_id=document_id, copy_path=None)


def _clear_copy_path(db: sa.Connection, file: FileRow) -> None:
    """`copy_path` protects a version from a pending replacement, and ends with the last one."""
    remaining = list_versions(db, file.collection_id, file.document_id)
    if len(remaining) == 1 and remaining[0].copy_path is not None:
        files.update(db, remaining[0], copy_path=None)
