"""A consistent view of the database that can be read slowly without blocking the server."""

import contextlib
import sqlite3
from collections.abc import Iterator
from typing import cast

import sqlalchemy as sa

from pkb.common import filesystem
from pkb.common.database.engine import Database
from pkb.common.settings import Settings
from pkb.errors import PkbError, Reason


@contextlib.contextmanager
def open_read_snapshot(database: Database, settings: Settings) -> Iterator[sa.Connection]:
    """Yield a connection that sees `database` as of this call.

    A long SQLite read blocks every write in rollback journal mode and checkpoints in WAL mode, so
    SQLite is first copied to `settings.temp_root`. A PostgreSQL read blocks nothing.
    """
    if not database.is_sqlite:
        with database.read() as db:
            yield db
        return
    with contextlib.closing(_open_anonymous_database(settings)) as copy:
        try:
            with database.engine.connect() as source:
                cast(sqlite3.Connection, source.connection.driver_connection).backup(copy)
        except sqlite3.Error as error:
            raise PkbError(
                Reason.UNAVAILABLE,
                "database_copy_failed",
                t"The database could not be copied to PERSONAL_KB_TEMP_ROOT: {error}.",
            ) from error
        with sa.create_engine("sqlite://", creator=lambda: copy).connect() as db:
            yield db


def _open_anonymous_database(settings: Settings) -> sqlite3.Connection:
    """Open an empty database whose file is already unlinked, so that a kill leaves no user data."""
    directory = str(filesystem.create_directory(settings.temp_root)).replace("'", "''")
    # SQLite unlinks its own temporary file. A file unlinked here could not open a copy of a WAL
    # database, because creating the WAL needs its path.
    connection = sqlite3.connect("")
    connection.execute(f"PRAGMA temp_store_directory = '{directory}'")
    return connection
