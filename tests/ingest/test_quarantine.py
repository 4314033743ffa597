"""A replacement that a database rollback has quarantined, against the catalog with no server."""

from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import sqlalchemy as sa

from pkb.common.ids import generate_id
from pkb.ingest.v1.ingest_pb2 import FileRef
from pkb_ingest import tables
from pkb_ingest.catalog import files
from pkb_ingest.maintenance.notifications import notify_deletions
from pkb_ingest.servicers.ingest import IngestServicer
from tests.ingest.in_process import COLLECTION_ID, upload_file


@pytest.fixture
def rollback(container):
    """The old version is a superseded tombstone, and its replacement is quarantined."""
    old, new = (upload_file(container, "elm.txt", content) for content in (b"Old.", b"New."))
    with container.catalog.write() as db:
        db.execute(tables.jobs.table.delete())
        db.execute(tables.files.delete().where(tables.files.c.id == new.id))
        files.mark_deleted(db, files.get(db, COLLECTION_ID, old.id), is_superseded=True)
    container.quarantine.reconcile(COLLECTION_ID)
    return SimpleNamespace(document_id=old.document_id, quarantined_id=new.id)


def list_deleted_document_ids(container):
    """Return the documents whose books and sentences study is told to delete."""
    with container.catalog.read() as db:
        tombstones = sa.select(tables.files.c.id).where(tables.files.c.status == files.DELETED)
        file_ids = list(db.scalars(tombstones))
    study = Mock()
    notify_deletions(container.catalog, study, file_ids)
    return [id for call in study.method_calls for id in call.args[0].document_ids]


@pytest.mark.parametrize("filename", ["elm.txt", "renamed.txt"])
def test_reupload_continues_the_document_until_it_is_deleted(container, rollback, filename):
    file = upload_file(container, filename, b"New.")
    assert file.document_id == rollback.document_id
    assert container.quarantine.find_originals(COLLECTION_ID) == {}
    assert rollback.document_id not in list_deleted_document_ids(container)

    IngestServicer(container).DeleteFile(
        FileRef(collection_id=COLLECTION_ID, file_id=file.id), None
    )
    assert rollback.document_id in list_deleted_document_ids(container)


def test_other_content_of_the_same_size_starts_a_new_document(container, rollback):
    assert upload_file(container, "elm.txt", b"Odd.").document_id != rollback.document_id
    assert container.quarantine.find_originals(COLLECTION_ID).keys() == {rollback.quarantined_id}
    assert rollback.document_id not in list_deleted_document_ids(container)


def test_reupload_as_a_version_of_another_document_deletes_the_old_document(container, rollback):
    other = upload_file(container, "oak.txt", b"Oak.")
    assert upload_file(container, "oak.txt", b"New.").document_id == other.document_id
    assert rollback.document_id in list_deleted_document_ids(container)


def test_restore_to_another_owner_deletes_the_old_document(container, rollback):
    file = container.quarantine.restore(COLLECTION_ID, rollback.quarantined_id, generate_id())
    deleted_ids = list_deleted_document_ids(container)
    assert rollback.document_id in deleted_ids
    assert file.document_id not in deleted_ids
