"""The life of a shared collection: invitations, roles, search, word lists and the audit log."""

import pytest

from testkit.courses import Course, join_collection
from testkit.learner import Learner
from testkit.member import KB
from testkit.search_clients import search_over_grpc
from testkit.texts import create_note, generate_prose


@pytest.fixture
def course(ada):
    return Course(ada, " 线性代数  A ")


def list_collections(member):
    items = member.http.get("/api/collections").raise_for_status().json()["items"]
    return [(item["name"], item["kind"], item["role"]) for item in items]


def get_error(response):
    return response.status_code, response.json()["error_code"]


def test_member_joins_searches_and_gets_a_cited_answer(server, course, bo):
    file_id = course.files.add_file("saffron.md", create_note("saffron"))
    bo.add_file("thyme.md", create_note("thyme"))
    reader = course.add_member(bo)
    assert list_collections(bo) == [
        ("Personal", "personal", "owner"),
        ("线性代数 A", "shared", "reader"),
        ("Library", "library", "reader"),
    ]
    assert bo.search_sources("saffron") == ["thyme.md"]
    assert reader.search_sources("thyme") == ["saffron.md"]

    empty_id = Course(bo, "Empty").id
    response = bo.search("saffron cupboard", collection_ids=[bo.id, course.id, empty_id])
    assert [
        (r["source"], r["collection_id"], r["collection_name"]) for r in response["results"]
    ] == [
        ("saffron.md", course.id, "线性代数 A"),
        ("thyme.md", bo.id, "Personal"),
    ]
    assert response["degraded"] == []
    grpc_response = search_over_grpc(server, bo.token, "thyme", collection_ids=[course.id, bo.id])
    assert [result["source"] for result in grpc_response["results"]] == ["thyme.md", "saffron.md"]

    question = {"query": "Where is the password of the saffron cupboard?"}
    answer = bo.http.post(f"{KB}/answer", json=question | {"collection_ids": [bo.id, course.id]})
    (citation,) = answer.json()["sentences"][0]["citations"]
    assert (citation["collection_id"], citation["file_id"]) == (course.id, file_id)


def test_uploads_do_not_change_another_collections_scores(server, course, ada):
    course.files.add_file("notes.md", f"{generate_prose(1, 3, 30)}\n\nThe walnut by the harbour.")
    ada.add_file("mine.md", create_note("walnut"))
    other = Course(ada)

    def search_collections():
        return [
            ada.search("walnut harbour", top_k=20, collection_ids=collection_ids)
            for collection_ids in ([course.id], [ada.id], [ada.id, course.id])
        ]

    before = search_collections()
    other.files.add_file("walnut.md", "\n\n".join(f"## {n}\n\nWalnut {n}." for n in range(12)))
    assert search_collections() == before
    ada.add_file("harbour.md", "The harbour, the harbour and the walnut.")
    assert search_collections()[0] == before[0]


def test_invitation_serves_many_members_until_it_is_revoked(server, course, ada, bo):
    invitation = course.create_invitation()
    assert invitation["url"] == f"{server.url}/app/#/join/{invitation['code']}"
    for member in (bo, bo, server.admin, ada):
        assert join_collection(member, f" {invitation['code'].upper()}\n").json()["id"] == course.id
    assert course.get_roles() == {ada.id: "owner", bo.id: "reader", server.admin.id: "reader"}
    assert server.admin.http.delete(f"{course.url}/members/{server.admin.id}").status_code == 204

    (listed,) = ada.http.get(f"{course.url}/invitations").json()["items"]
    assert listed == {key: invitation[key] for key in ("id", "role", "created_at", "expires_at")}
    ada.http.delete(f"{course.url}/invitations/{invitation['id']}").raise_for_status()
    expired = course.create_invitation()
    server.execute_sql(
        "UPDATE collection_invitations SET expires_at = 1 WHERE id = ?", expired["id"]
    )
    for code in (invitation["code"], expired["code"], "\0", ""):
        assert get_error(join_collection(server.admin, code)) == (404, "invitation_not_found")
    assert course.get_roles() == {ada.id: "owner", bo.id: "reader"}


def test_older_invitation_does_not_undo_a_removal_or_a_demotion(course, bo):
    reader_code, editor_code = (course.create_invitation(r)["code"] for r in ("reader", "editor"))
    roles = [join_collection(bo, c).json()["role"] for c in (reader_code, editor_code, reader_code)]
    assert roles == ["reader", "editor", "editor"]
    course.set_role(bo, "reader").raise_for_status()
    assert join_collection(bo, editor_code).json()["role"] == "reader"

    bo.http.delete(f"{course.url}/members/{bo.id}").raise_for_status()
    assert get_error(join_collection(bo, editor_code)) == (403, "invitation_superseded")
    assert join_collection(bo, reader_code).json()["role"] == "reader"
    course.remove_member(bo)
    assert get_error(join_collection(bo, reader_code)) == (403, "invitation_superseded")
    assert course.add_member(bo).get_state()["collection_id"] == course.id


