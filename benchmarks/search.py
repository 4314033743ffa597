"""Search latency over HTTP, gRPC and MCP, throughput, and CPU time by service."""

import argparse
import asyncio
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from benchmarks.report import compute_percentile, measure_seconds, report_result
from benchmarks.resource_usage import get_cpu_seconds
from pkb.client.sync.scanner import scan_path
from pkb.retrieval.v1.retrieval_pb2 import RetrieveRequest
from pkb.retrieval.v1.retrieval_pb2_grpc import RetrievalServiceStub
from testkit import search_clients
from testkit.member import Member
from testkit.server import Server
from testkit.texts import generate_prose

SEARCH_COUNT = 200
CLIENT_COUNT = 4
PASSAGES_PER_FILE = 20

Search = Callable[[str], object]


def create_synthetic_collection(server: Server, passages: int) -> Member:
    member = server.create_member()
    for seed in range(max(passages // PASSAGES_PER_FILE, 1)):
        member.upload_file(f"{seed}.md", generate_prose(seed, PASSAGES_PER_FILE, words=60))
    return member


def upload_directory(server: Server, directory: Path) -> Member:
    member = server.create_member()
    for document in scan_path(directory, ("pdf", "md"), 200 << 20).files:
        member.upload_files({document.source.name: document.source.read_bytes()}, queue=True)
    return member


def generate_queries(member: Member) -> Iterator[str]:
    """Yield substrings of `member`'s passages, each with a unique suffix against cache hits."""
    rng = random.Random(0)
    contents = [
        result["content"]
        for file in member.get_state()["files"][:20]
        for result in member.search(file["filename"], file_ids=[file["id"]])["results"]
    ]
    for number in range(1_000_000):
        content = rng.choice(contents)
        start = rng.randrange(max(len(content) - 40, 1))
        yield f"{content[start : start + 40]} {number}"


def report_latency(label: str, times: list[float], note: str) -> None:
    p95 = 1000 * compute_percentile(times, 95)
    report_result(
        f"{label}, p50", 1000 * statistics.median(times), "ms", f"p95 {p95:.1f} ms; {note}"
    )


def measure_latencies(search: Search, query_source: Iterator[str]) -> list[float]:
    search(next(query_source))
    return [measure_seconds(lambda: search(next(query_source))) for _ in range(SEARCH_COUNT)]


async def measure_mcp_latencies(
    server: Server, token: str, query_source: Iterator[str]
) -> list[float]:
    times = []
    async with search_clients.open_mcp_client(server, token) as client:
        for _ in range(SEARCH_COUNT + 1):
            start_time = time.perf_counter()
            response = await client.call_tool(
                "retrieve_personal_knowledge", {"query": next(query_source)}
            )
            times.append(time.perf_counter() - start_time)
            assert not response.is_error, response.content
    return times[1:]


def get_cpu_by_service(server: Server) -> dict[str, float]:
    pids = server.read_run_file()["pids"] | {"client": psutil.Process().pid}
    return {name: get_cpu_seconds([psutil.Process(pid)]) for name, pid in pids.items()}


def measure_throughput(
    server: Server, search: Search, query_source: Iterator[str], note: str
) -> None:
    queries = [next(query_source) for _ in range(3 * SEARCH_COUNT)]
    before = get_cpu_by_service(server)
    with ThreadPoolExecutor(CLIENT_COUNT) as pool:
        duration = measure_seconds(lambda: list(pool.map(search, queries)))
    cpu_ms_by_service = {
        name: 1000 * (s - before[name]) / len(queries)
        for name, s in get_cpu_by_service(server).items()
    }
    breakdown = ", ".join(
        f"{name} {cpu_ms:.1f}" for name, cpu_ms in cpu_ms_by_service.items() if cpu_ms >= 0.1
    )
    report_result(
        f"searches over HTTP, {CLIENT_COUNT} clients", len(queries) / duration, "a second", note
    )
    report_result("CPU for one of them", sum(cpu_ms_by_service.values()), "ms", breakdown)


def measure_collection(server: Server, member: Member) -> None:
    note, query_source = (
        f"{member.wait_until_idle(3600)['chunk_count']:,} passages",
        generate_queries(member),
    )
    report_latency("search over HTTP", measure_latencies(member.search, query_source), note)
    with search_clients.open_channel(server) as channel:
        call = RetrievalServiceStub(channel).RetrievePersonalKnowledge
        metadata = search_clients.create_auth_headers(member.token)
        times = measure_latencies(
            lambda q: call(RetrieveRequest(query=q), metadata=metadata), query_source
        )
    report_latency("search over gRPC", times, note)
    report_latency(
        "search over MCP",
        asyncio.run(measure_mcp_latencies(server, member.token, query_source)),
        note,
    )
    measure_throughput(server, member.search, query_source, note)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=Path, help="also search its PDF and Markdown files")
    parser.add_argument("--passages", type=int, default=160, help="of the smaller collection")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, Server(home, searches_per_minute=10**6) as server:
        for passages in (arguments.passages, 10 * arguments.passages):
            measure_collection(server, create_synthetic_collection(server, passages))
        if arguments.documents:
            measure_collection(server, upload_directory(server, arguments.documents))


if __name__ == "__main__":
    main()
