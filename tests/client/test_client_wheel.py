"""The client-only wheel's content. `.ci/check-wheel` installs and runs it."""

import io
import json
import socket
import sys
import tomllib
import zipfile
from pathlib import Path

import httpx
from packaging.requirements import Requirement

from pkb.operations import client_wheel

PROJECT = Path(__file__).parents[2]


def test_requirements_are_the_projects_and_cover_every_import():
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    assert set(client_wheel.REQUIREMENTS) <= set(project["dependencies"])
    packages = {
        name.partition(".")[0]
        for path in client_wheel.list_module_paths()
        if path.suffix == ".py"
        for name in client_wheel.iterate_imports(path)
    }
    required = {Requirement(text).name for text in client_wheel.REQUIREMENTS}
    # Only `filesystem.get_mount_info` imports psutil, and the client does not call it.
    assert packages - sys.stdlib_module_names - {"pkb", "psutil"} == required - {"protobuf"} | {
        "google"
    }


def test_server_offers_wheel_without_server_modules_to_anonymous_callers(server):
    with httpx.Client(base_url=server.url, trust_env=False, verify=False, timeout=120) as http:
        filename = http.get("/client").json()["filename"]
        names = zipfile.ZipFile(io.BytesIO(http.get(f"/client/{filename}").content)).namelist()
        assert http.get("/client/other.whl").json()["error_code"] == "client_wheel_not_found"
    assert {"pkb/client/sync/watcher.py", "pkb/reason/v1/reason_pb2.py"} <= set(names)
    server_prefixes = ("pkb_", "pkb/supervisor", "pkb/operations", "pkb/common/rpc")
    assert [name for name in names if name.startswith(server_prefixes)] == []


def test_version_option_prints_the_version_of_the_offered_wheel(new_server):
    name, version = new_server().run_command("--version").stdout.split()
    assert name == "personal-kb"
    assert client_wheel.get_wheel_filename() == f"personal_kb_client-{version}-py3-none-any.whl"


def test_mcp_relay_answers_malformed_lines_and_reports_an_unreachable_server(new_server):
    call = {"name": "list_files"}
    messages = [
        {"id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18"}},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "resources/list"},
        {"id": 3, "method": "tools/call", "params": call},
    ]
    lines = ["{", *(json.dumps({"jsonrpc": "2.0"} | message) for message in messages)]
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed_port.getsockname()[1]}"
        env = {"PERSONAL_KB_URL": url, "PERSONAL_KB_TOKEN": "token"}
        output = new_server().run_command("mcp", stdin="\n".join(lines), env=env).stdout
    responses = {item["id"]: item for item in map(json.loads, output.splitlines())}
    assert responses.keys() == {None, 1, 2, 3}
    assert responses[None]["error"]["code"] == -32700
    assert responses[1]["result"]["protocolVersion"] == "2025-06-18"
    assert responses[2]["error"]["code"] == -32601
    assert responses[3]["result"]["isError"]
    assert f"No response from {url}" in responses[3]["result"]["content"][0]["text"]
