"""Offline nodes. The hub's URL is a loopback port that the test binds without listening."""

import socket
import subprocess
import sys

import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from pkb.common.settings import Settings
from testkit.index_service import IndexProcess


@pytest.fixture
def offline_env():
    with socket.socket() as unlistened_socket:
        unlistened_socket.bind(("127.0.0.1", 0))
        yield {"HF_ENDPOINT": f"http://127.0.0.1:{unlistened_socket.getsockname()[1]}"}


def test_startup_without_model_fails_and_suggests_fetch(new_server, offline_env, tmp_path):
    server = new_server(cache=tmp_path / "cache")
    server.extra_env = offline_env | {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    result = server.run_command("serve", "--port", "0", check=False)
    assert result.returncode == 1
    assert "Fetching the embedding model" in result.stderr
    assert "`pkb fetch`" in result.stderr
    assert "Traceback" not in result.stderr
    check_command = [sys.executable, "-m", "pkb_index.fetch", "--check"]
    assert subprocess.run(check_command, env=server.env, capture_output=True).returncode == 1


def test_service_runs_offline_after_fetch_and_sends_no_telemetry(new_server, offline_env, tmp_path):
    server = new_server()
    assert "is ready" in server.run_command("fetch").stdout
    home = tmp_path / "home"
    home.mkdir()
    environment = offline_env | {"HOME": str(home), "HF_HUB_CACHE": HF_HUB_CACHE}
    with IndexProcess(tmp_path, environment, cache=Settings().cache) as index:
        index.open_index()
        index.add_file("ada", "notes", "Cats nap.")
        assert index.search("ada", "kitten").candidates[0].dense > 0.5
    # OpenVINO's telemetry would have written its consent and an id here.
    assert list(home.iterdir()) == []
