"""Validates the TLS files, since gRPC and uvicorn report only that they cannot listen."""

import ssl
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

from pkb.common.certificates import load_certificate
from pkb.common.settings import ENV_PREFIX, Settings
from pkb.errors import PkbError, Reason

_EXPIRY_WARNING_PERIOD = timedelta(days=14)


def validate_key_pair(settings: Settings) -> None:
    """Raise unless the certificate and the key are both unset, or match."""
    certificate, key = settings.tls_certificate, settings.tls_key
    if not (certificate or key):
        return
    if not (certificate and key):
        raise PkbError(
            Reason.INVALID,
            "tls_key_pair_incomplete",
            t"Bad setting. Set both PERSONAL_KB_TLS_CERTIFICATE and PERSONAL_KB_TLS_KEY, or "
            t"neither.",
        )
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise PkbError(
            Reason.INVALID,
            "tls_certificate_invalid",
            t"PERSONAL_KB_TLS_CERTIFICATE and PERSONAL_KB_TLS_KEY must be a PEM certificate and "
            t"its key, without a password: {error.strerror}.",
        ) from None


def list_certificate_warnings(settings: Settings) -> list[str]:
    """Return the reasons for which clients reject the validated certificate, now or soon."""
    if settings.tls_certificate is None:
        return []
    certificate, warnings = load_certificate(settings.tls_certificate), []
    remaining_time = certificate.expiry_time - datetime.now(UTC)
    if remaining_time < _EXPIRY_WARNING_PERIOD:
        verb = "expires" if remaining_time > timedelta() else "expired"
        warnings.append(
            f"The certificate {verb} on {certificate.expiry_time:%Y-%m-%d}. "
            "Renew it, and restart the server."
        )
    public_host = urlsplit(settings.public_url or "").hostname
    if not certificate.hosts:
        warnings.append("The certificate has no subjectAltName, which clients require.")
    elif public_host and not certificate.covers_host(public_host):
        warnings.append(
            f"The certificate is for {', '.join(certificate.hosts)}, but {ENV_PREFIX}PUBLIC_URL "
            f"has {public_host}."
        )
    return warnings
