"""A collection's commands on stored files: delete, retry and move."""

import sqlalchemy as sa

from pkb.errors import PkbError, Reason
from pkb_ingest.catalog import documents, files, index_entries, rebuild
from pkb_ingest.catalog.catalog import Catalog
from pkb_ingest.parsers.detection import detect_format, validate_extension
from pkb_ingest.uploads.names import normalize_filename, normalize_path


def delete_file(db: sa.Connection, collection_id: str, file_id: str) -> None:
    file = files.find(db, collection_id, file_id)
    if file is None:
        raise files.create_not_found_error()
    if file.status != files.DELETED:
        documents.delete_version(db, file)
        rebuild.switch_generation_if_complete(db, collection_id)


def retry_file(db: sa.Connection, collection_id: str, file_id: str) -> None:
    file = files.get(db, collection_id, file_id)
    if file.status != files.FAILED:
        raise PkbError(Reason.CONFLICT, "file_not_failed", t"{file.filename} has not failed.")
    files.enqueue(db, [file], files.BUILD)


def move_file(db: sa.Connection, collection_id: str, file_id: str, path: str) -> None:
    file = files.get(db, collection_id, file_id)
    filename = normalize_filename(path)
    validate_extension(filename)
    path = normalize_path(path)
    if path != file.path:
        documents.split_version(db, file)
    files.update(db, file, path=path, filename=filename)
    if path != file.path:  # The path is indexed as keywords.
        index_entries.reindex_file(db, file)


def retry_if_format_changed(
    db: sa.Connection, catalog: Catalog, collection_id: str, file_id: str
) -> None:
    """Retry a failed file whose extension now selects another parser."""
    file = files.get(db, collection_id, file_id)
    if file.status != files.FAILED:
        return
    try:
        format = detect_format(catalog.get_original_path(collection_id, file_id), file.filename)
    except PkbError, FileNotFoundError:  # The rename stands, and the file keeps its error.
        return
    if format != file.format:
        files.update(db, file, format=format)
        files.enqueue(db, [file], files.BUILD)
