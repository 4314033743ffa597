"""Reads the gateway's TLS certificate."""

import functools
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path


@dataclass(frozen=True)
class Certificate:
    # The subject's alternative names: host names in lower case, then IP addresses.
    hosts: tuple[str, ...]
    expiry_time: datetime

    def covers_host(self, host: str) -> bool:
        """`host` has no brackets. A wildcard name stands for one label."""
        return host in self.hosts or f"*.{host.partition('.')[2]}" in self.hosts


@functools.cache
def load_certificate(path: Path) -> Certificate:
    """Return the first certificate of the PEM file `path`. A process reads it once."""
    from cryptography import x509  # Slow to import, and unused without TLS.

    certificate = x509.load_pem_x509_certificate(path.read_bytes())
    try:
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except x509.ExtensionNotFound:
        return Certificate((), certificate.not_valid_after_utc)
    hosts = [name.lower() for name in names.get_values_for_type(x509.DNSName)]
    hosts += map(str, names.get_values_for_type(x509.IPAddress))
    return Certificate(tuple(hosts), certificate.not_valid_after_utc)
