"""Access to a store's database, for commands that must not create it as a side effect."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

import sqlalchemy as sa

from pkb.common import filesystem
from pkb.common.database.engine import Database
from pkb.common.database.schema import read_schema_version
from pkb.common.settings import Settings
from pkb.common.settings_check import warn_of_unknown_settings
from pkb.errors import PkbError, Reason


def get_sqlite_path(settings: Settings) -> Path | None:
    """Return the path of the SQLite file, or None if the database is PostgreSQL."""
    if not settings.database_url:
        return settings.root / "pkb.db"
    with contextlib.suppress(sa.exc.ArgumentError, ValueError):
        url = sa.make_url(settings.database_url.get_secret_value())
        if url.get_backend_name() == "sqlite" and url.database:
            return Path(url.database)
    return None


def may_exist(settings: Settings) -> bool:
    file = get_sqlite_path(settings)
    try:
        return file is None or filesystem.path_exists(file)
    except OSError as error:
        raise PkbError(
            Reason.UNAVAILABLE,
            "database_file_unreachable",
            t"{file} cannot be reached: {error.strerror}.",
        ) from None


def warn_if_new(settings: Settings) -> None:
    """Tell the operator that a command creates a store, since a wrong root looks like success."""
    warn_of_unknown_settings()
    if not may_exist(settings):
        hint = "If you meant another, set PERSONAL_KB_ROOT or run pkb in the directory of `.env`."
        print(f"pkb: Creating a new store at {settings.root}. {hint}", file=sys.stderr)


def require_store(settings: Settings) -> str:
    """Return the schema version. Raise if there is no store, as with a mistyped root."""
    if may_exist(settings):
        with open_database(settings) as database:
            if version := read_schema_version(database):
                return version
    variables = "PERSONAL_KB_ROOT" + " and PERSONAL_KB_DATABASE_URL" * bool(settings.database_url)
    raise PkbError(
        Reason.NOT_FOUND,
        "store_not_found",
        t"There is no store at {settings.root}. Check {variables}.",
    )


@contextlib.contextmanager
def open_database(settings: Settings) -> Iterator[Database]:
    database = Database(settings, "schema")
    try:
        yield database
    finally:
        database.engine.dispose()
