"""Services started one by one with `pkb service`, over TLS, by default on loopback."""

import json
import ssl
import subprocess

import httpx
import trustme

from pkb.common.ids import generate_id
from testkit.member import PASSWORD, Member
from testkit.polling import wait_until
from testkit.ports import find_free_ports
from testkit.server import PKB, Server

REPLICA_COUNTS = {"index": 1, "ingest": 1, "identity": 1, "study": 1, "retrieval": 2, "gateway": 2}


class Services:
    def __init__(self, home, addresses=None, **settings):
        free_addresses = (f"127.0.0.1:{p}" for p in find_free_ports(sum(REPLICA_COUNTS.values())))
        self.addresses = addresses or {
            name: [next(free_addresses) for _ in range(n)] for name, n in REPLICA_COUNTS.items()
        }
        hosts = {a.rpartition(":")[0] for replicas in self.addresses.values() for a in replicas}
        authority = trustme.CA()
        certificate = authority.issue_cert(*hosts)
        pems = {
            "tls_authority": authority.cert_pem,
            "tls_certificate": certificate.cert_chain_pems[0],
            "tls_key": certificate.private_key_pem,
        }
        for name, pem in pems.items():
            settings[name] = home / f"{name}.pem"
            pem.write_to_path(settings[name])
        peers = json.dumps(
            {name: ",".join(addresses) for name, addresses in self.addresses.items()}
        )
        # It is never started: it holds the settings, and runs commands with them.
        self.store = Server(home, service_key=generate_id(), peers=peers, **settings)
        self.ssl_context = ssl.create_default_context(cafile=settings["tls_authority"])
        self.urls = [f"https://{address}" for address in self.addresses["gateway"]]
        self.processes = {}

    def start(self, name, replica_index=0):
        listen = (
            ["--listen", self.addresses[name][replica_index]] if REPLICA_COUNTS[name] > 1 else []
        )
        with self.store.log.open("ab") as log:
            self.processes[name, replica_index] = subprocess.Popen(
                [PKB, "service", name, *listen], env=self.store.env, cwd=self.store.home, stderr=log
            )

    def start_all(self):
        for name, count in REPLICA_COUNTS.items():
            for replica_index in range(count):
                self.start(name, replica_index)
        with httpx.Client(trust_env=False, verify=self.ssl_context, timeout=60) as http:
            wait_until(lambda: all(self._is_ready(http, url) for url in self.urls), 280)

    def _is_ready(self, http, url):
        assert all(p.poll() is None for p in self.processes.values()), self.store.log.read_text()
        try:
            return http.get(f"{url}/readyz").status_code == 200
        except httpx.TransportError:
            return False

    def create_members(self, name):
        """Create the user `name`, and return one logged-in client for each gateway."""
        self.store.run_command("user", "add", name, "--password-stdin", stdin=PASSWORD)
        return [Member(url, name) for url in self.urls]

    def stop(self, name, replica_index=0):
        self.processes[name, replica_index].terminate()
        return self.processes[name, replica_index].wait(120)

    def kill_all(self):
        for process in self.processes.values():
            process.kill()
            process.wait()
