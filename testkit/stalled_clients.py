"""Clients that stall a request to a test server, for tests and benchmarks."""

import contextlib
import select
import socket

from testkit.member import KB

MULTIPART_START = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a.txt"\r\n\r\n'


class StalledClients(contextlib.ExitStack):
    """Opens connections to `server` as `user`, and closes them on exit."""

    def __init__(self, server, user):
        super().__init__()
        self._port, self._token = server.port, user.token

    def connect(self, data):
        """Send as much of `data` as the socket takes without blocking."""
        connection = self.enter_context(socket.socket())
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection.connect(("127.0.0.1", self._port))
        connection.setblocking(False)
        connection.send(data)
        connection.settimeout(60)
        return connection

    def send_request(self, method, path, headers=None, body=b""):
        headers = {"Host": "localhost", "Authorization": f"Bearer {self._token}", **(headers or {})}
        lines = [f"{method} {path} HTTP/1.1", *(f"{k}: {v}" for k, v in headers.items()), "", ""]
        return self.connect("\r\n".join(lines).encode() + body)

    def start_upload(self, sent_bytes=1000):
        headers = {"Content-Type": "multipart/form-data; boundary=b", "Content-Length": 10**7}
        body = MULTIPART_START + b"x" * sent_bytes
        return self.send_request("POST", f"{KB}/files?queue=true", headers, body)


def peek_statuses(connections):
    """Return the status of each connection that has a response, without consuming any of it."""
    poller, by_descriptor = select.poll(), {c.fileno(): c for c in connections}
    for descriptor in by_descriptor:
        poller.register(descriptor, select.POLLIN)
    return [int(by_descriptor[fd].recv(12, socket.MSG_PEEK)[9:]) for fd, _ in poller.poll(0)]
