"""`pkb sync` beside other writers, and its state and hash cache."""

import os

import pytest

from pkb.client import Client, Upload
from pkb.client.sync import hash_cache
from pkb.errors import PkbError
from testkit.member import KB
from testkit.texts import create_note
from tests.support.commands import run_cli


def read_contents(member):
    return {
        file["path"]: member.http.get(f"{KB}/files/{file['id']}/content").text
        for file in member.wait_until_idle()["files"]
    }


@pytest.mark.parametrize("resolution", ["overwrite", "download", "rename"])
def test_edit_in_web_app_is_a_conflict_until_it_is_resolved(pkb, ada, create_directory, resolution):
    notes = create_directory("notes", {"a.md": create_note("amber")})
    pkb("sync", notes)
    ada.add_file("a.md", create_note("birch"), "notes/a.md", replace=True)
    for word in ("amber", "cedar"):
        (notes / "a.md").write_text(create_note(word))
        result = pkb("sync", notes, "--yes", "--prune", status=1)
        assert "Conflict notes/a.md" in result.text
        assert result.last_line == "0 added, 1 in conflict."
        assert read_contents(ada) == {"notes/a.md": create_note("birch")}

    if resolution == "overwrite":
        pkb("sync", notes, "--yes", "--overwrite")
        assert read_contents(ada) == {"notes/a.md": create_note("cedar")}
    elif resolution == "download":
        (notes / "a.md").write_text(create_note("birch"))
        assert pkb("sync", notes).last_line == "0 added, 1 already there."
        (notes / "a.md").write_text(create_note("daisy"))
        assert pkb("sync", notes, "--yes").last_line == "0 added, 1 replaced."
    else:
        (notes / "a.md").rename(notes / "mine.md")
        pkb("sync", notes, "--yes", "--prune")
        expected = {"notes/a.md": create_note("birch"), "notes/mine.md": create_note("cedar")}
        assert read_contents(ada) == expected


def test_edit_that_arrives_after_the_plan_is_not_overwritten(
    pkb, ada, create_directory, monkeypatch
):
    pkb("sync", create_directory("notes", {"a.md": create_note("amber")}))
    notes = create_directory("notes", {"a.md": create_note("cedar"), "b.md": create_note("daisy")})

    def edit_in_web_app(question):
        ada.add_file("a.md", create_note("birch"), "notes/a.md", replace=True)
        ada.add_file("b.md", create_note("elder"), "notes/b.md")

    monkeypatch.setattr("pkb.cli.transfer.confirm_or_abort", edit_in_web_app)
    assert pkb("sync", notes, status=1).last_line == "0 added, 2 failed."
    expected = {"notes/a.md": create_note("birch"), "notes/b.md": create_note("elder")}
    assert read_contents(ada) == expected
    assert "Conflict notes/a.md" in pkb("sync", notes, status=1).text


def test_one_directory_has_a_separate_state_for_each_collection(
    pkb, ada, bo, client_env, create_directory
):
    env = client_env | {"PERSONAL_KB_TOKEN": bo.token}
    notes = create_directory("notes", {"a.md": create_note("amber"), "b.md": create_note("birch")})
    pkb("sync", notes)
    run_cli(env, "sync", notes, "--as", "course")
    (notes / "b.md").unlink()
    assert "1 removed" in pkb("sync", notes, "--prune", "--yes").last_line
    assert "1 removed" in run_cli(env, "sync", notes, "--prune", "--yes").last_line
    assert [*read_contents(ada), *read_contents(bo)] == ["notes/a.md", "course/a.md"]


def test_upload_of_file_that_changed_after_its_scan_stores_nothing(server, ada, tmp_path):
    (tmp_path / "a.md").write_text(create_note("amber"))
    with Client(server.url, ada.token) as client, pytest.raises(PkbError, match="changed during"):
        client.upload([Upload(tmp_path / "a.md", "a.md", sha256="0" * 64)])
    assert ada.get_state()["files"] == []


def test_hash_cache_reads_only_changed_and_recent_files(tmp_path, monkeypatch):
    monkeypatch.setattr("pkb.client.config_store.get_config_directory", lambda: tmp_path / "config")
    path, reads = tmp_path / "a.md", []
    monkeypatch.setattr(hash_cache, "compute_sha256", lambda p: reads.append(p) or p.read_text())

    def get_sha256(age_seconds):
        monkeypatch.setattr(hash_cache, "get_age_seconds", lambda metadata: age_seconds)
        cache = hash_cache.HashCache(tmp_path)
        sha256 = cache.get_sha256(path, "a.md", path.stat())
        cache.save()
        return sha256, len(reads)

    path.write_text("one")
    assert [get_sha256(age) for age in (0, 9, 9)] == [("one", 1), ("one", 2), ("one", 2)]
    other = tmp_path / "b.md"
    other.write_text("two")
    os.utime(other, ns=(0, path.stat().st_mtime_ns))
    other.replace(path)
    assert get_sha256(9) == ("two", 3)
