"""Scheduling, memory limits and environment of real parser processes."""

import os
from concurrent.futures import Future, wait
from types import SimpleNamespace

import psutil
import pytest

from pkb.common.filesystem import compute_sha256
from pkb.common.memory import get_memory_limit
from pkb.common.settings import MIB, Settings
from pkb.errors import PkbError, Reason
from pkb_ingest.artifacts.checkpoints import CheckpointStore
from pkb_ingest.pipeline import parser_pool
from pkb_ingest.pipeline.parse_steps import run_parse_step
from pkb_ingest.pipeline.parser_process import Affinity
from testkit.polling import wait_until
from tests.ingest.parsers import child_functions

PARAGRAPH = "The kite flew over a hill, and came down. "


@pytest.fixture
def create_pools(tmp_path, monkeypatch):
    instances = []

    def create(memory_limit=8192 * MIB):
        monkeypatch.setattr(parser_pool, "get_memory_limit", lambda: memory_limit)
        monkeypatch.setenv("PYTHONPATH", str(child_functions.REPOSITORY_ROOT))
        catalog = SimpleNamespace(
            get_original_path=lambda collection_id, file_id: tmp_path / file_id
        )
        settings = Settings(root=tmp_path, temp_root=tmp_path, workers=2)
        instances.append(parser_pool.ParserPools(catalog, settings))
        return instances[-1]

    yield create
    for pools in instances:
        for process in pools.bulk._budget.processes:
            process.kill()


@pytest.fixture
def create_file(tmp_path):
    def create(filename, content="text", collection_id="ada"):
        (path := tmp_path / filename).write_text(content)
        return SimpleNamespace(
            id=filename,
            collection_id=collection_id,
            filename=filename,
            format=path.suffix[1:],
            size_bytes=len(content),
            sha256=compute_sha256(path),
        )

    return create


def submit_call(pools, file, function, *arguments):
    session = parser_pool.Session(file)
    return pools.bulk.submit(session, function, *arguments, get_affinity=lambda _: Affinity.NONE)


def test_other_owner_and_smaller_file_do_not_wait_for_a_full_pool(
    create_pools, create_file, tmp_path
):
    pools, gate = create_pools(), tmp_path / "gate"
    blocked = [
        submit_call(pools, create_file(f"{index}.txt"), child_functions.wait_for_path, gate)
        for index in range(3)
    ]
    wait_until(lambda: len(list(tmp_path.glob("*.started"))) == 2)
    for file in (create_file("other.txt", collection_id="bo"), create_file("small.txt", "a")):
        assert submit_call(pools, file, child_functions.get_pid).result(60) != os.getpid()
    assert len(list(tmp_path.glob("*.started"))) == 2
    gate.touch()
    assert [future.result(60) for future in blocked] == ["0.txt", "1.txt", "2.txt"]


def test_each_file_keeps_one_process_with_more_files_than_workers(
    create_pools, create_file, tmp_path, monkeypatch
):
    pools = create_pools()
    monkeypatch.setattr(parser_pool, "run_parse_step", child_functions.run_step_and_log_parses)
    files = [create_file(f"{index}.csv", "a,1\n" * 40_000) for index in range(5)]
    runs = [pools.parse_file(file, CheckpointStore(tmp_path, file.id)) for file in files]
    pending = {next(run): run for run in runs}
    while pending:
        done = wait(pending, 60, "FIRST_COMPLETED").done
        assert done
        for future in done:
            run = pending.pop(future)
            if next_future := next((item for item in run if isinstance(item, Future)), None):
                pending[next_future] = run
    assert sorted((tmp_path / "parses").read_text().split()) == [file.id for file in files]


def test_closing_a_parse_kills_its_process(create_pools, create_file, tmp_path, monkeypatch):
    monkeypatch.setattr(parser_pool, "run_parse_step", child_functions.block_forever)
    run = create_pools().parse_file(create_file("a.txt"), CheckpointStore(tmp_path, "a"))
    future = next(run)
    wait_until((tmp_path / "a.txt.started").exists)
    run.close()
    assert future.exception(60).reason == Reason.UNAVAILABLE


