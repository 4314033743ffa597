"""API tokens that are limited to collections, that expire, or that predate collections."""

import httpx
import pytest

from testkit.courses import Course
from testkit.learner import Learner
from testkit.member import KB
from testkit.texts import create_note


@pytest.fixture
def request_status(server):
    with httpx.Client(base_url=server.url, timeout=120, trust_env=False, verify=False) as http:

        def send_request(token, method, path, body=None):
            headers = {"Authorization": f"Bearer {token['token']}"}
            return http.request(method, path, json=body, headers=headers).status_code

        yield send_request


def create_token(member, **fields):
    body = {"name": "agent", "readOnly": False, **fields}
    return Learner(member).request_data("POST", "/tokens", body)


def test_limited_token_reaches_only_the_files_of_its_collections(ada, bo, request_status):
    course, other = Course(ada), Course(ada)
    file_id = course.files.upload_file("a.md", create_note("amber"))
    token = create_token(ada, collectionIds=[course.id])
    assert (token["collectionIds"], token["expiresAt"]) == ([course.id], None)
    expected = {
        ("DELETE", f"{course.files.prefix}/files/{file_id}"): 204,
        ("GET", "/api/v1/me"): 200,
        ("GET", other.files.prefix): 404,
        ("GET", "/api/collections/library/knowledge-base"): 404,
        ("GET", KB): 403,
        ("GET", "/api/v1/books"): 403,
        ("GET", f"{course.url}/members"): 403,
        ("DELETE", course.url): 403,
    }
    assert {request: request_status(token, *request) for request in expected} == expected
    for path, body in (
        (f"{course.url}/invitations", {"role": "reader"}),
        ("/api/collections", {"name": "a"}),
        (f"{course.url}/word-lists?name=a", "otter"),
    ):
        assert request_status(token, "POST", path, body) == 403
    foreign = {"name": "a", "collectionIds": [course.id]}
    assert bo.http.post("/api/v1/tokens", json=foreign).status_code == 404


def test_unlimited_token_reaches_a_collection_that_is_joined_later(ada, bo, request_status):
    token, course = create_token(bo), Course(ada)
    assert (token["collectionIds"], request_status(token, "GET", course.files.prefix)) == (
        None,
        404,
    )
    course.add_member(bo)
    assert request_status(token, "GET", course.files.prefix) == 200


def test_token_from_before_collections_keeps_only_its_access(server, ada, request_status):
    admin, course = server.admin, Course(ada)
    file_id = course.files.upload_file("a.md", create_note("amber"))
    token = create_token(admin)
    # As the migration leaves it. The invitation's write then expires identity's cache.
    server.execute_sql("UPDATE credentials SET scope = NULL WHERE id = ?", token["id"])
    course.add_member(admin)
    library = "/api/collections/library/knowledge-base"
    expected = {
        ("GET", KB): 200,
        ("GET", library): 200,
        ("GET", "/api/v1/books"): 200,
        ("GET", "/api/v1/accounts"): 200,
        ("POST", f"{library}/rebuild"): 403,
        ("GET", course.files.prefix): 404,
    }
    assert {request: request_status(token, *request) for request in expected} == expected
    assert request_status(token, "POST", "/api/v1/file-books", {"fileId": file_id}) == 404
    course.remove_member(admin)


def test_token_is_rejected_and_unlisted_once_it_has_expired(server, ada, request_status):
    token = create_token(ada, expiresAt="2099-01-01T08:00:00+08:00")
    assert (token["expiresAt"], request_status(token, "GET", KB)) == ("2099-01-01T00:00:00Z", 200)
    assert request_status(token, "GET", "/api/v1/tokens") == 403, "it is no session"
    server.execute_sql("UPDATE credentials SET expires_at = 1 WHERE id = ?", token["id"])
    other = create_token(ada)
    assert request_status(token, "GET", KB) == 401
    assert [item["id"] for item in Learner(ada).get("/tokens")["items"]] == [other["id"]]
    past = ada.http.post("/api/v1/tokens", json={"name": "a", "expiresAt": "2020-01-01T00:00:00Z"})
    assert past.json()["errorCode"] == "token_expiry_invalid"
