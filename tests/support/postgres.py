"""A temporary PostgreSQL cluster on loopback, and fixtures for each database backend.

Import the fixtures into a conftest.py. All importers share one cluster.
"""

import contextlib
import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from pkb.common.database.engine import Database
from pkb.common.database.schema import ensure_current
from pkb.common.ids import generate_id
from pkb.common.settings import Settings
from testkit.polling import wait_until
from testkit.ports import find_free_ports

_CLUSTER = pytest.StashKey()


class Cluster:
    def __init__(self, bin_directory, host="127.0.0.1"):
        self._bin_directory, self._host = bin_directory, host
        # PostgreSQL refuses to run as root, and other users cannot read tmp_path.
        self._user = pwd.getpwnam("nobody").pw_uid if os.getuid() == 0 else None
        self._home = Path(tempfile.mkdtemp(prefix="pkb-postgres-"))
        password = secrets.token_hex()
        (self._home / "password").write_text(password)
        if self._user is not None:
            for path in (self._home, self._home / "password"):
                os.chown(path, self._user, -1)
        (self._port,) = find_free_ports(1, host)
        self._url = f"postgresql://pkb:{password}@{host}:{self._port}"
        options = "-U pkb --pwfile password -A scram-sha-256 -E UTF8 --locale C --no-sync"
        assert self._spawn("initdb", options).wait() == 0, self._read_log()
        (self._home / "data" / "pg_hba.conf").write_text("host all all samenet scram-sha-256\n")
        self.start()

    def _spawn(self, program, options):
        with (self._home / "log").open("ab") as log:
            command = [self._bin_directory / program, "-D", "data", *options.split()]
            return subprocess.Popen(
                command, cwd=self._home, user=self._user, stdout=log, stderr=log
            )

    def _read_log(self):
        return (self._home / "log").read_text()[-3000:]

    def _execute(self, statement):
        import psycopg

        assert self._process.poll() is None, self._read_log()
        with (
            contextlib.suppress(psycopg.OperationalError),
            psycopg.connect(f"{self._url}/postgres", autocommit=True) as connection,
        ):
            return connection.execute(statement)

    def start(self):
        options = f"-h {self._host} -p {self._port} -F -c unix_socket_directories="
        self._process = self._spawn("postgres", options)
        wait_until(lambda: self._execute("SELECT 1"))

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    def create_database(self, options=""):
        name = f"pkb_{generate_id()}"
        assert self._execute(f"CREATE DATABASE {name} {options}")
        return f"{self._url}/{name}"

    def remove(self):
        self.stop()
        shutil.rmtree(self._home)


def find_bin_directory():
    """Return the directory of PostgreSQL's programs, or skip the test."""
    pytest.importorskip("psycopg", reason="PostgreSQL's driver, psycopg, is not installed")
    debian_paths = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    initdb = shutil.which("initdb") or max(debian_paths, default=None)
    if initdb is None:
        pytest.skip("PostgreSQL's initdb is not installed")
    return Path(initdb).resolve().parent


@pytest.fixture(scope="session")
def postgres(pytestconfig):
    if _CLUSTER not in pytestconfig.stash:
        cluster = pytestconfig.stash[_CLUSTER] = Cluster(find_bin_directory())
        pytestconfig.add_cleanup(cluster.remove)
    return pytestconfig.stash[_CLUSTER]


@pytest.fixture
def postgres_url(postgres):
    """An empty database, for `new_server(database_url=postgres_url)`."""
    return postgres.create_database()


@pytest.fixture(params=["wal", "rollback", "postgres"])
def store_settings(request, tmp_path):
    """Settings for an empty store: SQLite in each journal mode, then PostgreSQL."""
    overrides = {"sqlite_journal": request.param, "database_url": None}
    if request.param == "postgres":
        overrides = {"database_url": request.getfixturevalue("postgres_url")}
    return Settings(_env_file=None, root=tmp_path, retry_seconds=0.02, max_attempts=3, **overrides)


@pytest.fixture
def database(store_settings):
    """The database of `store_settings`, migrated to the current schema."""
    database = Database(store_settings, "test")
    ensure_current(database)
    yield database
    database.engine.dispose()
