"""Lists, changes and removes a collection's members, and transfers its ownership."""

import time
from collections.abc import Callable, Sequence

import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb.common.search_limits import MAX_MEMBERSHIPS
from pkb.common.timestamps import format_timestamp
from pkb.errors import PkbError, Reason
from pkb.identity.v1.collections_pb2 import CollectionRef, Member, MemberRef, UpdateMemberRequest
from pkb.identity.v1.identity_pb2 import Collection
from pkb_identity.accounts import repository
from pkb_identity.authorization import policy
from pkb_identity.authorization.audited_change import OPERATOR, AuditedChange, identify_actor
from pkb_identity.collections import changes, erasure, queries
from pkb_identity.tables import (
    EDITOR,
    OWNER,
    READER,
    accounts,
    invitation_exclusions,
    invitations,
    members,
)

# Raises TOO_LARGE if the files of these collections together exceed one user's quota.
QuotaCheck = Callable[[Sequence[str]], object]


def insert_member(db: sa.Connection, collection_id: str, account_id: str, role: str) -> None:
    count_query = sa.select(sa.func.count()).where(members.c.account_id == account_id)
    if db.execute(count_query).scalar_one() >= MAX_MEMBERSHIPS:
        raise PkbError(
            Reason.CONFLICT,
            "membership_limit_reached",
            t"An account has at most {MAX_MEMBERSHIPS} shared collections. "
            t"Leave or delete one first.",
        )
    row = {"collection_id": collection_id, "account_id": account_id, "role": role}
    db.execute(members.insert().values(**row, joined_at=time.time()))


def set_role(db: sa.Connection, collection_id: str, account_id: str, role: str) -> None:
    is_member = queries.match_member(collection_id, account_id)
    db.execute(members.update().where(is_member), {"role": role})


def list_members(db: sa.Connection, ref: CollectionRef) -> list[Member]:
    collection = changes.read_owned_collection(db, ref)
    return _fetch_members(db, members.c.collection_id == collection.id)


def update_member(database: Database, request: UpdateMemberRequest) -> Member:
    """Make a member an editor or a reader."""
    ref = request.member
    with changes.audit_collection_change(database, ref.collection.actor, "member.update") as change:

        def update_role(db: sa.Connection) -> Member:
            collection = changes.get_owned_collection(db, change, ref.collection.collection_id)
            member = _get_member(db, change, collection, ref.user_id)
            _reject_owner(member)
            validate_role(request.role)
            member.role = request.role
            set_role(db, collection.id, member.user_id, member.role)
            if member.role == READER:
                _exclude_from_invitations(db, collection.id, member.user_id, [EDITOR])
            return member

        return change.call_in_transaction(update_role, use_reserve=True)


def transfer_ownership(database: Database, check_quota: QuotaCheck, ref: MemberRef) -> Member:
    actor = ref.collection.actor
    with changes.audit_collection_change(database, actor, "collection.transfer") as change:
        with database.read() as db:
            collection = _authorize_transfer(db, change, ref)
            quota_ids = queries.list_quota_collection_ids(db, ref.user_id)
        # Otherwise an owner could use up a member's quota. The operator sets the quota.
        if change.caller.role != OPERATOR and collection.id not in quota_ids:
            _check_recipient_quota(check_quota, [*quota_ids, collection.id])
        with change.open_transaction() as db:
            collection = _authorize_transfer(db, change, ref)
            if queries.find_role(db, collection.id, ref.user_id) is None:
                insert_member(db, collection.id, ref.user_id, READER)
            set_role(db, collection.id, collection.owner_id, EDITOR)
            set_role(db, collection.id, ref.user_id, OWNER)
            return _get_member(db, change, collection, ref.user_id)


