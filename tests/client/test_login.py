import json
import socket
from pathlib import Path

import pytest

from pkb.client import Client
from pkb.client.transport import normalize_server_url
from pkb.errors import PkbError, Reason
from testkit.member import PASSWORD
from tests.support.commands import run_cli


@pytest.fixture
def unreachable_url():
    """The URL of a port that is bound, so that no other process can use it, but not listening."""
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound_socket.getsockname()[1]}"


def test_saved_token_is_valid_until_logout_and_bound_to_its_server(
    client_env, server, ada, unreachable_url
):
    env = {"HOME": client_env["HOME"]}
    login_arguments = ("login", f"{server.url}/app/#/search", "-u", ada.name, "--password-stdin")
    assert "pkb login" in run_cli(client_env, "ls", status=1).last_line
    run_cli(env, *login_arguments, stdin="wrong password\n", status=1)
    run_cli(env, *login_arguments, stdin=f"{PASSWORD}\n")

    (saved,) = Path(env["HOME"]).rglob("login.json")
    assert saved.stat().st_mode & 0o777 == 0o600
    assert PASSWORD not in saved.read_text()
    assert run_cli(env, "ls").last_line.startswith("0 of 1,000 files")
    assert (
        "not logged in"
        in run_cli(env | {"PERSONAL_KB_URL": unreachable_url}, "ls", status=1).last_line
    )

    token = json.loads(saved.read_text())["token"]
    run_cli(env, "logout")
    assert not saved.exists()
    with Client(server.url, token) as client, pytest.raises(PkbError) as raised:
        client.state()
    assert raised.value.reason == Reason.UNAUTHENTICATED


def test_logout_does_not_revoke_token_from_stdin(client_env, ada):
    assert ada.name in run_cli(client_env, "login", "--token-stdin", stdin=ada.token).last_line
    run_cli(client_env, "logout")
    assert ada.get_state()["files"] == []


def test_unreachable_server_fails_without_retry_and_names_url(
    client_env, unreachable_url, tmp_path
):
    env = client_env | {"PERSONAL_KB_URL": unreachable_url, "PERSONAL_KB_TOKEN": "any"}
    assert (
        f"No response from {unreachable_url}" in run_cli(env, "add", tmp_path, status=1).last_line
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("localhost:8000", "http://localhost:8000"),
        (" KB.example.org/class/app/ ", "https://kb.example.org/class"),
        ("http://127.0.0.1:8000/admin", "http://127.0.0.1:8000"),
        ("http://[::1]:9/app#/setup", "http://[::1]:9"),
    ],
)
def test_server_url_is_normalized(text, expected):
    assert normalize_server_url(text) == expected
