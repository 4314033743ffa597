"""Login, logout, creation of the first account, and password changes."""

import time

import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb.common.timestamps import SECONDS_PER_DAY, format_timestamp
from pkb.errors import PkbError, Reason
from pkb.identity.v1.accounts_pb2 import Actor
from pkb.identity.v1.identity_pb2 import ChangePasswordRequest, LoginRequest, Session, SetUpRequest
from pkb_identity import tables
from pkb_identity.accounts import names, repository
from pkb_identity.audit import log
from pkb_identity.authentication import device_cookies, passwords
from pkb_identity.authentication.credentials import (
    authenticate,
    issue_credential,
    match_secret,
    require_write_access,
    revoke_credentials,
)
from pkb_identity.authentication.rate_limiter import LoginRateLimiter
from pkb_identity.authentication.token_signer import TokenSigner
from pkb_identity.authorization.audited_change import audit_change


def create_disabled_error() -> PkbError:
    return PkbError(
        Reason.UNAUTHENTICATED, "account_disabled", t"This account is disabled. Ask an admin."
    )


class LoginManager:
    def __init__(
        self, database: Database, hasher: passwords.PasswordHasher, session_days: float
    ) -> None:
        self._database, self._hasher = database, hasher
        self._session_seconds = session_days * SECONDS_PER_DAY
        self._rate_limiter = LoginRateLimiter()

    def login(self, request: LoginRequest) -> Session:
        verified_hash = self._verify_password(request.username, request.password, request)
        return self._database.call_with_reserve(lambda: self._record_login(request, verified_hash))

    def _record_login(self, request: LoginRequest, verified_hash: str | None) -> Session:
        with self._database.write() as db:
            query = tables.accounts.select().where(repository.match_username(request.username))
            account = db.execute(query).first()
            if account is None:
                failure_reason = "unknown_name"
            elif account.password_hash != verified_hash:  # Or a concurrent reset.
                failure_reason = "wrong_password"
            elif account.disabled:
                failure_reason = "disabled"
            else:
                return self.create_session(db, account.id, account.password_hash, request)
            log.record_login(db, account.id if account else "", request.address, failure_reason)
        if failure_reason == "disabled":  # Revealed only to a caller who knows the password.
            raise create_disabled_error()
        raise PkbError(
            Reason.UNAUTHENTICATED, "login_failed", t"The user name or password is wrong."
        )

    def logout(self, secret: str) -> None:
        self._database.call_with_reserve(lambda: self._revoke_credential(secret))

    def _revoke_credential(self, secret: str) -> None:
        with self._database.write() as db:
            require_write_access(authenticate(db, secret))
            revoke_credentials(db, match_secret(secret))

    def set_up(self, token_signer: TokenSigner, request: SetUpRequest) -> Session:
        with self._database.read() as db:
            token_signer.check_setup_token(db, request.token)
        password_hash = self._hasher.hash_password(request.login.password)
        with self._database.write() as db:
            token_signer.check_setup_token(db, request.token)  # Another setup may have finished.
            admin = repository.insert_account(
                db, request.login.username, password_hash, tables.ADMIN
            )
            log.record_operation(db, "account.create", admin.id, admin.id)
            return self.create_session(db, admin.id, password_hash, request.login)

    def change_password(self, request: ChangePasswordRequest) -> str:
        """Revoke every other credential of the account, and return the new device cookie."""
        with audit_change(self._database, Actor(token=request.token), "password.change") as change:
            user = change.caller
            if not self._verify_password(user.username, request.current_password, request):
                # Not UNAUTHENTICATED, which tells a client that its session has expired.
                raise PkbError(
                    Reason.FORBIDDEN, "current_password_wrong", t"The current password is wrong."
                )
            password_hash = self._hasher.hash_password(request.new_password)
            with change.open_transaction() as db:
                repository.update_columns(db, user.user_id, password_hash=password_hash)
                is_own = tables.credentials.c.account_id == user.user_id
                revoke_credentials(db, is_own, ~match_secret(request.token))
                repository.delete_activation_tokens(db, user.user_id)
        return device_cookies.renew_cookie(request.device_cookie, password_hash)

    def _verify_password(
        self, username: str, password: str, request: LoginRequest | ChangePasswordRequest
    ) -> str | None:
        """Return the stored hash of `username` if `password` matches it, and otherwise None."""
        with self._database.read() as db:
            query = sa.select(tables.accounts.c.password_hash).where(
                repository.match_username(username)
            )
            stored_hash: str | None = db.scalar(query)
        device_token = device_cookies.find_token(
            request.device_cookie, stored_hash or self._hasher.dummy_hash
        )
        # Keyed by the hash, so that a password reset clears the rate limit.
        rate_limit_key = (
            stored_hash or names.normalize_username(username),
            device_token or request.address,
        )
        self._rate_limiter.check_limit(*rate_limit_key)
        with self._hasher.acquire_slot():
            # Recorded inside the slot, so that queued valid logins do not rate-limit each other.
            self._rate_limiter.record_attempt(*rate_limit_key)
            if not passwords.verify_password(stored_hash or self._hasher.dummy_hash, password):
                return None
            self._rate_limiter.reset_attempts(*rate_limit_key)
        return stored_hash or None

    def create_session(
        self, db: sa.Connection, account_id: str, password_hash: str, request: LoginRequest
    ) -> Session:
        """An empty `password_hash`, as for single sign-on, renews no device cookie."""
        expires_at = time.time() + self._session_seconds
        secret = issue_credential(db, account_id, expires_at=expires_at)
        log.record_login(db, account_id, request.address)
        repository.update_columns(db, account_id, last_login_at=time.time())
        return Session(
            token=secret,
            expires_at=format_timestamp(expires_at),
            user=repository.get_account(db, account_id),
            device_cookie=password_hash
            and device_cookies.renew_cookie(request.device_cookie, password_hash),
        )