def test_calls_that_exceed_the_budget_together_run_one_after_another(
    create_pools, create_file, tmp_path
):
    pools = create_pools(memory_limit=800 * MIB)
    futures = [
        submit_call(pools, create_file(name), child_functions.allocate_memory, 200 * MIB)
        for name in ("a.txt", "b.txt")
    ]
    # Each call holds its memory until the gate opens, so one of them must be evicted.
    wait_until(lambda: len(pids := child_functions.list_pids(tmp_path)) >= 2 and pids)
    wait_until(lambda: not all(map(psutil.pid_exists, child_functions.list_pids(tmp_path))))
    (tmp_path / "gate").touch()
    assert [future.result(60) for future in futures] == [200 * MIB] * 2


def test_call_above_the_process_limit_fails_and_names_it(create_pools, create_file):
    pools = create_pools(memory_limit=400 * MIB)
    with pytest.raises(PkbError, match="more than 150 MiB"):
        pools.bulk.call(child_functions.allocate_memory, create_file("a.txt"), 200 * MIB)


def test_parser_process_inherits_no_secret(create_pools, create_file, monkeypatch):
    for name in ("PERSONAL_KB_SERVICE_KEY", "PERSONAL_KB_DATABASE_URL", "HF_TOKEN", "https_proxy"):
        monkeypatch.setenv(name, "secret-value-of-16-characters")
    process = psutil.Process(create_pools().bulk.call(child_functions.get_pid, create_file("a")))
    assert "PATH" in process.environ()
    assert "secret-value" not in str(process.environ())
    assert process.cwd() == "/"


@pytest.mark.parametrize(
    ("membership", "limit_path"),
    [
        ("0::/job/step", "job/memory.max"),
        ("0::/", "memory.max"),
        ("4:memory:/job/step\n0::/", "memory/job/memory.limit_in_bytes"),
        ("4:memory:/docker/host-path", "memory/memory.limit_in_bytes"),
    ],
)
def test_memory_limit_is_the_lowest_cgroup_limit(tmp_path, membership, limit_path):
    assert get_memory_limit(tmp_path) == psutil.virtual_memory().total
    for path, content in {
        "proc/self/cgroup": membership,
        "sys/fs/cgroup/job/step/memory.max": "max\n",
        f"sys/fs/cgroup/{limit_path}": "1048576\n",
    }.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(content)
    assert get_memory_limit(tmp_path) == 1_048_576


@pytest.mark.parametrize("extension", ["txt", "md", "csv", "json"])
def test_single_long_line_is_chunked_in_several_steps(make_source, tmp_path, extension):
    source = make_source(f"line.{extension}", f'"{PARAGRAPH * 60_000}"')
    arguments = source, compute_sha256(source.path), CheckpointStore(tmp_path, "fingerprint")
    steps = [run_parse_step(*arguments, None)]
    while not steps[-1].chunk_set_id:
        steps.append(run_parse_step(*arguments, steps[-1].checkpoint_count))
    assert len(steps) >= 3
    assert steps[-1].chunk_count == pytest.approx(2220, rel=0.02)


def test_note_is_indexed_while_every_bulk_parser_is_blocked(new_server):
    server = new_server(workers=2).start()
    ada, bo = server.create_member("ada"), server.create_member("bo")
    for index in range(2):
        ada.upload_file(f"{index}.txt", f"{index}{PARAGRAPH * 250_000}")
    ingest = psutil.Process(server.read_run_file()["pids"]["ingest"])
    suspended = set()

    def suspend_bulk_parsers():
        for child in ingest.children():
            if child.nice() > ingest.nice():
                child.suspend()
                suspended.add(child.pid)
        return len(suspended) >= 2

    wait_until(suspend_bulk_parsers)
    bo.add_file("note.txt", "A short note.")
    bo.add_file("long.txt", "A text for the bulk pool." + "\n" * 200_000)
