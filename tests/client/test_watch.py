"""`pkb sync --watch`: single passes in this process, and one real watcher under random changes."""

import hashlib
import itertools
import math
import os
import random
import shutil
import subprocess
import time
from types import SimpleNamespace

import pytest

from pkb.client import Client
from pkb.client.sync import settling, watcher
from pkb.client.sync.file_events import watch_directory
from pkb.errors import PkbError, Reason
from testkit.polling import wait_until
from testkit.server import PKB
from testkit.texts import create_note

CORRUPT_JSON = "[" * 500 + "]" * 500


def list_paths(member):
    return sorted(file["path"] for file in member.wait_until_idle()["files"])


class WatchedDirectory:
    """A directory with two synced notes, whose watcher runs a pass only when told to."""

    def __init__(self, path, client, member, prune):
        self.path, self.client, self._member, self._lines = path, client, member, []
        self.watcher = watcher.Watcher(
            lambda: (client, client.state()),
            path,
            None,
            self._lines.append,
            prune=prune,
            include_code=False,
        )
        assert self.run_pass() == ["Added notes/a.md", "Added notes/disk/b.md", f"Watching {path}."]

    def run_pass(self):
        """Return the lines that the pass printed, once its files are built."""
        self._lines.clear()
        self.delay = self.watcher.run_pass()
        self._member.wait_until_idle()
        return list(self._lines)


@pytest.fixture
def watch(server, ada, create_directory, tmp_path, monkeypatch):
    monkeypatch.setattr("pkb.client.config_store.get_config_directory", lambda: tmp_path / "config")
    monkeypatch.setattr(settling, "SETTLE_SECONDS", 0)
    monkeypatch.setattr(watcher, "REMOVAL_DELAY_SECONDS", 0)
    path = create_directory(
        "notes", {"a.md": create_note("amber"), "disk/b.md": create_note("birch")}
    )
    with Client(server.url, ada.token) as client:
        yield lambda prune=True: WatchedDirectory(path, client, ada, prune)


def test_deleted_file_is_kept_without_prune(watch, ada):
    notes = watch(prune=False)
    (notes.path / "a.md").unlink()
    assert notes.run_pass() == []
    assert notes.delay == math.inf
    assert list_paths(ada) == ["notes/a.md", "notes/disk/b.md"]


def test_versions_from_elsewhere_are_conflicts_that_are_reported_once(watch, ada):
    notes = watch()
    edited_id = ada.add_file("a.md", create_note("cedar"), "notes/a.md", replace=True)
    created_id = ada.add_file("c.md", create_note("daisy"), "notes/c.md")
    for name, word in (("a.md", "elder"), ("c.md", "fern"), ("disk/b.md", "gorse")):
        (notes.path / name).write_text(create_note(word))
    assert [line.partition(":")[0] for line in notes.run_pass()] == [
        "Conflict notes/a.md",
        "Conflict notes/c.md",
        "Replaced notes/disk/b.md",
    ]
    assert notes.run_pass() == []
    (notes.path / "a.md").unlink()
    (notes.path / "c.md").unlink()
    notes.run_pass()
    assert {edited_id, created_id} < {file["id"] for file in ada.get_state()["files"]}


def test_upload_whose_response_was_lost_is_no_conflict(watch, monkeypatch):
    notes = watch()
    upload = notes.client.upload

    def lose_response(*arguments, **options):
        upload(*arguments, **options)
        raise PkbError(Reason.UNAVAILABLE, "server_unreachable", t"No response.")

    (notes.path / "a.md").write_text(create_note("cedar"))
    with monkeypatch.context() as patch:
        patch.setattr(notes.client, "upload", lose_response)
        assert notes.run_pass() == ["Paused, and retrying: No response."]
    (notes.path / "a.md").write_text(create_note("daisy"))
    assert notes.run_pass() == ["Replaced notes/a.md", f"Watching {notes.path}."]


def test_unmounted_disk_is_not_pruned_even_if_its_mount_point_gets_a_file(watch, ada, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "ismount", lambda path: path.name == "disk")
        notes = watch()
    (notes.path / "disk/b.md").unlink()
    (notes.path / "disk/stray.md").write_text(create_note("cedar"))
    assert f"the disk of {notes.path.resolve()}/disk is not mounted" in notes.run_pass()[0]
    assert notes.run_pass() == []
    shutil.rmtree(notes.path)
    assert "Is its disk mounted?" in notes.run_pass()[0]
    notes.path.mkdir()
    assert "nothing was removed" in notes.run_pass()[0]
    assert list_paths(ada) == ["notes/a.md", "notes/disk/b.md", "notes/disk/stray.md"]


