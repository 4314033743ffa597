"""A reverse proxy that serves a server under a sub-path, as Open OnDemand or JupyterHub does."""

import contextlib
import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from testkit.browser import TEST_HOST

PREFIX = "/node/7/kb"


@contextlib.contextmanager
def run_reverse_proxy(server):
    """Yield the proxy's base URL for `server`, without a trailing slash."""

    class ProxyHandler(BaseHTTPRequestHandler):
        def forward_request(self):
            if not self.path.startswith(f"{PREFIX}/"):
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with contextlib.closing(
                http.client.HTTPConnection("127.0.0.1", server.port)
            ) as upstream:
                upstream.request(self.command, self.path.removeprefix(PREFIX), body, self.headers)
                response = upstream.getresponse()
                content = response.read()
            # The browser cancelled the request.
            with contextlib.suppress(ConnectionError):
                self.send_response_only(response.status)
                for name, value in response.getheaders():
                    if name.lower() != "transfer-encoding":
                        self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)
            return None

        do_GET = do_POST = do_PATCH = do_DELETE = forward_request

    with ThreadingHTTPServer(("127.0.0.1", 0), ProxyHandler) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield f"http://{TEST_HOST}:{proxy.server_port}{PREFIX}"
        finally:
            proxy.shutdown()
