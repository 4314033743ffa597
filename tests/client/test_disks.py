"""Replaced disks and renamed files, with a pruning watcher and the model of the server."""

import os
import shutil

import pytest

from pkb.client.sync import file_identity, settling, watcher
from testkit.polling import wait_until
from tests.client.library_model import LibraryModel


class SyncedDirectory:
    def __init__(self, path):
        self.path, self.library, self.lines = path, LibraryModel(), []
        self._watcher = watcher.Watcher(
            lambda: (self.library, self.library.state()),
            path,
            None,
            self.lines.append,
            prune=True,
            include_code=False,
        )

    def run_sync(self):
        """Return the library's document ids by content, after enough passes for a removal."""
        for _ in range(3):
            self._watcher.run_pass()
            self.library.finish_builds()
        return {entry["content"]: entry["document_id"] for entry in self.library.entries}


def write_files(directory, *contents):
    directory.mkdir(parents=True, exist_ok=True)
    for content in contents:
        (directory / f"{content}.txt").write_text(content)


def wait_for_next_timestamp(path):
    """File timestamps advance in ticks of several milliseconds."""
    path.touch()
    start_time = path.stat().st_ctime_ns
    wait_until(lambda: path.touch() or path.stat().st_ctime_ns > start_time)


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.setattr("pkb.client.config_store.get_config_directory", lambda: tmp_path / "config")
    monkeypatch.setattr(settling, "SETTLE_SECONDS", 0)
    monkeypatch.setattr(watcher, "REMOVAL_DELAY_SECONDS", 0)
    return SyncedDirectory(tmp_path.resolve() / "lab")


@pytest.fixture(params=["birth time", "no birth time"])
def mount_disk(request, monkeypatch):
    """Return a function that makes a path a mount point."""
    if request.param == "no birth time":
        monkeypatch.setattr(file_identity, "_read_birth_time", lambda path: 0)
    return lambda mount: monkeypatch.setattr(os.path, "ismount", lambda path: path == mount)


@pytest.mark.parametrize(("root", "mount"), [("", ""), ("", ".."), ("disk", "disk")])
@pytest.mark.parametrize("other_contents", [[], ["amber", "x", "y", "z", "w"]])
def test_files_of_a_replaced_disk_are_kept_until_it_returns(
    lab, mount_disk, tmp_path, root, mount, other_contents
):
    disk = lab.path / root
    mount_disk((lab.path / mount).resolve())
    write_files(disk, "amber", "birch", "cedar", "daisy")
    write_files(lab.path, "elder")
    before = lab.run_sync()
    wait_for_next_timestamp(tmp_path / "clock")

    disk.rename(tmp_path / "first")
    write_files(disk, *other_contents)
    assert before.items() <= lab.run_sync().items()
    assert any("not mounted" in line or "Is its disk mounted?" in line for line in lab.lines)

    disk.rename(tmp_path / "second")
    (tmp_path / "first").rename(disk)
    (disk / "daisy.txt").unlink()
    assert lab.run_sync().keys() == {*before, *other_contents} - {"daisy"}


def test_files_behind_a_link_to_a_replaced_disk_are_kept(lab, tmp_path):
    write_files(lab.path, "elder")
    write_files(tmp_path / "disk", "amber")
    (lab.path / "link").symlink_to(tmp_path / "disk")
    before = lab.run_sync()
    (tmp_path / "disk").rename(tmp_path / "first")
    write_files(tmp_path / "disk")
    assert lab.run_sync() == before
    assert before.keys() == {"amber", "elder"}


def test_files_of_an_unmounted_disk_are_kept_when_other_files_outnumber_them(lab, mount_disk):
    mount_disk(lab.path / "disk")
    write_files(lab.path / "disk", "amber")
    lab.run_sync()
    mount_disk(None)
    (lab.path / "disk/amber.txt").unlink()
    write_files(lab.path / "disk", "x", "y")
    assert lab.run_sync().keys() == {"amber", "x", "y"}


def test_most_files_can_be_pruned_from_the_root_of_a_disk(lab, mount_disk):
    mount_disk(lab.path)
    write_files(lab.path, "amber", "birch", "cedar")
    lab.run_sync()
    (lab.path / "birch.txt").unlink()
    (lab.path / "cedar.txt").unlink()
    assert lab.run_sync().keys() == {"amber"}


def test_all_files_can_be_exchanged_in_the_same_directory(lab):
    write_files(lab.path, "amber")
    lab.run_sync()
    (lab.path / "amber.txt").unlink()
    write_files(lab.path, "birch")
    assert lab.run_sync().keys() == {"birch"}


def test_copy_with_most_files_is_accepted_as_the_same_directory(lab, tmp_path):
    write_files(lab.path, "amber", "birch", "cedar")
    lab.run_sync()
    shutil.copytree(lab.path.rename(tmp_path / "first"), lab.path)
    (lab.path / "cedar.txt").unlink()
    assert lab.run_sync().keys() == {"amber", "birch"}


def test_renamed_and_edited_file_is_matched_after_a_pass_in_which_it_is_unsettled(lab, monkeypatch):
    write_files(lab.path, "amber", "birch")
    if not file_identity.get_file_identity(lab.path, 1):
        pytest.skip("The file system stores no birth time.")
    before = lab.run_sync()
    (lab.path / "amber.txt").rename(lab.path / "new.txt").write_text("edited")
    with monkeypatch.context() as patch:
        patch.setattr(settling.SettlingTracker, "is_settled", lambda _, path, __: path != "new.txt")
        assert lab.run_sync() == before
    assert lab.run_sync() == {"edited": before["amber"], "birch": before["birch"]}


@pytest.mark.parametrize("change", ["deleted and created", "hard link"])
def test_file_without_unambiguous_origin_is_a_new_document(lab, tmp_path, change):
    write_files(lab.path, "amber", "birch")
    before = lab.run_sync()
    wait_for_next_timestamp(tmp_path / "clock")
    if change == "hard link":
        for name in ("new.txt", "other.txt"):
            (lab.path / name).hardlink_to(lab.path / "amber.txt")
    (lab.path / "amber.txt").unlink()  # On ext4, the next new file gets its inode.
    (lab.path / "new.txt").write_text("edited")
    after = lab.run_sync()
    assert after.keys() == {"edited", "birch"}
    assert after["edited"] not in before.values()
