"""Decides which account an external identity logs in to, and links it at its first sign-on."""

import secrets

import sqlalchemy as sa

from pkb.errors import PkbError, Reason
from pkb_identity.accounts import names, repository
from pkb_identity.audit import log
from pkb_identity.roster import activation
from pkb_identity.sign_on.provider import ExternalIdentity
from pkb_identity.tables import LEARNER, NO_PASSWORD, accounts, external_identities

_columns = external_identities.c


def resolve_account(
    db: sa.Connection, identity: ExternalIdentity, activation_hash: str, *, may_create: bool
) -> str | None:
    """Return the id of the account, which may be disabled, or None if `identity` has none."""
    linked_id: str | None = db.scalar(
        sa.select(_columns.account_id).where(
            _columns.issuer == identity.issuer, _columns.subject == identity.subject
        )
    )
    if activation_hash:
        if linked_id not in (None, activation.get_activation(db, activation_hash).id):
            raise PkbError(
                Reason.CONFLICT,
                "sign_on_identity_taken",
                t"This sign-on identity already belongs to another account here.",
            )
        return _link_identity(
            db, identity, activation.redeem_token(db, activation_hash, NO_PASSWORD)
        )
    if linked_id:
        return linked_id
    username = names.normalize_username(identity.vouched_username)
    account = db.execute(accounts.select().where(repository.match_username(username))).first()
    if account is None:
        return _link_identity(db, identity, _create_account(db, identity)) if may_create else None
    # A provider can give a former member's number to somebody else, who has another subject.
    has_other_subject = db.scalar(
        sa.select(_columns.subject).where(
            _columns.account_id == account.id, _columns.issuer == identity.issuer
        )
    )
    if account.role != LEARNER or not account.is_on_roster or has_other_subject:
        return None
    return str(account.id) if account.disabled else _link_identity(db, identity, account.id)


def _create_account(db: sa.Connection, identity: ExternalIdentity) -> str:
    username = identity.vouched_username or f"user-{secrets.token_hex(5)}"
    account = repository.insert_account(db, username, NO_PASSWORD, LEARNER)
    display_name = " ".join(identity.display_name.split())[: names.MAX_LENGTH]
    if names.is_valid_name(display_name):
        repository.update_columns(db, account.id, display_name=display_name)
    log.record_operation(db, "account.create", account.id, account.id)
    return account.id


def _link_identity(db: sa.Connection, identity: ExternalIdentity, account_id: str) -> str:
    row = {"issuer": identity.issuer, "subject": identity.subject, "account_id": account_id}
    db.execute(external_identities.insert().values(row))
    # Whoever finds the member's unused link must not be able to take the account over.
    repository.delete_activation_tokens(db, account_id)
    log.record_operation(db, "sso.link", account_id, account_id)
    return account_id
