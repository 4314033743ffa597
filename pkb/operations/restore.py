"""Restores a backup into an empty store, atomically."""

import importlib
from pathlib import Path

import sqlalchemy as sa

from pkb.common import filesystem
from pkb.common.database import schema
from pkb.common.database.engine import Database
from pkb.common.settings import Settings
from pkb.errors import PkbError, Reason
from pkb.messages import create_message
from pkb.operations import store, table_dump
from pkb.operations.archive import (
    ROOT_DIRECTORIES,
    TABLES,
    BackupReader,
    Manifest,
    create_corruption_error,
    map_concurrently,
)
from pkb.supervisor.lockfile import LOCK_FILE, RUN_FILE, lock_root

# Marks the root's files as left by a restore that was killed before its rows were committed.
RESTORE_MARKER = "restore.unfinished"
_SQLITE_SUFFIXES = ("", "-journal", "-shm", "-wal")


def restore_backup(settings: Settings, source: Path, *, keep_credentials: bool = False) -> Manifest:
    """Sessions, tokens, links and invitations, perhaps revoked by now, need `keep_credentials`."""
    backup, root = BackupReader(source), settings.root
    if int(backup.manifest.schema_version) > int(schema.HEAD):
        raise PkbError(
            Reason.CONFLICT,
            "backup_schema_newer",
            t"A newer personal-kb made this backup. Upgrade this one.",
        )

    def copy_file(name: str) -> None:
        with filesystem.open_atomic(root / name) as file:
            file.writelines(backup.read(name))

    with lock_root(root):
        _require_empty(settings)
        root.chmod(0o700)
        _remove_restored_files(settings)
        filesystem.write_atomic(root / RESTORE_MARKER, b"")
        try:
            for directory in ROOT_DIRECTORIES:
                map_concurrently(copy_file, backup.list_files(directory))
            # Last, and in one transaction: the store does not exist until it commits.
            with store.open_database(settings) as database:
                _load_tables(database, backup, keep_credentials)
        except BaseException:
            _remove_restored_files(settings)
            raise
        filesystem.remove_path(root / RESTORE_MARKER)
    return backup.manifest


def _require_empty(settings: Settings) -> None:
    allowed_names = {LOCK_FILE, RUN_FILE, "lost+found"}
    if (settings.root / RESTORE_MARKER).exists():
        allowed_names |= {
            RESTORE_MARKER,
            *ROOT_DIRECTORIES,
            *(path.name for path in _list_sqlite_files(settings)),
        }
    if any(path.name not in allowed_names for path in settings.root.iterdir()):
        raise PkbError(
            Reason.CONFLICT,
            "restore_root_not_empty",
            t"{settings.root} is not empty. Set PERSONAL_KB_ROOT to a new directory, or move this "
            t"one away.",
        )
    if store.may_exist(settings):
        with store.open_database(settings) as database:
            if schema.read_schema_version(database) is not None:
                raise PkbError(
                    Reason.CONFLICT,
                    "restore_database_not_empty",
                    t"The database is not empty. Restore to a new one.",
                )


def _remove_restored_files(settings: Settings) -> None:
    for name in ROOT_DIRECTORIES:
        filesystem.remove_path(settings.root / name)
    for path in (*_list_sqlite_files(settings), settings.root / RESTORE_MARKER):
        filesystem.remove_path(path)


def _list_sqlite_files(settings: Settings) -> list[Path]:
    file = store.get_sqlite_path(settings)
    return [file.with_name(file.name + suffix) for suffix in _SQLITE_SUFFIXES] if file else []


def _load_tables(database: Database, backup: BackupReader, keep_credentials: bool) -> None:
    try:
        with database.write() as db:
            schema.upgrade(db, backup.manifest.schema_version)
            tables = {
                f"{TABLES}/{table.name}.jsonl": table for table in table_dump.reflect_tables(db)
            }
            if tables.keys() != set(backup.list_files(TABLES)):
                raise create_corruption_error(
                    create_message(
                        "backup_tables_mismatch", t"its tables do not match its schema version"
                    )
                )
            # A migration may insert initial rows, which the backup also contains.
            for table in reversed(tables.values()):
                db.execute(table.delete())
            for name, table in tables.items():
                table_dump.load_table(db, table, backup.read_lines(name))
            if not keep_credentials:
                # Loaded by name, as the supervisor loads a service: `pkb` depends on none.
                importlib.import_module("pkb_identity.restoration").delete_credentials(db)
    except sa.exc.DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]  # Further lines can quote a row.
        raise PkbError(
            Reason.INVALID, "restore_rows_rejected", t"The database rejected the backup: {cause}"
        ) from None
