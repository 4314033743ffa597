"""Host names and IP addresses that refer to this machine."""

import ipaddress
import socket


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_local_destination(host: str) -> bool:
    """Return whether a request to `host` stays on this machine, and so must not use a proxy.

    That includes the wildcard address, which servers print at startup, and forms such as 127.1.
    """
    host = host.strip("[]").lower().removesuffix(".")
    if host.rpartition(".")[2] == "localhost":
        return True
    try:
        address = ipaddress.ip_address(host if ":" in host else socket.inet_aton(host))
    except ValueError, OSError:
        return False
    return address.is_loopback or address.is_unspecified


def to_connect_address(address: str) -> str:
    """Return the listen `address` with a wildcard host replaced by loopback."""
    host, _, port = address.rpartition(":")
    return f"{ {'0.0.0.0': '127.0.0.1', '[::]': '[::1]'}.get(host, host) }:{port}"
