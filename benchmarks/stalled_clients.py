"""The server's memory, and another user's latency, while one user stalls many transfers."""

import contextlib
import functools
import socket
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil
from starlette.exceptions import HTTPException

from benchmarks.report import measure_median_ms, report_result
from benchmarks.resource_usage import measure_memory_mib
from pkb_gateway.http.protocol import MAX_HEADER_BYTES
from pkb_gateway.http.ranges import parse_byte_range
from testkit.member import KB, Member
from testkit.samples.pdfs import create_text_pdf
from testkit.server import Server
from testkit.stalled_clients import StalledClients

SAMPLE_COUNT = 10


def measure_stalls(
    server: Server,
    other_user: Member,
    label: str,
    count: int,
    start_request: Callable[[], socket.socket],
) -> None:
    baseline_mib = measure_memory_mib(server.list_processes())
    for _ in range(count):
        start_request()
    samples_mib = []
    for _ in range(SAMPLE_COUNT):
        time.sleep(0.5)
        samples_mib.append(measure_memory_mib(server.list_processes()))
    pids = server.read_run_file()["pids"]
    transfer_mib = measure_memory_mib(psutil.Process(pids[name]) for name in ("gateway", "ingest"))
    latency_ms = measure_median_ms(lambda: other_user.search("entropy"))
    note = (
        f"{baseline_mib:.0f} MiB before; {transfer_mib:.0f} MiB in the gateway and ingest; "
        f"another user's search takes {latency_ms:.0f} ms"
    )
    report_result(f"Memory with {count} {label}", max(samples_mib), "MiB", note)


def measure_range_parser() -> None:
    def parse(header: str) -> None:
        with contextlib.suppress(HTTPException):
            parse_byte_range(header, 10**9)

    units = ("9", " ", "-", "0-1,", "9" * 100 + "-")
    headers = [f"bytes={unit * (MAX_HEADER_BYTES // len(unit))}" for unit in units]
    slowest_ms = max(measure_median_ms(functools.partial(parse, header)) for header in headers)
    report_result("Slowest malformed `Range` header of 128 KiB", slowest_ms, "ms")


def main() -> None:
    with tempfile.TemporaryDirectory() as home, Server(Path(home)) as server:
        ada, bo = server.create_member("ada"), server.create_member("bo")
        pdf = create_text_pdf([["Entropy measures uncertainty."]])
        file_id = ada.add_file("large.pdf", pdf + b"%" + b"x" * 50_000_000 + b"\n" + pdf)
        bo.add_file("entropy.md", "Entropy measures uncertainty.")
        # A restart ends the parser processes, which are no part of this measurement.
        server.stop()
        server.start()
        bo.search("entropy")
        with StalledClients(server, ada) as clients:
            path = f"{KB}/files/{file_id}/download"
            download = functools.partial(clients.send_request, "GET", path)
            measure_stalls(server, bo, "unread downloads", 540, download)
        with StalledClients(server, ada) as clients:
            upload = functools.partial(clients.start_upload, 2_000_000)
            measure_stalls(server, bo, "stalled uploads", 260, upload)
    measure_range_parser()


if __name__ == "__main__":
    main()
