"""An OpenAI-compatible chat server that plays back a script."""

import json
import select
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Status(NamedTuple):
    """A whole response, instead of a stream."""

    code: int
    body: dict
    headers: dict | None = None


class Stall(NamedTuple):
    """Sends only keep-alive comments, until the client disconnects."""


def encode_chunk(finish_reason=None, **delta):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return f"data: {json.dumps({'choices': [choice]}, ensure_ascii=False)}\n\n".encode()


STOP = encode_chunk("stop") + b"data: [DONE]\n\n"


class ScriptedChatServer:
    """Each request takes the next of `responses`: a `Status`, or a list of steps.

    A step is a string of content, raw bytes, a delay in seconds, or a `Stall`.
    """

    def __init__(self):
        self.responses, self.requests, self.authorizations = [], [], []
        self.client_disconnected = threading.Event()
        # The `perf_counter` values of the latest request, and of its first content.
        self.request_time = self.first_content_time = None
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.script = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        script = self.server.script
        script.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        script.authorizations.append(self.headers["Authorization"])
        script.request_time, script.first_content_time = time.perf_counter(), None
        is_known_route = self.path == "/v1/chat/completions"
        response = script.responses.pop(0) if is_known_route else Status(404, {})
        if isinstance(response, Status):
            headers = {"Content-Type": "application/json"} | (response.headers or {})
            self._send_head(response.code, headers)
            self.wfile.write(json.dumps(response.body).encode())
            return
        self._send_head(200, {"Content-Type": "text/event-stream"})
        try:
            for step in response:
                self._run_step(step)
        except ConnectionError:
            script.client_disconnected.set()

    def _send_head(self, code, headers):
        self.send_response(code)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _run_step(self, step):
        script = self.server.script
        if isinstance(step, Stall):
            while not select.select([self.connection], [], [], 0.02)[0]:
                self.wfile.write(b": keep-alive\n\n")
            script.client_disconnected.set()
        elif isinstance(step, str):
            script.first_content_time = script.first_content_time or time.perf_counter()
            self.wfile.write(encode_chunk(content=step))
        elif isinstance(step, bytes):
            self.wfile.write(step)
        else:
            time.sleep(step)

    def log_message(self, *_):
        pass
