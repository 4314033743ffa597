import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="Services are forked only on Linux."
)

SERVICE_SOURCE = """
import json, os, tempfile

def serve(settings, stopping):
    descriptors = [n for n in range(100) if os.path.exists(f"/proc/self/fd/{n}")]
    name = open("/proc/self/comm").read().strip()
    print(json.dumps([name, descriptors, tempfile.gettempdir()]), flush=True)
    stopping.wait()
"""
PARENT_SOURCE = """
import os, sys, tempfile, threading
from pkb.supervisor.forking import fork_services

tempfile.gettempdir()
with fork_services(["unstarted", "missing"], ["sample"]) as services:
    services["sample"].start({"TMPDIR": sys.argv[1]})
    services["sample"].stdin.write(b"s")
    print(services["sample"].wait(), services["missing"].wait(), services["unstarted"].poll())
print(services["unstarted"].poll())
threading.Thread(target=threading.Event().wait, daemon=True).start()
with fork_services(["sample"], []) as services:
    print(services)
"""


def test_forked_service_has_its_own_name_descriptors_and_temp_directory(tmp_path):
    for name in ("sample", "unstarted"):
        (tmp_path / f"pkb_{name}").mkdir()
        (tmp_path / f"pkb_{name}" / "main.py").write_text(SERVICE_SOURCE)
    directories = {"PERSONAL_KB_ROOT": tmp_path / "root", "PERSONAL_KB_TEMP_ROOT": tmp_path}

    result = subprocess.run(
        [sys.executable, "-c", PARENT_SOURCE, tmp_path],
        cwd=tmp_path,
        env=os.environ | directories,
        capture_output=True,
        text=True,
    )

    assert result.stdout.splitlines() == ["0 1 None", "-9", "{}"], result.stderr
    name, descriptors, temp_directory = json.loads(result.stderr)
    assert (name, descriptors, Path(temp_directory)) == ("pkb-sample", [0, 1, 2], tmp_path)


def test_server_forks_its_services(server):
    pid = server.read_run_file()["pids"]["answer"]
    assert Path(f"/proc/{pid}/comm").read_text() == "pkb-answer\n"
