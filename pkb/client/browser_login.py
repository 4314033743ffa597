"""`pkb login` through the browser. The browser can be on another computer, as with ssh."""

import contextlib
import secrets
import time
from collections.abc import Callable

from pkb.client import login
from pkb.client.transport import Connection
from pkb.common.device_codes import derive_device_code
from pkb.errors import PkbError, Reason

TIMEOUT_MINUTES = 10
_POLL_INTERVAL_SECONDS = 1


def has_single_sign_on(url: str) -> bool:
    with contextlib.closing(Connection(url, "", 0)) as connection:
        try:
            return bool(connection.call("GET", "/api/v1/sso")["data"]["providers"])
        except PkbError:  # The password login reports an unreachable server.
            return False


def log_in_with_browser(url: str, show_link: Callable[[str, str], None]) -> login.Login:
    """Call `show_link` with a link and its code, and save the token once the link is approved."""
    secret = secrets.token_hex(32)
    code, body = derive_device_code(secret), {"secret": secret, "name": login.create_token_name()}
    deadline = time.monotonic() + TIMEOUT_MINUTES * 60
    with contextlib.closing(Connection(url, "", 0)) as connection:

        def fetch_token() -> str | None:
            response = connection.call("POST", "/api/v1/device-logins/token", body)
            token: str | None = response["data"]["token"]
            return token

        token = fetch_token()  # A wrong URL fails before a browser opens.
        show_link(f"{connection.url}/app/#/device/{code}", code)
        while not token:
            if time.monotonic() > deadline:
                raise PkbError(
                    Reason.TIMED_OUT,
                    "browser_login_timed_out",
                    t"The login was not approved within {TIMEOUT_MINUTES} minutes.",
                )
            time.sleep(_POLL_INTERVAL_SECONDS)
            token = fetch_token()
    return login.log_in_with_token(url, token, made_here=True)
