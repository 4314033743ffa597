"""The audited changes that an admin or the operator makes to an account."""

import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb.errors import PkbError, Reason
from pkb.identity.v1.accounts_pb2 import CreateAccountRequest, UpdateAccountRequest
from pkb.identity.v1.identity_pb2 import Account, Caller
from pkb_identity.accounts import repository
from pkb_identity.authentication.passwords import PasswordHasher
from pkb_identity.authorization.audited_change import (
    OPERATOR,
    audit_change,
    require_admin,
    require_operator,
)
from pkb_identity.tables import (
    ADMIN,
    LEARNER,
    jobs,
)


def require_changeable(db: sa.Connection, caller: Caller, account_id: str) -> None:
    """Only the operator may change an admin's account."""
    if repository.get_account(db, account_id).role == ADMIN and caller.role != OPERATOR:
        raise PkbError(
            Reason.FORBIDDEN,
            "admin_account_protected",
            t"An admin's account is changed with `pkb user`, on the server.",
        )


def create_account(
    database: Database, hasher: PasswordHasher, request: CreateAccountRequest
) -> Account:
    role, require = (ADMIN, require_operator) if request.admin else (LEARNER, require_admin)
    actor = request.actor
    with audit_change(database, actor, "account.create", require=require, target_id="") as change:
        password_hash = hasher.hash_password(request.password)
        with change.open_transaction() as db:
            account = repository.insert_account(db, request.username, password_hash, role)
            change.target_id = account.id
    return account


def update_account(
    database: Database, hasher: PasswordHasher, request: UpdateAccountRequest
) -> Account:
    actions = []
    if request.HasField("disabled"):
        actions.append("account.disable" if request.disabled else "account.enable")
    if request.HasField("password"):
        actions.append("password.reset")
    actor, account_id = request.actor, request.account_id
    with audit_change(
        database, actor, *actions, require=require_admin, target_id=account_id
    ) as change:
        if not actions:
            raise PkbError(
                Reason.INVALID, "account_update_empty", t"Send `disabled` or `password`."
            )
        password_hash = (
            hasher.hash_password(request.password) if request.HasField("password") else None
        )
        return change.call_in_transaction(
            lambda db: _apply_update(db, change.caller, request, password_hash),
            use_reserve=request.disabled,
        )


def _apply_update(
    db: sa.Connection, caller: Caller, request: UpdateAccountRequest, password_hash: str | None
) -> Account:
    account_id = request.account_id
    require_changeable(db, caller, account_id)
    if db.scalar(sa.select(jobs.c.id).where(jobs.c.resource_id == account_id)):
        raise PkbError(Reason.CONFLICT, "account_being_purged", t"This account is being purged.")
    if password_hash:
        repository.update_and_revoke_credentials(db, account_id, password_hash=password_hash)
    if request.disabled:
        repository.update_and_revoke_credentials(db, account_id, disabled=True)
    elif request.HasField("disabled"):
        repository.update_columns(db, account_id, disabled=False)
    return repository.get_account(db, account_id)
