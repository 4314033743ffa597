"""Clients that share one address, as behind `ssh -L`."""

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pkb_identity.authentication import device_cookies
from testkit.member import PASSWORD
from tests.support.commands import run_cli


def post_login(server, user, password, cookie="", path="/api/v1/login"):
    return httpx.post(
        server.url + path,
        json={"username": user.name, "password": password},
        headers={"Cookie": f"pkb_device={cookie}"},
        timeout=120,
        trust_env=False,
        verify=False,
    )


def exhaust_rate_limit(server, user, cookie=""):
    statuses = [post_login(server, user, "wrong", cookie).status_code for _ in range(9)]
    assert statuses == [401] * 8 + [429]


@pytest.mark.parametrize("path", ["/api/v1/login", "/api/auth/login"])
def test_known_device_logs_in_while_its_address_is_rate_limited(server, ada, bo, path):
    response = post_login(server, ada, PASSWORD, path=path)
    assert "HttpOnly" in response.headers["set-cookie"]
    cookie = response.cookies["pkb_device"]
    # A second account on the same device keeps the first one's token.
    cookie = post_login(server, bo, PASSWORD, cookie, path).cookies["pkb_device"]
    exhaust_rate_limit(server, ada)
    assert post_login(server, ada, PASSWORD, cookie, path).status_code == 200
    for invalid_cookie in ("", bo.http.cookies["pkb_device"], "0" * 16 + "-" + "0" * 32):
        assert post_login(server, ada, PASSWORD, invalid_cookie, path).status_code == 429


def test_each_device_has_its_own_rate_limit(server, ada):
    other_cookie = post_login(server, ada, PASSWORD).cookies["pkb_device"]
    exhaust_rate_limit(server, ada, cookie=ada.http.cookies["pkb_device"])
    assert post_login(server, ada, PASSWORD, other_cookie).status_code == 200
    assert post_login(server, ada, PASSWORD).status_code == 200


def test_password_change_invalidates_the_cookies_of_other_devices(server, ada):
    other_cookie = post_login(server, ada, PASSWORD).cookies["pkb_device"]
    exhaust_rate_limit(server, ada)
    change = {"currentPassword": PASSWORD, "newPassword": "a new password"}
    cookie = ada.http.post("/api/v1/me/password", json=change).cookies["pkb_device"]
    exhaust_rate_limit(server, ada)
    assert post_login(server, ada, "a new password", other_cookie).status_code == 429
    assert post_login(server, ada, "a new password", cookie).status_code == 200


def test_pkb_login_keeps_its_device_cookie_after_logout(server, ada, tmp_path):
    known_device, new_device = ({"HOME": str(tmp_path / name)} for name in ("known", "new"))
    command = ("login", server.url, "-u", ada.name, "--password-stdin")
    run_cli(known_device, *command, stdin=f"{PASSWORD}\n")
    run_cli(known_device, "logout")
    exhaust_rate_limit(server, ada)
    assert "Too many" in run_cli(new_device, *command, stdin=f"{PASSWORD}\n", status=1).last_line
    run_cli(known_device, *command, stdin=f"{PASSWORD}\n")


@given(st.text(), st.lists(st.sampled_from("abcdefghijkl"), min_size=1, max_size=40))
def test_cookie_holds_the_8_most_recent_accounts(cookie, password_hashes):
    for password_hash in password_hashes:
        cookie = device_cookies.renew_cookie(cookie, password_hash)
    expected = set(list(dict.fromkeys(reversed(password_hashes)))[:8])
    assert {key for key in "abcdefghijkl" if device_cookies.find_token(cookie, key)} == expected
