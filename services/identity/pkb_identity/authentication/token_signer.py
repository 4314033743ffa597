"""Download tickets and the setup token. They are signed with the service key, never stored."""

import hmac
import time

import sqlalchemy as sa

from pkb.common.timestamps import format_timestamp
from pkb.errors import PkbError, Reason
from pkb.identity.v1.identity_pb2 import Caller, Ticket
from pkb_identity.audit import log
from pkb_identity.authentication.credentials import authenticate, authenticate_by_id, match_secret
from pkb_identity.tables import accounts, credentials

TICKET_TTL_SECONDS = 60


class TokenSigner:
    def __init__(self, key: str) -> None:
        self._key = key.encode()

    def issue_ticket(self, db: sa.Connection, secret: str, subject: str) -> Ticket:
        authenticate(db, secret)
        credential_id = db.scalar(sa.select(credentials.c.id).where(match_secret(secret)))
        expires_at = int(time.time()) + TICKET_TTL_SECONDS
        claim = f"{credential_id}.{expires_at}"
        ticket = f"{claim}.{self._sign('ticket', claim, subject)}"
        return Ticket(ticket=ticket, expires_at=format_timestamp(expires_at))

    def redeem_ticket(self, db: sa.Connection, ticket: str, subject: str) -> Caller:
        claim, _, signature = ticket.rpartition(".")
        credential_id, _, expires_at = claim.partition(".")
        is_authentic = _compare_constant_time(signature, self._sign("ticket", claim, subject))
        if not is_authentic or int(expires_at) <= time.time():
            raise PkbError(
                Reason.UNAUTHENTICATED,
                "ticket_invalid",
                t"This link has expired. Ask for a new one.",
            )
        return authenticate_by_id(db, credential_id)

    def get_setup_token(self, db: sa.Connection) -> str:
        """Return the token, or an empty string if an account exists.

        It depends on the last operation, so a used token stays invalid if all accounts are purged.
        """
        if db.scalar(sa.select(accounts.c.id).limit(1)):
            return ""
        return self._sign("setup", log.get_last_operation_id(db))[:32]

    def check_setup_token(self, db: sa.Connection, token: str) -> None:
        expected = self.get_setup_token(db)
        if not expected:
            raise PkbError(
                Reason.CONFLICT, "setup_already_complete", t"This server is set up already. Log in."
            )
        if not _compare_constant_time(token, expected):
            raise PkbError(
                Reason.FORBIDDEN,
                "setup_token_invalid",
                t"This link is out of date. Use the one that `pkb serve` printed last.",
            )

    def _sign(self, *parts: str) -> str:
        return hmac.new(self._key, ascii(parts).encode(), "sha256").hexdigest()


def _compare_constant_time(actual: str, expected: str) -> bool:
    return hmac.compare_digest(actual.encode(), expected.encode())
