"""Memory reservations of evicted files, with real parser processes."""

import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from pkb.common.settings import MIB, Settings
from pkb_ingest.pipeline import parser_pool
from pkb_ingest.pipeline.parser_process import Affinity
from testkit.polling import wait_until


def hold_memory(source, byte_count):
    """Runs in a parser process, until the test creates `FILE.released`."""
    data = b"x" * byte_count
    source.path.with_suffix(".allocated").touch()
    while not source.path.with_suffix(".released").exists():
        time.sleep(0.02)
    return len(data)


@pytest.fixture
def pools(tmp_path, monkeypatch):
    """The budget is 600 MiB, and one file may reserve 450 MiB of it."""
    monkeypatch.setattr(parser_pool, "get_memory_limit", lambda: 1200 * MIB)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    catalog = SimpleNamespace(get_original_path=lambda collection_id, file_id: tmp_path / file_id)
    pools = parser_pool.ParserPools(catalog, Settings(root=tmp_path, temp_root=tmp_path, workers=2))
    yield pools
    for process in list(pools.bulk._budget.processes):
        process.kill()


def submit_call(pool, name, byte_count, reserved_bytes=0):
    file = SimpleNamespace(id=name, collection_id="ada", filename=name, format="txt", size_bytes=1)
    session = parser_pool.Session(file, reserved_bytes)
    future = pool.submit(session, hold_memory, byte_count, get_affinity=lambda _: Affinity.NONE)
    wait_until(lambda: session.process or any(it.session is session for it in pool._requests))
    return session, future


def test_waiting_reservation_blocks_newer_files_only_once_they_would_starve_it(pools, tmp_path):
    _, older = submit_call(pools.bulk, "older", 150 * MIB)
    wait_until((tmp_path / "older.allocated").exists)
    evicted_session, evicted = submit_call(pools.bulk, "evicted", 1, reserved_bytes=450 * MIB)
    # The first newer file still starts, since the reservation waits for the older one anyway.
    submit_call(pools.bulk, "newer", 150 * MIB)
    wait_until((tmp_path / "newer.allocated").exists)
    newest_session, newest = submit_call(pools.bulk, "newest", 150 * MIB)

    (tmp_path / "older.released").touch()
    older.result(60)
    assert (evicted_session.process, newest_session.process) == (None, None)

    for name in ("newer", "evicted"):
        (tmp_path / f"{name}.released").touch()
    assert evicted.result(60) == 1
    (tmp_path / "newest.released").touch()
    assert newest.result(60) == 150 * MIB
