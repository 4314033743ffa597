"""Backing up the released root, with no server running and before it is migrated."""

import contextlib
import sqlite3
import tarfile
from pathlib import Path

import pytest

from pkb.common.settings import Settings
from pkb.errors import PkbError
from pkb.operations import backup
from pkb.operations.archive import BackupReader, map_concurrently

RELEASED_ROOT = Path(__file__).parents[1] / "support/release_0001/root.tar.xz"


@pytest.fixture
def settings(tmp_path):
    with tarfile.open(RELEASED_ROOT) as archive:
        archive.extractall(tmp_path, filter="data")
    root, temp_root = tmp_path / "root", tmp_path / "temp"
    return Settings(_env_file=None, root=root, temp_root=temp_root, database_url=None)


def test_backup_of_an_unmigrated_root_copies_its_originals_and_reports_a_missing_one(
    settings, tmp_path
):
    missing, *originals = sorted(
        path.relative_to(settings.root).as_posix() for path in settings.root.glob("files/*/*")
    )
    (settings.root / missing).unlink()
    manifest, problems = backup.create_backup(settings, tmp_path / "backup")
    assert (manifest.schema_version, problems) == ("0001", [f"The original {missing} is missing."])
    assert BackupReader(tmp_path / "backup").list_files("files") == originals
    names = {path.name for path in (tmp_path / "backup").iterdir()}
    assert names == {"SHA256SUMS", "artifacts", "files", "manifest.json", "tables"}


def test_backup_fails_if_a_file_is_erased_after_the_snapshot(settings, tmp_path, monkeypatch):
    def erase_then_copy(*arguments):
        original = next(settings.root.glob("files/*/*"))
        with contextlib.closing(sqlite3.connect(settings.root / "pkb.db", autocommit=True)) as db:
            db.execute("UPDATE files SET status = 'deleted' WHERE id = ?", [original.name])
        original.unlink()
        return map_concurrently(*arguments)

    monkeypatch.setattr(backup, "map_concurrently", erase_then_copy)
    with pytest.raises(PkbError, match="restarted during the backup"):
        backup.create_backup(settings, tmp_path / "backup")
    assert not (tmp_path / "backup").exists()
