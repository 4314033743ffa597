"""Runs the examples of docs/agents.md unmodified."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from testkit.server import PKB

MANUAL = (Path(__file__).parents[2] / "docs" / "agents.md").read_text()
EXAMPLES = re.findall(r"^```(python|sh)\n(.*?)^```", MANUAL, re.DOTALL | re.MULTILINE)
NAMES = ("mcp-http", "mcp-stdio", "grpcurl", "grpc-python")


@pytest.fixture(scope="module")
def env(server):
    member = server.create_member("reader")
    member.add_file("lecture.md", "# Entropy\n\nEntropy is the mean surprise of a source.\n")
    return {name: value for name, value in os.environ.items() if "proxy" not in name.lower()} | {
        "PATH": f"{Path(PKB).parent}{os.pathsep}{os.environ['PATH']}",
        "PERSONAL_KB_URL": server.url,
        "PERSONAL_KB_TOKEN": server.run_command(
            "token", "create", member.name, "--read-only"
        ).stdout.strip(),
        "ADDRESS": server.get_address("retrieval"),
    }


@pytest.mark.parametrize(("language", "example"), EXAMPLES, ids=NAMES)
def test_documented_example_finds_passage(env, language, example):
    if language == "sh" and not shutil.which("grpcurl"):
        pytest.skip("grpcurl is not installed")
    command = [sys.executable, "-c"] if language == "python" else ["sh", "-ec"]
    result = subprocess.run(
        [*command, example], env=env, capture_output=True, text=True, timeout=200
    )
    assert result.returncode == 0, result.stderr
    assert "lecture.md" in result.stdout
    assert "Entropy is the mean surprise of a source." in result.stdout
