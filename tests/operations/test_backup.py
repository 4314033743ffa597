"""Backup, restore and moving a root. The last test stops the store that they share."""

import hashlib
import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from pkb.operations.archive import map_concurrently
from pkb.operations.restore import RESTORE_MARKER
from testkit.courses import Course, join_collection
from testkit.learner import Learner
from testkit.member import KB, Member
from testkit.server import Server
from testkit.texts import create_note
from tests.support.commands import run_cli


@dataclass
class Store:
    """Ada has two notes, a file that failed, a book and a saved word. Bo has a note."""

    server: Server
    ada: Member
    bo: Member
    chapter: str

    def run_command(self, *arguments, **options):
        return run_cli(self.server.env, *arguments, **options)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("store"), erasure_seconds=300) as server:
        ada, bo = server.create_member("ada"), server.create_member("bo")
        ada.add_file("amber.md", create_note("amber"), "笔记/amber.md")
        ada.add_file("birch.md", create_note("birch"))
        assert ada.wait_for_file(ada.upload_file("blank.txt", " \n"))["status"] == "failed"
        bo.add_file("cedar.md", create_note("cedar"))
        Learner(ada).save_term("geese", meaning="鹅")
        yield Store(server, ada, bo, Learner(ada).create_chapter("The geese took off.\r\n"))


def list_names(directory):
    return sorted(path.name for path in directory.rglob("*"))


def get_scores(member):
    return {result["chunk_id"]: result["score"] for result in member.search("amber lid")["results"]}


def move_root(server):
    server.root = server.settings["root"] = server.root.rename(server.home / "moved 根")


@pytest.fixture(scope="module")
def backup(store, tmp_path_factory):
    directory = tmp_path_factory.mktemp("backup")
    assert store.run_command("backup", directory).last_line.startswith("Backed up 4 files")
    return directory


def test_backup_during_concurrent_changes_restores_the_state_at_its_start(
    store, new_server, tmp_path, monkeypatch
):
    server, ada = store.server, store.ada
    deleted_id = ada.add_file("doomed.md", create_note("doomed"))
    for temp_name in ("recipe.0.checkpoint", "edition.chunks.1234.partial"):
        (server.root / "artifacts" / ada.id / deleted_id / temp_name).touch(0o600)
    before, expected_scores = ada.get_state()["files"], get_scores(ada)
    late_ids = []
    course = Course(ada)
    course.add_member(store.bo)
    invitation = course.create_invitation("editor")
    course_file_id = course.files.add_file("dahlia.md", create_note("dahlia"))

    def copy_after_changes(*arguments):
        ada.delete_file(deleted_id)
        late_ids.append(ada.add_file("late.md", create_note("late")))
        store.run_command("gc")
        return map_concurrently(*arguments)

    monkeypatch.setattr("pkb.operations.backup.map_concurrently", copy_after_changes)
    directory = tmp_path / "backup"
    store.run_command("backup", directory)
    ada.delete_file(late_ids[0])
    course.files.delete_file(course_file_id)
    store.run_command("gc")
    assert deleted_id not in list_names(server.root)
    assert not [
        n for n in list_names(directory) if n.endswith((".checkpoint", ".partial", "run.json"))
    ]
    assert not [path for path in (directory, *directory.rglob("*")) if path.stat().st_mode & 0o077]

    restored = new_server()
    run_cli(restored.env, "restore", directory)
    move_root(restored)
    # The session was valid at the backup's instant, and may have been revoked since.
    old_session = {"Authorization": f"Bearer {ada.token}"}
    ada = Member(restored.start().url, ada.name)
    assert ada.http.get(KB, headers=old_session).status_code == 401
    assert ada.get_state()["files"] == before
    assert get_scores(ada) == pytest.approx(expected_scores, abs=0.01)
    assert ada.http.get(f"{KB}/files/{deleted_id}/content").text == create_note("doomed")
    bo = Member(restored.url, store.bo.name)
    assert bo.search_sources("cupboard") == ["cedar.md"]
    assert bo.use_collection(course.id).search_sources("cupboard") == ["dahlia.md"]
    assert join_collection(bo, invitation["code"]).status_code == 404
    assert Learner(ada).get_terms()["goose"]["meaning"] == "鹅"
    chapter = Learner(ada).get(f"/chapters/{store.chapter}")
    assert chapter["originalText"] == "The geese took off.\r\n"
    ada.add_file("new.md", create_note("new"))
    assert run_cli(restored.env, "check").last_line == "7 files, 6 chunks, 6 points: they agree."


def test_a_backup_can_be_verified_with_sha256sum(backup):
    if not shutil.which("sha256sum"):
        pytest.skip("sha256sum is not installed")
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=backup, check=True)


