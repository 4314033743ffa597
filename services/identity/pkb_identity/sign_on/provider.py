"""What the OpenID Connect and CAS clients have in common."""

import logging
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from pkb.errors import PkbError, Reason
from pkb_identity.sign_on.flow import Flow

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10


class ExternalIdentity(NamedTuple):
    issuer: str
    subject: str
    # The value of the claim that the operator has named, or empty.
    vouched_username: str
    # Only ever displayed, since users may choose it.
    display_name: str


class Provider(Protocol):
    def create_login_url(self, flow: Flow) -> str:
        """An activation asks for the password again: the browser may be shared."""

    def validate_response(self, flow: Flow, parameters: Mapping[str, str]) -> ExternalIdentity:
        """Redeem the code or ticket in the callback's `parameters` at the provider."""


def create_rejection_error(cause: str) -> PkbError:
    """`cause` is the protocol's error code. It may come from a crafted link, so it is no prose."""
    cause = cause if cause.isascii() and cause.isidentifier() and len(cause) <= 40 else "unknown"
    return PkbError(
        Reason.FORBIDDEN,
        "sign_on_rejected",
        t"The sign-on provider did not confirm this login ({cause}). Start again.",
    )


def create_unavailable_error(error: Exception) -> PkbError:
    cause = type(error).__name__
    log.warning("sign-on provider unavailable", exc_info=error)
    return PkbError(
        Reason.UNAVAILABLE,
        "sign_on_provider_unavailable",
        t"The sign-on provider gave no valid response ({cause}). Try again, or tell the operator.",
    )
