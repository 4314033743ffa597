"""Compares a roster with the existing accounts, and creates the missing ones."""

from collections.abc import Sequence

import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb.identity.v1.roster_pb2 import (
    ImportRosterRequest,
    PreviewRosterRequest,
    Profile,
    RosterEntry,
    RosterPreview,
)
from pkb_identity.accounts import names, profiles, repository
from pkb_identity.audit import log
from pkb_identity.authorization.audited_change import audit_change, identify_actor, require_admin
from pkb_identity.roster import activation, parser
from pkb_identity.tables import LEARNER, NO_PASSWORD

NEW, PENDING, ACTIVE = "new", "pending", "active"
DISABLED, DUPLICATE, NAME_MISMATCH = "disabled", "duplicate", "name_mismatch"


def preview_roster(database: Database, request: PreviewRosterRequest) -> RosterPreview:
    with database.read() as db:
        require_admin(identify_actor(db, request.actor))
    preview = parser.parse_roster(request)
    with database.read() as db:
        _assign_statuses(db, preview.entries)
    return preview


def import_roster(database: Database, request: ImportRosterRequest) -> list[RosterEntry]:
    """A pending account gets a further link, so that those already handed out stay valid."""
    with audit_change(
        database, request.actor, "roster.import", require=require_admin, target_id=""
    ) as change:
        parser.check_member_count(len(request.entries))
        entries = [
            RosterEntry(
                row=entry.row,
                username=names.normalize_username(entry.username),
                display_name=" ".join(entry.display_name.split()),
            )
            for entry in request.entries
        ]
        with change.open_transaction() as db:
            existing = _assign_statuses(db, entries)
            for entry in entries:
                if entry.status == NEW:
                    account = repository.insert_account(db, entry.username, NO_PASSWORD, LEARNER)
                    log.record_operation(db, "account.create", change.caller.user_id, account.id)
                    _enroll_account(db, account.id, entry)
                elif entry.status in (PENDING, ACTIVE):
                    profile = existing[entry.username]
                    entry.display_name = profile.display_name or entry.display_name
                    if profile.role == LEARNER:
                        _enroll_account(db, profile.id, entry)
    return entries


def _enroll_account(db: sa.Connection, account_id: str, entry: RosterEntry) -> None:
    repository.update_columns(db, account_id, display_name=entry.display_name, is_on_roster=True)
    if entry.status != ACTIVE:
        entry.activation_token, entry.expires_at = activation.issue_token(db, account_id)


def _assign_statuses(db: sa.Connection, entries: Sequence[RosterEntry]) -> dict[str, Profile]:
    """Set the status of each entry that has none, and return the existing accounts by username."""
    existing = {profile.username: profile for profile in profiles.list_profiles(db)}
    listed_names: dict[str, str] = {}
    for entry in entries:
        entry.status = entry.status or _compute_status(entry, existing, listed_names)
    return existing


def _compute_status(
    entry: RosterEntry, existing: dict[str, Profile], listed_names: dict[str, str]
) -> str:
    if not (
        names.is_valid_name(entry.username)
        and names.is_valid_name(entry.display_name or entry.username)
    ):
        return parser.INVALID
    if entry.username in listed_names:
        is_same = _is_same_name(listed_names[entry.username], entry.display_name)
        return DUPLICATE if is_same else NAME_MISMATCH
    profile = existing.get(entry.username)
    # Two classes can number their members alike. The link would then open another's account.
    if profile and not _is_same_name(profile.display_name, entry.display_name):
        return NAME_MISMATCH
    listed_names[entry.username] = entry.display_name
    if profile is None:
        return NEW
    return DISABLED if profile.disabled else ACTIVE if profile.activated else PENDING


def _is_same_name(first: str, second: str) -> bool:
    """Ignore letter case and word order. A missing name matches any."""
    first_words, second_words = (
        sorted(names.normalize_username(name.replace(",", " ")).split()) for name in (first, second)
    )
    return not (first and second) or first_words == second_words