def test_backup_requires_an_empty_directory_outside_the_root(store, backup):
    before = list_names(backup)
    assert "not an empty directory" in store.run_command("backup", backup, status=1).last_line
    assert (
        "inside the root"
        in store.run_command("backup", store.server.root / "b", status=1).last_line
    )
    assert list_names(backup) == before


def test_backup_reports_missing_corrupt_and_unreadable_originals(backup, new_server, tmp_path):
    server = new_server()
    run_cli(server.env, "restore", backup)
    missing, corrupt, unreadable, *_ = server.root.glob("files/*/*")
    missing.unlink()
    corrupt.write_text("corrupt")
    unreadable.unlink()
    unreadable.mkdir()
    result = run_cli(server.env, "backup", tmp_path / "again", status=1)
    assert f"{missing.name} is missing" in result.text
    assert f"{corrupt.name} is corrupt" in result.text
    assert f"{unreadable.name} cannot be read" in result.text
    run_cli(new_server().env, "restore", tmp_path / "again")


@pytest.mark.parametrize(("flags", "count"), [((), 0), (("--keep-credentials",), 1)])
def test_restore_keeps_api_tokens_only_on_request(store, new_server, tmp_path, flags, count):
    label = f"agent {count}"
    store.run_command("token", "create", store.bo.name, "--label", label)
    store.run_command("backup", tmp_path / "backup")
    server = new_server()
    run_cli(server.env, "restore", *flags, tmp_path / "backup")
    assert server.execute_sql("SELECT count(*) FROM credentials WHERE name = ?", label) == [
        (count,)
    ]


def test_restore_rejects_a_non_empty_root(backup, new_server):
    server = new_server()
    run_cli(server.env, "restore", backup)
    before = list_names(server.root)
    assert "is not empty" in run_cli(server.env, "restore", backup, status=1).last_line
    assert list_names(server.root) == before


def test_a_restore_that_was_killed_can_be_run_again(backup, new_server):
    server = new_server()
    (server.root / "files" / "half").mkdir(parents=True)
    (server.root / RESTORE_MARKER).touch()
    run_cli(server.env, "restore", backup)
    assert {"half", RESTORE_MARKER}.isdisjoint(list_names(server.root))


def corrupt_file(pattern):
    return lambda directory: next(directory.glob(pattern)).write_bytes(b"corrupt")


def change_manifest(directory, **fields):
    manifest = directory / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | fields))


def add_path_traversal_entry(directory):
    listing = f"{hashlib.sha256(b'').hexdigest()}  files/../../outside\n".encode()
    (directory / "SHA256SUMS").write_bytes(listing)
    change_manifest(directory, checksums_sha256=hashlib.sha256(listing).hexdigest())


@pytest.mark.parametrize(
    ("corrupt_backup", "cause"),
    [
        (corrupt_file("files/*/*"), "does not match its checksum"),
        (corrupt_file("tables/accounts.jsonl"), "does not match its checksum"),
        (corrupt_file("manifest.json"), "cannot be parsed"),
        (lambda directory: next(directory.glob("files/*/*")).unlink(), "cannot be read"),
        (lambda directory: Path(directory, "manifest.json").unlink(), "did not finish"),
        (
            lambda directory: change_manifest(directory, schema_version="9999"),
            "A newer personal-kb",
        ),
        (add_path_traversal_entry, "a file that no backup has"),
    ],
)
def test_corrupt_backup_restores_nothing(backup, new_server, tmp_path, corrupt_backup, cause):
    corrupt_backup(shutil.copytree(backup, tmp_path / "copy"))
    server = new_server()
    assert cause in run_cli(server.env, "restore", tmp_path / "copy", status=1).last_line
    assert set(list_names(server.root)) <= {"run.lock"}


def test_offline_commands_leave_files_unchanged_and_gc_works_after_a_move(store, tmp_path):
    server, deleted = store.server, store.ada.add_file("deleted.md", create_note("deleted"))
    assert ": 4 points, " in store.run_command("snapshot").last_line
    store.ada.delete_file(deleted)
    server.kill()
    before = [list_names(server.root / name) for name in ("files", "artifacts", "qdrant-snapshots")]
    assert "4 files, 3 chunks: they agree." in store.run_command("check").text
    assert store.run_command("migrate").last_line.startswith("The database is at version")
    assert store.run_command("backup", tmp_path / "backup").last_line.startswith(
        "Backed up 4 files"
    )
    after = [list_names(server.root / name) for name in ("files", "artifacts", "qdrant-snapshots")]
    assert after == before

    move_root(server)
    server.clear_temp_root()
    store.run_command("gc")
    assert server.execute_sql("SELECT deletion_sequence FROM files WHERE id = ?", deleted) == [
        (None,)
    ]
    assert set(before[2]).isdisjoint(list_names(server.root / "qdrant-snapshots"))
