"""Hosts in network namespaces, joined by a bridge that has no route to any other network."""

import contextlib
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from pkb.common.ids import generate_id


def _run_ip(command):
    subprocess.run(["ip", *command.split()], check=True, capture_output=True)


@dataclass(frozen=True)
class Host:
    namespace: str
    address: str
    switch_namespace: str
    switch_port: str

    @contextlib.contextmanager
    def enter(self):
        """Move the calling thread to this host. The threads and processes that it starts stay."""
        with (
            Path("/proc/thread-self/ns/net").open() as previous,
            Path("/run/netns", self.namespace).open() as target,
        ):
            os.setns(target, os.CLONE_NEWNET)
            try:
                yield
            finally:
                os.setns(previous, os.CLONE_NEWNET)

    def set_connected(self, is_connected):
        """A disconnected host keeps its carrier, so packets are dropped without an error."""
        master = "master switch" if is_connected else "nomaster"
        _run_ip(f"-n {self.switch_namespace} link set {self.switch_port} {master}")


@contextlib.contextmanager
def create_network(host_names):
    """Yield a `Host` for each name, and remove the namespaces afterwards."""
    if os.getuid() != 0 or not shutil.which("ip"):
        pytest.skip("Network namespaces need root and iproute2's `ip`.")
    switch = f"pkb-{generate_id()[:8]}"
    with contextlib.ExitStack() as stack:

        def add_namespace(name):
            _run_ip(f"netns add {name}")
            stack.callback(_run_ip, f"netns delete {name}")

        try:
            add_namespace(switch)
            _run_ip(f"-n {switch} link add switch up type bridge")
        except subprocess.CalledProcessError as error:
            pytest.skip(f"`ip` cannot create a network here: {error.stderr.decode().strip()}")
        hosts = {}
        for number, name in enumerate(host_names, 1):
            host = hosts[name] = Host(f"{switch}-{name}", f"10.0.0.{number}", switch, f"p{number}")
            add_namespace(host.namespace)
            peer = f"peer name eth0 netns {host.namespace}"
            _run_ip(f"-n {switch} link add {host.switch_port} up type veth {peer}")
            _run_ip(f"-n {host.namespace} address add {host.address}/24 dev eth0")
            for device in ("lo", "eth0"):
                _run_ip(f"-n {host.namespace} link set {device} up")
            host.set_connected(True)
        yield hosts
