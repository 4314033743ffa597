import contextlib
import functools
import resource
import socket
import threading

import uvicorn

from pkb.common.settings import Settings
from pkb.errors import PkbError, Reason
from pkb_gateway.app import create_app
from pkb_gateway.http.protocol import IdleTimeoutProtocol


def serve(settings: Settings, stopping: threading.Event) -> None:
    if "gateway" not in settings.peers:
        raise PkbError(
            Reason.INVALID,
            "gateway_address_missing",
            t"PERSONAL_KB_PEERS has no address for gateway.",
        )
    host, _, port = settings.peers["gateway"].rpartition(":")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host.strip("[]"), int(port)), family=family, reuse_port=True)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    _raise_open_file_limit()
    protocol = functools.partial(
        IdleTimeoutProtocol, idle_timeout=settings.http_idle_timeout_seconds
    )
    config = uvicorn.Config(
        create_app(settings),
        http=protocol,  # type: ignore[arg-type]
        log_config=None,
        access_log=False,
        server_header=False,
        # By default uvicorn trusts X-Forwarded-For from loopback, where any user of a shared
        # host could spoof a new address for each attempt and bypass the login rate limit.
        proxy_headers=bool(settings.trusted_proxies),
        forwarded_allow_ips=settings.trusted_proxies,
        ssl_certfile=settings.tls_certificate,
        ssl_keyfile=settings.tls_key,
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    server = uvicorn.Server(config)

    def run_server() -> None:
        try:
            server.run([listener])
        finally:
            stopping.set()

    # Outside the main thread, uvicorn installs no signal handlers.
    thread = threading.Thread(target=run_server, name="http")
    thread.start()
    stopping.wait()
    server.should_exit = True
    thread.join()


def _raise_open_file_limit() -> None:
    """With the usual soft limit of 1,024, one client's idle connections block all others."""
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError):  # macOS rejects an unlimited soft limit.
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
