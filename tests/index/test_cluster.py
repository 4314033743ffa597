"""Three Qdrant nodes, PostgreSQL and two gateways, as hosts in network namespaces."""

import contextlib
import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from pkb.common.ids import generate_id
from pkb_index.vector_store.collection import compute_shard_index
from testkit.member import PASSWORD, Member
from testkit.polling import wait_until
from tests.common.services import Services
from tests.durability.reference_model import ReferenceModel
from tests.index.qdrant_server import QdrantCluster
from tests.support.network import create_network
from tests.support.postgres import Cluster, find_bin_directory

NODE_HOSTS = ("qdrant-0", "qdrant-1", "qdrant-2")
SERVICE_HOSTS = {
    "gateway": ("front-0", "front-1"),
    "retrieval": ("front-0", "front-1"),
    "identity": ("core",),
    "ingest": ("core",),
    "study": ("core",),
    "index": ("index",),
}
SHARD_COUNT = 3
RECOVERY_TIMEOUT_SECONDS = 400


class HostedServices(Services):
    def __init__(self, home, hosts, **settings):
        self._hosts = hosts
        addresses = {
            service: [f"{hosts[name].address}:{port}" for name in names]
            for port, (service, names) in enumerate(SERVICE_HOSTS.items(), 7000)
        }
        super().__init__(home, addresses, **settings)

    def start(self, name, replica_index=0):
        with self._hosts[SERVICE_HOSTS[name][replica_index]].enter():
            super().start(name, replica_index)


@pytest.fixture
def deployment(tmp_path, monkeypatch):
    if not shutil.which("qdrant"):
        pytest.skip("A Qdrant cluster needs `qdrant` on the PATH.")
    postgres_directory = find_bin_directory()
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)  # No proxy is reachable from these hosts.
    host_names = ("client", "database", "front-0", "front-1", "core", "index", *NODE_HOSTS)
    with contextlib.ExitStack() as stack:
        hosts = stack.enter_context(create_network(host_names))
        stack.enter_context(hosts["client"].enter())
        with hosts["database"].enter():
            postgres = Cluster(postgres_directory, hosts["database"].address)
        stack.callback(postgres.remove)
        qdrant = QdrantCluster(tmp_path, [hosts[name] for name in NODE_HOSTS])
        stack.callback(qdrant.kill_all)
        qdrant.start_all()
        services = HostedServices(
            tmp_path,
            hosts,
            database_url=postgres.create_database(),
            qdrant_url=",".join(qdrant.urls),
            qdrant_api_key=qdrant.key,
            qdrant_shards=SHARD_COUNT,
            qdrant_replicas=2,
        )
        stack.callback(services.kill_all)
        services.start_all()
        yield services, qdrant


def create_models(services):
    """Return a user for each shard. The users alternate between the gateways."""
    services.store.run_command("user", "add", "root", "--admin", "--password-stdin", stdin=PASSWORD)
    admin, names_by_shard = Member(services.urls[0], "root"), {}
    while len(names_by_shard) < SHARD_COUNT:
        account = {"username": f"user-{generate_id()[:8]}", "password": PASSWORD}
        user = admin.http.post("/api/v1/accounts", json=account).raise_for_status().json()["data"]
        names_by_shard[compute_shard_index(user["id"], SHARD_COUNT)] = account["username"]
    return [
        ReferenceModel(services.store, Member(services.urls[shard % 2], name))
        for shard, name in names_by_shard.items()
    ]


class Load:
    """One user's searches for a fixed file, concurrent with their uploads and deletes."""

    def __init__(self, model, pool, stop_event):
        self._model, self._stop_event = model, stop_event
        self._fixed_file_id = model.upload()
        model.verify()
        self._word = model.live_files[self._fixed_file_id][0]
        # For each search: its duration in seconds, and whether it found the fixed file.
        self.searches = []
        self.indexing_seconds = []
        self.futures = [pool.submit(self._run_searches), pool.submit(self._run_changes)]

    def _run_searches(self):
        while not self._stop_event.wait(1):
            start_time = time.monotonic()
            response = self._model.member.search(self._word)
            is_found = [r["file_id"] for r in response["results"][:1]] == [self._fixed_file_id]
            assert is_found or "personal_collection_not_ready" in response["degraded"]
            self.searches.append((time.monotonic() - start_time, is_found))

    def _run_changes(self):
        while not self._stop_event.wait(1):
            start_time = time.monotonic()
            file_id = self._model.upload()
            self._model.member.wait_until_idle(RECOVERY_TIMEOUT_SECONDS)
            self.indexing_seconds.append(time.monotonic() - start_time)
            if file_id and len(self.indexing_seconds) % 3 == 0:
                self._model.delete(file_id)

    def has_progressed(self):
        for future in self.futures:
            assert not future.done(), future.result()
        return len(self.indexing_seconds) >= 3 and sum(found for _, found in self.searches) >= 5


@contextlib.contextmanager
def require_progress(phase, loads):
    """After the block, wait until every user has indexed more files and searched successfully."""
    for load in loads:
        load.searches, load.indexing_seconds = [], []
    yield
    wait_until(lambda: all(load.has_progressed() for load in loads), RECOVERY_TIMEOUT_SECONDS)
    searches = [search for load in loads for search in load.searches]
    print(
        f"{phase}: {sum(found for _, found in searches)} of {len(searches)} searches succeeded, "
        f"the slowest in {max(seconds for seconds, _ in searches):.1f} s; the slowest upload was "
        f"ready in {max(max(load.indexing_seconds) for load in loads):.1f} s"
    )


@pytest.mark.timeout(1800)
def test_node_loss_and_broken_link_lose_no_file_and_stop_no_user(deployment):
    services, qdrant = deployment
    models, stop_event = create_models(services), threading.Event()
    with ThreadPoolExecutor(2 * len(models)) as pool:
        try:
            loads = [Load(model, pool, stop_event) for model in models]
            # Each failure hits the node that receives the index service's requests.
            with require_progress("node killed", loads):
                qdrant.kill(0)
            with require_progress("node restarted", loads):
                qdrant.start(0)
                wait_until(qdrant.are_replicas_active, RECOVERY_TIMEOUT_SECONDS)
            failures = services.store.read_log_events("qdrant node failed")
            host = qdrant.hosts[failures[-1]["next_url_index"]]
            with require_progress("link cut", loads):
                host.set_connected(False)
            with require_progress("link restored", loads):
                host.set_connected(True)
                wait_until(qdrant.are_replicas_active, RECOVERY_TIMEOUT_SECONDS)
        finally:
            stop_event.set()
    for load in loads:
        for future in load.futures:
            future.result()
    for model in models:
        model.verify()
    assert services.store.run_command("check").stdout.rstrip().endswith("they agree.")
    # A node reads from its own replica, so the three nodes together read both of each shard.
    chunk_count = sum(model.member.get_state()["chunk_count"] for model in models)
    wait_until(lambda: qdrant.count_points_by_node() == [chunk_count] * len(NODE_HOSTS))
    with httpx.Client(trust_env=False, verify=services.ssl_context) as http:
        wait_until(lambda: all(http.get(f"{url}/readyz").is_success for url in services.urls))
    print(f"{sum(len(model.live_files) for model in models)} files kept, ", end="")
    print(f"{sum(len(model.deleted_files) for model in models)} deleted")
