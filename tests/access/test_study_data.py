"""Books, sentences and cards are served only to a caller who can read their collection."""

import io
import zipfile

import pytest

from pkb.common.ids import generate_id
from testkit.courses import Course
from testkit.learner import Learner
from tests.access.test_tokens import create_token

SENTENCE = "The heron hides the sextant from the otter."


def read_archive(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return b"".join(name.encode() + archive.read(name) for name in archive.namelist())


@pytest.mark.parametrize("caller", ["token from before collections", "member awaiting erasure"])
def test_text_of_an_unreadable_collection_is_not_served(server, ada, bo, caller):
    course, learner = Course(ada), Learner(bo)
    course.add_member(bo)
    file_id = course.files.add_file("sextant.md", SENTENCE)
    book = learner.create_book_from_file(file_id)
    chapter_id = book["chapters"][0]["id"]
    in_chapter = {"chapterId": chapter_id, "offset": SENTENCE.index("heron")}
    heron = learner.save_term("heron", meaning="a bird", source=in_chapter)
    otter = learner.save_term("otter", source={"fileId": file_id, "sentence": SENTENCE})
    card = learner.create_card(file_id, SENTENCE)
    own_book_id = learner.import_text("My own story.")["bookId"]
    token = create_token(bo)
    review = {"requestId": generate_id(), "termId": heron["id"], "grade": 1}
    listings = [
        *(("GET", path, None) for path in ("/books", "/terms", "/cards", "/reviews/due")),
        *(("GET", path, None) for path in ("/vocabulary/export.csv", "/cards/export.csv")),
        ("GET", "/vocabulary/export.apkg", None),
        ("GET", "/sentences?word=heron", None),
        ("POST", "/terms", {"text": "otter"}),
        ("PATCH", f"/terms/{otter['id']}", {"meaning": "a mammal"}),
        ("POST", f"/terms/{otter['id']}/restore", None),
        ("POST", "/reviews", review),
    ]
    resources = [f"/books/{book['id']}", f"/jobs/{book['job']['id']}", f"/cards/{card['id']}"]
    resources += [f"/chapters/{chapter_id}{view}" for view in ("", "/page", "/tokens")]

    def send_request(method, path, body=None):
        headers = {"Authorization": f"Bearer {token['token']}"}
        return bo.http.request(method, f"/api/v1{path}", json=body, headers=headers)

    def list_quoting_requests():
        quoting = []
        for method, path, body in listings:
            if path.endswith("/restore"):
                send_request("DELETE", f"/terms/{otter['id']}").raise_for_status()
            content = send_request(method, path, body).raise_for_status().content
            if b"sextant" in (read_archive(content) if path.endswith(".apkg") else content):
                quoting.append((method, path, body))
        return quoting

    def read_account_export():
        url = learner.request_data("POST", "/me/export/ticket")["url"]
        return read_archive(bo.http.get(url).raise_for_status().content)

    assert list_quoting_requests() == listings
    assert {send_request("GET", path).status_code for path in resources} == {200}

    is_member = caller == "token from before collections"
    if is_member:
        server.execute_sql("UPDATE credentials SET scope = NULL WHERE id = ?", token["id"])
    else:
        server.execute_sql("DELETE FROM collection_members WHERE account_id = ?", bo.id)
    course.create_invitation()  # A write expires identity's cache.

    assert list_quoting_requests() == []
    assert {send_request("GET", path).status_code for path in resources} == {404}
    assert send_request("POST", "/terms", {"text": "hide", "source": in_chapter}).status_code == 404
    books = send_request("GET", "/books").json()["data"]["items"]
    assert [item["id"] for item in books] == [own_book_id]
    assert "a bird" in send_request("GET", "/terms").text
    assert (b"sextant" in read_account_export()) == is_member
