"""A reference model of one user's files, updated only from the server's responses."""

import hashlib

import httpx

from pkb.common.ids import generate_id
from testkit.member import KB
from testkit.polling import wait_until
from testkit.texts import create_note, generate_prose


class ReferenceModel:
    """A request without a response may or may not have been applied. `verify` resolves it."""

    def __init__(self, server, member):
        self.server, self.member = server, member
        self.live_files = {}  # By file id: its unique search term, and its text.
        self.deleted_files = {}
        self._maybe_uploaded = {}
        self._maybe_deleted = {}

    def upload(self, paragraph_count=0):
        word = f"w{generate_id()[:10]}"
        text = f"{create_note(word)}\n{generate_prose(word, paragraph_count, 30)}"
        response = _send_request(
            lambda: self.member.upload_files({f"{word}.md": text}, queue=True), 202
        )
        if response is None:
            self._maybe_uploaded[hashlib.sha256(text.encode()).hexdigest()] = word, text
            return None
        file_id = response.json()["accepted"][0]["id"]
        self.live_files[file_id] = word, text
        return file_id

    def delete(self, file_id):
        response = _send_request(lambda: self.member.http.delete(f"{KB}/files/{file_id}"), 204)
        (self.deleted_files if response else self._maybe_deleted)[file_id] = self.live_files.pop(
            file_id
        )

    def rebuild(self):
        _send_request(lambda: self.member.http.post(f"{KB}/rebuild"), 202, 400, 409)

    def verify(self):
        """Assert that no acknowledged file is lost, no deleted file exists, and no job is stuck."""
        files_by_id = {file["id"]: file for file in self.member.wait_until_idle()["files"]}
        for file_id, file in files_by_id.items():
            if file["sha256"] in self._maybe_uploaded:
                self.live_files[file_id] = self._maybe_uploaded[file["sha256"]]
        for file_id, entry in self._maybe_deleted.items():
            (self.live_files if file_id in files_by_id else self.deleted_files)[file_id] = entry
        self._maybe_uploaded, self._maybe_deleted = {}, {}

        assert files_by_id.keys() == self.live_files.keys()
        for file_id, (word, text) in self.live_files.items():
            assert (files_by_id[file_id]["status"], files_by_id[file_id]["warnings"]) == (
                "ready",
                [],
            )
            assert files_by_id[file_id]["index_count"] == files_by_id[file_id]["chunk_count"] > 0
            assert self.member.http.get(f"{KB}/files/{file_id}/content").text == text
            top_result = self._search(word)[0]
            assert (top_result["file_id"], word in top_result["content"]) == (file_id, True)
        for word, _ in list(self.deleted_files.values())[-5:]:
            assert {result["file_id"] for result in self._search(word)} <= self.live_files.keys()

    def _search(self, word):
        """Retry while degraded: a search that detects corrupt chunks triggers their repair."""

        def search_unless_degraded():
            response = self.member.search(word)
            return (not response["degraded"] or not self.live_files) and response

        return wait_until(search_unless_degraded)["results"]


def _send_request(request, *expected_statuses):
    try:
        response = request()
    except httpx.TransportError:
        return None
    assert response.status_code in (*expected_statuses, 503), response.text
    return response if response.status_code in expected_statuses else None


def verify_all(server, models):
    server.wait_until_ready()
    for model in models:
        model.verify()
        assert list(server.check_consistency(model.member).problems) == []
