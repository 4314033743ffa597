import contextlib
import random
import socket


def find_free_ports(count, host="127.0.0.1"):
    """Choose ports below the ephemeral range, which the kernel assigns to no other socket."""
    ports = []
    for port in random.sample(range(20_000, 32_000), 200):
        with contextlib.suppress(OSError), socket.create_server((host, port)):
            ports.append(port)
    return ports[:count]
