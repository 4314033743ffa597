"""A real one-node Slurm cluster with its own key, configuration and ports, on loopback."""

import contextlib
import ipaddress
import os
import re
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psutil

from pkb.supervisor.ports import reserve_port
from testkit.polling import wait_until

PATH = f"{os.environ['PATH']}:/usr/sbin"

CONFIGURATION = """
ClusterName=pkbtest
SlurmctldHost={node}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthType=auth/munge
AuthInfo=socket={home}/munge.socket,cred_expire=10
SlurmUser=root
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/linear
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
MessageTimeout=60
KillWait=120
NodeName={node} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=normal Nodes={node} Default=YES PriorityTier=1
PartitionName=urgent Nodes={node} PriorityTier=2
"""


def get_skip_reason():
    if not all(shutil.which(name, path=PATH) for name in ("slurmctld", "slurmd", "munged")):
        return "it needs Slurm: apt-get install slurm-wlm munge"
    if os.getuid():
        return "slurmd runs as root"
    # Slurm listens at every address, or at that of the host's name.
    if not ipaddress.ip_address(socket.gethostbyname(socket.gethostname())).is_loopback:
        return "this host's name must resolve to a loopback address"
    return None


class Cluster:
    def __init__(self):
        # munged needs a short path that every user can traverse.
        self.home = Path(tempfile.mkdtemp(prefix="pkb-slurm-"))
        self.home.chmod(0o755)
        self.node = socket.gethostname().partition(".")[0]
        self.env = {"PATH": PATH, "SLURM_CONF": str(self.home / "slurm.conf")}
        self._daemons = []

    def start(self):
        reserved = [reserve_port("127.0.0.1", 0) for _ in range(2)]
        ports = [address.rpartition(":")[2] for address, _ in reserved]
        for _, reservation in reserved:
            reservation.close()
        home = self.home
        (home / "slurm.conf").write_text(
            CONFIGURATION.format(home=home, node=self.node, ports=ports)
        )
        (home / "munge.key").touch(0o600)
        (home / "munge.key").write_bytes(secrets.token_bytes(128))
        files = {"key-file": "key", "socket": "socket", "pid-file": "pid", "seed-file": "seed"}
        self._start_daemon(
            "munged", "-F", *(f"--{o}={home}/munge.{end}" for o, end in files.items())
        )
        wait_until((home / "munge.socket").exists)
        for directory in ("state", "spool"):
            (home / directory).mkdir()
        self._start_daemon("slurmctld", "-D")
        self._start_daemon("slurmd", "-D")
        wait_until(self._is_idle)
        listening = [
            connection.laddr.ip
            for daemon in self._daemons
            for connection in psutil.Process(daemon.pid).net_connections("tcp")
            if connection.status == psutil.CONN_LISTEN
        ]
        assert {ipaddress.ip_address(address).is_loopback for address in listening} == {True}

    def stop(self):
        children = [
            child
            for daemon in self._daemons
            if daemon.poll() is None
            for child in psutil.Process(daemon.pid).children(recursive=True)
        ]
        for process in (*self._daemons, *children):
            with contextlib.suppress(psutil.Error):
                process.kill()
        for daemon in self._daemons:
            daemon.wait()
        shutil.rmtree(self.home)

    def run(self, *command, env=None, cwd=None):
        result = subprocess.run(
            list(map(str, command)),
            env=(env or {}) | self.env,
            cwd=cwd or self.home,
            capture_output=True,
            text=True,
            timeout=200,
        )
        assert result.returncode == 0, f"{command}: {result.stderr}"
        return result.stdout.strip()

    def get_job_field(self, job_id, name):
        return re.search(rf"\b{name}=(\S*)", self.run("scontrol", "show", "job", job_id))[1]

    @contextlib.contextmanager
    def override_kill_wait(self, seconds):
        path = self.home / "slurm.conf"
        original = path.read_text()
        try:
            path.write_text(re.sub(r"KillWait=\d+", f"KillWait={seconds}", original))
            self.run("scontrol", "reconfigure")
            yield
        finally:
            path.write_text(original)
            self.run("scontrol", "reconfigure")

    def cancel_all_jobs(self):
        self.run("scancel", "--user=root")
        wait_until(lambda: not self.run("squeue", "--noheader"), 200)

    def _start_daemon(self, program, *arguments):
        with (self.home / "daemons.log").open("ab") as log:
            command = [program, *arguments]
            self._daemons.append(subprocess.Popen(command, env=self.env, stdout=log, stderr=log))

    def _is_idle(self):
        for daemon in self._daemons:
            assert daemon.poll() is None, (self.home / "daemons.log").read_text()
        return self.run("sinfo", "--noheader", "--partition=normal", "--format=%T") == "idle"
