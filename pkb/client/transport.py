"""HTTP transport: maps failures to `PkbError`, and retries transient ones with backoff."""

import contextlib
import json
import os
import ssl
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from http.cookies import SimpleCookie
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import urllib3

from pkb.common.hosts import is_local_destination
from pkb.errors import PkbError, Reason
from pkb.messages import Message, create_message

_TIMEOUT = urllib3.Timeout(connect=30, read=300)
_READ_BYTES = 1 << 20
_RETRYABLE_REASONS = (Reason.RATE_LIMITED, Reason.UNAVAILABLE, Reason.TIMED_OUT)
_REASON_BY_STATUS = {
    400: Reason.INVALID,
    401: Reason.UNAUTHENTICATED,
    403: Reason.FORBIDDEN,
    404: Reason.NOT_FOUND,
    409: Reason.CONFLICT,
    413: Reason.TOO_LARGE,
    415: Reason.UNSUPPORTED,
    422: Reason.INVALID,
    429: Reason.RATE_LIMITED,
    502: Reason.UNAVAILABLE,
    503: Reason.UNAVAILABLE,
    504: Reason.TIMED_OUT,
    507: Reason.DISK_FULL,
}


def normalize_server_url(text: str) -> str:
    """Return the base URL in `text`, which may lack a scheme or be a URL of the web app."""
    text = text.strip()
    with contextlib.suppress(urllib3.exceptions.LocationParseError):
        url = urllib3.util.parse_url(text if "://" in text else f"//{text}")
        if url.host and url.scheme in (None, "http", "https") and not url.auth:
            scheme = url.scheme or ("http" if is_local_destination(url.host) else "https")
            path = (url.path or "").rstrip("/").removesuffix("/app").removesuffix("/admin")
            return f"{scheme}://{str(url.netloc).lower()}{path}"
    raise PkbError(
        Reason.INVALID,
        "server_url_invalid",
        t"The server URL is invalid. Expected a form such as http://127.0.0.1:8000.",
    )


