"""The two halves of a single sign-on: before and after the visit to the provider."""

import contextlib
import threading
from collections.abc import Iterator

from pkb.common.database.engine import Database
from pkb.common.settings import Settings
from pkb.errors import PkbError, Reason
from pkb.identity.v1.identity_pb2 import LoginRequest, Session
from pkb.identity.v1.sign_on_pb2 import FinishSignOnRequest, SignOnRedirect, StartSignOnRequest
from pkb_identity.accounts import repository
from pkb_identity.audit import log
from pkb_identity.authentication.credentials import hash_secret
from pkb_identity.authentication.login import LoginManager, create_disabled_error
from pkb_identity.authentication.login_slots import acquire_login_slot
from pkb_identity.roster import activation
from pkb_identity.sign_on import linking
from pkb_identity.sign_on.flow import create_flow, decode_flow, encode_flow
from pkb_identity.sign_on.provider import ExternalIdentity, Provider, create_rejection_error
from pkb_identity.tables import NO_PASSWORD

# Each call to a slow provider occupies a server thread, and `Authenticate` must find a free one.
_MAX_PROVIDER_CALLS = 32
_MAX_SUBJECT_LENGTH = 255


class SignOnManager:
    def __init__(
        self, database: Database, login_manager: LoginManager, settings: Settings, key: str
    ) -> None:
        self._database, self._login_manager = database, login_manager
        self._settings, self._key = settings, key
        self._providers: dict[str, Provider] = {}
        self._call_semaphore = threading.Semaphore(_MAX_PROVIDER_CALLS)

    def start_sign_on(self, request: StartSignOnRequest) -> SignOnRedirect:
        activation_hash = request.activation_token and hash_secret(request.activation_token)
        if activation_hash:
            with self._database.read() as db:
                activation.get_activation(db, activation_hash)
        flow = create_flow(request.provider, request.callback_url, activation_hash)
        with self._acquire_provider(flow.provider) as provider:
            url = provider.create_login_url(flow)
        return SignOnRedirect(url=url, flow=encode_flow(flow, self._key))

    def finish_sign_on(self, request: FinishSignOnRequest) -> Session:
        flow = decode_flow(request.flow, self._key, request.parameters.get("state", ""))
        with self._acquire_provider(flow.provider) as provider:
            identity = provider.validate_response(flow, request.parameters)
        if not (
            0 < len(identity.subject) <= _MAX_SUBJECT_LENGTH and identity.subject.isprintable()
        ):
            raise create_rejection_error("invalid_subject")
        return self._database.call_with_reserve(
            lambda: self.log_in_identity(identity, flow.activation_hash, request.address)
        )

    def log_in_identity(
        self, identity: ExternalIdentity, activation_hash: str, address: str
    ) -> Session:
        """Create a session for `identity`, which its provider has confirmed."""
        may_create = self._settings.sso_create_accounts
        with self._database.write() as db:
            account_id = linking.resolve_account(
                db, identity, activation_hash, may_create=may_create
            )
            if account_id and not repository.get_account(db, account_id).disabled:
                request = LoginRequest(address=address)
                return self._login_manager.create_session(db, account_id, NO_PASSWORD, request)
            log.record_login(
                db, account_id or "", address, "disabled" if account_id else "not_linked"
            )
        if account_id:
            raise create_disabled_error()
        raise PkbError(
            Reason.FORBIDDEN,
            "sign_on_not_linked",
            t"No account here is linked to this identity. Open your activation link first, or ask "
            t"an admin to add you to the roster.",
        )

    @contextlib.contextmanager
    def _acquire_provider(self, name: str) -> Iterator[Provider]:
        with acquire_login_slot(self._call_semaphore, 0):
            if name not in self._providers:
                self._providers[name] = _create_provider(name, self._settings)
            yield self._providers[name]


def _create_provider(name: str, settings: Settings) -> Provider:
    """The imports are lazy, so that a server without single sign-on never loads them."""
    if name == "oidc" and settings.oidc_issuer:
        from pkb_identity.sign_on.oidc import OidcProvider

        return OidcProvider(settings)
    if name == "cas" and settings.cas_url:
        from pkb_identity.sign_on.cas import CasProvider

        return CasProvider(settings)
    raise PkbError(
        Reason.NOT_FOUND, "sign_on_provider_not_found", t"This server has no such sign-on provider."
    )
