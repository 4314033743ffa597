"""The English errors and warnings of revision 0001 become messages with codes."""

import json
import re
from pathlib import Path

import pytest
import sqlalchemy as sa

from pkb.common.database import schema
from pkb.common.database.engine import Database
from pkb.common.jobs.table import JobTable
from pkb.messages import Message, message_to_dict
from pkb_ingest import tables

TRANSLATIONS = Path(__file__).parents[2] / "web/src/api/translations"
JOB_TABLES = ("identity_jobs", "ingest_jobs", "study_jobs")
FILENAME = {"filename": "笔记 v1.2.pdf"}
PASSWORD_TEXT = "笔记 v1.2.pdf needs a password. Save a copy without one and upload that."
# Each released text, with its expected code and parameters.
ERRORS = {
    "attempts_exhausted": ("attempts_exhausted", {}),
    PASSWORD_TEXT: ("file_password_protected", FILENAME),
    "笔记 v1.2.pdf is locked by a certificate or DRM. Upload an unprotected copy.": (
        "file_drm_protected",
        FILENAME,
    ),
    "The server's copy of 笔记 v1.2.pdf is damaged or missing. Upload it again.": (
        "original_corrupt",
        FILENAME,
    ),
    "a.docx is damaged or incomplete. Save it again and upload that.": (
        "file_corrupt",
        {"filename": "a.docx"},
    ),
    "笔记 v1.2.pdf is damaged, or was not saved to its end. Export or download it again.": (
        "file_corrupt",
        FILENAME,
    ),
    "a.png is a picture with no readable text.": ("image_has_no_text", {"filename": "a.png"}),
    "No text was found in 笔记 v1.2.pdf.": ("no_text_found", FILENAME | {"warnings": ""}),
    "No text was found in a.pdf. Page 1 is blank.": (
        "no_text_found",
        {"filename": "a.pdf", "warnings": " Page 1 is blank."},
    ),
    'An unknown text, with "quotes" and {braces}.': ("unclassified", {}),
}
WARNINGS = {
    "Text inside 1 picture or object in the document cannot be searched.": (
        "objects_not_searchable",
        {"object_count": "1"},
    ),
    "Text inside the pictures or embedded objects on slides 2, 14 cannot be searched.": (
        "slide_objects_not_searchable",
        {"slides": "2, 14"},
    ),
    "Text inside the pictures on sheet 成绩 cannot be searched.": (
        "sheet_images_not_searchable",
        {"name": "成绩"},
    ),
    f"The last rebuild failed, so the earlier passages were kept. {PASSWORD_TEXT}": (
        "rebuild_failed",
        {
            "error": {
                "error_code": "file_password_protected",
                "params": FILENAME,
                "text": PASSWORD_TEXT,
            }
        },
    ),
    "An unknown warning.": ("unclassified", {}),
}


def to_message_dicts(expected_by_text):
    return [
        {"error_code": code, "params": params, "text": text}
        for text, (code, params) in expected_by_text.items()
    ]


def insert_row(db, table_name, **values):
    """Insert `values`, with zero or an empty string in every other required column."""
    table = sa.Table(table_name, sa.MetaData(), autoload_with=db)
    defaults = {column.name: column.type.python_type() for column in table.c if not column.nullable}
    db.execute(table.insert(), defaults | values)


@pytest.fixture
def released_database(store_settings):
    database = Database(store_settings, "test")
    with database.write() as db:
        schema.upgrade(db, "0001")
    yield database
    database.engine.dispose()


def test_file_errors_and_warnings_get_codes_and_keep_their_text(released_database):
    with released_database.write() as db:
        for index, text in enumerate(ERRORS):
            insert_row(db, "files", id=f"{index:02}", status="failed", error=text)
        for file_id, warnings in (("clean", []), ("warned", list(WARNINGS))):
            insert_row(db, "files", id=file_id, status="ready")
            insert_row(db, "placements", file_id=file_id, warnings=warnings)
    schema.migrate(released_database)
    files, entries = tables.files.c, tables.index_entries.c
    with released_database.read() as db:
        *errors, clean_error, warned_error = db.scalars(sa.select(files.error).order_by(files.id))
        warnings = dict(db.execute(sa.select(entries.file_id, entries.warnings)).all())
    assert list(map(message_to_dict, errors)) == to_message_dicts(ERRORS)
    assert (clean_error, warned_error, warnings["clean"]) == (None, None, [])
    assert list(map(message_to_dict, warnings["warned"])) == to_message_dicts(WARNINGS)


def test_jobs_keep_their_resource_id_and_error_and_lose_their_progress_text(released_database):
    with released_database.write() as db:
        for name in JOB_TABLES:
            insert_row(db, name, id="1", subject="a", status="failed", error=PASSWORD_TEXT)
            insert_row(db, name, id="2", subject="b", status="running", detail="Page 3 of 9")
    schema.migrate(released_database)
    for name in JOB_TABLES:
        jobs = JobTable(name, sa.MetaData())
        with released_database.read() as db:
            failed, running = db.execute(jobs.table.select().order_by(jobs.c.id))
        assert (failed.resource_id, failed.error.code) == ("a", "file_password_protected")
        assert (running.resource_id, running.error, running.detail) == ("b", None, Message())


def test_migrated_messages_have_the_parameters_that_their_translations_use():
    translations = {}
    for path in TRANSLATIONS.glob("*.json"):
        translations |= json.loads(path.read_text())
    for code, params in (ERRORS | WARNINGS).values():
        if code != "unclassified":
            assert set(re.findall(r"\{(\w+)\}", translations[code])) <= params.keys(), code
