"""Health checks of the services."""

import http.client
import ssl
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from grpc_health.v1 import health_pb2, health_pb2_grpc

from pkb.common.hosts import to_connect_address
from pkb.common.rpc.client import Peers
from pkb.common.rpc.protocol import read_pem
from pkb.errors import PkbError

SERVING, NOT_SERVING, UNREACHABLE = "SERVING", "NOT_SERVING", "UNREACHABLE"
_TIMEOUT_SECONDS = 5


def check_health(peers: Peers, service: str, *, is_https: bool = False) -> str:
    """`is_https` says that the gateway uses TLS although the other services do not."""
    if service == "gateway":
        address = to_connect_address(peers.addresses[service])
        return _check_gateway_health(address, _create_ssl_context(peers.tls_authority, is_https))
    channel = peers.open_channel(service)
    try:
        stub: Any = health_pb2_grpc.HealthStub(channel)  # Its type stubs lack the methods.
        response = stub.Check(health_pb2.HealthCheckRequest(), timeout=_TIMEOUT_SECONDS)
    except PkbError:
        return UNREACHABLE
    finally:
        channel.close()
    return SERVING if response.status == response.SERVING else NOT_SERVING


def are_all_serving(peers: Peers, services: Iterable[str], *, is_https: bool = False) -> bool:
    return all(check_health(peers, service, is_https=is_https) == SERVING for service in services)


def _create_ssl_context(tls_authority: Path | None, is_https: bool) -> ssl.SSLContext | None:
    if tls_authority:
        return ssl.create_default_context(cadata=read_pem(tls_authority, "TLS_AUTHORITY").decode())
    if not is_https:
        return None
    # The check sends no secret, to a port that the supervisor has reserved. With verification,
    # the watchdog would kill a gateway whose certificate has expired or lacks this address.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _check_gateway_health(address: str, ssl_context: ssl.SSLContext | None) -> str:
    connection = http.client.HTTPConnection(address, timeout=_TIMEOUT_SECONDS)
    if ssl_context:
        connection = http.client.HTTPSConnection(
            address, timeout=_TIMEOUT_SECONDS, context=ssl_context
        )
    try:
        connection.request("GET", "/healthz")
        return SERVING if connection.getresponse().status == 200 else NOT_SERVING
    except OSError, http.client.HTTPException:
        return UNREACHABLE
    finally:
        connection.close()
