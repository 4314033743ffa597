import re
import tempfile
from pathlib import Path

import pytest

from testkit.polling import wait_until
from testkit.server import PKB, Server
from tests.slurm.cluster import Cluster, get_skip_reason

SCRIPT = Path(__file__).parents[2] / "deploy" / "slurm" / "personal-kb.sbatch"


class Job:
    """The sbatch script, submitted for a server's root."""

    def __init__(self, cluster, server, arguments, variables):
        self._cluster, self._server = cluster, server
        env = server.env | {"PKB_PROGRAM": PKB, "PKB_LOGIN_HOST": "login.example"} | variables
        submit = ("sbatch", "--parsable", SCRIPT, *arguments)
        self.id = cluster.run(*submit, env=env, cwd=server.home)
        self.connect_file = server.root / "connect.txt"

    @property
    def log(self):
        file = self._server.home / f"personal-kb-{self.id}.log"
        return file.read_text() if file.exists() else ""

    @property
    def state(self):
        return self._cluster.get_job_field(self.id, "JobState")

    def update(self, change):
        self._cluster.run("scontrol", "update", f"JobId={self.id}", change)

    def wait_until_serving(self, start_count):
        """Wait until the job has become ready `start_count` times, and return the server's URL."""

        def is_ready():
            assert self.state != "FAILED", self.log
            return self.log.count("The links are in") == start_count

        wait_until(is_ready, 400)
        self._server.port = int(re.search(r"-L \d+:[^:]+:(\d+)", self.connect_file.read_text())[1])
        return self._server.url

    def wait_for_state(self, state):
        wait_until(lambda: self.state == state, 200)


@pytest.fixture(scope="session")
def cluster():
    if reason := get_skip_reason():
        pytest.skip(reason)
    slurm_cluster = Cluster()
    try:
        slurm_cluster.start()
        yield slurm_cluster
    finally:
        slurm_cluster.stop()


@pytest.fixture
def store():
    """A server that only jobs start. A job refuses a root in the system's temp directory."""
    with tempfile.TemporaryDirectory(prefix=".pkb-slurm-test-", dir=Path.home()) as home:
        server = Server(home)
        server.root.mkdir(0o700)
        yield server


@pytest.fixture
def submit(cluster, store):
    yield lambda *arguments, **variables: Job(cluster, store, arguments, variables)
    cluster.cancel_all_jobs()
