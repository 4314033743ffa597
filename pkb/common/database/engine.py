"""The shared database. Each service declares its own tables, and accesses no others."""

import contextlib
import os
import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import sqlalchemy as sa

from pkb.common import filesystem
from pkb.common.disk_reserve import call_with_reserve
from pkb.common.settings import Settings
from pkb.errors import PkbError, Reason

NAMING_CONVENTION = {
    "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    "ck": "ck_%(table_name)s_%(constraint_name)s",
    "fk": "fk_%(table_name)s_%(column_0_name)s",
    "pk": "pk_%(table_name)s",
}

# In earlier releases, a forced checkpoint that races a commit can corrupt a WAL database.
MIN_WAL_SQLITE_VERSION = (3, 51, 3)

_LOCK_TIMEOUT_SECONDS = 30
_SQLSTATE_DISK_FULL, _SQLSTATE_LOCK_TIMEOUT = "53100", "55P03"
# libpq parameters, which DATABASE_URL can override. A silent server is detected within 30 s.
_POSTGRES_PARAMETERS = {
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
# The server probes too, so that it releases the advisory lock of a client whose host was lost.
_POSTGRES_KEEPALIVES = (
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"
)
_POOL_OPTIONS: dict[str, Any] = {"pool_size": 8, "max_overflow": 8, "pool_use_lifo": True}


def create_metadata() -> sa.MetaData:
    return sa.MetaData(naming_convention=NAMING_CONVENTION)


class Database:
    """A connection pool whose write transactions are serialized per service.

    So a check and a write inside one `write()` are atomic, on both SQLite and PostgreSQL. Keep
    write transactions short, and never make an RPC inside one.
    """

    def __init__(self, settings: Settings, service: str) -> None:
        url = sa.URL.create("sqlite", database=str(settings.root / "pkb.db"))
        if settings.database_url:
            url = _parse_url(settings.database_url.get_secret_value())
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self._root = settings.root
        self._lock_id = zlib.crc32(service.encode())
        # SQLite makes a second writer sleep and poll, whereas a lock wakes it immediately.
        self._write_lock = threading.Lock()
        # Finished write transactions of this instance. A cached read is valid until it changes.
        self.write_count = 0
        self.engine = (
            _create_sqlite_engine(url, settings) if self.is_sqlite else _create_postgres_engine(url)
        )

    @contextlib.contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """Yield a connection in a read transaction with snapshot isolation."""
        begin = "BEGIN" if self.is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        with self._open_transaction(begin) as connection:
            yield connection

    @contextlib.contextmanager
    def write(self) -> Iterator[sa.Connection]:
        begin = "BEGIN IMMEDIATE" if self.is_sqlite else "BEGIN"
        with self._hold_write_lock():
            try:
                with self._open_transaction(begin) as connection:
                    if not self.is_sqlite:
                        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(self._lock_id)))
                    yield connection
            finally:
                self.write_count += 1

    def call_with_reserve[T](self, transaction: Callable[[], T]) -> T:
        """Call `transaction`, which must succeed on a full disk, and may be repeated for that."""
        return call_with_reserve(self._root, transaction)

    def is_writing(self) -> bool:
        return self._write_lock.locked()

    @contextlib.contextmanager
    def _hold_write_lock(self) -> Iterator[None]:
        if not self._write_lock.acquire(timeout=_LOCK_TIMEOUT_SECONDS):
            raise _create_busy_error()
        try:
            yield
        finally:
            self._write_lock.release()

    @contextlib.contextmanager
    def _open_transaction(self, begin: str) -> Iterator[sa.Connection]:
        try:
            with self.engine.connect() as connection:
                connection.exec_driver_sql(begin)
                yield connection
                connection.commit()
        except sa.exc.OperationalError as error:
            sqlstate = getattr(error.orig, "sqlstate", "")  # None if no response came.
            if sqlstate is None or error.connection_invalidated:
                raise PkbError(
                    Reason.UNAVAILABLE,
                    "database_unreachable",
                    t"The database cannot be reached. Try again.",
                    retry_after=2,
                ) from error
            if sqlstate == _SQLSTATE_DISK_FULL:
                raise PkbError(
                    Reason.DISK_FULL,
                    "database_disk_full",
                    t"The database's disk is full. Tell the server's operator.",
                ) from error
            sqlite_error = getattr(error.orig, "sqlite_errorname", "")
            if sqlstate == _SQLSTATE_LOCK_TIMEOUT or sqlite_error.startswith("SQLITE_BUSY"):
                raise _create_busy_error() from error
            raise

    def truncate_wal(self) -> None:
        """Empty SQLite's write-ahead log, which still holds the pages of deleted rows."""
        if self.is_sqlite:
            with self._hold_write_lock(), self.engine.connect() as connection:
                if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                    raise _create_busy_error()


