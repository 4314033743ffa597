"""A long file is searchable by keywords while it is embedded. The test advances each step."""

from concurrent.futures import Future
from types import SimpleNamespace

import pytest

from pkb.common.jobs.scheduler import Progress
from pkb.common.jobs.table import RUNNING
from pkb.ingest.v1.ingest_pb2 import Scope, ScopeRequest
from pkb.messages import create_message
from pkb_ingest.catalog import files, index_entries, journal, state
from pkb_ingest.pipeline import build
from pkb_ingest.tables import jobs
from tests.ingest.in_process import COLLECTION_ID, upload_file


@pytest.fixture
def start_build(container, monkeypatch):
    """Return a function that uploads a file and runs its job until the second embedding step."""
    embedding_steps = [Progress(0.4, "first"), Progress(0.5, "second")]
    embedder = SimpleNamespace(
        require_model=lambda: None, embed_chunks=lambda *_: (step for step in embedding_steps)
    )
    monkeypatch.setattr(build, "ChunkEmbedder", lambda *_: embedder)
    monkeypatch.setattr(build, "_EARLY_INDEXING_DELAY_SECONDS", 0)
    pipeline = build.BuildPipeline(container.catalog, container.parser_pools, None, None)

    def start(section_count):
        text = "".join(
            f"# Part {n}\n\n{f'Birds sing {n}. ' * 40}\n\n" for n in range(section_count)
        )
        file = upload_file(container, "book.md", text.encode())
        with container.catalog.write() as db:
            db.execute(jobs.table.update().values(status=RUNNING))
            job = db.execute(jobs.table.select().where(jobs.c.resource_id == file.id)).one()
        steps = pipeline.run(job)
        while (step := next(steps)) != embedding_steps[1]:
            if isinstance(step, Future):
                step.result()
        write_index(container, is_embedded=False)
        return SimpleNamespace(
            file_id=file.id,
            steps=steps,
            fail=lambda db, error: pipeline.handle_failure(db, job, error),
        )

    return start


def write_index(container, is_embedded):
    with container.catalog.write() as db:
        for entry in journal.list_entries_after(db, 0):
            if entry.operation == journal.PUT and (
                (row := index_entries.find(db, entry.file_id, entry.generation))
                and row.pending_sequence
            ):
                index_entries.mark_written(db, entry, is_embedded=is_embedded)


def get_status(container, file_id):
    with container.catalog.read() as db:
        return state.read_file(db, COLLECTION_ID, file_id).status


def get_scope(container):
    return container.search_scopes.get_scope(COLLECTION_ID)


def test_long_file_is_searchable_while_building_and_its_replacement_is_not(container, start_build):
    first = start_build(210)
    get_scope(container).add_to_message(scope := Scope(), COLLECTION_ID, ScopeRequest(), 0)
    assert (scope.file_count, scope.vectors_pending, scope.excluded_file_ids) == (1, True, [])
    assert get_status(container, first.file_id) == "building"

    list(first.steps)
    assert get_status(container, first.file_id) == "building"
    write_index(container, is_embedded=True)
    assert get_status(container, first.file_id) == "ready"
    assert not get_scope(container).vectors_pending

    start_build(211)
    assert list(get_scope(container).files) == [first.file_id]


def test_short_file_is_indexed_once(container, start_build):
    start_build(3)
    assert not get_scope(container).files


def test_failure_removes_the_keywords(container, start_build):
    started = start_build(210)
    assert get_scope(container).files
    with container.catalog.write() as db:
        started.fail(db, create_message("index_rejected_file", t"Rejected."))
        assert journal.list_entries_after(db, 0)[-1].operation == journal.REMOVE
        assert files.get(db, COLLECTION_ID, started.file_id).status == files.FAILED
    assert not get_scope(container).files
