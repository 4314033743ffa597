"""Device cookies, which prove that a client has logged in to an account before.

A cookie lists one token for each recently used account. A token is signed with the account's
salted password hash, so it needs no storage, survives a restart, and expires with the password.
"""

import hmac
import re
import secrets

MAX_TOKENS_PER_COOKIE = 8
_TOKEN = re.compile(r"[0-9a-f]{16}-[0-9a-f]{32}")


def find_token(cookie: str, password_hash: str) -> str | None:
    """Return the token in `cookie` that was issued for `password_hash`."""
    for token in _parse_cookie(cookie):
        if hmac.compare_digest(token, _create_token(token.partition("-")[0], password_hash)):
            return token
    return None


def renew_cookie(cookie: str, password_hash: str) -> str:
    """Return `cookie` with a token for `password_hash` at its start."""
    token = find_token(cookie, password_hash) or _create_token(secrets.token_hex(8), password_hash)
    other_tokens = [other for other in _parse_cookie(cookie) if other != token]
    return ".".join([token, *other_tokens][:MAX_TOKENS_PER_COOKIE])


def _parse_cookie(cookie: str) -> list[str]:
    return list(filter(_TOKEN.fullmatch, cookie.split(".")[:MAX_TOKENS_PER_COOKIE]))


def _create_token(device_id: str, password_hash: str) -> str:
    signature = hmac.new(password_hash.encode(), f"device {device_id}".encode(), "sha256")
    return f"{device_id}-{signature.hexdigest()[:32]}"
