"""Smoke test of the client-only wheel, as a server offers it, in a clean environment."""

import json
import os
import subprocess
import urllib.request
import venv
from pathlib import Path

MAX_INSTALLED_BYTES = 60_000_000
SERVER_LIBRARIES = {"fastapi", "grpc", "numpy", "pydantic", "sqlalchemy", "starlette", "uvicorn"}


def install_client(pip, url, environment):
    http = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    filename = json.load(http.open(f"{url}/client"))["filename"]
    venv.create(environment, symlinks=True)
    lock = Path(__file__).parents[1] / "requirements.lock"
    options = ["--quiet", "--compile", "--constraint", lock]
    subprocess.run(
        [
            pip,
            "--python",
            environment / "bin/python",
            "install",
            *options,
            f"{url}/client/{filename}",
        ],
        env=os.environ | {"no_proxy": f"127.0.0.1,{os.environ.get('no_proxy', '')}"},
        check=True,
    )
    (packages,) = environment.glob("lib/*/site-packages")
    assert not SERVER_LIBRARIES & {path.name for path in packages.iterdir()}
    size = sum(path.lstat().st_size for path in environment.rglob("*"))
    assert size < MAX_INSTALLED_BYTES, f"the client's environment has {size:,} bytes"
    return size


def check_client_wheel(pip, url, username, password):
    home = Path("client").absolute()
    size = install_client(pip, url, home / "environment")
    program, options = home / "environment/bin/pkb", {"env": {"HOME": str(home)}, "cwd": home}

    def run_command(*arguments, stdin=""):
        command = [program, *arguments]
        return subprocess.check_output(command, input=stdin, text=True, **options)

    assert "serve" not in run_command("--help").split()
    assert run_command("--version").startswith("personal-kb-client ")
    run_command("login", url, "--username", username, "--password-stdin", stdin=f"{password}\n")
    (home / "notes").mkdir()
    (home / "notes/otters.md").write_text("# Otters\n\nSea otters open shells with stones.\n")
    assert run_command("add", "notes").endswith("1 added.\n")
    (home / "notes/otters.md").write_text("# Otters\n\nSea otters open clams with stones.\n")
    assert run_command("sync", "notes", "--yes").endswith("1 replaced.\n")
    assert "clams" in run_command("search", "otters")
    assert "clams" in run_command("ask", "What do sea otters open with stones?")

    call = {"name": "retrieve_personal_knowledge", "arguments": {"query": "otters"}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    handshake = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {}}
    responses = run_command("mcp", stdin=f"{json.dumps(handshake)}\n{json.dumps(request)}\n")
    assert "serverInfo" in responses and "clams" in responses

    command = [program, "sync", "notes", "--watch", "--yes"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as watcher:
        try:
            assert watcher.stdout.readline() == "Watching notes.\n"
            (home / "notes/herons.md").write_text("Herons hunt in shallow water.\n")
            assert watcher.stdout.readline() == "Added notes/herons.md\n"
        finally:
            watcher.terminate()
    assert watcher.returncode == 0

    run_command("export", "exported")
    assert "clams" in (home / "exported/notes/otters.md").read_text()
    run_command("rm", "notes/otters.md")
    assert "otters.md" not in run_command("ls")
    run_command("logout")
    print(f"The client-only wheel has {size / 1e6:.0f} MB installed, and runs its commands.")
