"""Creates a consistent backup of a store, whether its server is running or not."""

import contextlib
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from google.protobuf.empty_pb2 import Empty

from pkb.common import filesystem
from pkb.common.database.engine import Database
from pkb.common.settings import Settings
from pkb.common.subprocesses import start_subprocess, wait_for_output
from pkb.common.timestamps import format_timestamp
from pkb.errors import PkbError, Reason
from pkb.ingest.v1.operations_pb2_grpc import OperationsServiceStub
from pkb.operations import store, table_dump
from pkb.operations.archive import (
    ARTIFACTS,
    EMBEDDING_PROBES,
    ORIGINALS,
    TABLES,
    BackupWriter,
    Manifest,
    map_concurrently,
    read_byte_chunks,
)
from pkb.operations.database_snapshot import open_read_snapshot
from pkb.supervisor.lockfile import RootInUseError, lock_root
from pkb.supervisor.service_connection import connect_to_services

# The temporary files of a running build, which starts again after a restore.
_TEMP_FILE_SUFFIXES = (filesystem.PARTIAL_SUFFIX, ".checkpoint")


class _SourceReadError(Exception):
    """A file of the store is unreadable. Unlike an error at the destination, it stops no backup."""


class _File(NamedTuple):
    collection_id: str
    id: str
    sha256: str


def create_backup(settings: Settings, destination: Path) -> tuple[Manifest, list[str]]:
    """Return the manifest, and a description of each original that is missing or corrupt."""
    version = store.require_store(settings)
    with (
        _prepare_destination(destination, settings.root),
        _pause_unlinking(settings),
        store.open_database(settings) as database,
    ):
        writer, created_at = BackupWriter(destination), format_timestamp(time.time())
        row_count = _dump_tables(database, settings, writer)
        files = _list_live_files(destination)
        _copy_derived_files(settings.root, EMBEDDING_PROBES, writer)

        def copy_file(file: _File) -> tuple[_File, str | None]:
            problem = _copy_original(settings.root, file, writer)
            _copy_derived_files(
                settings.root, f"{ARTIFACTS}/{file.collection_id}/{file.id}", writer
            )
            return file, problem

        problems = {file: text for file, text in map_concurrently(copy_file, files) if text}
        if problems:
            _require_still_live(problems.keys(), database, settings, destination)
        return writer.finish(version, created_at, len(files), row_count), [
            f"The original {ORIGINALS}/{file.collection_id}/{file.id} {problem}."
            for file, problem in problems.items()
        ]


@contextlib.contextmanager
def _prepare_destination(destination: Path, root: Path) -> Iterator[None]:
    """Make `destination` an empty, private directory. Undo every write if the block fails."""
    if destination.resolve().is_relative_to(root.resolve()):
        raise PkbError(
            Reason.INVALID,
            "backup_inside_root",
            t"A backup inside the root is lost with it. Choose another directory.",
        )
    existed = filesystem.path_exists(destination)
    if existed and (not destination.is_dir() or any(destination.iterdir())):
        raise PkbError(
            Reason.CONFLICT,
            "backup_destination_not_empty",
            t"{destination} is not an empty directory. Name a new one.",
        )
    filesystem.create_directory(destination).chmod(0o700)
    try:
        yield
    except BaseException:
        for path in list(destination.iterdir()) if existed else [destination]:
            filesystem.remove_path(path)
        raise


@contextlib.contextmanager
def _pause_unlinking(settings: Settings) -> Iterator[None]:
    """Keep the files of the store from being unlinked during the block."""
    with contextlib.ExitStack() as stack:
        is_serving = bool(settings.peers)
        if not is_serving:
            try:
                stack.enter_context(lock_root(settings.root))
            except RootInUseError:
                is_serving = True
        if is_serving:
            peers = stack.enter_context(connect_to_services(settings, "ingest"))
            ingest = OperationsServiceStub(peers.open_channel("ingest"))
            pause_stream = ingest.PauseUnlinking(Empty())
            next(stack.enter_context(contextlib.closing(pause_stream)))  # type: ignore[type-var]
        yield


def _dump_tables(database: Database, settings: Settings, writer: BackupWriter) -> int:
    """Write one snapshot of every table to `writer`, and return the total row count."""
    with open_read_snapshot(database, settings) as db:
        tables = table_dump.reflect_tables(db)
        for table in tables:
            writer.add_file(f"{TABLES}/{table.name}.jsonl", table_dump.dump_table(db, table))
        return sum(table_dump.count_rows(db, table) for table in tables)


def _list_live_files(backup_directory: Path) -> list[_File]:
    """Return the files that ingest, which owns their table, finds in the dumped tables."""
    tables_directory = str(backup_directory / TABLES)
    child = start_subprocess("pkb_ingest.backup_listing", tables_directory, stdout=subprocess.PIPE)
    status, output = wait_for_output(child)
    if status:
        raise PkbError(
            Reason.INTERNAL,
            "backup_listing_failed",
            t"Listing the files to back up failed with exit status {status}.",
        )
    return [_File(*line.split()) for line in output.splitlines()]


def _require_still_live(
    files: Iterable[_File], database: Database, settings: Settings, destination: Path
) -> None:
    """Raise if any of `files` has been deleted since the snapshot, and so was not lost.

    Its original can have been unlinked, because the pause ends if ingest restarts.
    """
    with tempfile.TemporaryDirectory(dir=destination) as directory:
        _dump_tables(database, settings, BackupWriter(Path(directory)))
        live_files = set(_list_live_files(Path(directory)))
    if not live_files.issuperset(files):
        raise PkbError(
            Reason.UNAVAILABLE,
            "backup_interrupted_by_restart",
            t"The server restarted during the backup. Back up again.",
        )


def _copy_original(root: Path, file: _File, writer: BackupWriter) -> str | None:
    name = f"{ORIGINALS}/{file.collection_id}/{file.id}"
    if not filesystem.path_exists(root / name):
        return "is missing"
    try:
        sha256 = writer.add_file(name, _read_source(root / name))
    except _SourceReadError as error:
        return f"cannot be read ({error})"
    return None if sha256 == file.sha256 else "is corrupt"


def _read_source(path: Path) -> Iterator[bytes]:
    try:
        yield from read_byte_chunks(path)
    except OSError as error:
        raise _SourceReadError(error.strerror) from None


def _copy_derived_files(root: Path, directory: str, writer: BackupWriter) -> None:
    for path in sorted((root / directory).rglob("*")):
        if path.suffix not in _TEMP_FILE_SUFFIXES and not path.is_dir():
            # A file that is missing from the backup is rebuilt after a restore.
            with contextlib.suppress(_SourceReadError):
                writer.add_file(path.relative_to(root).as_posix(), _read_source(path))
