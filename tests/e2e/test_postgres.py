"""The full server on PostgreSQL, with data restored from a SQLite backup."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from pkb.common.ids import generate_id
from testkit.member import KB, Member
from testkit.polling import wait_until
from testkit.server import Server
from testkit.texts import create_note
from tests.support.search_results import search_with_relative_urls

V1 = "/api/v1"
BOOK = {"requestId": "1", "title": "笔记", "text": "The looms wove flowers and leaves."}


@pytest.fixture(scope="module")
def migrated(postgres, tmp_path_factory):
    """The PostgreSQL server, a user from the SQLite one, her chapter id and earlier responses."""
    with Server(tmp_path_factory.mktemp("sqlite")) as sqlite_server:
        ada = sqlite_server.create_member("ada")
        ada.add_file("讲义.md", "# 梯度\n\n梯度指向函数增长最快的方向。")
        ada.delete_file(ada.add_file("old.md", create_note("walnut")))
        chapter_id = add_book(ada)
        expected = fetch_user_data(ada, chapter_id)
        sqlite_server.run_command("backup", sqlite_server.home / "backup")
    url = postgres.create_database()
    server = Server(tmp_path_factory.mktemp("postgres"), database_url=url, max_user_files=5)
    server.run_command("restore", "--keep-credentials", sqlite_server.home / "backup")
    with server:
        server._admin = Member(server.url, "admin")
        ada.http.base_url = server.url
        yield server, ada, chapter_id, expected


def add_book(member):
    chapter_id = member.http.post(f"{V1}/books", json=BOOK).json()["data"]["chapterId"]
    chapter = f"{V1}/chapters/{chapter_id}"
    wait_until(lambda: member.http.get(chapter).json()["data"]["status"] == "ready")
    return chapter_id


def fetch_user_data(member, chapter_id):
    paths = ("me", "books", f"chapters/{chapter_id}", f"chapters/{chapter_id}/tokens")
    responses = [member.http.get(f"{V1}/{path}").raise_for_status().json() for path in paths]
    return (
        member.wait_until_idle()["files"],
        search_with_relative_urls(member, "梯度的方向"),
        responses,
    )


def test_sqlite_backup_restored_to_postgres_serves_identical_responses(migrated):
    server, ada, chapter_id, expected = migrated
    assert [result["source"] for result in expected[1]] == ["讲义.md"]
    assert fetch_user_data(ada, chapter_id) == expected
    assert not (server.root / "pkb.db").exists()


def test_new_user_uploads_searches_reads_deletes_and_is_purged(migrated):
    server, bo = migrated[0], migrated[0].create_member("bo")
    walnut, _ = (
        bo.add_file("walnut.md", create_note("walnut")),
        bo.add_file("cedar.md", create_note("cedar")),
    )
    bo.rebuild_index()
    assert (bo.wait_until_idle()["status"], bo.search_sources("walnut")[0]) == (
        "ready",
        "walnut.md",
    )
    bo.delete_file(walnut)
    assert bo.search_sources("walnut") == ["cedar.md"]
    tokens = bo.http.get(f"{V1}/chapters/{add_book(bo)}/tokens").json()["data"]["tokens"]
    assert [token["lemma"] for token in tokens[1:3]] == ["loom", "weave"]
    assert server.admin.http.get(f"{V1}/overview").json()["data"]["totals"]["files"] >= 2

    server.run_command("user", "purge", bo.name, "--yes")
    assert list(server.root.rglob(f"*{bo.id}*")) == []
    assert list(server.check_consistency().problems) == []


def test_concurrent_requests_respect_quota_and_create_one_book(migrated):
    cy = migrated[0].create_member("cy")

    def upload_note(number):
        return cy.upload_files(
            {f"{number}.md": create_note(f"oak{number}")}, queue=True
        ).status_code

    with ThreadPoolExecutor(12) as pool:
        concurrent_statuses = list(pool.map(upload_note, range(12)))
        books = list(pool.map(lambda _: cy.http.post(f"{V1}/books", json=BOOK), range(8)))
    # A request may be rejected for quota that another one reserved and later released.
    statuses = concurrent_statuses + [upload_note(number) for number in range(12, 17)]
    assert sorted(statuses) == [202] * 5 + [413] * 12
    assert [file["status"] for file in cy.wait_until_idle()["files"]] == ["ready"] * 5
    assert sorted(response.status_code for response in books) == [200] * 7 + [201]


def test_nul_characters_cause_no_server_error(migrated):
    di, nul = migrated[0].create_member("di"), "a\0b"
    responses = [
        di.http.delete(f"{KB}/files/a%00b"),
        di.http.get(f"{KB}/files/a%00b/content"),
        di.http.post(f"{KB}/search", json={"query": nul, "file_ids": [nul], "folder": nul}),
        di.upload_files({"a.txt": "Plain words."}, paths=[nul]),
        di.http.post(f"{V1}/books", json=dict.fromkeys(BOOK, nul)),
        di.http.post(f"{V1}/books", json=BOOK | {"text": nul}),
        di.http.get(f"{V1}/books/a%00b"),
        di.http.get(f"{V1}/chapters/a%00b"),
        di.http.get(f"{V1}/jobs/a%00b"),
        di.http.get(f"{V1}/dictionary", params={"word": nul}),
    ]
    assert [response.request for response in responses if response.is_server_error] == []


def test_server_recovers_after_postgres_restart(migrated, postgres):
    ada = migrated[1]
    postgres.stop()
    try:
        assert ada.http.delete(f"{KB}/files/{generate_id()}").status_code == 503
    finally:
        postgres.start()
    ada.add_file("maple.md", create_note("maple"))
    assert ada.search_sources("maple")[0] == "maple.md"