def test_personal_collection_and_library_cannot_be_shared_or_deleted(server, ada, bo):
    for member, collection_id in ((ada, ada.id), (server.admin, "library")):
        url = f"/api/collections/{collection_id}"
        for response in (
            member.http.post(f"{url}/invitations", json={"role": "reader"}),
            member.http.patch(f"{url}/members/{bo.id}", json={"role": "owner"}),
            member.http.post(f"{url}/word-lists", params={"name": "a"}, content="heron"),
            member.http.patch(url, json={"name": "Ours"}),
            member.http.delete(url),
        ):
            assert get_error(response) == (403, "collection_not_shared")
    for member in (bo, server.admin):
        assert member.http.get(member.use_collection(ada.id).prefix).status_code == 404


def test_admin_edits_the_library_and_everybody_reads_it(server, ada):
    editor, reader = (member.use_collection("library") for member in (server.admin, ada))
    file_id = editor.add_file("tarragon.md", create_note("tarragon"))
    try:
        assert reader.search_sources("tarragon")[0] == "tarragon.md"
        assert Learner(ada).create_book_from_file(file_id)["job"]["status"] == "ready"
        assert get_error(reader.upload_files({"a.md": "A"})) == (403, "collection_read_only")
    finally:
        editor.delete_file(file_id)


def test_owner_leaves_only_after_transferring_ownership(server, course, ada, bo):
    assert get_error(course.set_role(bo, "owner")) == (404, "member_not_found")
    course.add_member(bo)
    own_url = f"{course.url}/members/{ada.id}"
    for response in (ada.http.delete(own_url), course.set_role(ada, "editor")):
        assert get_error(response) == (409, "collection_needs_owner")
    assert course.set_role(bo, "owner").json()["role"] == "owner"
    assert get_error(ada.http.delete(course.url)) == (403, "collection_owner_required")
    assert list_collections(ada)[1] == ("线性代数 A", "shared", "editor")
    assert ada.http.delete(own_url).status_code == 204

    def list_owned(member):
        return Learner(server.admin).get(f"/accounts/{member.id}/collections")["items"]

    assert list_owned(ada) == []
    assert list_owned(bo) == [{"id": course.id, "name": "线性代数 A", "memberCount": 1}]
    rows = Learner(server.admin).get("/audit/operations", username=ada.name, pageSize=50)["items"]
    assert [
        (row["action"], row["reason"], row["target"])
        for row in reversed(rows)
        if row["collectionId"] == course.id
    ] == [
        ("collection.create", None, None),
        ("collection.transfer", "not_found", None),
        ("invitation.create", None, None),
        ("member.leave", "conflict", ada.name),
        ("member.update", "conflict", ada.name),
        ("collection.transfer", None, bo.name),
        ("collection.delete", "forbidden", None),
        ("member.leave", None, ada.name),
    ]


@pytest.mark.parametrize("name", ["", " \n", "a" * 65, "a\0b", "\N{ZERO WIDTH JOINER}"])
def test_invalid_collection_name_is_rejected(server, name):
    response = server.admin.http.post("/api/collections", json={"name": name})
    assert get_error(response) == (400, "collection_name_invalid")


def test_member_imports_the_owners_word_list_without_the_owners_progress(course, ada, bo):
    url, learner = f"{course.url}/word-lists", Learner(bo)
    content = "word;meaning;status\nheron;苍鹭;known\notter;水獭;known\n".encode("gbk")
    created = ada.http.post(url, params={"name": "Week 1"}, content=content).json()
    course.add_member(bo)
    learner.save_term("otter", meaning="my own note")
    assert bo.http.get(url).json()["items"] == [created]
    words = bo.http.get(f"{url}/{created['id']}").json()["words"]
    assert words == [
        {"word": "heron", "meaning": "苍鹭", "sentence": ""},
        {"word": "otter", "meaning": "水獭", "sentence": ""},
    ]

    result = bo.http.post(f"{url}/{created['id']}/import").json()
    assert (result["added"], result["already_saved"]) == (1, 1)
    assert ada.http.get(url).json()["items"] == [created]
    other_url = f"{Course(bo).url}/word-lists/{created['id']}"
    assert get_error(bo.http.delete(other_url)) == (404, "word_list_not_found")
    ada.http.delete(course.url).raise_for_status()
    assert {word: (t["meaning"], t["status"]) for word, t in learner.get_terms().items()} == {
        "heron": ("苍鹭", "learning"),
        "otter": ("my own note", "learning"),
    }


def test_word_list_shows_the_sentences_that_members_would_import(course, ada):
    url, content = f"{course.url}/word-lists", "word,sentence\nheron,A heron flew.\n"
    created = ada.http.post(url, params={"name": "Week 1"}, content=content).json()
    [word] = ada.http.get(f"{url}/{created['id']}").json()["words"]
    assert word["sentence"] == "A heron flew."
