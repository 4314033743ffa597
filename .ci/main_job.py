"""Smoke test of the installed wheel: serve, upload, search, and a dictionary lookup.

Its argument is the path of a `pip`, with which `client_job` installs the client-only wheel.
"""

import json
import os
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

from client_job import check_client_wheel

import pkb

assert Path(pkb.__file__).is_relative_to(sys.prefix), "pkb does not come from this environment"
assert shutil.which("node") is None
os.environ["PERSONAL_KB_ROOT"] = str(Path("root").absolute())
http = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def run_command(*arguments, stdin=""):
    command = ["pkb", *arguments]
    return subprocess.run(
        command, input=stdin, text=True, stdout=subprocess.PIPE, check=True
    ).stdout.strip()


with subprocess.Popen(["pkb", "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
    try:
        assert "is ready" in server.stdout.readline()
        url = json.loads(run_command("status", "--json"))["url"]
        run_command("user", "add", "ada", "--password-stdin", stdin="correct horse battery 7\n")
        token = run_command("token", "create", "ada")
        os.environ |= {"PERSONAL_KB_URL": url, "PERSONAL_KB_TOKEN": token}
        Path("bees.md").write_text("# Bees\n\nA waggle dance tells the way to the flowers.\n")
        run_command("add", "bees.md")
        response = json.loads(run_command("search", "how do bees give directions", "--json"))
        assert response["results"][0]["source"] == "bees.md"
        for page in ("app", "admin"):
            assert "<script" in http.open(f"{url}/{page}/").read().decode()
        http.addheaders = [("Authorization", f"Bearer {token}")]
        assert json.load(http.open(f"{url}/api/v1/dictionary?word=bees"))["data"]["entries"]
        check_client_wheel(sys.argv[1], url, "ada", "correct horse battery 7")
    finally:
        server.terminate()
assert server.returncode == 0
print("The installed package serves the web app and runs the main job.")
