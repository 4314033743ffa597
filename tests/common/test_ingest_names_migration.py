"""Ingest's rows of revision 0001 are readable under the renamed tables and columns."""

import sqlalchemy as sa

from pkb.common.database import schema
from pkb.common.database.engine import Database
from pkb_ingest import tables
from pkb_ingest.catalog import collections, index_entries

RELEASED_ROWS = (
    "INSERT INTO libraries VALUES ('ada', 'live', NULL, 7, 1, 2)",
    "INSERT INTO files (id, owner_id, filename, path, format, size_bytes, status, replaces,"
    " uploaded_at, queued_at, erasing) VALUES"
    " ('plan', 'ada', 'a.md', 'a.md', 'md', 1, 'ready', FALSE, 1, 1, NULL),"
    " ('tombstone', 'ada', '', '', '', 0, 'deleted', FALSE, 2, 2, 9)",
    "INSERT INTO placements VALUES"
    " ('plan', 'live', 'ada', 'set', 'parser', 3, '[]', 5, TRUE, FALSE)",
)


def test_renamed_tables_keep_their_rows_and_foreign_key(store_settings):
    database = Database(store_settings, "test")
    with database.write() as db:
        schema.upgrade(db, "0001")
        for statement in RELEASED_ROWS:
            db.exec_driver_sql(statement)
    schema.migrate(database)
    with database.read() as db:
        assert collections.find(db, "ada") == ("ada", "live", None, 7, 1, 2)
        assert index_entries.list_entries(db) == [
            ("plan", "live", "ada", "set", "parser", 3, [], 5, True, False, 0, False, "", 0, "")
        ]
        sequences = db.execute(sa.select(*tables.files.c["id", "deletion_sequence"])).all()
        assert dict(sequences) == {"plan": None, "tombstone": 9}
        (foreign_key,) = sa.inspect(db).get_foreign_keys("index_entries")
        assert foreign_key["referred_table"] == "files"
