"""When a pool reuses a parser process instead of starting or preempting one."""

from types import SimpleNamespace

import psutil
import pytest

from pkb.common.settings import Settings
from pkb_ingest.pipeline import parser_pool
from pkb_ingest.pipeline.parser_process import Affinity
from testkit.polling import wait_until
from tests.ingest.parsers import child_functions


@pytest.fixture
def pools(tmp_path, monkeypatch):
    """The background pool has one process, at a niceness that a busy machine does not starve."""
    monkeypatch.setattr(parser_pool, "_BACKGROUND_NICENESS", 1)
    monkeypatch.setenv("PYTHONPATH", str(child_functions.REPOSITORY_ROOT))
    catalog = SimpleNamespace(get_original_path=lambda collection_id, file_id: tmp_path / file_id)
    settings = Settings(root=tmp_path, temp_root=tmp_path, workers=2)
    yield (pools := parser_pool.ParserPools(catalog, settings))
    for process in pools.bulk._budget.processes:
        process.kill()


def create_session(filename, size_bytes=1000, collection_id="ada"):
    file = SimpleNamespace(
        id=filename,
        collection_id=collection_id,
        filename=filename,
        format=filename.rpartition(".")[2],
        size_bytes=size_bytes,
    )
    return parser_pool.Session(file)


def request_pid(pool, session, affinity=Affinity.NONE):
    return pool.submit(session, child_functions.get_pid, get_affinity=lambda _: affinity)


def test_concurrent_notes_share_one_process(pools, monkeypatch):
    monkeypatch.setattr(parser_pool, "_NOTE_START_DELAY_SECONDS", 3600)
    futures = [request_pid(pools.interactive, create_session(f"{n}.md")) for n in range(4)]
    assert len({future.result(60) for future in futures}) == 1


def test_idle_process_is_kept_only_during_a_backlog(pools, monkeypatch):
    monkeypatch.setattr(parser_pool, "_IDLE_TIMEOUT_SECONDS", -1)
    pid = request_pid(pools.background, create_session("a.pdf")).result(60)
    pools.stop_idle_processes(has_backlog=True)
    assert psutil.pid_exists(pid)
    pools.stop_idle_processes(has_backlog=False)
    assert not psutil.pid_exists(pid)


@pytest.mark.parametrize(
    ("size_bytes", "collection_id", "expected_preemption"),
    [(900, "ada", False), (400, "ada", True), (900, "bo", True)],
)
def test_open_file_yields_its_process_to_another_owner_or_a_much_smaller_file(
    pools, monkeypatch, size_bytes, collection_id, expected_preemption
):
    monkeypatch.setattr(parser_pool, "_OVERFLOW_DELAY_SECONDS", 3600)
    pool, open_session = pools.background, create_session("a.pdf")
    pid = request_pid(pool, open_session, Affinity.PREFERRED).result(60)
    other_session = create_session("b.pdf", size_bytes, collection_id)
    future = request_pid(pool, other_session)
    wait_until(lambda: pool._requests or other_session.process)
    with pool._lock:
        assert (other_session.process is not None) == expected_preemption
    assert request_pid(pool, open_session).result(60) == pid
    assert future.result(60) == pid
