"""Losing access takes effect on the next request, and erases what was made of the files."""

import httpx
import pytest
from google.protobuf.empty_pb2 import Empty

from pkb.common.ids import generate_id
from testkit.courses import Course
from testkit.learner import Learner, format_sentence
from testkit.member import KB
from testkit.polling import wait_until
from tests.study.disk_search import find_files_containing

OWN_SENTENCE = "My aunt once photographed an otter."


@pytest.fixture
def course(ada):
    return Course(ada)


@pytest.fixture
def secret():
    return f"quill{generate_id()[:10].translate(str.maketrans('0123456789', 'ghijklmnop'))}"


@pytest.fixture
def file_id(course, secret):
    return course.files.add_file("birds.md", f"# Birds\n\nThe heron hides the {secret} here.\n")


def study_file(member, file_id):
    """Make a book of the file, and save a quoted term and one with the learner's own sentence."""
    learner = Learner(member)
    (chapter,) = learner.create_book_from_file(file_id)["chapters"]
    text = learner.get(f"/chapters/{chapter['id']}")["originalText"]
    source = {"chapterId": chapter["id"], "offset": text.index("heron")}
    learner.save_term("heron", meaning="a bird", source=source)
    otter = learner.save_term("otter")
    learner.request_data("PATCH", f"/terms/{otter['id']}", {"sentence": OWN_SENTENCE})
    return learner


def describe_study_data(learner):
    terms = learner.get_terms()
    return (
        learner.get("/books")["total"],
        {word: (term["meaning"], format_sentence(term)) for word, term in terms.items()},
    )


ONLY_OWN_TEXT = (
    0,
    {"heron": ("a bird", None), "otter": ("", "My aunt once photographed an [otter].")},
)


def test_removal_invalidates_tickets_etags_and_cached_searches(server, course, file_id, bo):
    reader = course.add_member(bo)
    file_url = f"{reader.prefix}/files/{file_id}"
    ticket_url = server.url + reader.http.post(f"{file_url}/ticket").json()["url"]
    etags = {
        url: bo.http.get(url).headers["ETag"] for url in (reader.prefix, f"{file_url}/content")
    }

    def request_statuses():
        search = {"query": "heron", "collection_ids": [bo.id, course.id]}
        return [
            httpx.get(ticket_url, timeout=120, trust_env=False, verify=False).status_code,
            *(bo.http.get(u, headers={"If-None-Match": e}).status_code for u, e in etags.items()),
            bo.http.get(f"{file_url}/preview").status_code,
            bo.http.post(f"{KB}/search", json=search).status_code,
        ]

    assert request_statuses() == request_statuses() == [200, 304, 304, 200, 200]
    for view in ("content", "download", "preview"):
        assert bo.http.get(f"{file_url}/{view}").headers["Cache-Control"] == "private, no-cache"
    course.remove_member(bo)
    assert request_statuses() == [404] * 5


def test_removal_erases_only_that_members_book_and_quotations(course, file_id, secret, ada, bo):
    course.add_member(bo)
    owner, member = study_file(ada, file_id), study_file(bo, file_id)
    before = describe_study_data(owner)
    assert before == describe_study_data(member) and secret in before[1]["heron"][1]
    assert len(member.get("/sentences", word="heron")["items"]) == 1
    source = {"fileId": file_id, "sentence": f"It hides the {secret} here."}
    trashed = {
        learner: learner.save_term("hide", source=source)["id"] for learner in (owner, member)
    }
    for learner, term_id in trashed.items():
        learner.request_data("DELETE", f"/terms/{term_id}")

    course.remove_member(bo)
    assert describe_study_data(member) == ONLY_OWN_TEXT
    assert describe_study_data(owner) == before
    restored = [
        learner.request_data("POST", f"/terms/{i}/restore") for learner, i in trashed.items()
    ]
    assert list(map(format_sentence, restored)) == [f"It [hides] the {secret} here.", None]


def test_file_deletion_erases_every_members_book_and_quotations(course, file_id, ada, bo):
    course.add_member(bo)
    learners = [study_file(member, file_id) for member in (ada, bo)]
    course.files.delete_file(file_id)
    wait_until(lambda: list(map(describe_study_data, learners)) == [ONLY_OWN_TEXT] * 2)


def test_members_book_follows_a_new_version(course, file_id, bo):
    course.add_member(bo)
    learner = Learner(bo)
    book_id = learner.create_book_from_file(file_id)["id"]
    new_id = course.files.add_file("birds.md", "# Birds\n\nThe egret waits.\n", replace=True)

    def has_new_text():
        book = learner.get(f"/books/{book_id}")
        if book["fileId"] == new_id and book["job"]["status"] == "ready":
            return "egret" in learner.get(f"/chapters/{book['chapters'][0]['id']}")["originalText"]
        return False

    wait_until(has_new_text)


def test_deleted_collection_and_a_purged_owners_leave_no_trace(
    server, course, file_id, secret, ada, bo
):
    orphan = Course(server.create_member(), secret)
    orphan_file_id = orphan.files.add_file("more.md", f"The {secret} again.")
    for each in (course, orphan):
        each.add_member(bo)
        url = f"{each.url}/word-lists"
        each.owner.http.post(url, params={"name": "a"}, content=secret).raise_for_status()
    learner = study_file(bo, file_id)
    learner.create_book_from_file(orphan_file_id)
    assert find_files_containing(server, secret)

    ada.http.delete(course.url).raise_for_status()
    server.admin.http.delete(f"/api/v1/accounts/{orphan.owner.id}").raise_for_status()
    assert [bo.http.get(each.files.prefix).status_code for each in (course, orphan)] == [404, 404]
    assert describe_study_data(learner) == ONLY_OWN_TEXT
    directories = [server.root / "files" / each.id for each in (course, orphan)]
    wait_until(lambda: not any(path for d in directories for path in d.glob("*")))
    server.operations.TakeSnapshot(Empty())  # Erasure waits for one.
    query = "SELECT id FROM identity_jobs WHERE resource_id IN (?, ?, ?)"
    wait_until(lambda: not server.execute_sql(query, course.id, orphan.id, orphan.owner.id))
    assert not any(directory.exists() for directory in directories)
    assert find_files_containing(server, secret) == []


def test_upload_that_outlasts_its_editors_role_is_discarded(server, course, bo):
    editor = course.add_member(bo, "editor")

    def generate_body():
        yield b'--x\r\nContent-Disposition: form-data; name="files"; filename="late.txt"\r\n\r\n'
        yield b"late " * 200_000
        wait_until(lambda: any(directory.glob("*")))
        course.set_role(bo, "reader").raise_for_status()
        yield b"\r\n--x--\r\n"

    directory = server.root / "files" / course.id
    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    response = editor.http.post(f"{editor.prefix}/files", content=generate_body(), headers=headers)
    assert (response.status_code, response.json()["error_code"]) == (403, "collection_read_only")
    assert course.files.get_state()["files"] == []


def test_word_list_that_outlasts_its_collection_is_discarded(course, ada):
    def generate_body():
        yield b"heron\n"
        ada.http.delete(course.url).raise_for_status()
        yield b"otter\n"

    response = ada.http.post(f"{course.url}/word-lists?name=a", content=generate_body())
    assert (response.status_code, response.json()["error_code"]) == (404, "collection_not_found")
