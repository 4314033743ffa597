from pathlib import Path

import pytest

from pkb.common.ids import generate_id
from testkit.server import Server
from tests.durability.reference_model import ReferenceModel
from tests.index.qdrant_server import start_real_qdrant


@pytest.fixture(scope="package")
def fault_directory(tmp_path_factory):
    """The directory whose files enable the faults of `faults/sitecustomize.py`."""
    return tmp_path_factory.mktemp("faults")


@pytest.fixture(scope="package")
def qdrant_settings(pytestconfig, tmp_path_factory):
    """With `--qdrant-server`, the settings that select a real server. Otherwise, none."""
    if not pytestconfig.getoption("qdrant_server"):
        yield {}
        return
    key = generate_id()
    with start_real_qdrant(tmp_path_factory.mktemp("qdrant"), key) as url:
        yield {"qdrant_url": url, "qdrant_api_key": key}


@pytest.fixture(scope="package")
def shared_server(tmp_path_factory, fault_directory, qdrant_settings):
    server = Server(tmp_path_factory.mktemp("shared_server"), erasure_seconds=0, retry_seconds=0.1)
    server.settings |= qdrant_settings
    server.extra_env = {
        "PYTHONPATH": f"{Path(__file__).parent / 'faults'}:{fault_directory}",
    }
    with server:
        yield server


@pytest.fixture
def server(shared_server, fault_directory):
    """A shared server that tests may crash. It is restarted for the next test."""
    for path in fault_directory.iterdir():
        path.unlink()
    if shared_server.process.poll() is not None:
        shared_server.start()
    shared_server.wait_until_ready()
    return shared_server


@pytest.fixture
def model(server, ada):
    return ReferenceModel(server, ada)
