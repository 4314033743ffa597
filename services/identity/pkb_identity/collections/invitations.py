"""Invitations: random codes, each of which admits any number of members until it expires."""

import secrets
import time

import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb.common.ids import generate_id
from pkb.common.timestamps import SECONDS_PER_DAY, format_timestamp
from pkb.errors import PkbError, Reason
from pkb.identity.v1.collections_pb2 import (
    CollectionRef,
    CreateInvitationRequest,
    Invitation,
    InvitationRef,
    JoinRequest,
)
from pkb.identity.v1.identity_pb2 import Collection
from pkb_identity.accounts.names import match_exactly
from pkb_identity.authentication.credentials import hash_secret
from pkb_identity.authorization import policy
from pkb_identity.collections import changes, membership, queries
from pkb_identity.tables import READER, invitation_exclusions, invitations

MAX_INVITATIONS = 100


def create_invitation(database: Database, request: CreateInvitationRequest) -> Invitation:
    ref = request.collection
    with (
        changes.audit_collection_change(database, ref.actor, "invitation.create") as change,
        change.open_transaction() as db,
    ):
        collection = changes.get_owned_collection(db, change, ref.collection_id)
        membership.validate_role(request.role)
        now = time.time()
        in_collection = invitations.c.collection_id == collection.id
        db.execute(invitations.delete().where(in_collection, invitations.c.expires_at <= now))
        if len(_fetch_invitations(db, in_collection)) >= MAX_INVITATIONS:
            raise PkbError(
                Reason.CONFLICT,
                "invitation_limit_reached",
                t"A collection has at most {MAX_INVITATIONS} invitations. Revoke one first.",
            )
        invitation_id, code = generate_id(), secrets.token_hex(16)
        expires_at = now + request.expires_in_days * SECONDS_PER_DAY
        db.execute(
            invitations.insert().values(
                id=invitation_id,
                collection_id=collection.id,
                code_hash=hash_secret(code),
                role=request.role,
                created_at=now,
                expires_at=expires_at,
            )
        )
        return Invitation(
            id=invitation_id,
            role=request.role,
            code=code,
            created_at=format_timestamp(now),
            expires_at=format_timestamp(expires_at),
        )


def list_invitations(db: sa.Connection, ref: CollectionRef) -> list[Invitation]:
    collection = changes.read_owned_collection(db, ref)
    return _fetch_invitations(db, invitations.c.collection_id == collection.id)


def revoke_invitation(database: Database, request: InvitationRef) -> None:
    ref = request.collection
    with changes.audit_collection_change(database, ref.actor, "invitation.revoke") as change:

        def delete_invitation(db: sa.Connection) -> None:
            collection = changes.get_owned_collection(db, change, ref.collection_id)
            statement = invitations.delete().where(
                invitations.c.collection_id == collection.id,
                match_exactly(invitations.c.id, request.invitation_id),
            )
            if not db.execute(statement).rowcount:
                raise _create_not_found_error()

        change.call_in_transaction(delete_invitation, use_reserve=True)


def join_collection(database: Database, request: JoinRequest) -> Collection:
    with (
        changes.audit_collection_change(database, request.actor, "member.join") as change,
        change.open_transaction() as db,
    ):
        policy.require_unlimited_scope(change.caller)
        change.target_id = user_id = change.caller.user_id
        query = invitations.select().where(
            invitations.c.code_hash == hash_secret(request.code.strip().lower()),
            invitations.c.expires_at > time.time(),
        )
        if (invitation := db.execute(query).first()) is None:
            raise _create_not_found_error()
        change.collection_id = collection_id = invitation.collection_id
        exclusion = invitation_exclusions.select().filter_by(
            invitation_id=invitation.id, account_id=user_id
        )
        is_excluded = db.execute(exclusion).first() is not None
        role = queries.find_role(db, collection_id, user_id)
        if role is None and is_excluded:
            raise PkbError(
                Reason.FORBIDDEN,
                "invitation_superseded",
                t"The owner ended your access after making this invitation. Ask for a new one.",
            )
        if role is None:
            membership.insert_member(db, collection_id, user_id, invitation.role)
        elif role == READER and not is_excluded:
            membership.set_role(db, collection_id, user_id, invitation.role)
        return policy.get_collection(db, change.caller, collection_id)


def _create_not_found_error() -> PkbError:
    return PkbError(
        Reason.NOT_FOUND,
        "invitation_not_found",
        t"This invitation does not exist, has expired or was revoked. Ask for a new one.",
    )


def _fetch_invitations(db: sa.Connection, condition: sa.ColumnElement[bool]) -> list[Invitation]:
    query = invitations.select().where(condition, invitations.c.expires_at > time.time())
    return [
        Invitation(
            id=row.id,
            role=row.role,
            created_at=format_timestamp(row.created_at),
            expires_at=format_timestamp(row.expires_at),
        )
        for row in db.execute(query.order_by(invitations.c.created_at.desc()))
    ]
