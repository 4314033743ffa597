"""Startup time with an empty temp root, and search latency during a snapshot or an erasure."""

import argparse
import itertools
import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from google.protobuf.empty_pb2 import Empty

from benchmarks.report import compute_percentile, measure_seconds, report_result
from benchmarks.seeding import WORDS_PER_CHUNK, open_catalog, seed_collection
from pkb.index.v1.index_pb2 import EmbedRequest
from pkb.index.v1.index_pb2_grpc import IndexServiceStub
from pkb_ingest.artifacts.vectors import EmbeddingModel
from testkit.member import Member
from testkit.polling import wait_until
from testkit.server import Server
from testkit.texts import create_note, generate_prose

FILES_PER_USER, CHUNKS_PER_FILE = 20, 250
_query_numbers = itertools.count()


def measure_cold_start(server: Server) -> float:
    server.kill()
    server.clear_temp_root()
    return measure_seconds(server.start)


def measure_embedding_seconds(server: Server) -> float:
    """Return the time per chunk of real words. Synthetic words would need twice the tokens."""
    index = IndexServiceStub(server.create_peers().open_channel("index"))
    texts = [generate_prose(seed, 1, WORDS_PER_CHUNK) for seed in range(256)]
    index.Embed(EmbedRequest(texts=texts[:16]))
    return measure_seconds(lambda: index.Embed(EmbedRequest(texts=texts))) / len(texts)


def measure_with_searches(user: Member, operation: Callable[[], object]) -> tuple[float, float]:
    """Return the seconds that `operation` takes, and the p95 of concurrent searches in ms."""
    times = []
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(measure_seconds, operation)
        while not future.done() or len(times) < 2:
            times.append(
                1000
                * measure_seconds(
                    lambda: user.search_sources(f"bread and salt {next(_query_numbers)}")
                )
            )
            time.sleep(0.05)
    return future.result(), compute_percentile(times, 95)


def erase_file(server: Server, user: Member) -> None:
    user.delete_file(user.get_state()["files"][0]["id"])
    wait_until(lambda: not server.operations.GetTotals(Empty()).pending_erasures, 900)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chunks", type=int, default=100_000)
    chunks = parser.parse_known_args()[0].chunks
    with tempfile.TemporaryDirectory() as home, Server(Path(home)) as server:
        empty = measure_cold_start(server)
        users = [
            server.create_member() for _ in range(chunks // (FILES_PER_USER * CHUNKS_PER_FILE))
        ]
        users[0].add_file("note.md", create_note("walnut"))
        report_result(
            "erasure of a note, in an empty store",
            measure_seconds(lambda: erase_file(server, users[0])),
            "s",
        )
        description = IndexServiceStub(server.create_peers().open_channel("index")).DescribeIndex(
            Empty()
        )
        model = EmbeddingModel(description.model_fingerprint, description.dimension)
        server.kill()
        catalog = open_catalog(server)
        for user in users:
            seed_collection(catalog, user.id, model, FILES_PER_USER, CHUNKS_PER_FILE)
        shutil.rmtree(server.root / "qdrant-snapshots")

        size = f"{chunks:,} chunks"
        duration = measure_cold_start(server)
        assert server.read_log_events("index opened")[-1]["snapshot"] is None
        embedding = chunks * measure_embedding_seconds(server)
        note = f"1/{embedding / duration:.0f} of the {embedding:,.0f} s to embed them, by a sample"
        report_result(f"start with {size}, from stored vectors", duration, "s", note)
        first = measure_with_searches(users[0], lambda: server.operations.TakeSnapshot(Empty()))
        duration = measure_cold_start(server)
        assert server.read_log_events("index opened")[-1]["repaired"] == 0
        report_result(f"start with {size}, from a snapshot", duration, "s", f"empty: {empty:.1f} s")

        idle = measure_with_searches(users[0], lambda: time.sleep(5))[1]
        erasure = measure_with_searches(users[0], lambda: erase_file(server, users[1]))
        for label, (duration, p95) in (
            ("first snapshot and optimization", first),
            ("erasure", erasure),
        ):
            note = f"search p95 meanwhile {p95:.1f} ms, idle {idle:.1f} ms"
            report_result(f"{label}, with {size}", duration, "s", note)


if __name__ == "__main__":
    main()
