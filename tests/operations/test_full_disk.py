"""A root on a small file system of its own, which another program fills."""

import contextlib
import subprocess

import pytest

from pkb.common.disk_reserve import RESERVE_BYTES, RESERVE_FILE
from testkit.member import Member
from testkit.polling import wait_until
from testkit.server import Server
from testkit.texts import create_note


@pytest.fixture
def small_disk(tmp_path):
    mount_point = tmp_path / "disk"
    mount_point.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", mount_point]
    if subprocess.run(command, capture_output=True).returncode:
        pytest.skip("mounting a tmpfs needs root on Linux")
    yield mount_point
    subprocess.run(["umount", "--lazy", mount_point], check=True)


def fill_disk(path):
    with contextlib.suppress(OSError), path.open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))


@pytest.mark.parametrize("journal", ["wal", "rollback"])
def test_login_and_delete_work_on_a_full_disk(small_disk, tmp_path, journal):
    root, filler = small_disk / "root", small_disk / "filler"
    server = Server(tmp_path, root=root, sqlite_journal=journal, min_free_bytes=0)
    server.root, reserve = root, root / RESERVE_FILE
    with server:
        ada = server.create_member("ada")
        file_ids = [
            ada.add_file(f"{word}.md", create_note(word)) for word in ("amber", "birch", "cedar")
        ]
        wait_until(lambda: reserve.stat().st_size >= RESERVE_BYTES)
        fill_disk(filler)
        assert ada.upload_files({"hazel.md": create_note("hazel")}, queue=True).status_code == 507
        for file_id in file_ids[:2]:
            fill_disk(filler)
            ada = Member(server.url, ada.name)
            fill_disk(filler)
            ada.delete_file(file_id)
            wait_until(lambda: not (root / "files" / ada.id / file_id).exists())  # noqa: B023
        assert ada.search_sources("cupboard") == ["cedar.md"]

        fill_disk(filler)
        server.kill()
        server.start()
        assert Member(server.url, ada.name).get_state()["file_count"] == 1

        filler.unlink()
        wait_until(lambda: reserve.stat().st_size >= RESERVE_BYTES)
        ada.add_file("hazel.md", create_note("hazel"))
