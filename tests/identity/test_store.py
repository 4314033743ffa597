"""Identity's logic, in this process, on SQLite and PostgreSQL."""

import contextlib
import errno
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import argon2
import pytest
import sqlalchemy as sa

from pkb.common.disk_reserve import RESERVE_FILE
from pkb.common.jobs.runner import RetryLater
from pkb.common.jobs.table import Job
from pkb.errors import PkbError, Reason
from pkb.identity.v1 import accounts_pb2 as messages
from pkb.identity.v1.identity_pb2 import ChangePasswordRequest, LoginRequest, SetUpRequest
from pkb_identity import tables
from pkb_identity.accounts import changes, purge, repository
from pkb_identity.audit import log, retention
from pkb_identity.authentication import api_tokens, passwords
from pkb_identity.authentication.credentials import CallerCache
from pkb_identity.authentication.login import LoginManager
from pkb_identity.authentication.token_signer import TokenSigner
from testkit.member import PASSWORD
from testkit.polling import wait_until

OPERATOR = messages.Actor(operator=True)


class IdentityStore:
    def __init__(self, database):
        self.database, self.hasher = database, passwords.PasswordHasher()
        self.login_manager, self.token_signer = (
            LoginManager(database, self.hasher, 14),
            TokenSigner("key"),
        )
        self.caller_cache = CallerCache(database)

    def create_account(self, name, actor=OPERATOR, **options):
        request = messages.CreateAccountRequest(
            actor=actor, username=name, password=PASSWORD, **options
        )
        return changes.create_account(self.database, self.hasher, request).id

    def update_account(self, account_id, **change):
        request = messages.UpdateAccountRequest(actor=OPERATOR, account_id=account_id, **change)
        return changes.update_account(self.database, self.hasher, request)

    def login(self, name, password=PASSWORD):
        request = LoginRequest(username=name, password=password, address="192.0.2.1")
        return self.login_manager.login(request).token

    def create_token(self, account_id):
        request = messages.CreateTokenRequest(actor=OPERATOR, account_id=account_id, name="agent")
        return api_tokens.create_token(self.database, request).token

    def read(self, function, *arguments):
        with self.database.read() as db:
            return function(db, *arguments)

    def check_credentials(self, *secrets):
        return [get_outcome(self.caller_cache.authenticate, secret) == "OK" for secret in secrets]

    def query_audit_log(self, list_rows, **filters):
        return self.read(list_rows, messages.AuditQuery(**{"page": 1, "page_size": 50} | filters))

    def dump_tables(self):
        with self.database.read() as db:
            return str([db.execute(t.select()).all() for t in tables.metadata.sorted_tables])


@pytest.fixture
def store(database, monkeypatch):
    monkeypatch.setattr(passwords, "_ARGON2", argon2.PasswordHasher(1, 256, 1))
    return IdentityStore(database)


def get_outcome(function, *arguments):
    try:
        function(*arguments)
    except PkbError as error:
        return Reason.Name(error.reason)
    return "OK"


def run_concurrently(function, arguments):
    with ThreadPoolExecutor(len(arguments)) as pool:
        return sorted(pool.map(lambda argument: get_outcome(function, argument), arguments))


def test_usernames_are_unique_after_normalization(store):
    assert run_concurrently(store.create_account, ["Ada", "ADA", " ada ", "ａｄａ"]) == [
        "CONFLICT"
    ] * 3 + ["OK"]
    store.create_account("张三")
    assert store.check_credentials(store.login("aDa"), store.login("张三")) == [True, True]
    assert (
        run_concurrently(store.create_account, ["", "a\0b", "x" * 65, "ad\u200ba"])
        == ["INVALID"] * 4
    )
    assert (
        get_outcome(store.login, "a\0b") == get_outcome(store.login, "x" * 999) == "UNAUTHENTICATED"
    )


