"""A real `pkb serve` with its own directories, for tests and benchmarks."""

import contextlib
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil

from pkb.common.ids import generate_id
from pkb.common.rpc.client import Peers
from pkb.ingest.v1.operations_pb2 import CheckRequest
from pkb.ingest.v1.operations_pb2_grpc import OperationsServiceStub
from testkit.member import PASSWORD, Member
from testkit.polling import wait_until
from testkit.shards import is_same_shard

PKB = str(Path(sys.executable).parent / "pkb")


class Server:
    """Keyword arguments are settings: `Server(home, max_user_files=3)`."""

    def __init__(self, home, **settings):
        self.home = Path(home)
        self.root, self.temp_root = self.home / "root", self.home / "temp-root"
        self.log = self.home / "server.log"
        self.temp_root.mkdir(parents=True, exist_ok=True)
        self.settings = {"root": self.root, "temp_root": self.temp_root, **settings}
        self.extra_env = {}
        self.serve_arguments = ["serve"]
        self.process = None
        self.port = 0
        self._admin = None

    @property
    def env(self):
        variables = {
            f"PERSONAL_KB_{name.upper()}": str(value) for name, value in self.settings.items()
        }
        inherited = {
            name: value
            for name, value in os.environ.items()
            if name == "PERSONAL_KB_CACHE" or not name.startswith("PERSONAL_KB_")
        }
        return inherited | variables | self.extra_env

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def run_command(self, *arguments, stdin="", check=True, env=None):
        """Run a command on this server's root."""
        result = subprocess.run(
            [PKB, *map(str, arguments)],
            env=self.env | (env or {}),
            cwd=self.home,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=280,
        )
        assert not check or result.returncode == 0, (
            f"pkb {arguments}: {result.stdout}{result.stderr}"
        )
        return result

    def start(self, wait=True):
        """A restart reuses the port, so existing `Member` clients stay valid."""
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [PKB, *self.serve_arguments, "--port", str(self.port)],
                env=self.env,
                cwd=self.home,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        if wait:
            self.wait_until_ready()
        return self

    def wait_until_ready(self, timeout=280):
        with httpx.Client(trust_env=False, verify=False) as http:

            def is_ready():
                assert self.process.poll() is None, self.log.read_text()[-3000:]
                with contextlib.suppress(FileNotFoundError, httpx.TransportError):
                    if (
                        url := self.read_run_file()["url"]
                    ) is None:  # The services have yet to start.
                        return False
                    self.port = self.port or int(url.rpartition(":")[2])
                    return http.get(f"{self.url}/readyz").status_code == 200

            wait_until(is_ready, timeout)

    def read_run_file(self):
        return json.loads((self.root / "run.json").read_text())

    def create_peers(self):
        """Return a factory of gRPC channels that send the service key."""
        return Peers(self.read_run_file()["addresses"], self.read_run_file()["key"])

    def get_address(self, service):
        return self.read_run_file()["addresses"][service]

    @property
    def operations(self):
        return OperationsServiceStub(self.create_peers().open_channel("ingest"))

    def check_consistency(self, member=None):
        """Return the report of `pkb check`, without starting a subprocess."""
        return self.operations.CheckConsistency(CheckRequest(collection_id=member and member.id))

    def execute_sql(self, statement, *values):
        with contextlib.closing(sqlite3.connect(self.root / "pkb.db", timeout=60)) as db, db:
            return db.execute(statement, values).fetchall()

    def read_log_events(self, name):
        """Return the log records whose event is `name`, oldest first."""
        lines = self.log.read_text().split("\n")[:-1]
        records = (json.loads(line) for line in lines if line.startswith("{"))
        return [record for record in records if record["event"] == name]

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(120)
        finally:
            self.kill()

    def list_processes(self):
        processes = []
        for process in psutil.process_iter():
            with contextlib.suppress(OSError, psutil.Error):
                if os.getsid(process.pid) == self.process.pid and process.status() != "zombie":
                    processes.append(process)
        return processes

    def kill(self):
        """Send SIGKILL to the process group, to simulate a node failure."""
        if self.process is None:
            return
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        while self.list_processes():
            time.sleep(0.01)

    def clear_temp_root(self):
        shutil.rmtree(self.temp_root)
        self.temp_root.mkdir()

    def kill_service(self, name):
        """Kill the service `name` and wait for its restart. It may not be ready yet."""
        pid = self.read_run_file()["pids"][name]
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: self.read_run_file()["pids"][name] != pid)

    @property
    def admin(self):
        if self._admin is None:
            self.run_command(
                "user", "add", "admin", "--admin", "--password-stdin", stdin=PASSWORD + "\n"
            )
            self._admin = Member(self.url, "admin")
        return self._admin

    def create_member(self, name="user", same_shard_as=None):
        """Create and log in a learner, whose index shard is that of `same_shard_as` if given."""
        while True:
            account = {"username": f"{name}-{generate_id()[:8]}", "password": PASSWORD}
            response = self.admin.http.post("/api/v1/accounts", json=account).raise_for_status()
            if same_shard_as is None or is_same_shard(
                response.json()["data"]["id"], same_shard_as.id
            ):
                return Member(self.url, account["username"])

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.kill()
