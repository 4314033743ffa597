"""One owner for each root, also where a mount keeps locks local to each host."""

import contextlib
import fcntl
import json
import os
import socket
import subprocess
import sys
import threading

import pytest

from pkb.common.file_locks import read_lock_label, release_lock, try_acquire_lock
from pkb.errors import PkbError
from pkb.supervisor import standalone
from pkb.supervisor.lockfile import RootInUseError, RunInfo, find_server, lock_root
from testkit.polling import wait_until


def is_posix_locked(path):
    script = "import fcntl, sys; fcntl.lockf(open(sys.argv[1], 'w'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    result = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    return "BlockingIOError" in result.stderr


def save_remote_run(root, url="http://127.0.0.1:1", heartbeat_timeout=30):
    RunInfo("key", url, {}, host="node07", heartbeat_timeout=heartbeat_timeout).save(root)


@contextlib.contextmanager
def send_remote_heartbeats(root):
    stopping = threading.Event()

    def send():
        while not stopping.wait(0.02):
            os.utime(root / "run.json")

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def test_root_has_a_posix_lock_that_survives_lookups_by_its_owner(tmp_path):
    (alias := tmp_path / "alias").symlink_to(tmp_path)
    with lock_root(tmp_path):
        assert find_server(alias) is None
        assert not try_acquire_lock(alias / "run.lock")
        assert not try_acquire_lock(alias / "run.lock", shared=True)
        assert is_posix_locked(tmp_path / "run.lock")
    assert not is_posix_locked(tmp_path / "run.lock")


def test_shared_lock_is_held_until_its_last_release(tmp_path):
    path = tmp_path / "lock"
    assert try_acquire_lock(path, shared=True) and try_acquire_lock(path, shared=True)
    release_lock(path)
    assert read_lock_label(path) is None
    assert is_posix_locked(path)
    release_lock(path)
    assert not is_posix_locked(path)


def test_remote_heartbeat_is_respected_although_the_lock_is_free(tmp_path):
    save_remote_run(tmp_path)
    with send_remote_heartbeats(tmp_path):
        with pytest.raises(RootInUseError, match="on node07"), lock_root(tmp_path):
            pass
        with (
            pytest.raises(PkbError, match="holds this root"),
            standalone._lock_service("index", tmp_path),
        ):
            pass
        assert find_server(tmp_path).host == "node07"


def test_remote_command_is_waited_for(tmp_path):
    save_remote_run(tmp_path, url=None)
    finished = threading.Event()

    def finish_command():
        finished.set()
        (tmp_path / "run.json").unlink()

    threading.Timer(0.5, finish_command).start()
    with lock_root(tmp_path):
        assert finished.is_set()


@pytest.mark.parametrize("timestamp", [0, 4_000_000_000], ids=["old", "clock ahead"])
def test_root_is_taken_over_once_the_remote_heartbeat_has_stopped(tmp_path, timestamp):
    save_remote_run(tmp_path, heartbeat_timeout=0.2)
    os.utime(tmp_path / "run.json", (timestamp, timestamp))
    with lock_root(tmp_path):
        assert json.loads((tmp_path / "run.json").read_text())["pid"] == os.getpid()
    assert [path.name for path in tmp_path.iterdir()] == ["run.lock"]


def test_owner_keeps_the_root_after_its_host_is_renamed(tmp_path, monkeypatch):
    exit_codes = []
    monkeypatch.setattr(os, "_exit", exit_codes.append)
    with lock_root(tmp_path):
        monkeypatch.setattr(socket, "gethostname", lambda: "renamed-by-dhcp")
    assert exit_codes == []


def test_released_server_blocks_the_root_only_while_it_holds_its_flock(tmp_path, capsys):
    fields = {"key": "k", "url": "http://127.0.0.1:1", "addresses": {}, "pids": {}, "pid": 1}
    (tmp_path / "run.json").write_text(json.dumps(fields | {"host": "node07"}))
    with (tmp_path / "run.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        with pytest.raises(RootInUseError), lock_root(tmp_path):
            pass
    assert find_server(tmp_path) is None
    with lock_root(tmp_path):
        assert capsys.readouterr().err == ""


def test_clean_removes_temp_files_only_after_the_server_has_ended(new_server):
    server = new_server().start()
    assert "already runs" in server.run_command("clean", check=False).stderr
    server.kill()
    assert list(server.temp_root.iterdir())
    server.run_command("clean")
    assert not list(server.temp_root.iterdir())


def test_server_sends_heartbeats_and_exits_when_another_host_takes_its_root(new_server):
    server = new_server().start()
    run_file = server.root / "run.json"
    timestamp = run_file.stat().st_mtime
    wait_until(lambda: run_file.stat().st_mtime > timestamp)
    save_remote_run(server.root)
    assert server.process.wait(120) == 1
    wait_until(lambda: not server.list_processes())
    assert server.read_run_file()["host"] == "node07"
    assert [event["host"] for event in server.read_log_events("another host took the root")] == [
        "node07"
    ]