def test_password_change_reset_and_disable_revoke_the_expected_credentials(store):
    ada = store.create_account("ada")
    store.create_account("bo")
    current_session, other_session, api_token = (
        store.login("ada"),
        store.login("ada"),
        store.create_token(ada),
    )
    bo = store.login("bo")
    assert not any(
        secret in store.dump_tables() for secret in (current_session, api_token, PASSWORD)
    )
    assert store.check_credentials(current_session, other_session, api_token) == [True, True, True]

    change = ChangePasswordRequest(
        token=current_session, current_password=PASSWORD, new_password="my own one"
    )
    store.login_manager.change_password(change)
    assert store.check_credentials(current_session, other_session, api_token) == [
        True,
        False,
        False,
    ]

    api_token = store.create_token(ada)
    store.update_account(ada, password=PASSWORD)
    assert store.check_credentials(current_session, api_token) == [False, False]

    current_session, api_token = store.login("ada"), store.create_token(ada)
    store.update_account(ada, disabled=True)
    assert get_outcome(store.login, "ada") == "UNAUTHENTICATED"
    store.update_account(ada, disabled=False)
    assert store.check_credentials(current_session, api_token, store.login("ada"), bo) == [
        False,
        False,
        True,
        True,
    ]


def test_parallel_logins_get_8_attempts_and_a_reset_clears_the_rate_limit(store):
    ada = store.create_account("ada")
    assert run_concurrently(store.login, ["ada"] * 20) == ["OK"] * 20
    for name in ("ada", "nobody"):
        outcomes = run_concurrently(
            lambda username: store.login(username, "a guess"), [name, name.upper()] * 10
        )
        assert outcomes == ["RATE_LIMITED"] * 12 + ["UNAUTHENTICATED"] * 8
    assert get_outcome(store.login, "ada") == "RATE_LIMITED"
    store.update_account(ada, password=PASSWORD)
    assert get_outcome(store.login, "ada") == "OK"


def test_unknown_username_is_hashed_and_a_concurrent_reset_fails_the_login(store, monkeypatch):
    # The reset hashes while the login holds a slot, and a small machine has only one.
    monkeypatch.setattr(
        passwords.PasswordHasher, "acquire_slot", lambda self: contextlib.nullcontext()
    )
    ada, hash_prefixes, verify_password = store.create_account("ada"), [], passwords.verify_password

    def reset_and_verify(stored, password):
        hash_prefixes.append(stored[:9])
        store.update_account(ada, password="another password")
        return verify_password(stored, password)

    monkeypatch.setattr(passwords, "verify_password", reset_and_verify)
    assert (
        get_outcome(store.login, "ada") == get_outcome(store.login, "nobody") == "UNAUTHENTICATED"
    )
    assert hash_prefixes == ["$argon2id"] * 2


def test_hasher_bounds_concurrency_queue_length_and_queue_time(monkeypatch):
    monkeypatch.setattr(passwords, "_MAX_CONCURRENT_HASHES", 2)
    monkeypatch.setattr(passwords, "_MAX_PENDING_HASHES", 5)
    hasher, started_hashes, release_event = passwords.PasswordHasher(), [], threading.Event()

    def hash_slowly():
        with hasher.acquire_slot():
            started_hashes.append(True)
            release_event.wait()

    with ThreadPoolExecutor(6) as pool:
        logins = [pool.submit(get_outcome, hash_slowly) for _ in range(6)]
        wait_until(lambda: any(login.done() for login in logins) and len(started_hashes) >= 2)
        active_count = len(started_hashes)
        release_event.set()
    assert active_count == 2
    assert sorted(login.result() for login in logins) == ["OK"] * 5 + ["RATE_LIMITED"]

    monkeypatch.setattr(passwords, "_QUEUE_TIMEOUT_SECONDS", 0.01)
    with hasher.acquire_slot(), hasher.acquire_slot():
        assert get_outcome(hash_slowly) == "RATE_LIMITED"


