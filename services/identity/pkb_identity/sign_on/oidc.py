"""OpenID Connect: the authorization code flow with PKCE. It is imported at the first sign-on."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import (
    BaseApp,
    FrameworkIntegration,
    OAuth2Mixin,
    OpenIDMixin,
)
from authlib.integrations.httpx_client import OAuth2Client
from joserfc.errors import JoseError

from pkb.common.hosts import is_local_destination
from pkb.common.settings import Settings
from pkb_identity.sign_on.flow import Flow
from pkb_identity.sign_on.provider import (
    TIMEOUT_SECONDS,
    ExternalIdentity,
    create_rejection_error,
    create_unavailable_error,
)


class _Application(OAuth2Mixin[httpx2.Response], OpenIDMixin, BaseApp[httpx2.Response]):
    client_cls = OAuth2Client


class OidcProvider:
    def __init__(self, settings: Settings) -> None:
        issuer, secret = str(settings.oidc_issuer), settings.oidc_client_secret
        self._username_claim = settings.oidc_username_claim
        self._client_options: dict[str, Any] = {
            "scope": f"openid {settings.oidc_scopes}",
            "code_challenge_method": "S256",
            "timeout": TIMEOUT_SECONDS,
        }
        if is_local_destination(httpx2.URL(issuer).host):
            # As in `pkb.common.http_client`, loopback bypasses the environment's proxy.
            self._client_options["mounts"] = dict.fromkeys(("all://", "http://", "https://"))
        self._issuer, self._client_id = issuer, settings.oidc_client_id
        self._client_secret = secret and secret.get_secret_value()
        self._application: _Application | None = None

    def create_login_url(self, flow: Flow) -> str:
        options = {"prompt": "login"} if flow.activation_hash else {}
        with _translate_errors():
            redirect = self._get_application().create_authorization_url(
                flow.callback_url,
                state=flow.state,
                nonce=flow.nonce,
                code_verifier=flow.code_verifier,
                **options,
            )
        return str(redirect["url"])

    def validate_response(self, flow: Flow, parameters: Mapping[str, str]) -> ExternalIdentity:
        if not parameters.get("code"):
            raise create_rejection_error(parameters.get("error", "code_missing"))
        with _translate_errors():
            application = self._get_application()
            token = application.fetch_access_token(
                flow.callback_url,
                grant_type="authorization_code",
                code=parameters["code"],
                code_verifier=flow.code_verifier,
            )
            id_claims = application.parse_id_token(token, flow.nonce)
            if id_claims is None:
                raise create_rejection_error("id_token_missing")
            claims: Mapping[str, Any] = id_claims
            # Many providers put only the subject into the ID token.
            is_claim_missing = self._username_claim and self._username_claim not in claims
            if is_claim_missing and "userinfo_endpoint" in application.server_metadata:
                claims = application.userinfo(token={**token, "userinfo": id_claims})
        return ExternalIdentity(
            id_claims["iss"],
            str(id_claims["sub"]),
            self._get_vouched_username(claims),
            str(claims.get("name") or ""),
        )

    def _get_vouched_username(self, claims: Mapping[str, Any]) -> str:
        value = claims.get(self._username_claim) if self._username_claim else None
        if self._username_claim == "email" and claims.get("email_verified") not in (True, "true"):
            return ""
        return str(value) if type(value) in (str, int) else ""

    def _get_application(self) -> _Application:
        """Read the provider's metadata at first use, so that its outage never blocks a start."""
        if self._application is None:
            application = _Application(
                FrameworkIntegration("oidc"),
                client_id=self._client_id,
                client_secret=self._client_secret,
                server_metadata_url=f"{self._issuer}/.well-known/openid-configuration",
                client_kwargs=self._client_options,
            )
            methods = application.load_server_metadata().get(
                "token_endpoint_auth_methods_supported", ["client_secret_basic"]
            )
            if self._client_secret and "client_secret_basic" not in methods:
                application.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
            self._application = application
        return self._application


@contextlib.contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except (AuthlibBaseError, JoseError) as error:
        raise create_rejection_error(str(error.error)) from error
    except (httpx2.HTTPError, ValueError, RuntimeError) as error:
        raise create_unavailable_error(error) from error