def _create_busy_error() -> PkbError:
    return PkbError(
        Reason.UNAVAILABLE, "database_busy", t"The database is busy. Try again.", retry_after=2
    )


def find_wal_hazard(settings: Settings) -> str | None:
    """Return why WAL mode could corrupt the database in `settings.root`, or None if it is safe."""
    if filesystem.get_filesystem_type(settings.root) not in filesystem.LOCAL_FILESYSTEMS:
        return "WAL corrupts SQLite on a network mount."  # It needs shared memory.
    if sqlite3.sqlite_version_info < MIN_WAL_SQLITE_VERSION:
        return f"WAL can corrupt a database in SQLite {sqlite3.sqlite_version}."
    return None


def _parse_url(text: str) -> sa.URL:
    with contextlib.suppress(sa.exc.ArgumentError, ValueError):
        url = sa.make_url(text)
        if url.get_backend_name() in ("postgres", "postgresql"):
            return url.set(drivername="postgresql+psycopg")
        if url.get_backend_name() == "sqlite" and url.database:
            return url
    raise PkbError(
        Reason.INVALID,
        "database_url_invalid",
        t"PERSONAL_KB_DATABASE_URL must be a postgresql:// address.",
    )


def _create_sqlite_engine(url: sa.URL, settings: Settings) -> sa.Engine:
    journal = settings.sqlite_journal
    if journal == "auto":
        journal = "rollback" if find_wal_hazard(settings) else "wal"
    # O_EXCL, because closing any descriptor of an existing file drops this process's locks on it.
    with contextlib.suppress(FileExistsError):
        os.close(os.open(str(url.database), os.O_CREAT | os.O_EXCL, 0o600))
    arguments = {"isolation_level": None, "timeout": _LOCK_TIMEOUT_SECONDS}
    engine = sa.create_engine(url, connect_args=arguments, hide_parameters=True, **_POOL_OPTIONS)

    @sa.event.listens_for(engine, "connect")
    def configure_connection(connection: Any, _: Any) -> None:
        connection.execute(f"PRAGMA journal_mode = {'WAL' if journal == 'wal' else 'DELETE'}")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("PRAGMA temp_store = MEMORY")
        connection.execute("PRAGMA foreign_keys = ON")

    return engine


def _create_postgres_engine(url: sa.URL) -> sa.Engine:
    try:
        engine = sa.create_engine(
            url.set(query={**_POSTGRES_PARAMETERS, **url.query}),
            connect_args={"autocommit": True, "client_encoding": "utf8"},
            hide_parameters=True,
            pool_pre_ping=True,
            **_POOL_OPTIONS,
        )
    except ImportError:
        raise PkbError(
            Reason.INVALID,
            "postgres_driver_missing",
            t"PostgreSQL needs its driver: pip install 'psycopg[binary]'",
        ) from None

    @sa.event.listens_for(engine, "connect")
    def configure_connection(connection: Any, _: Any) -> None:
        connection.execute(f"SET lock_timeout = '{_LOCK_TIMEOUT_SECONDS}s'; {_POSTGRES_KEEPALIVES}")

    return engine
