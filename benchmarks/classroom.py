"""Many users log in, upload and search from one IP address, while another user's search is timed.

Exits 1 if any request is rejected or any file fails.
"""

import argparse
import itertools
import multiprocessing
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import httpx

from benchmarks.report import compute_percentile, measure_seconds, report_result
from pkb.client.sync.scanner import scan_path
from testkit.member import PASSWORD, Member
from testkit.server import Server
from testkit.texts import generate_prose

IDLE_SEARCHES = 100
SEARCH_INTERVAL_SECONDS = 0.06
POLL_SECONDS = 1
MAX_DOCUMENT_BYTES = 1 << 20


class SimulatedUser(NamedTuple):
    name: str
    start_delay: float
    filename: str
    content: bytes


class Latencies(NamedTuple):
    login: float
    upload: float
    searchable: float


def iterate_documents(directory: Path | None) -> Iterator[tuple[str, bytes]]:
    if directory is None:
        return ((f"{seed}.md", generate_prose(seed, 15).encode()) for seed in itertools.count(1))
    paths = [
        document.source
        for document in scan_path(directory, ("pdf", "md"), MAX_DOCUMENT_BYTES).files
    ]
    return ((path.name, path.read_bytes()) for path in itertools.cycle(paths))


def simulate_user(url: str, user: SimulatedUser) -> Latencies:
    """Each step asserts its status, so a 429 or a 5xx ends the run."""
    time.sleep(user.start_delay)
    start_time = time.perf_counter()
    member = Member(url, user.name)
    login_time = time.perf_counter()
    file_id = member.upload_file(user.filename, user.content)
    upload_time = time.perf_counter()
    while (file := member.get_file(file_id))["status"] not in ("ready", "failed"):
        time.sleep(POLL_SECONDS)
    ready_time = time.perf_counter()
    assert member.search_sources("river") != [], f"{user.filename}: {file['error']}"
    return Latencies(login_time - start_time, upload_time - login_time, ready_time - login_time)


def simulate_users(url: str, users: list[SimulatedUser]) -> list[Latencies]:
    try:
        with ThreadPoolExecutor(len(users)) as pool:
            return list(pool.map(simulate_user, itertools.repeat(url), users))
    except httpx.HTTPError as error:  # It cannot be pickled for the parent process.
        raise AssertionError(repr(error)) from None


def measure_search_latencies(member: Member, is_done: Callable[[int], bool]) -> list[float]:
    times: list[float] = []
    while not is_done(len(times)):
        query = f"what follows the narrow river {time.monotonic_ns()}"
        times.append(measure_seconds(lambda query=query: member.search(query)))
        time.sleep(SEARCH_INTERVAL_SECONDS)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=Path, help="a directory of PDF or Markdown files")
    parser.add_argument("--users", type=int, default=40)
    parser.add_argument("--seconds", type=float, default=30, help="the users' arrival window")
    options = parser.parse_args()
    rng, files = random.Random(0), iterate_documents(options.documents)
    users = [
        SimulatedUser(f"user-{number}", rng.uniform(0, options.seconds), *next(files))
        for number in range(options.users)
    ]
    # The simulated users run in another process, so that the searcher does not wait for the GIL.
    process_pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with tempfile.TemporaryDirectory() as home, Server(home) as server, process_pool:
        process_pool.submit(generate_prose, 0, 0).result()
        for user in users:
            account = {"username": user.name, "password": PASSWORD}
            server.admin.http.post("/api/v1/accounts", json=account).raise_for_status()
        searcher = server.create_member()
        searcher.add_file("library.md", generate_prose(0, 50))
        idle = measure_search_latencies(searcher, lambda count: count == IDLE_SEARCHES)
        simulation = process_pool.submit(simulate_users, server.url, users)
        under_load = measure_search_latencies(
            searcher, lambda count: count > 1 and simulation.done()
        )
        if failure := simulation.exception():
            sys.exit(f"A request was rejected or a file failed: {failure!r}")
    latencies = simulation.result()
    note = f"{options.users} users on one address within {options.seconds:g} s; no 429 or 5xx"
    report_result(
        "Classroom: login, p95",
        1000 * compute_percentile([item.login for item in latencies], 95),
        "ms",
        note,
    )
    report_result(
        "Classroom: upload, p95",
        1000 * compute_percentile([item.upload for item in latencies], 95),
        "ms",
    )
    searchable = [item.searchable for item in latencies]
    note = f"the last {max(searchable):.1f} s; polled every {POLL_SECONDS} s"
    report_result("Classroom: upload to searchable, p50", statistics.median(searchable), "s", note)
    loaded_ms, idle_ms = (
        1000 * compute_percentile(under_load, 95),
        1000 * compute_percentile(idle, 95),
    )
    report_result(
        "Classroom: search, p95",
        loaded_ms,
        "ms",
        f"{loaded_ms / idle_ms:.1f}x the idle {idle_ms:.1f} ms",
    )


if __name__ == "__main__":
    main()
