"""Startup, upload of PDF and Markdown files, and search. With --peer, also for Open WebUI."""

import argparse
import itertools
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.open_webui import OpenWebUi
from benchmarks.report import compute_percentile, measure_seconds, report_result
from benchmarks.resource_usage import measure_memory_mib
from testkit.member import Member
from testkit.server import Server
from testkit.texts import create_note, generate_prose

PHASE_SECONDS, CLIENT_COUNT, BATCH_SIZE = 10, 4, 20
Results = dict[tuple[str, str], float]


class PkbCollection:
    def __init__(self, member: Member) -> None:
        self.member = member

    def add_files(self, paths: Sequence[Path]) -> None:
        for start in range(0, len(paths), BATCH_SIZE):
            batch = {path.name: path.read_bytes() for path in paths[start : start + BATCH_SIZE]}
            self.member.upload_files(batch, queue=True).raise_for_status()
        assert {file["status"] for file in self.member.wait_until_idle(3600)["files"]} == {"ready"}

    def search(self, query: str) -> list[str]:
        return [hit["content"] for hit in self.member.search(query)["results"]]


class PkbServer(Server):
    def create_collection(self) -> PkbCollection:
        return PkbCollection(self.create_member())


def generate_queries(passages: list[str]) -> Iterator[str]:
    """Yield substrings of `passages`, each with a unique suffix that prevents cache hits."""
    rng = random.Random(1)
    substrings = [
        " ".join(p.split())[offset:][:40] for p in passages for offset in range(0, len(p) - 40, 97)
    ]
    return map("{} {}".format, iter(lambda: rng.choice(substrings), None), itertools.count())


def measure_latencies(
    search: Callable[[], object], is_done: Callable[[], bool], interval_seconds: float = 0
) -> list[float]:
    times, end = [], time.monotonic() + PHASE_SECONDS
    while len(times) < 2 or not (time.monotonic() > end or is_done()):
        times.append(1000 * measure_seconds(search))
        time.sleep(interval_seconds)
    return times


def measure_system(
    system: PkbServer | OpenWebUi, paths: list[Path], temp_directory: Path, passages: list[str]
) -> Results:
    """The first system to run fills `passages`, so that both get the same queries."""
    notes = [temp_directory / f"note{number}.md" for number in range(4)]
    for path in notes:
        path.write_text(create_note(path.stem))
    system.start()  # The first start creates the store, and may download the model.
    system.kill()
    results = {("start", "s"): measure_seconds(system.start)}
    searcher, uploader = system.create_collection(), system.create_collection()
    searcher.add_files([notes.pop()])
    results[f"{len(paths)} files, until searchable", "s"] = measure_seconds(
        lambda: searcher.add_files(paths)
    )
    results["memory after that, all processes", "MiB"] = measure_memory_mib(system.list_processes())
    if not passages:
        passages += (passage for path in paths for passage in searcher.search(path.stem))
    queries = generate_queries(passages)

    def search() -> None:
        assert searcher.search(next(queries))

    idle = measure_latencies(search, bool)
    results["search, p50", "ms"] = compute_percentile(idle, 50)
    results["search, p95", "ms"] = compute_percentile(idle, 95)
    with ThreadPoolExecutor(CLIENT_COUNT) as pool:
        search_count = sum(
            map(len, pool.map(lambda _: measure_latencies(search, bool), range(CLIENT_COUNT)))
        )
        results[f"searches from {CLIENT_COUNT} clients", "a second"] = search_count / PHASE_SECONDS
        upload = pool.submit(uploader.add_files, paths)
        time.sleep(1)
        latencies = [
            measure_seconds(lambda path=path: searcher.add_files([path])) for path in notes
        ]
        assert not upload.done(), "These documents are too few to keep the server busy."
        under_load = measure_latencies(search, upload.done, interval_seconds=0.1)
        results["search during another user's upload, p95", "ms"] = compute_percentile(
            under_load, 95
        )
        results["a note during that upload, until searchable", "s"] = statistics.median(latencies)
        if isinstance(searcher, PkbCollection):
            upload.result()
            rebuild = measure_seconds(
                lambda: (searcher.member.rebuild_index(), searcher.member.wait_until_idle())
            )
            results["rebuild with nothing changed", "s"] = rebuild
        system.kill()
    return results


def list_documents(directory: Path | None, temp_directory: Path) -> list[Path]:
    if directory is None:
        directory = temp_directory
        for number in range(20):
            (temp_directory / f"essay-{number}.md").write_text(
                generate_prose(number, 4 * number + 1)
            )
    return sorted(path for path in directory.rglob("*") if path.suffix.lower() in (".pdf", ".md"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=Path, help="By default, synthetic documents.")
    parser.add_argument("--peer", type=Path, help="The `open-webui` program, in its own venv.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        temp_directory, passages, measured = Path(directory), [], []
        paths = list_documents(options.documents, temp_directory)
        systems = [PkbServer(temp_directory, searches_per_minute=10**6)]
        systems += [OpenWebUi(options.peer, temp_directory)] if options.peer else []
        for system in systems:
            try:
                measured.append(measure_system(system, paths, temp_directory, passages))
            finally:
                system.kill()
    own_results, *peers = measured
    for (label, unit), value in own_results.items():
        peer_value = peers[0].get((label, unit)) if peers else None
        ratio = peer_value and (value / peer_value if unit == "a second" else peer_value / value)
        comparison = f"Open WebUI: {peer_value:,.2f} {unit}, so {ratio:.1f}x" if peer_value else ""
        report_result(f"HTTP: {label}", value, unit, comparison)


if __name__ == "__main__":
    main()
