"""Reads a database's schema version, and migrates it to HEAD."""

from pathlib import Path

import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb.errors import PkbError, Reason

# Revisions are numbers, so that they can be compared at startup without importing Alembic.
HEAD = "0002"
VERSION_TABLE = "pkb_schema"


def read_schema_version(database: Database) -> str | None:
    """Return the revision of `database`, or None if empty. Raise if it is foreign or newer."""
    try:
        with database.engine.connect() as connection:
            _require_unicode(connection)
            tables = sa.inspect(connection).get_table_names()
            if not tables:
                return None
            version = None
            if VERSION_TABLE in tables:
                version = connection.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}"))
    except sa.exc.DBAPIError as error:
        cause = str(error.orig).splitlines()[0]
        raise PkbError(
            Reason.UNAVAILABLE,
            "database_open_failed",
            t"The database cannot be opened: {cause}. Check PERSONAL_KB_ROOT and "
            t"PERSONAL_KB_DATABASE_URL, or restore a backup.",
        ) from None
    if not (isinstance(version, str) and version.isdecimal()):
        raise PkbError(
            Reason.CONFLICT,
            "database_foreign",
            t"The database belongs to another program. Point PERSONAL_KB_ROOT or "
            t"PERSONAL_KB_DATABASE_URL at an empty directory or database.",
        )
    if int(version) > int(HEAD):
        raise PkbError(
            Reason.CONFLICT,
            "database_version_newer",
            t"The database is at version {version}, newer than this program's {HEAD}. Upgrade "
            t"personal-kb.",
        )
    return version


def _require_unicode(connection: sa.Connection) -> None:
    if connection.dialect.name == "postgresql":
        encoding = connection.scalar(sa.text("SHOW server_encoding"))
        if encoding != "UTF8":
            raise PkbError(
                Reason.CONFLICT,
                "database_encoding_unsupported",
                t"The database's encoding is {encoding}, not UTF8. Make one with `createdb "
                t"--encoding UTF8 --template template0 NAME`.",
            )


def ensure_current(database: Database) -> None:
    """Create the tables if `database` is empty. Raise if it is outdated, and never migrate it."""
    version = read_schema_version(database)
    if version is None:
        migrate(database)
    elif version != HEAD:
        raise PkbError(
            Reason.CONFLICT,
            "database_version_older",
            t"The database is at version {version}, older than this program's {HEAD}. Back up the "
            t"root, then run `pkb migrate`.",
        )


def migrate(database: Database) -> None:
    """Upgrade `database` to HEAD in one transaction, so that an interruption changes nothing."""
    read_schema_version(database)
    with database.write() as connection:
        upgrade(connection, HEAD)


def upgrade(connection: sa.Connection, version: str) -> None:
    """Run the migrations up to `version`, in the caller's transaction."""
    from alembic import command, config, util  # Slow to import, and rarely needed.

    options = config.Config()
    location = str(Path(__file__).parents[2] / "migrations")
    options.set_main_option("script_location", location.replace("%", "%%"))
    options.attributes["connection"] = connection
    try:
        command.upgrade(options, version)
    except util.CommandError as error:
        raise PkbError(
            Reason.CONFLICT,
            "database_migration_failed",
            t"The database cannot be migrated: {error}",
        ) from None
