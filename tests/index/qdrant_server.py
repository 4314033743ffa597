"""Real Qdrant servers: the `qdrant` on the PATH, or for one node its image where Docker runs."""

import contextlib
import os
import shutil
import socket
import subprocess
from functools import partial

import httpx
import pytest

from pkb.common.ids import generate_id
from testkit.polling import wait_until

IMAGE = "qdrant/qdrant:v1.19.0"


@contextlib.contextmanager
def start_real_qdrant(directory, key):
    """Start a server with API key `key`, and yield its URL."""
    environment = {"QDRANT__SERVICE__API_KEY": key, "QDRANT__TELEMETRY_DISABLED": "true"}
    server = (
        _run_binary(directory, environment)
        if shutil.which("qdrant")
        else _run_container(environment)
    )
    with server as url:
        wait_until(lambda: _is_ready(url), 120)
        yield url


def iterate_collections(settings):
    """Yield a client and the path of each collection, if `settings` name a Qdrant server."""
    if url := settings.get("qdrant_url"):
        headers = {"api-key": settings["qdrant_api_key"]}
        with httpx.Client(
            base_url=url, headers=headers, timeout=60, trust_env=False, verify=False
        ) as http:
            for collection in (
                http.get("/collections").raise_for_status().json()["result"]["collections"]
            ):
                yield http, f"/collections/{collection['name']}"


def _is_ready(url):
    with contextlib.suppress(httpx.TransportError):
        return httpx.get(f"{url}/readyz", trust_env=False).is_success


@contextlib.contextmanager
def _run_binary(directory, environment):
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        http, grpc = (str(listener.getsockname()[1]) for listener in (a, b))
    environment |= {
        "QDRANT__SERVICE__HOST": "127.0.0.1",
        "QDRANT__SERVICE__HTTP_PORT": http,
        "QDRANT__SERVICE__GRPC_PORT": grpc,
    }
    with subprocess.Popen(["qdrant"], cwd=directory, env=os.environ | environment) as process:
        try:
            yield f"http://127.0.0.1:{http}"
        finally:
            process.kill()


@contextlib.contextmanager
def _run_container(environment):
    docker = shutil.which("docker")
    if not docker or subprocess.run([docker, "info"], capture_output=True).returncode:
        pytest.skip("A real Qdrant server needs `qdrant` on the PATH, or a Docker engine.")
    from testcontainers.core.container import DockerContainer

    with DockerContainer(IMAGE).with_envs(**environment).with_exposed_ports(6333) as container:
        yield f"http://{container.get_container_host_ip()}:{container.get_exposed_port(6333)}"


class QdrantCluster:
    """A node on each of `hosts`, which are network namespaces."""

    def __init__(self, directory, hosts):
        self.hosts, self.key = hosts, generate_id()
        self.urls = [f"http://{host.address}:6333" for host in hosts]
        self._directory, self._processes = directory, {}

    def start(self, node_index):
        host, directory = self.hosts[node_index], self._directory / f"qdrant-{node_index}"
        directory.mkdir(exist_ok=True)
        command = ["qdrant", "--uri", f"http://{host.address}:6335"]
        if node_index:
            command += ["--bootstrap", f"http://{self.hosts[0].address}:6335"]
        environment = os.environ | {
            "QDRANT__CLUSTER__ENABLED": "true",
            "QDRANT__SERVICE__HOST": host.address,
            "QDRANT__SERVICE__API_KEY": self.key,
            "QDRANT__TELEMETRY_DISABLED": "true",
        }
        with host.enter(), (directory / "log").open("ab") as log:
            self._processes[node_index] = subprocess.Popen(
                command, cwd=directory, env=environment, stdout=log, stderr=log
            )

    def start_all(self):
        for node_index, url in enumerate(self.urls):
            self.start(node_index)
            wait_until(partial(_is_ready, url), 120)

    def kill(self, node_index):
        self._processes[node_index].kill()
        self._processes[node_index].wait()

    def kill_all(self):
        for node_index in self._processes:
            self.kill(node_index)

    def are_replicas_active(self):
        """Return whether every node responds, and sees every replica as active."""
        with contextlib.suppress(httpx.HTTPError):
            states = {
                shard["state"]
                for url in self.urls
                for cluster in self._request_each_collection(url, "GET", "cluster")
                for shard in cluster["local_shards"] + cluster["remote_shards"]
            }
            return states == {"Active"}

    def count_points_by_node(self):
        return [
            sum(r["count"] for r in self._request_each_collection(url, "POST", "points/count", {}))
            for url in self.urls
        ]

    def _request_each_collection(self, url, method, route, body=None):
        settings = {"qdrant_url": url, "qdrant_api_key": self.key}
        return [
            http.request(method, f"{path}/{route}", json=body).raise_for_status().json()["result"]
            for http, path in iterate_collections(settings)
        ]
