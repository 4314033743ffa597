"""The state of one sign-on. The browser keeps it, signed, so a start costs the server no memory."""

import base64
import hmac
import json
import secrets
import time
from typing import NamedTuple

from pkb.errors import PkbError, Reason

LIFETIME_SECONDS = 900


class Flow(NamedTuple):
    provider: str
    callback_url: str
    # The hash of an activation token, or empty.
    activation_hash: str
    expires_at: float
    state: str
    nonce: str
    code_verifier: str


def create_flow(provider: str, callback_url: str, activation_hash: str) -> Flow:
    state, nonce, code_verifier = (secrets.token_hex(32) for _ in range(3))
    expires_at = time.time() + LIFETIME_SECONDS
    return Flow(provider, callback_url, activation_hash, expires_at, state, nonce, code_verifier)


def encode_flow(flow: Flow, key: str) -> str:
    payload = base64.urlsafe_b64encode(json.dumps(flow).encode()).decode()
    return f"{payload}.{_sign_payload(payload, key)}"


def decode_flow(encoded: str, key: str, state: str) -> Flow:
    """Return the flow if it is authentic and current, and the provider has returned its `state`."""
    payload, _, signature = encoded.partition(".")
    if hmac.compare_digest(signature.encode(), _sign_payload(payload, key).encode()):
        flow = Flow(*json.loads(base64.urlsafe_b64decode(payload)))
        if flow.expires_at > time.time() and hmac.compare_digest(
            flow.state.encode(), state.encode()
        ):
            return flow
    raise PkbError(
        Reason.FORBIDDEN,
        "sign_on_state_invalid",
        t"This sign-on has expired, or was not started in this browser tab. Start again.",
    )


def _sign_payload(payload: str, key: str) -> str:
    return hmac.new(key.encode(), f"sign-on {payload}".encode(), "sha256").hexdigest()
