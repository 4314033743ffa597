"""The watcher against the model of the server, with lost responses and unsettled files."""

import itertools
import random

import pytest

from pkb.client.sync import watcher
from pkb.client.sync.settling import SettlingTracker
from pkb.errors import PkbError, Reason
from tests.client.library_model import LibraryModel

PATHS = ["a.txt", "b.txt", "c.txt", "week/a.txt", "week/b.txt"]


class UnreliableLibrary(LibraryModel):
    """A request fails with probability `failure_rate`, before or after it takes effect."""

    def __init__(self, generator):
        super().__init__()
        self._generator, self.failure_rate = generator, 0.1

    def upload(self, uploads, on_progress):
        for upload in uploads:
            at_path = [entry for entry in self.entries if entry["path"] == upload.path]
            current_ids = [e["id"] for e in at_path if self.list_versions(e)[-1] is e]
            assert upload.expected_version in ("", *(current_ids or ["none"]))
        return self._call(super().upload, uploads, on_progress)

    def move(self, file_id, path):
        return self._call(super().move, file_id, path)

    def delete(self, file_id):
        return self._call(super().delete, file_id)

    def _call(self, method, *arguments):
        self._fail_randomly()
        result = method(*arguments)
        self._fail_randomly()
        return result

    def _fail_randomly(self):
        if self._generator.random() < self.failure_rate:
            raise PkbError(Reason.UNAVAILABLE, "server_unreachable", t"No response.")


def apply_random_edit(generator, directory, serial):
    source, target = (directory / generator.choice(PATHS) for _ in range(2))
    action = generator.choice(["write", "write", "revert", "copy", "rename", "delete"])
    if action == "revert":
        target.write_text(f"text {generator.randrange(max(serial - 6, 0), serial + 1)}")
    elif action == "write" or not source.exists():
        target.write_text(f"text {serial}")
    elif action == "copy":
        target.write_text(source.read_text())
    elif action == "rename":
        source.replace(target)
    else:
        source.unlink()


@pytest.mark.parametrize("seed", range(12))
def test_library_converges_to_directory_without_conflicts(seed, tmp_path, monkeypatch):
    generator, directory, lines = random.Random(seed), tmp_path / "lab", []
    library, serials = UnreliableLibrary(generator), itertools.count()
    (directory / "week").mkdir(parents=True)
    (directory / "readme.txt").write_text("never edited")
    monkeypatch.setattr("pkb.client.config_store.get_config_directory", lambda: tmp_path / "config")
    monkeypatch.setattr(watcher, "REMOVAL_DELAY_SECONDS", 0)
    monkeypatch.setattr(
        SettlingTracker, "is_settled", lambda *_: generator.random() >= library.failure_rate
    )
    subject = watcher.Watcher(
        lambda: (library, library.state()),
        directory,
        None,
        lines.append,
        prune=True,
        include_code=False,
    )
    for _ in range(15):
        for _ in range(generator.randint(0, 3)):
            apply_random_edit(generator, directory, next(serials))
        subject.run_pass()
        if generator.random() < 0.5:
            library.finish_builds()
    library.failure_rate = 0
    for _ in range(4):
        delay = subject.run_pass()
        library.finish_builds()

    local = {f"lab/{p.relative_to(directory)}": p.read_text() for p in directory.rglob("*.txt")}
    assert sorted(entry["content"] for entry in library.entries) == sorted(set(local.values()))
    assert all(local.get(entry["path"]) == entry["content"] for entry in library.entries)
    assert delay == float("inf")
    assert [line for line in lines if line.startswith(("Conflict", "Failed", "Kept"))] == []
