"""Upload and download of large files, compared with a local copy, hash and sync."""

import os
import statistics
import subprocess
import tempfile
from pathlib import Path

import psutil

from benchmarks.report import measure_seconds, report_result
from benchmarks.resource_usage import measure_added_memory_mib
from testkit.member import KB
from testkit.polling import wait_until
from testkit.samples.pdfs import create_text_pdf
from testkit.server import Server

RUN_COUNT = 3


def measure_transfers(server: Server, megabytes: int) -> None:
    path = server.home / "large.pdf"
    pdf = create_text_pdf([["One page of text, and a long tail."]])
    path.write_bytes(pdf + b"%" + os.urandom(megabytes * 500_000).hex().encode() + b"\n" + pdf)
    os.sync()
    ada = server.create_member()
    ada.add_file("warm.pdf", pdf)
    services = [psutil.Process(pid) for pid in server.read_run_file()["pids"].values()]
    header = f"Authorization: Bearer {ada.token}"

    def measure_command(*command: str) -> tuple[float, float]:
        durations = []

        def run_command() -> None:
            durations.append(
                measure_seconds(lambda: subprocess.check_output(command, cwd=server.home))
            )

        return measure_added_memory_mib(services, run_command), durations[0]

    def measure_curl(*arguments: str) -> tuple[float, float]:
        return measure_command(
            "curl", "-fsS", "--noproxy", "*", "-o", os.devnull, "-H", header, *arguments
        )

    baselines, uploads, downloads = [], [], []
    for _ in range(RUN_COUNT):
        baselines.append(
            measure_command("sh", "-c", "cp large.pdf copy && sha256sum copy && sync")[1]
        )
        (server.home / "copy").unlink()
        uploads.append(measure_curl("-F", "files=@large.pdf", f"{server.url}{KB}/files"))
        file_id = ada.wait_until_idle()["files"][0]["id"]
        downloads.append(measure_curl(f"{server.url}{KB}/files/{file_id}/download"))
        ada.delete_file(file_id)
        wait_until(
            lambda: (
                not server.execute_sql("SELECT id FROM files WHERE deletion_sequence IS NOT NULL")
            )
        )
    baseline_note = f"`cp`, `sha256sum` and `sync` take {statistics.median(baselines):.2f} s; "
    for label, runs, note in (
        ("upload, to its 202", uploads, baseline_note),
        ("download", downloads, ""),
    ):
        memory, times = zip(*runs, strict=True)
        added = f"{note}{max(memory):.0f} MiB more memory"
        report_result(f"HTTP: {megabytes} MB {label}", statistics.median(times), "s", added)


def main() -> None:
    with tempfile.TemporaryDirectory() as home, Server(Path(home), erasure_seconds=0) as server:
        for megabytes in (20, 200):
            measure_transfers(server, megabytes)


if __name__ == "__main__":
    main()
