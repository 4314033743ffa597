"""Files and books of revision 0001 become documents."""

import sqlalchemy as sa

from pkb.common.database import schema
from pkb.common.database.engine import Database
from pkb_ingest.catalog import documents, files
from pkb_study.tables import books

# id, owner_id, path, status, replaces, uploaded_at
RELEASED_FILES = [
    ("kept", "ada", "plan.md", "ready", False, 1),
    ("current", "ada", "plan.md", "ready", False, 2),
    ("failed", "ada", "plan.md", "failed", True, 3),
    ("pending", "ada", "plan.md", "queued", True, 4),
    ("unrelated", "ada", "new.md", "queued", True, 5),
    ("foreign", "bo", "plan.md", "queued", True, 6),
    ("tombstone", "ada", "", "deleted", False, 7),
]


def test_pending_replacement_completes_after_migration(store_settings):
    database = Database(store_settings, "test")
    names = ("id", "owner_id", "path", "status", "replaces", "uploaded_at")
    constants = {"filename": "plan.md", "format": "md", "size_bytes": 1, "queued_at": 0}
    with database.write() as db:
        schema.upgrade(db, "0001")
        rows = [dict(zip(names, row, strict=True)) | constants for row in RELEASED_FILES]
        db.execute(sa.Table("files", sa.MetaData(), autoload_with=db).insert(), rows)
        db.exec_driver_sql(
            "INSERT INTO study_books (id, owner_id, title, file_id, created_at)"
            " VALUES ('made', 'ada', 'Plan', 'current', 1), ('pasted', 'ada', 'Story', NULL, 2)"
        )
    schema.migrate(database)
    with database.write() as db:
        document_ids = dict(db.exec_driver_sql("SELECT id, document_id FROM files").all())
        expected = {row[0]: row[0] for row in RELEASED_FILES}
        assert document_ids == expected | {"failed": "current", "pending": "current"}
        book_documents = dict(db.execute(sa.select(books.c.id, books.c.document_id)).all())
        assert book_documents == {"made": "current", "pasted": None}

        pending = files.get(db, "ada", "pending")
        documents.supersede_versions(db, pending, documents.list_older_versions(db, pending))
        assert {file.id for file in files.list_live_files(db, "ada")} == {
            "kept",
            "pending",
            "unrelated",
        }
