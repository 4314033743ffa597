"""An OpenAI-compatible embedding server. Its vectors are sums of one random vector per word."""

import base64
import json
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np


class FakeEmbeddingServer:
    def __init__(self):
        self.requests, self.authorizations = [], []
        # Another seed is another model. `noise` is the size of a random error in each vector.
        self.seed, self.dimension, self.noise = 0, 64, 0
        self.supports_base64 = True
        # Maps the texts of a request to a status and a body, or to None for the normal response.
        self.intercept = lambda texts: None
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def embed_text(self, text):
        seeds = [[self.seed, zlib.crc32(word.encode())] for word in text.lower().split() or [""]]
        vector = sum(np.random.default_rng(seed).normal(size=self.dimension) for seed in seeds)
        error = np.random.default_rng(len(self.requests)).normal(size=self.dimension)
        return vector / np.linalg.norm(vector) + self.noise * error / np.linalg.norm(error)

    def build_response(self, request):
        items = []
        for index, text in enumerate(request["input"]):
            vector = (3 * self.embed_text(text)).astype("<f4")  # Not every server normalizes.
            is_base64 = self.supports_base64 and request.get("encoding_format") == "base64"
            embedding = base64.b64encode(vector).decode() if is_base64 else vector.tolist()
            items.append({"index": index, "embedding": embedding})
        return 200, {"data": items[::-1]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        fake = self.server.fake
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        fake.requests.append(request)
        fake.authorizations.append(self.headers["Authorization"])
        status, body = (
            (fake.intercept(request["input"]) or fake.build_response(request))
            if self.path == "/v1/embeddings"
            else (404, {})
        )
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
