"""Port reservations that last while a service restarts."""

import socket
import sys

from pkb.errors import PkbError, Reason


def reserve_port(host: str, port: int) -> tuple[str, socket.socket]:
    """Bind `host` and `port`. Return the address, and the socket that reserves it.

    The socket never listens. The service binds the same port with SO_REUSEPORT, which Linux allows
    only for the same user. Otherwise another user could take the port and receive the service key.
    """
    try:
        family = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][0]
        reservation = socket.socket(family)
        if port:  # Connections of the previous server may be in TIME_WAIT.
            reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind((host, port))
    except OSError as error:
        raise PkbError(
            Reason.INVALID,
            "listen_failed",
            t"Cannot listen at {host}:{port}: {error.strerror}. Choose another port.",
        ) from None
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    bound_host, port = reservation.getsockname()[:2]
    if sys.platform != "linux":  # BSD would route the service's connections to it.
        reservation.close()
    return (
        f"[{bound_host}]:{port}" if family == socket.AF_INET6 else f"{bound_host}:{port}"
    ), reservation
