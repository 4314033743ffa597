"""A test client for one logged-in user's HTTP requests."""

import copy

import httpx

from testkit.polling import wait_until

PASSWORD = "correct horse battery 7"
KB = "/api/me/knowledge-base"


class Member:
    def __init__(self, url, name):
        self.name, self.prefix = name, KB
        # `verify=False` saves loading the system's CA certificates for each client.
        self.http = httpx.Client(base_url=url, timeout=120, trust_env=False, verify=False)
        login = self.http.post("/api/auth/login", json={"username": name, "password": PASSWORD})
        session = login.raise_for_status().json()
        self.id, self.token = session["user_id"], session["session_id"]
        self.http.headers["Authorization"] = f"Bearer {self.token}"

    def use_collection(self, collection_id):
        """Return this member with the knowledge-base routes of `collection_id`."""
        member = copy.copy(self)
        member.prefix = f"/api/collections/{collection_id}/knowledge-base"
        return member

    def get_state(self):
        return self.http.get(self.prefix).raise_for_status().json()

    def get_file(self, file_id):
        return next((file for file in self.get_state()["files"] if file["id"] == file_id), None)

    def upload_files(self, files, paths=(), **options):
        """Return the unchecked response. `files` maps filenames to text or bytes."""
        parts = [("files", (name, _to_bytes(content))) for name, content in files.items()]
        return self.http.post(
            f"{self.prefix}/files", files=parts, data={"paths": list(paths)}, params=options
        )

    def upload_file(self, name, content, path=None, **options):
        """Upload one file, and return its id without waiting."""
        response = self.upload_files({name: content}, [path] if path else [], queue=True, **options)
        assert response.status_code == 202, response.text
        return response.json()["accepted"][0]["id"]

    def add_file(self, name, content, path=None, **options):
        """Upload one file, and return its id once it is searchable."""
        file = self.wait_for_file(self.upload_file(name, content, path, **options))
        assert file["status"] == "ready", file["error"]
        return file["id"]

    def wait_for_file(self, file_id):
        return wait_until(
            lambda: (f := self.get_file(file_id))["status"] in ("ready", "failed") and f
        )

    def wait_until_idle(self, timeout=240):
        """Return the state, once no file is queued or building."""
        busy_statuses = ("queued", "building")
        return wait_until(
            lambda: (s := self.get_state())["status"] not in busy_statuses and s, timeout
        )

    def delete_file(self, file_id):
        assert self.http.delete(f"{self.prefix}/files/{file_id}").status_code == 204

    def rebuild_index(self):
        assert self.http.post(f"{self.prefix}/rebuild").status_code == 202

    def search(self, query, **options):
        response = self.http.post(f"{self.prefix}/search", json={"query": query, **options})
        assert response.status_code == 200, response.text
        return response.json()

    def search_sources(self, query, **options):
        return [result["source"] for result in self.search(query, **options)["results"]]


def _to_bytes(content):
    return content.encode() if isinstance(content, str) else content
