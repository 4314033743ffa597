"""The operator's commands, and the first start."""

import os
import re
import signal

import httpx

from testkit.member import PASSWORD, Member
from testkit.polling import wait_until
from tests.support.sparse_reading import read_without_holes


def test_operator_commands_take_effect_immediately_and_are_audited(server, ada):
    def get_auth_status(token):
        return ada.http.get("/api/v1/me", headers={"Authorization": f"Bearer {token}"}).status_code

    (token,) = server.run_command("token", "create", ada.name, "--read-only").stdout.splitlines()
    _, token_row = server.run_command("token", "list", ada.name).stdout.splitlines()
    assert (get_auth_status(token), token_row.split()[1:3]) == (200, [ada.name, "read-only"])
    server.run_command("token", "revoke", token_row.split()[0])
    assert (get_auth_status(token), get_auth_status(ada.token)) == (401, 200)
    server.run_command("user", "disable", ada.name)
    assert get_auth_status(ada.token) == 401
    server.run_command("user", "enable", ada.name)
    server.run_command("user", "passwd", ada.name, "--password-stdin", stdin="a new password\r\n")
    login = {"username": ada.name, "password": "a new password"}
    assert ada.http.post("/api/auth/login", json=login).status_code == 200

    audit = server.admin.http.get("/api/v1/audit/operations", params={"username": ada.name})
    assert [r["action"] for r in audit.json()["data"]["items"] if r["via"] == "command_line"] == [
        "password.reset",
        "account.enable",
        "account.disable",
        "token.revoke",
        "token.create",
    ]


def test_setup_link_creates_the_admin_and_offline_purge_erases_all_of_its_data(new_server):
    def find_files_containing(*needles):
        files = [path for path in server.home.rglob("*") if path.is_file()]
        return [
            p for p in files if any(t.encode() in bytes(p) + read_without_holes(p) for t in needles)
        ]

    server = new_server(erasure_seconds=0).start()
    link = wait_until(lambda: re.search(r"/setup\?token=(\w+)", server.log.read_text()))
    setup = {"token": link[1], "username": "Lovelace", "password": PASSWORD}
    options = {"timeout": 120, "trust_env": False, "verify": False}
    with httpx.Client(base_url=f"{server.url}/api/v1", **options) as http:
        assert http.get("/setup").json()["data"] == {"needed": True}
        assert http.post("/setup", json=setup).json()["data"]["user"]["role"] == "admin"
        assert http.post("/setup", json=setup | {"username": "eve"}).status_code == 409
        assert http.get("/setup").json()["data"] == {"needed": False}
    ada = Member(server.url, "lovelace")
    ada.add_file("engine.txt", "The engine weaves algebraical patterns.")
    book = {"requestId": "1", "title": "Notes", "text": "The loom weaves flowers."}
    assert ada.http.post("/api/v1/books", json=book).status_code == 201

    # The supervisor is suspended so that it cannot restart ingest.
    server.process.send_signal(signal.SIGSTOP)
    os.kill(server.read_run_file()["pids"]["ingest"], signal.SIGKILL)
    assert ada.http.get("/api/v1/overview").json()["data"]["totals"] is None
    server.kill()
    assert (
        find_files_containing("algebraical")
        and find_files_containing("weaves flowers")
        and find_files_containing(ada.id)
    )

    assert server.run_command("user", "purge", "lovelace", stdin="n\n", check=False).returncode == 1
    server.run_command("user", "purge", "lovelace", "--yes")
    assert find_files_containing("lovelace", ada.id, "weaves", "engine.txt") == []
