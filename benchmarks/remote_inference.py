"""Indexing and search through `EMBEDDING_URL`, with a mock server whose only cost is a delay."""

import argparse
import functools
import tempfile
import time

from benchmarks.report import measure_median_ms, measure_seconds, report_result
from benchmarks.search import generate_queries
from testkit.embedding_server import FakeEmbeddingServer
from testkit.member import Member
from testkit.server import Server
from testkit.texts import generate_prose

CHUNKS_PER_FILE, DELAY_SECONDS = 20, 0.02


def measure_collection(member: Member, remote: FakeEmbeddingServer, file_count: int) -> None:
    texts = {
        f"{n}.md": generate_prose(f"{member.id}{n}", CHUNKS_PER_FILE) for n in range(file_count)
    }

    def add_files() -> None:
        for name, text in texts.items():
            member.upload_file(name, text)
        assert {file["status"] for file in member.wait_until_idle()["files"]} == {"ready"}

    remote.requests.clear()
    duration, chunk_count = measure_seconds(add_files), member.get_state()["chunk_count"]
    label = f"Remote embedding, {chunk_count:,} chunks"
    note = f"{len(remote.requests):,} requests of {1000 * DELAY_SECONDS:.0f} ms"
    report_result(f"{label}: indexing", chunk_count / duration, "chunks/s", note)
    queries = generate_queries(member)
    duration = measure_median_ms(lambda: member.search(next(queries)))
    report_result(f"{label}: search", duration - 1000 * DELAY_SECONDS, "ms", "beyond the delay")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[20, 200])
    file_counts = parser.parse_args().files
    with tempfile.TemporaryDirectory() as home, FakeEmbeddingServer() as remote:
        embed_word = functools.cache(remote.embed_text)
        remote.embed_text = lambda text: embed_word(str(len(text)))
        remote.dimension, remote.intercept = 384, lambda texts: time.sleep(DELAY_SECONDS)
        with Server(home, embedding_url=remote.url) as server:
            for file_count in file_counts:
                measure_collection(server.create_member(), remote, file_count)


if __name__ == "__main__":
    main()
