"""The authorization, transaction and audit row of every change that identity makes."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb.errors import PkbError, Reason, to_pkb_error
from pkb.identity.v1.accounts_pb2 import Actor
from pkb.identity.v1.identity_pb2 import Caller
from pkb_identity.audit import log
from pkb_identity.authentication.credentials import authenticate, require_write_access
from pkb_identity.tables import ADMIN

# The role of the command line, which has no account.
OPERATOR = "operator"


def identify_actor(db: sa.Connection, actor: Actor) -> Caller:
    return Caller(role=OPERATOR) if actor.operator else authenticate(db, actor.token)


def require_session_or_operator(caller: Caller) -> None:
    """Reject API tokens, so that a leaked one cannot obtain permanent access."""
    if not caller.is_session and caller.role != OPERATOR:
        raise PkbError(
            Reason.FORBIDDEN,
            "session_required",
            t"An API token may not do this. Log in with a password.",
        )


def require_admin(caller: Caller) -> None:
    if caller.role not in (ADMIN, OPERATOR):
        raise PkbError(Reason.FORBIDDEN, "admin_required", t"Only an admin may do this.")


def require_operator(caller: Caller) -> None:
    if caller.role != OPERATOR:
        raise PkbError(
            Reason.FORBIDDEN, "operator_required", t"Only the server's operator may do this."
        )


@dataclass
class AuditedChange:
    database: Database
    actor: Actor
    caller: Caller
    actions: tuple[str, ...]
    target_id: str
    collection_id: str | None = None

    @contextlib.contextmanager
    def open_transaction(self) -> Iterator[sa.Connection]:
        with self.database.write() as db:
            # The session may have been revoked while a password was hashed.
            identify_actor(db, self.actor)
            yield db
            self.record_audit_rows(db)

    def call_in_transaction[T](
        self, function: Callable[[sa.Connection], T], *, use_reserve: bool
    ) -> T:
        """With `use_reserve`, a full disk releases reserved space and repeats the transaction.

        That is for changes that revoke access, which a full disk must not prevent.
        """

        def run_transaction() -> T:
            with self.open_transaction() as db:
                return function(db)

        return (
            self.database.call_with_reserve(run_transaction) if use_reserve else run_transaction()
        )

    def record_audit_rows(self, db: sa.Connection, failure_reason: str = "") -> None:
        for action in self.actions:
            log.record_operation(
                db, action, self.caller.user_id, self.target_id, failure_reason, self.collection_id
            )


@contextlib.contextmanager
def audit_change(
    database: Database,
    actor: Actor,
    *actions: str,
    require: Callable[[Caller], None] = require_session_or_operator,
    target_id: str | None = None,
) -> Iterator[AuditedChange]:
    """Authorize `actor` with `require`, and audit `actions` on the account `target_id`.

    A success is audited in the change's transaction, a failure after its rollback. Unauthenticated
    attempts are not audited, because anybody could fill the disk with them. `target_id` defaults to
    the caller's account.
    """
    with database.read() as db:
        caller = identify_actor(db, actor)
    change = AuditedChange(
        database, actor, caller, actions, caller.user_id if target_id is None else target_id
    )
    try:
        require(caller)
        require_write_access(caller)
        yield change
    except Exception as exception:
        with database.write() as db:
            change.record_audit_rows(db, Reason.Name(to_pkb_error(exception).reason).lower())
        raise
