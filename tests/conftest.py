import pytest
from hypothesis import HealthCheck, settings

from testkit.server import Server

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    # `too_slow` measures wall-clock time. A test that sets its own list would enable it again.
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--qdrant-server",
        action="store_true",
        help="run the shared server of tests/durability on a real Qdrant server",
    )


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The shared server. A test that stops, corrupts or configures a server uses `new_server`."""
    with Server(tmp_path_factory.mktemp("shared")) as server:
        yield server


@pytest.fixture
def new_server(tmp_path_factory):
    """`new_server(**settings)` returns a `Server` that is not started yet."""
    servers = []

    def create_server(**settings):
        servers.append(Server(tmp_path_factory.mktemp("server"), **settings))
        return servers[-1]

    yield create_server
    for server in servers:
        server.kill()


@pytest.fixture
def ada(server):
    return server.create_member("ada")


@pytest.fixture
def bo(server):
    return server.create_member("bo")