class Connection:
    """Follows no redirect, so `token` is sent only to `url`."""

    def __init__(self, url: str, token: str, retry_timeout: float) -> None:
        if not (token.isascii() and token.isprintable()):
            raise PkbError(
                Reason.UNAUTHENTICATED,
                "token_malformed",
                t"The token has non-ASCII or control characters. Copy it again.",
            )
        self.url = normalize_server_url(url)
        self.retry_timeout = retry_timeout
        self._headers = {"Accept": "*/*"} | ({"Authorization": f"Bearer {token}"} if token else {})
        self._pool = _create_pool(self.url)
        # If set, it is sent with each request, and updated from each successful response.
        self.cookies: SimpleCookie | None = None

    def close(self) -> None:
        self._pool.clear()

    def call(self, method: str, path: str, content: Mapping[str, Any] | None = None) -> Any:
        """Send `content` as JSON, with retries, and return the decoded response body."""
        body = None if content is None else json.dumps(content).encode()
        return self.call_with_retry(lambda: self.send(method, path, body, "application/json"))

    def send(
        self, method: str, path: str, body: bytes | Iterable[bytes] | None, media_type: str
    ) -> Any:
        """Send one request, without retries, and return the decoded JSON response body."""
        with self._open_response(method, path, body, {"Content-Type": media_type}) as response:
            data = response.read()
        try:
            return json.loads(data) if data else None
        except ValueError:
            raise PkbError(
                Reason.INVALID, "response_not_json", t"{self.url} is not a personal-kb server."
            ) from None

    def call_for_event(self, path: str, content: Mapping[str, Any], event_name: str) -> Any:
        """POST `content`, with retries, and return the data of the server-sent event `event_name`.

        The stream's keep-alive comments let the server take longer than the read timeout.
        """
        body = json.dumps(content).encode()
        return self.call_with_retry(lambda: self._read_event(path, body, event_name))

    def _read_event(self, path: str, body: bytes, event_name: str) -> Any:
        headers = {"Content-Type": "application/json", "Accept": "text/event-stream"}
        with self._open_response("POST", path, body, headers) as response:
            # The server sends each event as one `event` line and one `data` line.
            lines = response.read().splitlines()
            events = {name: data.removeprefix(b"data: ") for name, data in pairwise(lines)}
            if data := events.get(f"event: {event_name}".encode()):
                return json.loads(data)
            if message := _parse_error_body(events.get(b"event: error", b"")):
                raise PkbError(Reason.UNAVAILABLE, message)
            raise urllib3.exceptions.ProtocolError(f"The stream has no {event_name} event.")

    def stream(self, path: str) -> Iterator[bytes]:
        """Yield the response body of one GET request, without retries."""
        with self._open_response("GET", path, None, {}) as response:
            yield from response.stream(_READ_BYTES)

    def call_with_retry[T](self, send_request: Callable[[], T]) -> T:
        """Retry transient errors until the delays would exceed `retry_timeout` seconds in total."""
        total_delay = 0.0
        while True:
            try:
                return send_request()
            except PkbError as error:
                retry_delay = error.retry_after or min(0.1 + total_delay / 4, 2)
                total_delay += retry_delay
                if error.reason not in _RETRYABLE_REASONS or total_delay > self.retry_timeout:
                    raise
                time.sleep(retry_delay)

    @contextlib.contextmanager
    def _open_response(
        self, method: str, path: str, body: bytes | Iterable[bytes] | None, headers: dict[str, str]
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        if self.cookies:
            pairs = (f"{name}={cookie.coded_value}" for name, cookie in self.cookies.items())
            headers = headers | {"Cookie": "; ".join(pairs)}
        try:
            with self._pool.urlopen(
                method,
                self.url + path,
                body=body,
                headers=self._headers | headers,
                redirect=False,
                preload_content=False,
            ) as response:
                if response.status >= 300:
                    raise self._parse_error(response)
                if self.cookies is not None:
                    for header in response.headers.getlist("Set-Cookie"):
                        self.cookies.load(header)
                yield response
        except urllib3.exceptions.HTTPError as error:
            self._raise_if_tls_failed(error)
            raise PkbError(
                Reason.UNAVAILABLE,
                "server_unreachable",
                t"No response from {self.url}. Is the server running, and any tunnel open?",
            ) from error

    def _raise_if_tls_failed(self, error: urllib3.exceptions.HTTPError) -> None:
        """A connection that ends early, as at a server's restart, is no failure of TLS."""
        if not isinstance(error, urllib3.exceptions.SSLError):
            return
        if isinstance(cause := error.args[0], ssl.SSLCertVerificationError):
            reason = str(getattr(cause, "verify_message", cause)).rstrip(".")
            raise PkbError(
                Reason.INVALID,
                "tls_failed",
                t"The certificate of {self.url} is not trusted: {reason}. If it is a private one, "
                t"set PERSONAL_KB_TLS_AUTHORITY to its PEM file.",
            ) from None
        if not isinstance(cause, ssl.SSLEOFError | ssl.SSLZeroReturnError):
            raise PkbError(
                Reason.INVALID, "tls_failed", t"The TLS connection to {self.url} failed: {error}"
            ) from None

    def _parse_error(self, response: urllib3.BaseHTTPResponse) -> PkbError:
        if location := response.get_redirect_location():
            return PkbError(
                Reason.INVALID,
                "server_redirected",
                t"{self.url} redirects to {location}. Use that URL.",
            )
        message = _parse_error_body(response.read(_READ_BYTES)) or create_message(
            "http_error", t"{self.url} responded with {response.status} {response.reason}."
        )
        reason = _REASON_BY_STATUS.get(response.status, Reason.INTERNAL)
        retry_after = response.headers.get("Retry-After", "")
        return PkbError(
            reason, message, retry_after=int(retry_after) if retry_after.isdecimal() else 0
        )


def _parse_error_body(body: bytes) -> Message | None:
    """Return the error in either of the API's formats, or None for another body, as a proxy's."""
    try:
        fields = json.loads(body)
        return Message(
            code=str(fields.get("error_code") or fields.get("errorCode") or "http_error"),
            params_json=json.dumps(fields.get("params") or {}),
            text=str(fields.get("detail") or fields["msg"]),
        )
    except ValueError, KeyError, AttributeError:
        return None


def _create_pool(url: str) -> urllib3.PoolManager:
    options: dict[str, Any] = {"retries": False, "timeout": _TIMEOUT, "maxsize": 8}
    target = urllib3.util.parse_url(url)
    if target.scheme == "https" and (authority := os.environ.get("PERSONAL_KB_TLS_AUTHORITY")):
        options["ssl_context"] = _create_ssl_context(Path(authority).expanduser())
    # Clusters often set http_proxy, and the proxy cannot reach this host's loopback interface.
    if not is_local_destination(str(target.host)):
        from urllib.request import getproxies, proxy_bypass  # Slow to import.

        proxy = getproxies().get(str(target.scheme))
        if proxy and not proxy_bypass(str(target.netloc)):
            return _create_proxy_pool(proxy if "://" in proxy else f"http://{proxy}", options)
    return urllib3.PoolManager(**options)


def _create_ssl_context(authority: Path) -> ssl.SSLContext:
    """Return a context that trusts the system's certificates, and the file `authority`."""
    context = ssl.create_default_context()
    try:
        context.load_verify_locations(authority)
    except OSError as error:
        raise PkbError(
            Reason.INVALID,
            "tls_authority_invalid",
            t"PERSONAL_KB_TLS_AUTHORITY must be a PEM certificate: {error.strerror}.",
        ) from None
    return context


def _create_proxy_pool(proxy: str, options: dict[str, Any]) -> urllib3.PoolManager:
    try:
        userinfo = urllib3.util.parse_url(proxy).auth
        headers = urllib3.make_headers(proxy_basic_auth=userinfo and unquote(userinfo))
        return urllib3.ProxyManager(proxy, proxy_headers=headers, **options)
    except ValueError:
        raise PkbError(
            Reason.INVALID,
            "proxy_url_invalid",
            t"The proxy in http_proxy or https_proxy must be an http:// or https:// URL.",
        ) from None
