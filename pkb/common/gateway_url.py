"""The URLs of a gateway, derived from its listen address and its certificate."""

import ipaddress
import socket
from pathlib import Path

from pkb.common.certificates import load_certificate
from pkb.common.hosts import is_loopback, to_connect_address


def get_gateway_url(address: str, certificate_path: Path | None) -> str:
    """Return the URL for clients on this host. With TLS, it has a name that they can verify."""
    host, port = _split_address(to_connect_address(address))
    if certificate_path is None:
        return _format_url("http", host, port)
    candidates = [host, "localhost"] if is_loopback(host) else [host]
    hosts = _list_certified_hosts(certificate_path, candidates)
    return _format_url("https", next(iter(hosts), host), port)


def list_network_urls(address: str, certificate_path: Path | None) -> list[str]:
    """Return the URLs for other computers if `address` has a wildcard host, and otherwise none."""
    if to_connect_address(address) == address:
        return []
    host, port = _split_address(address)
    hosts = _list_interface_addresses(socket.AF_INET6 if ":" in host else socket.AF_INET)
    if certificate_path is None:
        return [_format_url("http", host, port) for host in hosts]
    certified = _list_certified_hosts(certificate_path, [])
    return [_format_url("https", host, port) for host in certified if not is_loopback(host)]


def _list_certified_hosts(certificate_path: Path, candidates: list[str]) -> list[str]:
    """Return the `candidates` that the certificate covers, followed by its own names."""
    certificate = load_certificate(certificate_path)
    names = [socket.getfqdn().lower() if "*" in name else name for name in certificate.hosts]
    return list(filter(certificate.covers_host, dict.fromkeys([*candidates, *names])))


def _list_interface_addresses(family: socket.AddressFamily) -> list[str]:
    import psutil  # Slow to import.

    statistics = psutil.net_if_stats()
    addresses = [
        ipaddress.ip_address(item.address)
        for name, items in psutil.net_if_addrs().items()
        for item in items
        if item.family == family and (name not in statistics or statistics[name].isup)
    ]
    return [str(ip) for ip in addresses if not (ip.is_loopback or ip.is_link_local)]


def _split_address(address: str) -> tuple[str, str]:
    host, _, port = address.rpartition(":")
    return host.strip("[]"), port


def _format_url(scheme: str, host: str, port: str) -> str:
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"
