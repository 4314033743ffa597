"""Search latency of the index service as it grows, and the storage per synthetic chunk.

`--scale 1` is 200 users with 500,000 chunks, and then one user with 200,000. Times are of the
index's Search call: the query's embedding and Qdrant, without the rest of a search.
`--qdrant PROGRAM` measures that Qdrant server instead of the embedded engine.
"""

import argparse
import contextlib
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
from qdrant_client import QdrantClient, models

from benchmarks.report import compute_percentile, measure_seconds, report_result
from pkb.common.ids import generate_id
from pkb.common.settings import ENV_PREFIX, Settings
from pkb.index.v1 import index_pb2 as pb
from pkb.operations.qdrant_process import run_qdrant
from testkit.index_service import (
    IndexProcess,
    create_commit_change,
    create_delete_change,
    create_point,
    create_upsert_change,
)
from testkit.polling import wait_until

BASELINE_CHUNKS, MULTI_USER_CHUNKS, USER_COUNT, SINGLE_USER_CHUNKS = 5_000, 500_000, 200, 200_000
# When to take snapshots. The last leaves the most unsnapshotted chunks that ingest allows.
SNAPSHOT_FRACTIONS = (0.2, 0.6, 0.94)
CHUNKS_PER_FILE, QUERY_COUNT = 500, 60
# A collection's status stays green until Qdrant has restarted its optimizers.
OPTIMIZER_START_SECONDS = 10


class SyntheticCorpus:
    """Words by Zipf's law, and vectors that cluster around the real vectors of the queries."""

    def __init__(self, index: IndexProcess) -> None:
        self._random = np.random.default_rng(0)
        letters = self._random.integers(ord("a"), ord("z") + 1, (50_000, 6), np.uint8)
        self._words = np.array([row.tobytes().decode() for row in letters], object)
        self._cumulative_weights = np.cumsum(1 / np.arange(3, len(self._words) + 3))
        self.queries = self._generate_texts(QUERY_COUNT, 5)
        raw = index.rpc.Embed(pb.EmbedRequest(texts=self.queries), timeout=600).vectors
        self.query_vectors = np.frombuffer(raw, "<f2").reshape(QUERY_COUNT, -1).astype(np.float32)
        # Real embeddings vary along a few dozen directions, not along all of them.
        self._directions = self._random.normal(size=(48, self.query_vectors.shape[1]))

    def _generate_texts(self, count: int, words: int) -> list[str]:
        samples = self._random.random((count, words)) * self._cumulative_weights[-1]
        return [
            " ".join(row) for row in self._words[np.searchsorted(self._cumulative_weights, samples)]
        ]

    def generate_chunks(self, count: int) -> tuple[list[str], list[str], np.ndarray]:
        noise = self._random.normal(size=(count, len(self._directions))) @ self._directions
        noise /= np.linalg.norm(noise, axis=1, keepdims=True)
        vectors = self.query_vectors[self._random.integers(QUERY_COUNT, size=count)] + 0.8 * noise
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return (
            self._generate_texts(count, 120),
            self._generate_texts(count, 5),
            vectors.astype("<f2"),
        )