def test_setup_token_creates_one_admin_and_cannot_be_reused(store):
    def set_up(name, token):
        login = LoginRequest(username=name, password=PASSWORD)
        store.login_manager.set_up(store.token_signer, SetUpRequest(token=token, login=login))

    token = store.read(store.token_signer.get_setup_token)
    assert get_outcome(set_up, "eve", "") == get_outcome(set_up, "eve", "猜") == "FORBIDDEN"
    assert run_concurrently(lambda name: set_up(name, token), "abcdef") == ["CONFLICT"] * 5 + ["OK"]
    assert [account.role for account in store.read(repository.list_accounts)] == ["admin"]
    with store.database.write() as db:
        db.execute(tables.accounts.delete())
    assert get_outcome(set_up, "eve", token) == "FORBIDDEN"


def test_ticket_is_bound_to_its_subject_and_session_and_expires_after_60_seconds(
    store, monkeypatch
):
    def redeem(ticket, subject="file"):
        return get_outcome(store.read, store.token_signer.redeem_ticket, ticket, subject)

    store.create_account("ada")
    session = store.login("ada")
    ticket = store.read(store.token_signer.issue_ticket, session, "file").ticket
    assert redeem(ticket) == "OK"
    extended_ticket = ticket.replace(".", ".9", 1)
    assert {redeem(ticket, "other"), redeem(extended_ticket), redeem("票")} == {"UNAUTHENTICATED"}
    assert store.check_credentials(ticket) == [False]
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda later=time.time() + 61: later)  # noqa: B008
        assert redeem(ticket) == "UNAUTHENTICATED"
    store.login_manager.logout(session)
    assert redeem(ticket) == "UNAUTHENTICATED"


def test_failed_audit_write_rolls_back_the_change_and_is_audited_as_a_failure(store, monkeypatch):
    record = log.record_operation

    def fail_on_success_row(db, action, actor_id, target_id, failure, collection_id):
        record(db, action, actor_id, target_id, failure, collection_id)
        assert failure

    monkeypatch.setattr(log, "record_operation", fail_on_success_row)
    with pytest.raises(AssertionError):
        store.create_account("ada")
    assert store.read(repository.list_accounts) == []
    rows = store.query_audit_log(log.list_operations).items
    assert [(row.result, row.reason) for row in rows] == [("failure", "internal")]


@pytest.mark.parametrize("action", ["logout", "revoke", "disable", "purge"])
def test_revocation_uses_the_reserve_on_a_full_disk(store, store_settings, action):
    account_id = store.create_account("ada")
    secret = store.create_token(account_id)
    reserve = store_settings.root / RESERVE_FILE
    reserve.write_bytes(bytes(1 << 20))

    @sa.event.listens_for(store.database.engine, "commit")
    def fail_until_space_is_released(connection):
        if store.database.is_writing() and reserve.stat().st_size == 1 << 20:
            connection.connection.rollback()
            raise OSError(errno.ENOSPC, "No space left on device")

    revoke_request = messages.RevokeTokenRequest(actor=OPERATOR, token_id=secret)
    purge_request = messages.AccountRef(actor=OPERATOR, account_id=account_id)
    {
        "logout": lambda: store.login_manager.logout(secret),
        "revoke": lambda: api_tokens.revoke_token(store.database, revoke_request),
        "disable": lambda: store.update_account(account_id, disabled=True),
        "purge": lambda: purge.start_purge(store.database, purge_request),
    }[action]()
    assert store.check_credentials(secret) == [False]
    assert reserve.stat().st_size < 1 << 20
    assert store.query_audit_log(log.list_operations, result="failure").total == 0


def test_audit_log_is_filtered_and_paginated(store):
    store.create_account("ada")
    store.update_account(store.create_account("bo"), disabled=True)
    store.login("ada")
    middle = time.time()
    for name, password in (("ada", "wrong"), ("bo", PASSWORD), ("my secret", "")):
        get_outcome(store.login, name, password)

    def list_logins(**filters):
        page = store.query_audit_log(log.list_logins, **filters)
        return page.total, [f"{row.username}/{row.reason}" for row in page.items]

    assert list_logins(page_size=3) == (4, ["/unknown_name", "bo/disabled", "ada/wrong_password"])
    assert list_logins(page_size=3, page=2) == (4, ["ada/"])
    assert list_logins(username="ADA", result="failure") == (1, ["ada/wrong_password"])
    assert (
        list_logins(until=middle)[0],
        list_logins(since=middle)[0],
        list_logins(username="\0")[0],
    ) == (1, 3, 0)
    rows = store.query_audit_log(log.list_operations, username="bo", action="account.disable").items
    assert [(row.via, row.actor, row.target) for row in rows] == [("command_line", "", "bo")]
    assert "my secret" not in store.dump_tables()


