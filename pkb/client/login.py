"""The server URL and token: from the environment, or saved by `pkb login`."""

import contextlib
import hashlib
import os
import socket
from http.cookies import SimpleCookie
from pathlib import Path
from typing import Any, TypedDict, cast

from pkb.client import config_store
from pkb.client.api import Client
from pkb.client.transport import Connection, normalize_server_url
from pkb.errors import PkbError, Reason

DEFAULT_URL = "http://127.0.0.1:8000"
_DEVICE_COOKIE = "pkb_device"


class Login(TypedDict):
    url: str
    username: str
    token: str
    # `pkb login` created the token, so logout revokes it.
    made_here: bool


def load_login() -> Login | None:
    content = config_store.load_json(_get_login_path())
    is_valid = isinstance(content, dict) and content.keys() >= Login.__required_keys__
    return cast(Login, content) if is_valid else None


def get_server_url() -> str:
    saved = load_login()
    return normalize_server_url(
        os.environ.get("PERSONAL_KB_URL") or (saved["url"] if saved else DEFAULT_URL)
    )


def get_credentials() -> tuple[str, str]:
    """Return the server URL and token. The environment takes precedence over the saved login."""
    url, saved = get_server_url(), load_login()
    if token := os.environ.get("PERSONAL_KB_TOKEN", "").strip():
        return url, token
    if saved and saved["url"] == url:
        return url, saved["token"]
    raise PkbError(
        Reason.UNAUTHENTICATED,
        "not_logged_in",
        t"You are not logged in at {url}. Run `pkb login`, or set PERSONAL_KB_TOKEN.",
    )


def connect(*, patience: float = 0) -> Client:
    return Client(*get_credentials(), patience=patience)


def log_in(url: str, username: str, password: str) -> Login:
    """Exchange `password` for an API token, which outlives a session, and save the token."""
    session = _create_session(url, username, password)
    with contextlib.closing(Connection(url, session["session_id"], 0)) as connection:
        body = {"name": create_token_name(), "readOnly": False}
        created = connection.call("POST", "/api/v1/tokens", body)["data"]
        connection.call("POST", "/api/auth/logout")
    return _save_login(
        Login(
            url=connection.url, username=session["username"], token=created["token"], made_here=True
        )
    )


def create_token_name() -> str:
    return f"pkb login on {socket.gethostname()}"[:60]


def log_in_with_token(url: str, token: str, *, made_here: bool = False) -> Login:
    with contextlib.closing(Connection(url, token, 0)) as connection:
        username = connection.call("GET", "/api/v1/me")["data"]["username"]
    return _save_login(
        Login(url=connection.url, username=username, token=token, made_here=made_here)
    )


def revoke_login(login: Login) -> bool:
    """Revoke the token of `login` if it was made here. Return False if the request failed."""
    try:
        if login["made_here"]:
            with contextlib.closing(Connection(login["url"], login["token"], 0)) as connection:
                connection.call("POST", "/api/auth/logout")
    except PkbError as error:
        return error.reason == Reason.UNAUTHENTICATED
    return True


def delete_login() -> None:
    _get_login_path().unlink(missing_ok=True)


def _create_session(url: str, username: str, password: str) -> Any:
    """Log in with the device cookie of `url`, which exempts from other clients' rate limit."""
    url_digest = hashlib.sha256(normalize_server_url(url).encode()).hexdigest()[:16]
    cookie_file = _get_login_path().with_name(f"device-{url_digest}.json")
    saved_cookie = config_store.load_json(cookie_file)
    cookies = SimpleCookie({_DEVICE_COOKIE: saved_cookie} if isinstance(saved_cookie, str) else {})
    account = {"username": username, "password": password}
    with contextlib.closing(Connection(url, "", 0)) as anonymous:
        anonymous.cookies = cookies
        session = anonymous.call("POST", "/api/auth/login", account)
    if _DEVICE_COOKIE in cookies:
        config_store.save_json(cookie_file, cookies[_DEVICE_COOKIE].value)
    return session


def _save_login(login: Login) -> Login:
    config_store.save_json(_get_login_path(), login)
    return login


def _get_login_path() -> Path:
    return config_store.get_config_directory() / "login.json"