class Trial:
    def __init__(self, index: IndexProcess, memory_cap: float) -> None:
        self.index, self._memory_cap = index, memory_cap
        self.process = psutil.Process(index.process.pid)
        self._data = SyntheticCorpus(index)
        self._vectors: list[np.ndarray] = []
        self._collection_id = generate_id()
        self.chunk_count = 0
        index.open_index()

    def add_chunks(self, count: int, owner: str = "") -> str:
        """Add `count` chunks for `owner`, by default the timed user. Return the last file's id."""
        file_id = ""
        for start in range(0, count, CHUNKS_PER_FILE):
            bodies, headings, vectors = self._data.generate_chunks(
                min(CHUNKS_PER_FILE, count - start)
            )
            file_id, first = generate_id(), sum(map(len, self._vectors))
            points = [
                create_point(f"{file_id}-{first + n}", body, vectors[n], headings[n])
                for n, body in enumerate(bodies)
            ]
            collection_id = owner or self._collection_id
            self.index.apply_changes(
                create_upsert_change(collection_id, file_id, points),
                create_commit_change(collection_id, file_id, len(points)),
            )
            self.chunk_count += len(points)
            if not owner:
                self._vectors.append(vectors)
            if self.process.memory_info().rss > self._memory_cap:
                sys.exit(f"The index exceeded the memory cap at {self.chunk_count:,} chunks.")
        return file_id

    def run_snapshot_cycle(self) -> tuple[pb.Snapshot, list[float]]:
        """Snapshot and restore as ingest does. Also return the concurrent search latencies."""

        def run_cycle() -> pb.Snapshot:
            snapshot = self.index.take_snapshot(self.chunk_count)
            self.index.open_index(snapshot.name)
            self.index.rpc.PruneSnapshots(pb.PruneSnapshotsRequest(retained_names=[snapshot.name]))
            return snapshot

        times = []
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(run_cycle)
            while not future.done():
                times.append(self._time_search(self._data.queries[len(times) % QUERY_COUNT]))
                time.sleep(0.05)
            return future.result(), times

    def measure_erasure(self) -> float:
        """Add one file, and return the seconds that ingest's calls take to erase it."""
        collection_id = generate_id()
        file_id = self.add_chunks(CHUNKS_PER_FILE, collection_id)
        start_time = time.perf_counter()
        self.index.apply_changes(create_delete_change(collection_id, file_id))
        snapshot = self.index.take_snapshot(self.chunk_count, [(collection_id, file_id)])
        self.index.rpc.PruneSnapshots(pb.PruneSnapshotsRequest(retained_names=[snapshot.name]))
        if snapshot.needs_reopen:
            self.index.open_index(snapshot.name)
        self.chunk_count -= CHUNKS_PER_FILE
        return time.perf_counter() - start_time

    def measure_latencies(self) -> list[float]:
        return [self._time_search(query) for query in self._data.queries * 3][QUERY_COUNT:]

    def _time_search(self, query: str) -> float:
        return 1000 * measure_seconds(lambda: self.index.search(self._collection_id, query, 40))

    def compute_recall(self) -> float:
        """Return the fraction of the exact 10 nearest neighbours among the candidates."""
        scores = np.concatenate(self._vectors).astype(np.float32) @ self._data.query_vectors.T
        hit_count = 0
        for query, column in zip(self._data.queries, scores.T, strict=True):
            candidates = self.index.search(self._collection_id, query, 40).candidates
            numbers = {int(candidate.chunk_id.partition("-")[2]) for candidate in candidates}
            hit_count += len(numbers.intersection(np.argpartition(-column, 10)[:10].tolist()))
        return hit_count / (10 * QUERY_COUNT)

    def report_latency(self, case: str, baseline: Trial) -> None:
        """Interleave the searches with `baseline`'s, so that CPU speed drift affects both."""
        pairs = [
            (self._time_search(query), baseline._time_search(query))
            for query in self._data.queries * 3
        ]
        p50, baseline_p50 = map(statistics.median, zip(*pairs[QUERY_COUNT:], strict=True))
        ratio, recall = p50 / baseline_p50, self.compute_recall()
        note = f"{ratio:.2f}x of {BASELINE_CHUNKS:,} chunks alone; recall@10 {recall:.3f}"
        report_result(f"index search p50, {case}", p50, "ms", note)

    def measure_storage(self) -> np.ndarray:
        """Return the bytes of resident memory, without mapped files, and of the temp root."""
        memory = self.process.memory_info()
        mapped = getattr(memory, "shared", 0)
        files = (self.index.home / "temp-root").rglob("*")
        return np.array([memory.rss - mapped, sum(512 * f.stat().st_blocks for f in files)])


def measure_many_users(trial: Trial, scale: float, baseline: Trial) -> None:
    trial.add_chunks(BASELINE_CHUNKS)
    first, _ = trial.run_snapshot_cycle()
    before, chunks_per_user = (
        trial.measure_storage(),
        max(1, round((MULTI_USER_CHUNKS * scale - BASELINE_CHUNKS) / (USER_COUNT - 1))),
    )
    for _ in range(USER_COUNT - 1):
        trial.add_chunks(chunks_per_user, generate_id())
        if any(
            trial.chunk_count - chunks_per_user
            < fraction * MULTI_USER_CHUNKS * scale
            <= trial.chunk_count
            for fraction in SNAPSHOT_FRACTIONS
        ):
            trial.run_snapshot_cycle()
            trial.report_latency(f"{BASELINE_CHUNKS:,} of {trial.chunk_count:,} chunks", baseline)
    added = trial.chunk_count - BASELINE_CHUNKS
    trial.report_latency(
        f"{BASELINE_CHUNKS:,} of {trial.chunk_count:,} chunks, before a snapshot", baseline
    )
    start_time = time.perf_counter()
    snapshot, busy = trial.run_snapshot_cycle()
    report_result(
        f"snapshot and restore, {trial.chunk_count:,} chunks", time.perf_counter() - start_time, "s"
    )
    trial.report_latency(
        f"{BASELINE_CHUNKS:,} of {trial.chunk_count:,} chunks, {USER_COUNT} users", baseline
    )
    p95, idle = compute_percentile(busy, 95), compute_percentile(trial.measure_latencies(), 95)
    report_result("index search p95 during a snapshot", p95, "ms", f"{p95 / idle:.1f}x of idle")
    report_result("index search during a snapshot, the longest", max(busy), "ms")
    categories = ("memory", "temp root", "one snapshot")
    increases = (*(trial.measure_storage() - before), snapshot.size_bytes - first.size_bytes)
    for category, size in zip(categories, increases, strict=True):
        report_result(f"a chunk in the index: {category}", size / added, "bytes")


def measure_large_user(trial: Trial, scale: float, baseline: Trial) -> None:
    for size in (round(SINGLE_USER_CHUNKS * scale / 4), round(SINGLE_USER_CHUNKS * scale)):
        trial.add_chunks(size - trial.chunk_count)
        trial.run_snapshot_cycle()
        trial.report_latency(f"one user with {trial.chunk_count:,} chunks", baseline)


