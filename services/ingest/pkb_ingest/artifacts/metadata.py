"""A copy of a file's name outside the database, for an original that loses its row."""

import contextlib
import logging
from collections.abc import Collection, Iterable, Iterator
from itertools import batched
from pathlib import Path

import pydantic

from pkb.common import filesystem
from pkb_ingest import tables
from pkb_ingest.catalog import files
from pkb_ingest.catalog.catalog import Catalog

log = logging.getLogger(__name__)

METADATA_FILE = "metadata.json"
_BATCH_SIZE = 20


class FileMetadata(pydantic.BaseModel, from_attributes=True):
    filename: str
    path: str
    format: str
    document_id: str


def read_metadata(artifact_directory: Path) -> FileMetadata | None:
    """Return None if the metadata is missing, unreadable or corrupt."""
    path = artifact_directory / METADATA_FILE
    try:
        return FileMetadata.model_validate_json(path.read_bytes()) if path.is_file() else None
    except OSError, pydantic.ValidationError:
        return None


def update_metadata(catalog: Catalog, collection_id: str, file_ids: Iterable[str]) -> None:
    """Copy the rows of `file_ids` where they differ. Garbage collection retries after an error."""
    for batch in batched(filter(str.isalnum, file_ids), _BATCH_SIZE, strict=False):
        live_files = _list_live_files(catalog, collection_id, batch)
        if written_ids := {file.id for file in live_files if _write_if_changed(catalog, file)}:
            # A file may have been deleted and erased since its row was read.
            live_files = _list_live_files(catalog, collection_id, written_ids)
            for file_id in written_ids - {file.id for file in live_files}:
                with _log_io_error(file_id):
                    filesystem.remove_path(catalog.get_artifact_directory(collection_id, file_id))


def _list_live_files(
    catalog: Catalog, collection_id: str, file_ids: Collection[str]
) -> list[files.FileRow]:
    with catalog.read() as db:
        return files.list_live_files(db, collection_id, tables.files.c.id.in_(file_ids))


def _write_if_changed(catalog: Catalog, file: files.FileRow) -> bool:
    """Return whether the stored metadata of `file` differed from its row."""
    directory = catalog.get_artifact_directory(file.collection_id, file.id)
    metadata = FileMetadata.model_validate(file)
    if metadata == read_metadata(directory):
        return False
    with _log_io_error(file.id):
        filesystem.write_atomic(directory / METADATA_FILE, metadata.model_dump_json().encode())
    return True


@contextlib.contextmanager
def _log_io_error(file_id: str) -> Iterator[None]:
    try:
        yield
    except OSError:
        log.exception("metadata not written", extra={"file_id": file_id})
