"""`pkb login` through the browser: a session approves a code, and the device redeems its secret.

Only an approval is stored, so an unauthenticated client cannot fill the memory.
"""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from cachetools import TTLCache

from pkb.common.database.engine import Database
from pkb.common.device_codes import derive_device_code
from pkb.errors import PkbError, Reason
from pkb.identity.v1.accounts_pb2 import Actor, CreateTokenRequest
from pkb_identity.authentication import api_tokens
from pkb_identity.authentication.credentials import authenticate
from pkb_identity.authorization.audited_change import require_session_or_operator

APPROVAL_TTL_SECONDS = 60
_MAX_APPROVALS = 10_000


class _Approval(NamedTuple):
    code: str
    # The token is created in this session's name, so that a logout voids the approval.
    session_token: str


class DeviceApprovals:
    def __init__(self, database: Database, clock: Callable[[], float] = time.monotonic) -> None:
        self._database = database
        # By account id: each account has at most one.
        self._approvals = TTLCache[str, _Approval](_MAX_APPROVALS, APPROVAL_TTL_SECONDS, clock)
        self._lock = threading.Lock()

    def approve_device(self, session_token: str, code: str) -> None:
        with self._database.read() as db:
            caller = authenticate(db, session_token)
        require_session_or_operator(caller)
        with self._lock:
            if self._find_account_id(code) not in (None, caller.user_id):
                raise PkbError(
                    Reason.CONFLICT,
                    "device_already_approved",
                    t"Another account has approved this code. Run `pkb login` again.",
                )
            self._approvals[caller.user_id] = _Approval(code, session_token)

    def redeem_device(self, secret: str, token_name: str) -> str:
        """Return a new API token, once, or "" if the code of `secret` is not approved."""
        with self._lock:
            account_id = self._find_account_id(derive_device_code(secret))
            approval = self._approvals.pop(account_id, None) if account_id else None
        if approval is None:
            return ""
        request = CreateTokenRequest(actor=Actor(token=approval.session_token), name=token_name)
        return api_tokens.create_token(self._database, request).token

    def _find_account_id(self, code: str) -> str | None:
        # An entry can expire between the iteration and the lookup.
        return next(
            (key for key in list(self._approvals) if self._approvals.get(key, ("",))[0] == code),
            None,
        )
