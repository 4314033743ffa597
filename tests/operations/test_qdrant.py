"""Starting and stopping a Qdrant binary, tested with a fake one and with any on the PATH."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest

from pkb.common.settings import Settings
from pkb.errors import PkbError
from pkb.operations.qdrant_process import run_qdrant
from testkit.polling import wait_until
from testkit.samples.fake_qdrant_executable import install_fake_qdrant


@pytest.fixture
def settings(tmp_path):
    return Settings(root=tmp_path / "root", temp_root=tmp_path / "temp")


def run_with_qdrant(settings, directory, statement):
    """Execute `statement` inside `run_qdrant` in a subprocess, where `pid` is Qdrant's."""
    script = f"""
import json, os, pathlib, signal, sys, time
from pkb.operations.qdrant_process import Settings, run_qdrant
stops = []
signal.signal(signal.SIGTERM, lambda *_: stops.append(1))
with run_qdrant(Settings(root=sys.argv[1], temp_root=sys.argv[2]), sys.argv[3]):
    pid = json.loads(pathlib.Path(sys.argv[3]).with_name("started.json").read_text())["pid"]
    {statement}
"""
    paths = [settings.root, settings.temp_root, install_fake_qdrant(directory)]
    with (directory / "log").open("w") as log:
        return subprocess.run([sys.executable, "-c", script, *paths], stderr=log).returncode


def test_qdrant_is_private_ignores_sigterm_and_is_cleaned_up(settings, tmp_path):
    keys = set()
    for _ in range(2):
        with run_qdrant(settings, str(install_fake_qdrant(tmp_path))) as variables:
            started = json.loads((tmp_path / "started.json").read_text())
            keys.add(key := variables["PERSONAL_KB_QDRANT_API_KEY"])
            assert started["SERVICE__API_KEY"] == key
            assert key not in " ".join(psutil.Process(started["pid"]).cmdline())
            assert (started["SERVICE__HOST"], started["TELEMETRY_DISABLED"]) == (
                "127.0.0.1",
                "true",
            )
            directory = Path(started["STORAGE__STORAGE_PATH"]).parent
            assert (directory.parent, directory.stat().st_mode & 0o777) == (
                settings.temp_root,
                0o700,
            )
            os.kill(started["pid"], signal.SIGTERM)
            response = httpx.get(variables["PERSONAL_KB_QDRANT_URL"], trust_env=False, timeout=60)
            assert response.status_code == 503
        assert not psutil.pid_exists(started["pid"])
        assert not directory.exists()
    assert len(keys) == 2


def test_qdrant_crash_stops_the_server(settings, tmp_path):
    assert (
        run_with_qdrant(
            settings, tmp_path, "os.kill(pid, 9)\n    while not stops: time.sleep(0.01)"
        )
        == 1
    )
    assert "PkbError: Qdrant exited" in (tmp_path / "log").read_text()


def test_qdrant_exits_when_the_server_is_killed(settings, tmp_path):
    assert run_with_qdrant(settings, tmp_path, "os.kill(os.getpid(), 9)") == -signal.SIGKILL
    pid = json.loads((tmp_path / "started.json").read_text())["pid"]

    def has_exited():
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_exited)


def test_a_program_that_does_not_listen_is_an_error(settings):
    with pytest.raises(PkbError, match="did not start"), run_qdrant(settings, "false"):
        pass
    assert not list(settings.temp_root.iterdir())


@pytest.mark.skipif(not shutil.which("qdrant"), reason="`qdrant` is not on the PATH")
def test_real_qdrant_is_refilled_at_each_start_and_removed_at_the_end(new_server):
    server = new_server()
    server.serve_arguments = ["serve-with-qdrant", "qdrant"]
    ada = server.start().create_member("ada")
    ada.add_file("tides.md", "The moon raises tides.")
    ada.delete_file(ada.add_file("sea.md", "The wind moves the sea."))
    server.kill()
    server.start()
    assert list(server.temp_root.glob("*-qdrant/storage/collections/*_users"))
    assert ada.search_sources("what moves the sea") == ["tides.md"]
    assert list(server.check_consistency().problems) == []
    assert server.stop() == 0
    assert not list(server.temp_root.glob("*-qdrant"))
