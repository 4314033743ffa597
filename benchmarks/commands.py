"""Wall time of each `pkb` command, with startup, on two collections whose sizes differ tenfold."""

import argparse
import resource
import statistics
import tempfile

from benchmarks.report import measure_seconds, report_result
from testkit.member import PASSWORD
from testkit.server import Server
from testkit.texts import generate_prose


def measure_command(label, server, *arguments, runs=1, stdin=""):
    env = {"PERSONAL_KB_URL": server.url, "XDG_CONFIG_HOME": str(server.home / "config")}
    before = _get_subprocess_cpu_seconds()
    times = [
        measure_seconds(lambda: server.run_command(*arguments, stdin=stdin, env=env))
        for _ in range(runs)
    ]
    cpu = (_get_subprocess_cpu_seconds() - before) / runs
    report_result(label, statistics.median(times), "s", f"{cpu:.2f} s of CPU in the command")


def _get_subprocess_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_collection(server, count):
    """Time the commands on `count` files. The last command deletes them again."""
    home, files = server.home / str(count), f"{count} notes"
    directory = home / "notes"
    directory.mkdir(parents=True)
    for number in range(count):
        (directory / f"{number}.md").write_text(generate_prose(count + number, 1))

    measure_command(f"`pkb add`, {files}, until searchable", server, "add", directory)
    measure_command(
        f"`pkb search`, {files}", server, "search", "lantern beside the harbour", runs=9
    )
    measure_command(f"`pkb ls`, {files}", server, "ls", runs=3)
    measure_command(f"`pkb sync`, {files}, none changed", server, "sync", directory, runs=3)
    (directory / "0.md").write_text(generate_prose("edited", 1))
    measure_command(f"`pkb sync`, {files}, one edited", server, "sync", directory, "--yes")
    measure_command(f"`pkb export`, {files}", server, "export", home / "exported")
    for command in ("check", "snapshot", "gc"):
        measure_command(f"`pkb {command}`, {files}", server, command)
    measure_command(f"`pkb backup`, {files}", server, "backup", home / "backup")
    measure_command(
        f"`pkb restore`, {files}", Server(home / "restored"), "restore", home / "backup"
    )
    measure_command(f"`pkb rm`, {files}", server, "rm", "notes", "--yes")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=20, help="in the smaller collection")
    notes = parser.parse_args().notes
    with tempfile.TemporaryDirectory() as home, Server(home) as server:
        account = ("--username", server.create_member().name, "--password-stdin")
        measure_command("`pkb login`", server, "login", *account, stdin=f"{PASSWORD}\n")
        for count in (notes, 10 * notes):
            measure_collection(server, count)
        for command in ("status", "jobs list", "doctor"):
            measure_command(f"`pkb {command}`", server, *command.split())
        server.stop()
        for command in ("check", "migrate"):
            measure_command(f"`pkb {command}`, server down", server, command)


if __name__ == "__main__":
    main()