def test_directory_on_an_unmounted_disk_is_not_pruned_after_it_is_created_again(
    watch, ada, monkeypatch, tmp_path
):
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "ismount", lambda path: path == tmp_path.resolve())
        notes = watch()
    shutil.rmtree(notes.path)
    notes.path.mkdir()
    (notes.path / "stray.md").write_text(create_note("cedar"))
    assert f"and 1 more: the disk of {tmp_path.resolve()} is not mounted" in notes.run_pass()[0]
    assert notes.run_pass() == []
    assert list_paths(ada) == ["notes/a.md", "notes/disk/b.md", "notes/stray.md"]


def test_overwritten_file_is_kept_without_prune(watch, ada):
    notes = watch(prune=False)
    (notes.path / "disk/b.md").replace(notes.path / "a.md")
    assert notes.run_pass()[0].startswith("Kept a second version of notes/a.md.")
    assert notes.run_pass() == []
    assert notes.delay == math.inf
    assert list_paths(ada) == ["notes/a.md", "notes/a.md"]


def test_removal_waits_while_a_backup_is_copied_back(watch, ada, monkeypatch):
    notes = watch()
    (notes.path / "c.md").write_text(create_note("cedar"))
    notes.run_pass()
    monkeypatch.setattr(watcher, "REMOVAL_DELAY_SECONDS", 3)
    start_time, clock = time.monotonic(), SimpleNamespace(process_time=time.process_time)
    monkeypatch.setattr(watcher, "time", clock)

    def run_pass_at(seconds):
        clock.monotonic = lambda: start_time + seconds
        return notes.run_pass()

    (notes.path / "a.md").unlink()
    (notes.path / "c.md").unlink()
    assert run_pass_at(0) == []
    (notes.path / "a.md").write_text(create_note("amber"))
    assert run_pass_at(10) == []
    with monkeypatch.context() as patch:
        patch.setattr(settling.SettlingTracker, "is_settled", lambda _, path, __: path != "a.md")
        assert run_pass_at(20) == []
    assert run_pass_at(30) == ["Removed notes/c.md"]


def test_pass_without_changes_reads_the_state_once(watch, monkeypatch):
    notes = watch()
    states, get_state = [], notes.client.state
    monkeypatch.setattr(notes.client, "state", lambda: states.append(get_state()) or states[-1])
    assert notes.run_pass() == []
    assert len(states) == 1


def test_removal_waits_for_a_file_that_may_be_its_successor(watch, ada, monkeypatch):
    notes = watch()
    (notes.path / "a.md").unlink()
    (notes.path / "renamed.json").write_text(CORRUPT_JSON)
    with monkeypatch.context() as patch:
        patch.setattr(settling, "SETTLE_SECONDS", 3600)
        patch.setattr(settling, "get_age_seconds", lambda metadata: 0)
        assert notes.run_pass() == []
    monkeypatch.setattr(settling.time, "monotonic", lambda now=time.monotonic: now() + 3600)
    assert notes.run_pass()[0] == "Added notes/renamed.json"
    assert "Kept notes/a.md: notes/renamed.json may be its new version" in "".join(notes.run_pass())
    (notes.path / "renamed.json").write_text('{"cupboard": "amber"}')
    assert notes.run_pass() == ["Replaced notes/renamed.json"]
    assert notes.run_pass() == ["Removed notes/a.md"]


def test_rejected_file_is_sent_again_only_after_it_changes(watch, monkeypatch):
    notes = watch()
    (notes.path / "c.txt").write_bytes(bytes(range(256)) * 8)
    assert notes.run_pass()[0].startswith(f"Failed {notes.path}/c.txt")
    with monkeypatch.context() as patch:
        patch.setattr(notes.client, "upload", lambda *_, **__: pytest.fail("It was sent again."))
        assert notes.run_pass() == []
    (notes.path / "c.txt").write_text(create_note("cedar"))
    assert notes.run_pass() == ["Added notes/c.txt"]


def test_revoked_token_stops_the_watcher(watch, ada):
    notes = watch()
    ada.http.post("/api/auth/logout").raise_for_status()
    with pytest.raises(PkbError) as raised:
        notes.watcher.run_pass()
    assert raised.value.reason == Reason.UNAUTHENTICATED


