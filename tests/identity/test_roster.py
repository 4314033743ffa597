"""Roster import and activation, in this process, on SQLite and PostgreSQL."""

import time

import pytest
import sqlalchemy as sa

from pkb.errors import PkbError
from pkb.identity.v1 import roster_pb2 as messages
from pkb.identity.v1.accounts_pb2 import AccountRef, Actor
from pkb.identity.v1.identity_pb2 import LoginRequest
from pkb_identity import tables
from pkb_identity.accounts import profiles, purge
from pkb_identity.roster import activation, importer
from testkit.member import PASSWORD
from tests.identity.test_store import OPERATOR, IdentityStore


class RosterStore(IdentityStore):
    def import_members(self, *members, actor=OPERATOR):
        entries = [messages.RosterEntry(username=u, display_name=name) for u, name in members]
        request = messages.ImportRosterRequest(actor=actor, entries=entries)
        return importer.import_roster(self.database, request)

    def create_link(self, account_id):
        request = messages.CreateActivationLinksRequest(actor=OPERATOR, account_ids=[account_id])
        return activation.create_links(self.database, request)[0].activation_token

    def activate(self, token, password=PASSWORD):
        request = messages.ActivateRequest(token=token, login=LoginRequest(password=password))
        return activation.activate_account(self.database, self.hasher, self.login_manager, request)

    def get_profile(self, username):
        return next(p for p in self.read(profiles.list_profiles) if p.username == username)


@pytest.fixture
def store(database):
    return RosterStore(database)


def get_error_code(function, *arguments, **options):
    with pytest.raises(PkbError) as raised:
        function(*arguments, **options)
    return raised.value.error_code


def test_member_has_no_access_until_activation_and_the_link_works_once(store):
    [entry] = store.import_members(("007", "张三"))
    assert entry.activation_token not in store.dump_tables()
    assert [get_error_code(store.login, "007", p) for p in ("", PASSWORD)] == ["login_failed"] * 2
    profile = store.get_profile("007")
    assert (profile.display_name, profile.activated, profile.last_login_at) == ("张三", False, "")

    assert get_error_code(store.activate, entry.activation_token, "short") == (
        "password_length_invalid"
    )
    session = store.activate(entry.activation_token)
    assert store.check_credentials(session.token, store.login("007")) == [True, True]
    assert store.get_profile("007").activated
    assert store.get_profile("007").last_login_at.endswith("Z")
    assert get_error_code(store.activate, entry.activation_token) == "activation_token_invalid"


def test_second_import_keeps_earlier_links_and_opens_no_existing_account(store):
    store.create_account("root", admin=True)
    first = store.import_members(("01", "Ada King"), ("02", "Bo"), ("03", "Cy"), ("04", "Di"))
    store.activate(first[1].activation_token)
    store.update_account(store.get_profile("03").id, disabled=True)
    second = store.import_members(
        *(("01", "KING, Ada"), ("02", "Bo"), ("03", "Cy"), ("04", "Another Person")),
        *(("05", "Ed"), ("05", "Ed"), ("05", "Flo"), ("root", "Root"), ("", "Gus"), ("06", "\0")),
    )
    assert [(entry.status, bool(entry.activation_token)) for entry in second] == [
        *(("pending", True), ("active", False), ("disabled", False), ("name_mismatch", False)),
        *(("new", True), ("duplicate", False), ("name_mismatch", False), ("active", False)),
        *(("invalid", False), ("invalid", False)),
    ]
    assert store.activate(first[0].activation_token).user.username == "01"
    assert get_error_code(store.activate, second[0].activation_token) == "activation_token_invalid"


@pytest.mark.parametrize("event", ["disable", "reset", "replace", "expire"])
def test_link_is_invalid_after(store, event):
    [entry] = store.import_members(("007", ""))
    account_id = store.get_profile("007").id
    if event == "disable":
        store.update_account(account_id, disabled=True)
        store.update_account(account_id, disabled=False)
    elif event == "reset":
        store.update_account(account_id, password=PASSWORD)
    elif event == "replace":
        store.create_link(account_id)
    else:
        with store.database.write() as db:
            db.execute(sa.update(tables.activation_tokens).values(expires_at=time.time()))
    assert get_error_code(store.activate, entry.activation_token) == "activation_token_invalid"


def test_link_for_an_active_account_resets_it_only_when_used(store):
    account_id = store.create_account("ada")
    session, token = store.login("ada"), store.create_link(account_id)
    assert store.check_credentials(session) == [True]
    store.activate(token, "another password")
    assert store.check_credentials(session) == [False]
    assert get_error_code(store.login, "ada") == "login_failed"


def test_only_an_admin_imports_and_no_admin_account_gets_a_link(store):
    admin_id, _ = store.create_account("root", admin=True), store.create_account("ada")
    learner = Actor(token=store.login("ada"))
    assert get_error_code(store.import_members, ("1", ""), actor=learner) == "admin_required"
    assert get_error_code(store.create_link, admin_id) == "activation_not_allowed"
    too_many = [(str(number), "") for number in range(2001)]
    assert get_error_code(store.import_members, *too_many) == "roster_too_many_members"


def test_only_an_admin_session_purges_and_only_a_learner(store):
    admin_id, ada_id = store.create_account("root", admin=True), store.create_account("ada")

    def start_purge(token, account_id):
        request = AccountRef(actor=Actor(token=token), account_id=account_id)
        return purge.start_purge(store.database, request)

    assert [
        get_error_code(start_purge, store.login("ada"), ada_id),
        get_error_code(start_purge, store.create_token(admin_id), ada_id),
        get_error_code(start_purge, store.login("root"), admin_id),
    ] == ["admin_required", "session_required", "admin_account_protected"]
    start_purge(store.login("root"), ada_id)
    assert (store.get_profile("ada").disabled, store.get_profile("ada").being_purged) == (
        True,
        True,
    )
