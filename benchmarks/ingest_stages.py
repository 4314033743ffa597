"""The CPU time of each stage of a build, when embedding is free: what limits a GPU's supply."""

import argparse
import contextlib
import functools
import tempfile
from pathlib import Path

import psutil

from benchmarks.main_job import PkbServer
from benchmarks.report import report_result
from benchmarks.resource_usage import get_cpu_seconds
from testkit.embedding_server import FakeEmbeddingServer
from testkit.texts import generate_prose

# Each workload's file count, and chunks in each file.
WORKLOADS = {"long Markdown files": (4, 500), "files of 4 chunks": (100, 4)}


def read_stage_seconds(server: PkbServer) -> dict[str, float]:
    pids = server.read_run_file()["pids"]
    ingest, index = psutil.Process(pids["ingest"]), psutil.Process(pids["index"])
    parser_seconds = sum(ingest.cpu_times()[2:4])  # Those that have exited.
    for process in ingest.children(recursive=True):
        with contextlib.suppress(psutil.Error):
            parser_seconds += sum(process.cpu_times()[:4])
    return {
        "parsers": parser_seconds,
        "ingest": get_cpu_seconds([ingest]),
        "index": get_cpu_seconds([index]),
    }


def measure_workload(server: PkbServer, name: str, paths: list[Path]) -> None:
    collection = server.create_collection()
    start_seconds = read_stage_seconds(server)
    collection.add_files(paths)
    chunk_count = collection.member.get_state()["chunk_count"]
    for stage, seconds in read_stage_seconds(server).items():
        rate = chunk_count / (seconds - start_seconds[stage])
        report_result(f"{name}: {stage}", rate, "chunks/CPU s", f"{chunk_count} chunks")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=Path)
    documents = parser.parse_args().documents
    with tempfile.TemporaryDirectory() as home, FakeEmbeddingServer() as remote:
        remote.dimension = 384
        embed_word = functools.cache(remote.embed_text)
        remote.embed_text = lambda text: embed_word(str(len(text)))
        with PkbServer(home, embedding_url=remote.url) as server:
            for name, (file_count, chunk_count) in WORKLOADS.items():
                paths = [Path(home, f"{chunk_count}-{n}.md") for n in range(file_count)]
                for path in paths:
                    path.write_text(generate_prose(path.name, chunk_count))
                measure_workload(server, name, paths)
            if documents:
                measure_workload(server, "PDFs", sorted(documents.rglob("*.pdf")))


if __name__ == "__main__":
    main()
