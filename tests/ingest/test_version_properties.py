"""Random uploads and build results against the catalog, with no server."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pkb.common.database import schema
from pkb.common.database.engine import Database
from pkb.common.ids import generate_id
from pkb.common.settings import Settings
from pkb.ingest.v1.ingest_pb2 import UploadPart
from pkb.messages import create_message
from pkb_ingest.catalog import collections, files, index_entries, journal
from pkb_ingest.uploads.commit import BatchCommit
from pkb_ingest.uploads.receiver import ReceivedFile

ITEMS = st.tuples(st.sampled_from(["a.txt", "b.txt", "a.json"]), st.sampled_from("12345"))
UPLOADS = st.tuples(st.just("upload"), st.lists(ITEMS, min_size=1, max_size=3), st.booleans())
BUILDS = st.tuples(st.just("build"), st.integers(0, 4), st.booleans())


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store_settings = Settings(_env_file=None, root=tmp_path_factory.mktemp("catalog"))
    database = Database(store_settings, "test")
    schema.migrate(database)
    return database, store_settings


def upload_items(db, store_settings, collection_id, items, replace):
    batch = [ReceivedFile(generate_id(), path, path[2:], 1, content) for path, content in items]
    commit = BatchCommit(
        db, store_settings, UploadPart.Begin(collection_id=collection_id, replace=replace), {}
    )
    return commit.apply(batch, UploadPart.Commit(paths=[path for path, _ in items]))


def finish_build(db, file, is_successful):
    if not is_successful:
        files.mark_failed(db, file, create_message("file_parse_failed", t"Unreadable."))
        return
    index_entries.add_chunk_set(
        db, file, index_entries.ChunkSet("chunk-set", "fingerprint", 1, []), files.BUILD
    )
    (entry,) = journal.list_entries_after(db, journal.get_bounds(db).head - 1)
    index_entries.mark_written(db, entry, is_embedded=True)


@settings(max_examples=150)
@given(st.lists(UPLOADS | BUILDS, min_size=3, max_size=14))
def test_accepted_content_survives_until_a_later_upload_targets_it(store, operations):
    database, store_settings = store
    collection_id, protected = generate_id(), set()
    with database.write() as db:
        collections.get_or_create(db, collection_id)
        for kind, argument, flag in operations:
            stored = sorted(
                files.list_live_files(db, collection_id), key=lambda file: file.sequence
            )
            if kind == "upload":
                upload_items(db, store_settings, collection_id, argument, replace=flag)
                targeted = {f.document_id for f in stored if f.path in dict(argument)}
                for file in stored:
                    is_undone = any(
                        other.document_id == file.document_id
                        and other.sequence < file.sequence
                        and (other.path, other.sha256) in argument
                        for other in stored
                    )
                    if (flag and file.document_id in targeted) or is_undone:
                        protected.discard(file.sha256)
                protected |= {content for _, content in argument}
            elif queued := [file for file in stored if file.status == files.QUEUED]:
                finish_build(db, queued[argument % len(queued)], is_successful=flag)
            stored = files.list_live_files(db, collection_id)
            assert protected <= {file.sha256 for file in stored}
            ready_documents = [file.document_id for file in stored if file.status == files.READY]
            assert len(ready_documents) == len(set(ready_documents))