def remove_member(database: Database, eraser: erasure.Eraser, ref: MemberRef) -> None:
    actor, collection_id = ref.collection.actor, ref.collection.collection_id
    with database.read() as db:
        is_leaving = identify_actor(db, actor).user_id == ref.user_id
    action = "member.leave" if is_leaving else "member.remove"
    with changes.audit_collection_change(database, actor, action) as change:

        def delete_member(db: sa.Connection) -> str:
            get_collection = changes.get_collection if is_leaving else changes.get_owned_collection
            collection = get_collection(db, change, collection_id)
            _reject_owner(_get_member(db, change, collection, ref.user_id))
            db.execute(members.delete().where(queries.match_member(collection_id, ref.user_id)))
            if not is_leaving:
                _exclude_from_invitations(db, collection_id, ref.user_id, [EDITOR, READER])
            return erasure.enqueue_member_erasure(db, collection_id, ref.user_id)

        job_id = change.call_in_transaction(delete_member, use_reserve=True)
    eraser.erase_copies_now(collection_id, ref.user_id, job_id)


def validate_role(role: str) -> None:
    if role not in (EDITOR, READER):
        raise PkbError(Reason.INVALID, "member_role_invalid", t"`role` is editor or reader.")


def _authorize_transfer(db: sa.Connection, change: AuditedChange, ref: MemberRef) -> Collection:
    collection_id = ref.collection.collection_id
    if change.caller.role == OPERATOR:
        by_id = {collection.id: collection for collection in queries.list_shared_collections(db)}
        if (collection := by_id.get(collection_id)) is None:
            raise policy.create_not_found_error()
        change.collection_id, change.target_id = collection_id, ref.user_id
    else:
        collection = changes.get_owned_collection(db, change, collection_id)
        _get_member(db, change, collection, ref.user_id)
    if repository.get_account(db, ref.user_id).disabled:
        raise PkbError(
            Reason.CONFLICT,
            "transfer_recipient_disabled",
            t"That account is disabled, so it cannot become the owner.",
        )
    return collection


def _check_recipient_quota(check_quota: QuotaCheck, collection_ids: Sequence[str]) -> None:
    try:
        check_quota(collection_ids)
    except PkbError as error:
        if error.reason != Reason.TOO_LARGE:
            raise
        raise PkbError(
            Reason.TOO_LARGE,
            "transfer_exceeds_quota",
            t"The collection's files do not fit into that member's quota.",
        ) from None


def _get_member(
    db: sa.Connection, change: AuditedChange, collection: Collection, user_id: str
) -> Member:
    """Return the member with `user_id`, and make it the target of `change`."""
    if not (matches := _fetch_members(db, queries.match_member(collection.id, user_id))):
        raise PkbError(Reason.NOT_FOUND, "member_not_found", t"There is no such member.")
    change.target_id = user_id
    return matches[0]


def _reject_owner(member: Member) -> None:
    if member.role == OWNER:
        raise PkbError(
            Reason.CONFLICT,
            "collection_needs_owner",
            t"A collection needs an owner. Transfer it to a member first, or delete it.",
        )


def _exclude_from_invitations(
    db: sa.Connection, collection_id: str, account_id: str, roles: Sequence[str]
) -> None:
    """Keep `account_id` from using the existing invitations that grant one of `roles`."""
    excluded_ids = sa.select(invitation_exclusions.c.invitation_id).filter_by(account_id=account_id)
    rows = sa.select(invitations.c.id, sa.literal(account_id)).where(
        invitations.c.collection_id == collection_id,
        invitations.c.role.in_(roles),
        invitations.c.id.not_in(excluded_ids),
    )
    db.execute(invitation_exclusions.insert().from_select(["invitation_id", "account_id"], rows))


def _fetch_members(db: sa.Connection, condition: sa.ColumnElement[bool]) -> list[Member]:
    rows = db.execute(
        sa.select(
            accounts.c.id.label("user_id"),
            accounts.c.username,
            accounts.c.display_name,
            *members.c["role", "joined_at"],
        )
        .join_from(members, accounts)
        .where(condition)
        .order_by(members.c.role != OWNER, accounts.c.username)
    )
    return [
        Member(**row._asdict() | {"joined_at": format_timestamp(row.joined_at)}) for row in rows
    ]
