import hashlib
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from testkit.courses import Course
from testkit.member import KB
from testkit.polling import wait_until
from testkit.samples.pdfs import create_encrypted_pdf
from testkit.server import Server
from testkit.texts import create_note
from tests.support.postponed_jobs import postpone_jobs

JSON = {"Content-Type": "application/json"}
TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"


def list_stored_names(server, member):
    return sorted(path.name for path in (server.root / "files" / member.id).glob("*"))


def open_partial_upload(server, member, size, token=None):
    """Return a connection that has sent `size` bytes of a file, and declared 100,000 more."""
    head = b'--b\r\nContent-Disposition: form-data; name="files"; filename="big.txt"\r\n\r\n'
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    connection.sendall(
        f"POST {KB}/files?queue=true HTTP/1.1\r\nHost: localhost\r\n"
        f"Authorization: Bearer {token or member.token}\r\n"
        "Content-Type: multipart/form-data; boundary=b\r\n"
        f"Content-Length: {size + 100_000}\r\n\r\n".encode()
        + head
        + b"word " * (size // 5)
    )
    return connection


def test_empty_collection_is_idle(ada):
    state = ada.get_state()
    expected = {"file_count": 0, "chunk_count": 0, "index_count": 0, "status": "idle", "files": []}
    assert state.items() >= (expected | {"updated_at": None, "error": None}).items()
    assert ada.search("anything")["degraded"] == ["personal_knowledge_base_empty"]
    assert ada.http.post(f"{KB}/rebuild").status_code == 400


def test_upload_returns_the_state_and_becomes_ready(ada):
    ada.add_file("first.md", create_note("walnut"))
    response = ada.upload_files({"讲义.MD": create_note("梯度")}, ["第二章/讲义.MD"])
    assert response.status_code == 202
    assert [file["filename"] for file in response.json()["files"]] == ["讲义.MD", "first.md"]
    state = ada.wait_until_idle()
    file = state["files"][0]
    assert response.json()["accepted"] == [
        {"id": file["id"], "duplicate": False, "outcome": "added"}
    ]
    assert (state["status"], state["progress"], state["index_count"]) == ("ready", 1, 2)
    assert (file["path"], file["media_type"]) == ("第二章/讲义.MD", "text/markdown")
    assert file["sha256"] == hashlib.sha256(create_note("梯度").encode()).hexdigest()
    assert re.fullmatch(TIME, file["uploaded_at"]) and re.fullmatch(TIME, state["updated_at"])


def test_duplicate_upload_keeps_the_existing_file(server, ada):
    first = ada.add_file("one.md", create_note("walnut"))
    response = ada.upload_files(
        {"two.md": create_note("walnut"), "three.md": create_note("hazel")}
    ).json()
    assert [(a["id"] == first, a["duplicate"]) for a in response["accepted"]] == [
        (True, True),
        (False, False),
    ]
    assert {file["filename"] for file in response["files"]} == {"one.md", "three.md"}
    assert len(list_stored_names(server, ada)) == 2


@pytest.mark.parametrize(
    ("name", "content", "status", "expected_text"),
    [
        ("empty.txt", b"", 400, "empty.txt is empty"),
        ("setup.exe", b"MZ", 415, "setup.exe"),
        ("forged.pdf", bytes(range(256)) * 8, 415, "forged.pdf"),
    ],
)
def test_invalid_file_rejects_its_batch_and_stores_nothing(
    server, ada, name, content, status, expected_text
):
    response = ada.upload_files({"good.md": create_note("walnut"), name: content})
    assert (response.status_code, expected_text in response.json()["detail"]) == (status, True)
    assert (ada.get_state()["files"], list_stored_names(server, ada)) == ([], [])


def test_upload_without_files_is_rejected(ada):
    assert ada.http.post(f"{KB}/files").status_code == 422
    assert ada.http.post(f"{KB}/files", files={"other": ("a.txt", b"x")}).status_code == 422
    assert ada.http.post(f"{KB}/files", files={"files": (None, b"")}).status_code == 400


def test_filename_is_sanitized_and_path_traversal_is_rejected(ada):
    file = ada.get_file(ada.add_file("../../etc/第一\u202e课.txt", "Lesson one."))
    assert (file["filename"], file["path"]) == ("第一课.txt", "第一课.txt")
    assert ada.upload_files({"a.txt": "Lesson two."}, ["../a.txt"]).status_code == 400


def test_token_is_checked_before_the_body_is_read(server, ada):
    with open_partial_upload(server, ada, 1000, token="wrong") as connection:
        assert connection.recv(12) == b"HTTP/1.1 401"


def test_unauthenticated_json_request_is_rejected_before_its_body(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(
            b"POST /api/v1/books HTTP/1.1\r\nHost: localhost\r\nContent-Length: 4000000\r\n"
            b"Content-Type: application/json\r\n\r\n[[],"
        )
        assert connection.recv(12) == b"HTTP/1.1 401"


def test_aborted_upload_stores_nothing(server, ada):
    with open_partial_upload(server, ada, 50_000):
        wait_until(lambda: list_stored_names(server, ada))
    wait_until(lambda: not list_stored_names(server, ada))
    assert ada.get_state()["files"] == []


def test_upload_during_a_build_is_409_unless_queue_is_set(server, ada):
    with postpone_jobs(server, ada):
        queued_id = ada.upload_file("first.md", create_note("amber"))
        assert ada.upload_files({"note.md": create_note("walnut")}).status_code == 409
        assert ada.http.post(f"{KB}/rebuild").status_code == 409
        assert ada.http.get(f"{KB}/files/{queued_id}/preview").status_code == 409
        assert ada.upload_files({"note.md": create_note("walnut")}, queue=True).status_code == 202
    ada.wait_until_idle()
    assert ada.upload_files({"more.md": create_note("hazel")}).status_code == 202


def test_unparsable_file_fails_in_isolation_and_can_be_retried(ada):
    encrypted_id = ada.upload_file("marks.pdf", create_encrypted_pdf())
    assert "password" in ada.wait_for_file(encrypted_id)["error"]
    assert ada.wait_until_idle()["status"] == "failed"
    good = ada.add_file("note.md", create_note("walnut"))
    assert ada.wait_until_idle()["status"] == "ready"
    assert ada.http.post(f"{KB}/files/{good}/retry").status_code == 409
    assert ada.http.post(f"{KB}/files/{encrypted_id}/retry").status_code == 202
    assert ada.wait_for_file(encrypted_id)["status"] == "failed"


def test_replacement_supersedes_the_file_at_its_path_once_ready(ada):
    ada.add_file("plan.md", create_note("walnut"), "term/plan.md")
    edited = ada.add_file("plan.md", create_note("hazel"), "term/plan.md", replace=True)
    assert [file["id"] for file in ada.get_state()["files"]] == [edited]
    failed = ada.upload_file("plan.pdf", create_encrypted_pdf(), "term/plan.md", replace=True)
    assert ada.wait_for_file(failed)["status"] == "failed"
    assert "hazel" in ada.search("cupboard")["results"][0]["content"]


def test_delete_is_idempotent(ada):
    file = ada.add_file("note.md", create_note("walnut"))
    ada.delete_file(file)
    assert (ada.get_state()["status"], ada.search_sources("walnut")) == ("idle", [])
    ada.delete_file(file)
    assert ada.http.delete(f"{KB}/files/{'0' * 32}").status_code == 404


def test_unchanged_state_is_304(ada):
    headers = {"If-None-Match": ada.http.get(KB).headers["etag"]}
    assert ada.http.get(KB, headers=headers).status_code == 304
    ada.upload_file("note.md", create_note("walnut"))
    assert ada.http.get(KB, headers=headers).status_code == 200


@pytest.fixture(scope="module")
def limited_server(tmp_path_factory):
    limits = {
        "max_file_bytes": 200_000,
        "max_batch_files": 3,
        "max_batch_bytes": 350_000,
        "max_user_bytes": 400_000,
        "max_user_files": 4,
        "uploads_per_minute": 12,
        "searches_per_minute": 3,
    }
    with Server(tmp_path_factory.mktemp("strict"), **limits) as server:
        yield server


def pad_text(word, size):
    return word.ljust(size, "\n")


@pytest.mark.parametrize(
    ("sizes", "expected_text"),
    [([200_001], "200,000 bytes"), ([180_000] * 2, "350,000 bytes"), ([10] * 4, "3 files")],
)
def test_upload_limit_error_names_the_limit(limited_server, sizes, expected_text):
    ada = limited_server.create_member()
    response = ada.upload_files(
        {f"{n}.txt": pad_text(f"w{n}", size) for n, size in enumerate(sizes)}
    )
    assert (response.status_code, expected_text in response.json()["detail"]) == (413, True)
    assert list_stored_names(limited_server, ada) == []


def test_upload_is_aborted_as_soon_as_it_exceeds_a_limit(limited_server):
    with open_partial_upload(limited_server, limited_server.create_member(), 210_000) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


@pytest.mark.parametrize(("size", "max_accepted"), [(150_000, 2), (100, 4)])
def test_concurrent_uploads_cannot_exceed_the_quota(limited_server, size, max_accepted):
    ada = limited_server.create_member()

    def upload(number):
        return ada.upload_files(
            {f"{number}.txt": pad_text(f"w{number}", size)}, queue=True
        ).status_code

    with ThreadPoolExecutor(6) as pool:
        statuses = list(pool.map(upload, range(6)))
    assert set(statuses) <= {202, 413} and statuses.count(202) <= max_accepted
    statuses += map(upload, range(6, 11))
    assert statuses.count(202) == max_accepted == len(list_stored_names(limited_server, ada))
    ada.delete_file(ada.get_state()["files"][0]["id"])
    assert upload(11) == 202


def test_shared_collection_counts_against_its_owners_quota(limited_server):
    ada, bo = limited_server.create_member(), limited_server.create_member()
    course = Course(ada)
    editor = course.add_member(bo, "editor")

    def upload(member, word):
        response = member.upload_files({f"{word}.txt": pad_text(word, 150_000)}, queue=True)
        return response.json().get("error_code")

    assert [upload(ada, "a"), upload(editor, "b"), upload(bo, "c"), upload(bo, "d")] == [None] * 4
    assert upload(editor, "e") == "owner_quota_bytes_exceeded"
    assert upload(ada, "e") == upload(Course(ada).files, "e") == "quota_bytes_exceeded"
    assert course.set_role(bo, "owner").json()["error_code"] == "transfer_exceeds_quota"
    bo.delete_file(bo.get_state()["files"][0]["id"])
    course.set_role(bo, "owner").raise_for_status()
    assert (upload(ada, "e"), upload(bo, "e")) == (None, "quota_bytes_exceeded")


def test_rate_limits_apply_per_user(limited_server):
    ada, bo = limited_server.create_member(), limited_server.create_member()
    ada.add_file("a.txt", "The same.")
    searches = [ada.http.post(f"{KB}/search", json={"query": "x"}) for _ in range(4)]
    uploads = [ada.upload_files({"a.txt": "The same."}, queue=True) for _ in range(12)]
    assert [response.status_code for response in searches] == [200] * 3 + [429]
    assert [response.status_code for response in uploads] == [202] * 11 + [429]
    assert all(
        0 < int(responses[-1].headers["retry-after"]) <= 60 for responses in (searches, uploads)
    )
    assert bo.search("x")["results"] == []


def test_every_route_is_401_without_a_valid_token(server, ada):
    openapi_paths = ada.http.get("/openapi.json").json()["paths"]
    routes = [
        (method, path) for path in openapi_paths if KB in path for method in openapi_paths[path]
    ]
    assert len(routes) > 10
    with httpx.Client(base_url=server.url, timeout=120, trust_env=False) as http:
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            for method, path in routes:
                url = re.sub(r"\{\w+\}", "1", path)
                response = http.request(method, url, headers=headers | JSON, content="{")
                assert response.status_code == 401, (method, path)