def test_growing_file_settles_later_than_a_saved_one(monkeypatch):
    tracker = settling.SettlingTracker()

    def is_settled(now, size, write_time):
        monkeypatch.setattr(settling, "time", SimpleNamespace(monotonic=lambda: now))
        monkeypatch.setattr(settling, "get_age_seconds", lambda metadata: now - write_time)
        tracker.begin_scan()
        metadata = SimpleNamespace(st_size=size, st_mtime_ns=write_time, st_ctime_ns=0, st_ino=1)
        return tracker.is_settled("a.pdf", metadata)

    assert [is_settled(now, 100, 0) for now in (0, 0.5, 1)] == [False, False, True]
    assert not is_settled(10, 2 << 20, 10)
    assert [is_settled(now, 3 << 20, 11) for now in (11, 13, 16)] == [False, False, True]


def test_notifications_survive_odd_names_and_end_when_directory_is_replaced(tmp_path):
    directory, messages = tmp_path / "notes", []
    directory.mkdir()
    (directory / "dangling.md").symlink_to("absent.md")
    (directory / "loop").symlink_to(".")
    ticks = watch_directory(directory, lambda path: path.suffix == ".md", messages.append)
    assert next(ticks)
    (directory / ".a.md.swp").write_text("hidden")
    assert not next(ticks)
    (directory / os.fsdecode(b"\xbd\xb2.md")).write_text("A name in GBK.")
    wait_until(lambda: next(ticks))

    ticks = watch_directory(directory, lambda path: True, messages.append)
    assert next(ticks)
    directory.rename(tmp_path / "old")
    directory.mkdir()
    assert list(itertools.islice(ticks, 1)) == []
    assert messages == []


def apply_random_operation(generator, directory, serial):
    """Each content is unique, since the server stores equal content once."""
    files = sorted(directory.rglob("*.md"))
    path, text = generator.choice(files), create_note(f"word{serial}")
    new_path = directory / generator.choice(["", "week1", "week2/lab"]) / f"note{serial}.md"
    new_path.parent.mkdir(parents=True, exist_ok=True)
    match generator.choice(
        [
            "create",
            "edit",
            "atomic",
            "backup",
            "burst",
            "rename",
            "swap",
            "move directory",
            "delete",
        ]
    ):
        case "create":
            new_path.write_text(text)
        case "edit":
            path.write_text(text)
        case "atomic":
            path.with_suffix(".tmp").write_text(text)
            path.with_suffix(".tmp").replace(path)
        case "backup":
            backup = path.rename(path.with_suffix(".md~"))
            path.write_text(text)
            backup.unlink()
        case "burst":
            for count in range(5):
                path.write_text(text + "." * count)
        case "rename":
            path.replace(
                generator.choice([new_path, generator.choice(files)]) if files[3:] else new_path
            )
        case "swap" if (other := generator.choice(files)) != path:
            path.rename(new_path)
            other.rename(path)
            new_path.rename(other)
        case "move directory" if path.parent != directory:
            path.parent.rename(directory / f"directory{serial}")
        case "delete" if files[3:]:
            path.unlink()


def test_library_equals_directory_after_random_operations_and_a_server_restart(
    new_server, create_directory
):
    generator = random.Random(20)
    directory = create_directory("notes", {f"{n}.md": create_note(f"first{n}") for n in range(6)})
    server = new_server().start()
    member, log = server.create_member(), server.home / "watch.log"
    env = server.env | {"PERSONAL_KB_URL": server.url, "PERSONAL_KB_TOKEN": member.token}
    env |= {"HOME": str(server.home), "XDG_CONFIG_HOME": str(server.home / "config")}
    serials = itertools.count()

    def apply_operations(count):
        for _ in range(count):
            apply_random_operation(generator, directory, next(serials))
            time.sleep(generator.choice([0, 0, 0.02, 0.3]))  # It varies what each pass sees.

    def is_equal():
        assert process.poll() is None, log.read_text()
        actual = [(f["path"], f["sha256"], f["status"]) for f in member.get_state()["files"]]
        return sorted(actual) == sorted(
            (
                f"notes/{path.relative_to(directory)}",
                hashlib.sha256(path.read_bytes()).hexdigest(),
                "ready",
            )
            for path in directory.rglob("*.md")
        )

    command = [PKB, "sync", directory, "--watch", "--yes", "--prune"]
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=env, stdout=output, stderr=output) as process,
    ):
        try:
            wait_until(lambda: "Watching" in log.read_text() and is_equal())
            line_count = log.read_text().count("\n")
            apply_operations(25)
            wait_until(lambda: log.read_text().count("\n") > line_count)
            server.kill()
            server.start(wait=False)
            apply_operations(15)
            server.wait_until_ready()
            apply_operations(25)
            wait_until(is_equal, 200)
        finally:
            process.terminate()
            print(log.read_text())
    assert process.returncode == 0
    assert "Conflict" not in log.read_text()
