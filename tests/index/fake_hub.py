"""A Hugging Face hub on loopback with one repository."""

import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class FakeHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        # The content of each file, by commit and name.
        self.commits = {}
        self.references = {}
        self.is_offline = False
        self.url = f"http://127.0.0.1:{self.server_port}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        pattern = r"(?:/api/models)?/[^/]+/[^/]+(?:/(revision|tree|resolve)/([^/]+)/?(.*))?"
        action, revision, name = re.fullmatch(pattern, path).groups()
        commit = self.server.references.get(revision or "main", revision)
        files = self.server.commits.get(commit)
        if files is None or self.server.is_offline:
            self.send_error(403 if self.server.is_offline else 404)
            return
        if action == "resolve":
            body = files[name]
        elif action == "tree":
            entries = [
                {"type": "file", "path": path, "size": len(data), "oid": _compute_sha1(data)}
                for path, data in files.items()
            ]
            body = json.dumps(entries).encode()
        else:
            siblings = [{"rfilename": path} for path in files]
            body = json.dumps({"id": "model", "sha": commit, "siblings": siblings}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", _compute_sha1(body))
        self.send_header("X-Repo-Commit", commit)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *_):
        pass


def _compute_sha1(data):
    return hashlib.sha1(data, usedforsecurity=False).hexdigest()
