"""Collections on the command line, for members and for the operator."""

import json
from functools import partial

import pytest

from testkit.courses import Course
from testkit.texts import create_note
from tests.support.commands import run_cli


@pytest.fixture
def create_runner(server, tmp_path):
    def create(token):
        env = {"HOME": str(tmp_path), "PERSONAL_KB_URL": server.url, "PERSONAL_KB_TOKEN": token}
        return partial(run_cli, env)

    return create


def test_owner_shares_a_directory_and_a_member_reads_it(create_runner, ada, bo, tmp_path):
    owner, member = create_runner(ada.token), create_runner(bo.token)
    (directory := tmp_path / "week1").mkdir()
    (directory / "saffron.md").write_text(create_note("saffron"))
    bo.add_file("thyme.md", create_note("thyme"))
    course = ("--collection", "ml 101")
    owner("collection", "create", "ML 101")
    owner("sync", directory, "--yes", *course)
    link = owner("collection", "invite", "ML 101").last_line
    assert member("collection", "join", link).text == "Joined ML 101 as reader.\n"

    assert "week1/saffron.md" in member("ls", *course).text
    assert "saffron.md" not in member("ls").text + owner("ls").text
    results = json.loads(member("search", "saffron", "--json", *course).text)["results"]
    assert [result["source"] for result in results] == ["saffron.md"]
    heading = member("search", "saffron", "--all", "--in", "week1").text.splitlines()[0]
    assert heading.startswith("1. saffron.md") and heading.endswith("ML 101")
    member("export", tmp_path / "out", *course)
    assert (tmp_path / "out/week1/saffron.md").read_text() == create_note("saffron")
    assert "not change it" in member("rm", "saffron.md", *course, status=1).text

    owner("collection", "set-role", "ML 101", bo.name.upper(), "editor")
    assert owner("collection", "members", "ML 101").last_line.split()[:2] == [bo.name, "editor"]
    member("rm", "saffron.md", *course)
    Course(bo, "ml 101")
    assert "Several collections are named" in member("ls", *course, status=1).text
    owner("collection", "remove", "ML 101", bo.name, "--yes")
    owner("collection", "delete", "ML 101", "--yes")
    assert owner("ls", *course, status=1).text == (
        "pkb: No collection is named ml 101. The collections are: Personal, Library.\n"
    )


def test_operator_checks_limits_and_transfers_a_users_collections(server, create_runner, ada, bo):
    operator = partial(run_cli, server.env)
    kept, lost = Course(ada, "Kept"), Course(ada, "Lost")
    kept.files.add_file("saffron.md", create_note("saffron"))
    lost.add_member(bo)
    assert operator("check", "--user", ada.name).text == "1 file, 1 chunk, 1 point: they agree.\n"
    token = operator("token", "create", ada.name, "--collection", "kept", "--days", 7).last_line
    listed = json.loads(create_runner(token)("collection", "list", "--json").text)["items"]
    assert [item["id"] for item in listed] == [kept.id]

    operator("user", "transfer", ada.name, bo.name, "--collection", "Kept")
    warning = operator("user", "purge", ada.name, stdin="n\n", status=1).text
    assert warning.splitlines()[:2] == [
        "This also erases the shared collection Lost (2 members).",
        f"To keep a collection, first run `pkb user transfer {ada.name} NEW_OWNER`.",
    ]
    assert bo.use_collection(kept.id).search_sources("saffron") == ["saffron.md"]
