"""`pkb check`, `jobs`, `gc` and `migrate`, with the server up."""

from functools import partial

import pytest

from testkit.texts import create_note
from tests.support.commands import run_cli


@pytest.fixture
def run_command(server):
    return partial(run_cli, server.env)


def test_check_reports_a_corrupt_original_only_for_its_owner(run_command, server, ada, bo):
    ada.add_file("amber.md", create_note("amber"))
    corrupt_id = bo.add_file("birch.md", create_note("birch"))
    (server.root / "files" / bo.id / corrupt_id).write_text("corrupt")
    try:
        result = run_command("check", "--user", bo.name, status=1)
        assert f"{corrupt_id} of {bo.id}: its original is damaged" in result.text
        assert (
            run_command("check", "--user", ada.name).last_line
            == "1 file, 1 chunk, 1 point: they agree."
        )
    finally:
        bo.delete_file(corrupt_id)
    assert "no such account" in run_command("check", "--user", "nobody", status=1).last_line


def test_a_failed_job_is_listed_with_its_cause_and_can_be_retried(run_command, ada):
    failed = ada.wait_for_file(ada.upload_file("blank.txt", " \n"))
    (line,) = (
        line for line in run_command("jobs", "list").text.splitlines() if failed["id"] in line
    )
    job_id, user, _, status, _, cause = line.split(maxsplit=5)
    assert (user, status, cause) == (ada.name, "failed", failed["error"])
    assert "no failed job typo" in run_command("jobs", "retry", job_id, "typo", status=1).last_line
    assert run_command("jobs", "retry", job_id).last_line == "Queued 1 job again."
    assert ada.wait_for_file(failed["id"])["status"] == "failed"


def test_gc_removes_an_orphan_and_no_file(run_command, server, ada):
    kept = ada.add_file("amber.md", create_note("amber"))
    directory = server.root / "files" / ada.id
    (directory / f"{'0' * 32}.pending").touch()
    (directory / ("0" * 32)).write_text("left by a crash")
    run_command("gc")
    assert [path.name for path in directory.iterdir()] == [kept]


def test_migrate_refuses_while_the_server_runs(run_command):
    assert "already runs" in run_command("migrate", status=1).last_line


@pytest.mark.parametrize("command", ["check", "jobs list", "gc", "snapshot", "backup {home}/b"])
def test_command_fails_on_a_root_without_a_store(new_server, command):
    server = new_server()
    arguments = [part.format(home=server.home) for part in command.split()]
    assert "There is no store" in run_cli(server.env, *arguments, status=1).last_line
    assert list(server.home.iterdir()) == [server.temp_root]
