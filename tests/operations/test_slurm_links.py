"""The links that the sbatch script writes, with mocks of `pkb` and `scontrol`."""

import os
import subprocess
from pathlib import Path

import pytest

from testkit.polling import wait_until

SCRIPT = Path(__file__).parents[2] / "deploy/slurm/personal-kb.sbatch"


@pytest.mark.parametrize(
    ("url", "expected_url"),
    [
        ("http://127.0.0.1:18000", "http://127.0.0.1:8000"),
        ("https://127.0.0.1:18000", "https://127.0.0.1:8000"),
        ("https://localhost:18000", "https://localhost:8000"),
        ("https://kb.example:18000", "https://kb.example:18000"),
    ],
)
def test_link_keeps_the_scheme_and_a_host_that_the_certificate_covers(tmp_path, url, expected_url):
    programs = {
        "scontrol": "",
        "pkb": f"""case $1 in
            serve) echo ready at {url}/app; exec sleep 600 ;;
            status) echo {url} is ready; echo '  gateway 0.0.0.0:18000 pid 1' ;;
            esac""",
    }
    for name, script in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o700)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "PERSONAL_KB_ROOT": str(tmp_path)}
    env |= {"SLURM_JOB_ID": "1", "SLURM_SUBMIT_HOST": "login.example"}
    connect_file = tmp_path / "connect.txt"
    with subprocess.Popen(["bash", SCRIPT], env=env) as job:
        try:
            wait_until(lambda: connect_file.exists() and "/app" in connect_file.read_text())
            assert connect_file.read_text().splitlines()[-1] == f"ready at {expected_url}/app"
        finally:
            job.terminate()
