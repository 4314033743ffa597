"""HTTP clients for the optional services. They use the environment's proxy, except on loopback."""

import httpx

from pkb.common.hosts import is_local_destination


def is_local_url(url: str) -> bool:
    return is_local_destination(httpx.URL(url).host)


def create_http_client(url: str, timeout: httpx.Timeout) -> httpx.Client:
    # An explicit transport disables the proxy variables, and still honours SSL_CERT_FILE.
    transport = httpx.HTTPTransport() if is_local_url(url) else None
    return httpx.Client(timeout=timeout, transport=transport)


def create_async_http_client(url: str, timeout: httpx.Timeout) -> httpx.AsyncClient:
    """The client has no connection limit, so that one user's requests never queue another's."""
    limits = httpx.Limits(max_connections=None)
    transport = httpx.AsyncHTTPTransport(limits=limits) if is_local_url(url) else None
    return httpx.AsyncClient(timeout=timeout, transport=transport, limits=limits)