def test_only_the_operator_lists_all_tokens_and_an_empty_id_is_no_account(store):
    for username in ("ada", "bo"):
        store.create_token(store.create_account(username, admin=True))
    tokens = store.read(api_tokens.list_all_tokens, OPERATOR)
    assert {token.username for token in tokens} == {"ada", "bo"}
    admin = messages.Actor(token=store.login("ada"))
    assert get_outcome(store.read, api_tokens.list_all_tokens, admin) == "FORBIDDEN"
    no_account = messages.AccountRef(actor=OPERATOR)
    assert get_outcome(store.read, api_tokens.list_tokens, no_account) == "NOT_FOUND"


def test_audit_name_filter_matches_a_literal_substring(store):
    for name in ("ada", "adam", "a_b", "张三丰"):
        store.create_account(name)
        store.login(name)
    expected = {"DA": {"ada", "adam"}, "三": {"张三丰"}, "_": {"a_b"}, "%": set(), "/": set()}
    for substring, usernames in expected.items():
        logins = store.query_audit_log(log.list_logins, username=substring).items
        operations = store.query_audit_log(log.list_operations, username=substring).items
        assert {row.username for row in logins} == {row.target for row in operations} == usernames


def test_audit_rows_and_sessions_expire_but_api_tokens_do_not(store, monkeypatch):
    api_token = store.create_token(store.create_account("ada"))
    old = [store.login("ada") for _ in range(5)]
    assert store.check_credentials(old[0]) == [True]
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 91 * 86_400)
    assert store.check_credentials(old[0]) == [False]
    monkeypatch.setattr(retention, "BATCH_SIZE", 2)
    assert store.check_credentials(api_token, store.login("ada")) == [True, True]
    retention.delete_expired_rows(store.database, 90, threading.Event())
    with store.database.read() as db:
        checked_tables = (tables.logins, tables.operations, tables.credentials)
        assert [db.scalar(sa.select(sa.func.count()).select_from(t)) for t in checked_tables] == [
            1,
            0,
            2,
        ]


def test_purge_waits_for_every_service_and_then_erases_all_account_data(store, store_settings):
    ada, purged_ids = store.create_account("ada lovelace", admin=True), []
    session = store.login("ada lovelace")
    store.create_account("bo", messages.Actor(token=session))

    def raise_unavailable(_):
        raise PkbError(Reason.UNAVAILABLE, "purge_pending", t"Not yet.")

    request = messages.AccountRef(actor=OPERATOR, account_id=ada)
    job = Job(purge.start_purge(store.database, request).id, ada, purge.JOB_KIND, ada, 0, 1, 0)
    assert purge.start_purge(store.database, request).id == job.id
    with store.database.write() as db:
        tables.jobs.update_if_status(db, job.id, "queued", status="running")
    with pytest.raises(RetryLater):
        list(purge.run_purge(store.database, [raise_unavailable, purged_ids.append], job))
    assert (purged_ids, store.check_credentials(session)) == ([ada], [False])
    assert get_outcome(lambda: store.update_account(ada, disabled=False)) == "CONFLICT"

    list(purge.run_purge(store.database, [purged_ids.append], job))
    files = b"".join(path.read_bytes() for path in store_settings.root.glob("pkb.db*"))
    for trace in (ada, "lovelace", "192.0.2.1"):
        assert trace not in store.dump_tables() and trace.encode() not in files
    assert store.query_audit_log(log.list_operations, username="bo").total == 1
