"""`pkb sync --watch` on a large directory: latency of a save, an unchanged check, and idle CPU."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time

import psutil

from benchmarks.report import measure_seconds, report_result
from testkit.polling import wait_until
from testkit.server import PKB, Server
from testkit.texts import generate_prose

_PDF_HEADER = b"%PDF-1.7\n"


def create_directory(directory, file_count, total_bytes):
    """Create notes, and sparse files that hold the bytes. The latter are stored, but not parsed."""
    large_count = max(file_count // 20, 1)
    for number in range(file_count):
        parent = directory / f"week{number % 20}"
        parent.mkdir(parents=True, exist_ok=True)
        if number < large_count:
            (parent / f"{number}.pdf").write_bytes(_PDF_HEADER + b"%% %d\n" % number)
            os.truncate(parent / f"{number}.pdf", total_bytes // large_count)
        else:
            (parent / f"{number}.md").write_text(f"# Note {number}\n\nDrawer {number} is oak.\n")


def measure_save_seconds(member, path, text, word):
    def is_searchable():
        return any(word in result["content"] for result in member.search(word)["results"])

    path.with_suffix(".tmp").write_text(f"{text}\n\nThe {word} is in the cupboard.\n")
    path.with_suffix(".tmp").replace(path)
    return measure_seconds(lambda: wait_until(is_searchable))


def measure_cpu_percent(pid, seconds):
    process = psutil.Process(pid)
    process.cpu_percent()
    time.sleep(seconds)
    return process.cpu_percent()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--gigabytes", type=float, default=5, help="the server stores them")
    parser.add_argument("--saves", type=int, default=7)
    parser.add_argument("--idle-seconds", type=float, default=130, help="two periodic scans")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as home,
        Server(home, max_user_files=options.files + 10) as server,
    ):
        member, directory = server.create_member(), server.home / "notes"
        create_directory(directory, options.files - 1, int(options.gigabytes * 1e9))
        edited, text = directory / "edited.md", generate_prose("edited", 20)
        edited.write_text(text)
        env = {
            "PERSONAL_KB_URL": server.url,
            "PERSONAL_KB_TOKEN": member.token,
            "XDG_CONFIG_HOME": str(server.home / "config"),
        }
        # The sparse files fail to build, which only the first sync counts as a failure.
        server.run_command("sync", directory, "--no-wait", env=env)
        assert member.wait_until_idle(1800)["file_count"] == options.files
        server.run_command("sync", directory, env=env)
        size = f"{options.files:,} files and {options.gigabytes:g} GB"
        times = [
            measure_seconds(lambda: server.run_command("sync", directory, env=env))
            for _ in range(5)
        ]
        report_result(
            f"`pkb sync`, {size}, none changed", statistics.median(times), "s", "with startup"
        )

        command = [PKB, "sync", directory, "--watch", "--yes"]
        with subprocess.Popen(
            command, env=server.env | env, stdout=subprocess.PIPE, text=True
        ) as watcher:
            try:
                next(line for line in watcher.stdout if line.startswith("Watching"))
                times = []
                for number in range(options.saves):
                    times.append(measure_save_seconds(member, edited, text, f"quillwort{number}x"))
                    time.sleep(3)  # The watcher's last pass for this save ends.
                note = f"slowest {max(times):.2f} s; one paragraph of 21 changed"
                report_result(
                    f"From save to searchable, {size}", statistics.median(times), "s", note
                )
                percent = measure_cpu_percent(watcher.pid, options.idle_seconds)
                note = f"of one core, over {options.idle_seconds:g} s"
                report_result(f"Idle watcher, {size}", percent, "%", note)
            finally:
                watcher.terminate()


if __name__ == "__main__":
    main()
