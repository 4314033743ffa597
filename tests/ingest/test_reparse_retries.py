"""Which failed re-parses are queued again, against the catalog, with no server."""

from types import SimpleNamespace

import pytest

from pkb.common.database import schema
from pkb.common.database.engine import Database
from pkb.common.ids import generate_id
from pkb.common.settings import Settings
from pkb.errors import PkbError, Reason
from pkb.ingest.v1.ingest_pb2 import UploadPart
from pkb_ingest.catalog import collections, files, index_entries, journal, refresh
from pkb_ingest.chunking import chunker
from pkb_ingest.pipeline.build import BuildPipeline
from pkb_ingest.tables import jobs
from pkb_ingest.uploads.commit import BatchCommit
from pkb_ingest.uploads.receiver import ReceivedFile
from testkit.samples.sources import create_file_source


def add_outdated_file(db, settings, collection_id):
    collections.get_or_create(db, collection_id)
    commit = BatchCommit(db, settings, UploadPart.Begin(collection_id=collection_id), {})
    commit.apply(
        [ReceivedFile(generate_id(), "a.txt", "txt", 1, "1")], UploadPart.Commit(paths=["a.txt"])
    )
    [file] = files.list_live_files(db, collection_id)
    files.delete_jobs(db, file)
    index_entries.add_chunk_set(db, file, index_entries.ChunkSet("1", "old", 1, []), files.BUILD)
    [entry] = journal.list_entries_after(db, journal.get_bounds(db).head - 1)
    index_entries.mark_written(db, entry, is_embedded=True)
    return file


@pytest.mark.parametrize(
    ("reason", "expected_job_count"), [(Reason.UNREADABLE, 0), (Reason.UNAVAILABLE, 1)]
)
def test_failed_reparse_is_retried_only_if_transient_or_the_parser_changes(
    tmp_path, monkeypatch, reason, expected_job_count
):
    settings = Settings(_env_file=None, root=tmp_path)
    schema.migrate(database := Database(settings, "test"))
    (path := tmp_path / "a.txt").write_text("Text")
    options, collection_id = create_file_source(path, "a.txt").options, generate_id()
    with database.write() as db:
        file = add_outdated_file(db, settings, collection_id)
    error = PkbError(reason, "file_parse_failed", t"Unreadable.")

    def raise_error(*_, **__):
        raise error

    def count_jobs_after_start():
        refresh.enqueue_all_stale_files(database, options)
        with database.read() as db:
            return len(db.execute(jobs.table.select()).all())

    assert count_jobs_after_start() == 1
    catalog = SimpleNamespace(
        read=database.read, write=database.write, get_artifact_directory=lambda *_: tmp_path / "a"
    )
    monkeypatch.setattr(
        "pkb_ingest.pipeline.build.ChunkEmbedder",
        lambda *_: SimpleNamespace(require_model=lambda: None),
    )
    pools = SimpleNamespace(options=options, parse_file=raise_error)
    pipeline = BuildPipeline(catalog, pools, None, None)
    job = SimpleNamespace(kind=files.REFRESH, owner_id=collection_id, resource_id=file.id)
    with pytest.raises(PkbError, match="Unreadable"):
        list(pipeline.run(job))
    with database.write() as db:
        pipeline.handle_failure(db, job, error.detail)
    assert count_jobs_after_start() == expected_job_count
    monkeypatch.setattr(chunker, "VERSION", "next")
    assert count_jobs_after_start() == 1
