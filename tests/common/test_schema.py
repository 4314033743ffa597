"""Migrations and transaction guarantees, on SQLite in each journal mode and on PostgreSQL."""

import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from pkb.common import filesystem
from pkb.common.database import schema
from pkb.common.database.engine import MIN_WAL_SQLITE_VERSION, Database
from pkb.common.settings import Settings
from pkb.errors import PkbError, Reason
from pkb.migrations.initial import study
from pkb_identity import tables as identity_tables
from pkb_ingest import tables as ingest_tables
from pkb_study import tables as study_tables

DECLARED_METADATA = [tables.metadata for tables in (identity_tables, ingest_tables, study_tables)]


def execute(database, *statements):
    with database.write() as db:
        for statement in statements:
            db.exec_driver_sql(statement)


def list_table_names(database):
    with database.read() as db:
        return sa.inspect(db).get_table_names()


def open_database(root, **settings):
    return Database(Settings(_env_file=None, root=root, **settings), "test")


def test_migrations_create_the_declared_schema(database):
    with database.read() as db:
        context = MigrationContext.configure(db, opts={"version_table": schema.VERSION_TABLE})
        assert compare_metadata(context, DECLARED_METADATA) == []
        assert context.get_current_revision() == schema.HEAD
        # Alembic compares neither of these.
        inspector = sa.inspect(db)
        for table in (table for metadata in DECLARED_METADATA for table in metadata.sorted_tables):
            checks = {c.name for c in table.constraints if isinstance(c, sa.CheckConstraint)}
            assert {c["name"] for c in inspector.get_check_constraints(table.name)} == checks
            key = inspector.get_pk_constraint(table.name)["constrained_columns"]
            assert key == table.primary_key.columns.keys()


def test_foreign_database_is_rejected_and_unchanged(store_settings):
    database = Database(store_settings, "test")
    execute(database, "CREATE TABLE recipes (name TEXT)")
    for step in (schema.ensure_current, schema.migrate):
        with pytest.raises(PkbError, match=r"another program.*empty directory"):
            step(database)
    assert list_table_names(database) == ["recipes"]


def test_schema_version_mismatch_is_rejected_with_the_remedy(database, monkeypatch):
    with monkeypatch.context() as newer_program:
        newer_program.setattr(schema, "HEAD", "9998")
        with pytest.raises(PkbError, match=r"older.*run `pkb migrate`"):
            schema.ensure_current(database)
    schema.migrate(database)
    assert schema.read_schema_version(database) == schema.HEAD
    execute(database, "UPDATE pkb_schema SET version_num = '9999'")
    for step in (schema.ensure_current, schema.migrate):
        with pytest.raises(PkbError, match=r"newer.*Upgrade personal-kb"):
            step(database)
    execute(database, "DELETE FROM pkb_schema")
    with pytest.raises(PkbError, match="another program"):
        schema.ensure_current(database)


def test_failed_migration_is_rolled_back(store_settings, monkeypatch):
    database = Database(store_settings, "test")
    monkeypatch.setattr(study, "create_tables", lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        schema.migrate(database)
    assert list_table_names(database) == []


def test_writers_on_separate_connections_lose_no_update(store_settings):
    def add_ten(database):
        for _ in range(10):
            with database.write() as db:
                count = db.scalar(sa.text("SELECT count FROM counter"))
                db.execute(sa.text("UPDATE counter SET count = :count"), {"count": count + 1})

    databases = [Database(store_settings, "test") for _ in range(4)]
    execute(databases[0], "CREATE TABLE counter (count INTEGER)", "INSERT INTO counter VALUES (0)")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_ten, databases))
    with databases[0].read() as db:
        assert db.scalar(sa.text("SELECT count FROM counter")) == 40


@pytest.mark.parametrize(
    ("mount", "mode"), [("ext4", "wal"), ("nfs4", "delete"), ("unknown", "delete")]
)
def test_sqlite_uses_wal_only_on_a_mount_known_to_be_local(tmp_path, monkeypatch, mount, mode):
    earlier = open_database(tmp_path, sqlite_journal="wal")
    execute(earlier, "CREATE TABLE counter (count INTEGER)")
    earlier.engine.dispose()
    monkeypatch.setattr(filesystem, "get_filesystem_type", lambda path: mount)
    monkeypatch.setattr(sqlite3, "sqlite_version_info", MIN_WAL_SQLITE_VERSION)
    with open_database(tmp_path).read() as db:
        assert db.scalar(sa.text("PRAGMA journal_mode")) == mode
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}


@pytest.mark.parametrize(("version", "mode"), [((3, 51, 2), "delete"), ((3, 51, 3), "wal")])
def test_sqlite_before_3_51_3_uses_the_rollback_journal(tmp_path, monkeypatch, version, mode):
    monkeypatch.setattr(filesystem, "get_filesystem_type", lambda path: "ext4")
    monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
    with open_database(tmp_path).read() as db:
        assert db.scalar(sa.text("PRAGMA journal_mode")) == mode


def test_lock_held_by_another_connection_times_out_as_unavailable(store_settings, monkeypatch):
    monkeypatch.setattr("pkb.common.database.engine._LOCK_TIMEOUT_SECONDS", 1)
    holder, waiter = Database(store_settings, "test"), Database(store_settings, "test")
    execute(waiter, "CREATE TABLE counter (count INTEGER)")
    with holder.write(), pytest.raises(PkbError, match="busy") as error:
        execute(waiter, "INSERT INTO counter VALUES (1)")
    assert error.value.reason == Reason.UNAVAILABLE


def test_postgres_keepalives_are_set_and_the_url_overrides_them(postgres_url, tmp_path):
    with open_database(tmp_path, database_url=f"{postgres_url}?keepalives_count=7").read() as db:
        parameters = db.connection.driver_connection.info.get_parameters()
        assert (parameters["keepalives_idle"], parameters["keepalives_count"]) == ("10", "7")
        assert db.scalar(sa.text("SHOW tcp_keepalives_idle")) == "10"


def test_invalid_database_file_is_reported_and_unchanged(tmp_path):
    (tmp_path / "pkb.db").write_text("a shopping list " * 100)
    with pytest.raises(PkbError, match=r"not a database.*restore a backup"):
        schema.ensure_current(open_database(tmp_path))
    assert (tmp_path / "pkb.db").read_text() == "a shopping list " * 100


def test_postgres_with_a_wrong_password_or_encoding_is_rejected(postgres, tmp_path):
    url = postgres.create_database("ENCODING 'SQL_ASCII' TEMPLATE template0")
    with pytest.raises(PkbError, match=r"SQL_ASCII.*createdb --encoding UTF8"):
        schema.ensure_current(open_database(tmp_path, database_url=url))
    with pytest.raises(PkbError, match="password authentication failed") as error:
        schema.ensure_current(open_database(tmp_path, database_url=url.replace("@", "mistyped@")))
    assert "mistyped" not in str(error.value)


def test_postgres_outage_is_a_transient_error(postgres, postgres_url, tmp_path):
    database = open_database(tmp_path, database_url=postgres_url)
    execute(database, "CREATE TABLE counter (count INTEGER)")
    try:
        with pytest.raises(PkbError) as during_transaction, database.write() as db:
            db.exec_driver_sql("DROP TABLE counter")
            postgres.stop()
        with pytest.raises(PkbError) as after_transaction:
            list_table_names(database)
    finally:
        postgres.start()
    assert during_transaction.value.reason == after_transaction.value.reason == Reason.UNAVAILABLE
    assert list_table_names(database) == ["counter"]
