"""Simulated operator errors and hardware failures, shared by the tests and the soak test."""

import contextlib
import shutil
import sqlite3


def copy_database(server):
    """Return the path of a consistent copy of the server's database."""
    path = server.home / "database-copy.db"
    path.unlink(missing_ok=True)
    _copy_sqlite(server.root / "pkb.db", path)
    return path


def roll_back_database(server, copy_path):
    """Replace the database by `copy_path`. Under a running server this acts as a failover."""
    _copy_sqlite(copy_path, server.root / "pkb.db")


def replace_with_directory(path):
    path.unlink()
    path.mkdir()
    (path / "entry").touch()


def empty_temp_root(server):
    for path in server.temp_root.iterdir():
        shutil.rmtree(path, ignore_errors=True)  # The server may be writing to it.


def _copy_sqlite(source_path, target_path):
    with (
        contextlib.closing(sqlite3.connect(source_path, timeout=60)) as source,
        contextlib.closing(sqlite3.connect(target_path, timeout=60)) as target,
    ):
        source.backup(target)