@contextlib.contextmanager
def start_server_trial(program: str, memory_cap: float) -> Iterator[tuple[Trial, QdrantClient]]:
    with tempfile.TemporaryDirectory() as home:
        settings = Settings(root=Path(home, "root"), temp_root=Path(home, "temp-root"))
        with (
            run_qdrant(settings, program) as variables,
            IndexProcess(Path(home), variables) as index,
        ):
            client = QdrantClient(
                variables[f"{ENV_PREFIX}QDRANT_URL"],
                headers={"api-key": variables[f"{ENV_PREFIX}QDRANT_API_KEY"]},
                timeout=600,
                check_compatibility=False,
                trust_env=False,
            )
            yield Trial(index, memory_cap), client


@contextlib.contextmanager
def suspend_indexing(client: QdrantClient) -> Iterator[None]:
    """Have Qdrant index a bulk load once, at its end, and not again at each merge of segments."""
    thresholds = {
        entry.name: client.get_collection(entry.name).config.optimizer_config.indexing_threshold
        for entry in client.get_collections().collections
    }
    for name in thresholds:
        client.update_collection(name, models.OptimizersConfigDiff(indexing_threshold=0))
    yield
    for name, threshold in thresholds.items():
        client.update_collection(name, models.OptimizersConfigDiff(indexing_threshold=threshold))
    time.sleep(OPTIMIZER_START_SECONDS)


def measure_server(trial: Trial, client: QdrantClient, user_sizes: list[int]) -> None:
    """Load a user for each of `user_sizes`, and time the searches of the first."""
    (server,) = (p for p in psutil.Process().children() if "qdrant" in p.name())

    def report_cpu_time(phase: str) -> None:
        for name, process in (("Qdrant", server), ("the index service", trial.process)):
            report_result(f"{case}: CPU time of {name}, {phase}", sum(process.cpu_times()[:2]), "s")

    def is_optimized() -> bool:
        names = [collection.name for collection in client.get_collections().collections]
        return all(client.get_collection(n).status == models.CollectionStatus.GREEN for n in names)

    case, start_time = f"{user_sizes[0]:,} of {sum(user_sizes):,} chunks", time.perf_counter()
    with suspend_indexing(client):
        trial.add_chunks(user_sizes[0])
        for size in user_sizes[1:]:
            trial.add_chunks(size, generate_id())
    report_result(f"{case}: loading", time.perf_counter() - start_time, "s")
    report_cpu_time("once loaded")
    seconds = measure_seconds(lambda: wait_until(is_optimized, 24 * 3600))
    report_result(f"{case}: waiting for the optimizer", seconds, "s")
    report_cpu_time("once optimized")
    latencies, note = trial.measure_latencies(), f"recall@10 {trial.compute_recall():.3f}"
    report_result(f"{case}: index search p50", statistics.median(latencies), "ms", note)
    report_result(f"{case}: index search p95", compute_percentile(latencies, 95), "ms")
    seconds = statistics.median(trial.measure_erasure() for _ in range(3))
    report_result(f"{case}: erasing a file of {CHUNKS_PER_FILE} chunks", seconds, "s")
    seconds = measure_seconds(lambda: list(trial.index.rpc.ListPointCounts(trial.index.store)))
    report_result(f"{case}: counting the points of every file", seconds, "s")


def run_server_cases(program: str, cases: list[str], scale: float, memory_cap: float) -> None:
    other_user_size = round((MULTI_USER_CHUNKS * scale - BASELINE_CHUNKS) / (USER_COUNT - 1))
    user_sizes = {
        "many-users": [BASELINE_CHUNKS, *[max(other_user_size, 0)] * (USER_COUNT - 1)],
        "large-user": [round(SINGLE_USER_CHUNKS * scale)],
    }
    for case in cases:
        with start_server_trial(program, memory_cap) as (trial, client):
            measure_server(trial, client, user_sizes[case])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=0.05, help="the fraction of the full size")
    parser.add_argument("--memory-gib", type=float, default=10, help="abort above this RSS")
    parser.add_argument("--qdrant", metavar="PROGRAM", help="a Qdrant binary to start")
    cases = {"many-users": measure_many_users, "large-user": measure_large_user}
    parser.add_argument("--cases", nargs="+", choices=cases, default=list(cases))
    options = parser.parse_args()
    memory_cap = options.memory_gib * 2**30
    if options.qdrant:
        run_server_cases(options.qdrant, options.cases, options.scale, memory_cap)
        return
    with tempfile.TemporaryDirectory() as home, IndexProcess(Path(home)) as index:
        baseline = Trial(index, memory_cap)
        baseline.add_chunks(BASELINE_CHUNKS)
        baseline.run_snapshot_cycle()
        for case in options.cases:
            with (
                tempfile.TemporaryDirectory() as case_home,
                IndexProcess(Path(case_home)) as case_index,
            ):
                cases[case](Trial(case_index, memory_cap), options.scale, baseline)


if __name__ == "__main__":
    main()
