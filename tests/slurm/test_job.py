import contextlib
import json
import os
import signal

import psutil
import pytest

from pkb.client import Client
from pkb.supervisor.lockfile import RunInfo, lock_root
from testkit.member import PASSWORD
from testkit.polling import wait_until
from testkit.samples.fake_qdrant_executable import install_fake_qdrant
from testkit.texts import create_note

pytestmark = pytest.mark.timeout(1200)

DRAINED = "The server has stopped, with status 0."


def upload_note(url, token, directory, word):
    (directory / f"{word}.md").write_text(create_note(word))
    with Client(url, token) as client:
        (accepted,) = client.upload([directory / f"{word}.md"])["accepted"]
        assert client.wait([accepted["id"]])[0]["status"] == "ready"


def search_sources(url, token):
    with Client(url, token) as client:
        return sorted(result["source"] for result in client.search("cupboard")["results"])


def reach_time_limit(cluster, store, job):
    job.update("TimeLimit=00:05:00")  # Its warning is due at once.
    job.wait_for_state("PENDING")
    job.update("TimeLimit=01:00:00")
    assert list((store.root / "qdrant-snapshots").iterdir())


def preempt_job(cluster, store, job):
    cluster.run("sbatch", "--partition=urgent", "--wrap=true")


def kill_server(cluster, store, job):
    os.kill(store.read_run_file()["pid"], signal.SIGKILL)


@pytest.mark.parametrize(
    ("interrupt", "drain_count"), [(reach_time_limit, 1), (preempt_job, 1), (kill_server, 0)]
)
def test_a_job_is_requeued_with_its_library(cluster, store, submit, interrupt, drain_count):
    job = submit()
    url = job.wait_until_serving(1)
    tunnel = f"ssh -N -L 8000:127.0.0.1:{store.port} -J root@login.example root@{cluster.node}"
    wait_until(lambda: "http://127.0.0.1:8000/app/#/setup?token=" in job.connect_file.read_text())
    assert tunnel in job.connect_file.read_text()
    assert tunnel in job.log
    wait_until(lambda: cluster.run("squeue", "--noheader", "--format=%k") == tunnel)
    assert "token=" not in job.log
    assert job.connect_file.stat().st_mode & 0o777 == 0o600
    store.run_command("user", "add", "ada", "--password-stdin", stdin=PASSWORD + "\n")
    token = store.run_command("token", "create", "ada").stdout.strip()
    upload_note(url, token, store.home, "amber")

    interrupt(cluster, store, job)
    url = job.wait_until_serving(2)
    assert job.log.count(DRAINED) == drain_count
    assert search_sources(url, token) == ["amber.md"]
    assert store.run_command("check").stdout == "1 file, 1 chunk, 1 point: they agree.\n"

    cluster.run("scancel", job.id)
    job.wait_for_state("CANCELLED")
    assert job.log.count(DRAINED) == drain_count + 1
    assert not job.connect_file.exists()
    assert not list(store.temp_root.iterdir())


def test_job_removes_temp_files_after_its_server_is_killed(cluster, store, submit):
    job = submit()
    job.wait_until_serving(1)
    job.update("Requeue=0")
    assert list(store.temp_root.iterdir())
    os.kill(store.read_run_file()["pid"], signal.SIGKILL)
    job.wait_for_state("FAILED")
    assert not list(store.temp_root.iterdir())


def test_job_removes_temp_files_if_the_drain_outlasts_kill_wait(cluster, store, submit):
    with cluster.override_kill_wait(20):
        job = submit()
        job.wait_until_serving(1)
        # Slurm continues every process before it sends TERM, so the supervisor is stopped again.
        supervisor = psutil.Process(store.read_run_file()["pid"])
        cluster.run("scancel", job.id)

        def suspend_supervisor():
            with contextlib.suppress(psutil.NoSuchProcess):
                supervisor.suspend()
            return not supervisor.is_running()

        wait_until(suspend_supervisor)
        job.wait_for_state("CANCELLED")
    assert "with status 137" in job.log
    assert not list(store.temp_root.iterdir())


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"PERSONAL_KB_ROOT": ""}, "Set PERSONAL_KB_ROOT"),
        ({"PERSONAL_KB_ROOT": "{home}/unmounted/kb"}, "is not a directory"),
        ({"PERSONAL_KB_ROOT": "{home}/temp-root"}, "is temporary storage"),
        ({"PERSONAL_KB_EMBEDDING_MODEL": "nobody/absent"}, "pkb fetch"),
        ({"PKB_PROGRAM": "{home}/pkb"}, "Set PKB_PROGRAM"),
        ({"PKB_QDRANT_PROGRAM": "{home}/qdrant"}, "no Qdrant program"),
    ],
)
def test_misconfigured_job_logs_the_cause_and_is_not_requeued(store, submit, variables, cause):
    job = submit(**{name: value.format(home=store.home) for name, value in variables.items()})
    job.wait_for_state("FAILED")
    assert cause in job.log
    assert not list(store.home.rglob("pkb.db"))
    assert not (store.home / "unmounted").exists()


def test_qdrant_binary_receives_requests_and_exits_with_the_job(cluster, store, submit):
    job = submit(PKB_QDRANT_PROGRAM=str(install_fake_qdrant(store.home)))
    keys = store.home / "keys"
    wait_until(lambda: keys.exists() and keys.read_text(), 400)
    started = json.loads((store.home / "started.json").read_text())
    assert started["SERVICE__API_KEY"] in keys.read_text()
    assert started["SERVICE__API_KEY"] not in job.log
    cluster.cancel_all_jobs()
    assert not psutil.pid_exists(started["pid"])
    assert not list(store.temp_root.iterdir())


def test_second_job_on_one_root_names_the_first_and_keeps_its_connect_file(store, submit):
    with lock_root(store.root):
        RunInfo("key", "http://127.0.0.1:1", {}, host="node07", heartbeat_timeout=0).save(
            store.root
        )
        (store.root / "connect.txt").touch(0o600)
        job = submit()
        job.wait_for_state("FAILED")
    assert "already runs on this root" in job.log
    assert "node07" in job.log
    assert job.connect_file.exists()


def test_wildcard_host_is_tunneled_through_the_login_node(cluster, store, submit):
    program = store.home / "pkb"  # A mock, because a test must not listen on the network.
    program.write_text(
        """#!/bin/sh
        case "$*" in
        'serve --port 0 --host 0.0.0.0') echo ready at http://127.0.0.1:18000/app; exec sleep 600 ;;
        status) echo http://127.0.0.1:18000 is ready; echo '  gateway 0.0.0.0:18000 pid 1' ;;
        esac"""
    )
    program.chmod(0o700)
    job = submit("--host", "0.0.0.0", PKB_PROGRAM=str(program), PKB_LOCAL_PORT="9000")
    job.wait_until_serving(1)
    assert job.connect_file.read_text().splitlines()[1:] == [
        f"  ssh -N -L 9000:{cluster.node}:18000 root@login.example",
        "ready at http://127.0.0.1:9000/app",
    ]
