"""The latency of a quoted answer against a search's, and the memory that answers add."""

import argparse
import functools
import statistics
import tempfile
from itertools import batched
from pathlib import Path

import psutil

from benchmarks.report import measure_seconds, report_result
from benchmarks.resource_usage import measure_memory_mib
from benchmarks.search import generate_queries, upload_directory
from testkit.member import KB, Member
from testkit.samples.pdfs import create_text_pdf
from testkit.server import Server
from testkit.texts import generate_prose

MAX_LATENCY_RATIO = 25


def create_pdf_collection(server: Server, file_count: int) -> Member:
    """Each paragraph has seven sentences, so every answer scores its full number of candidates."""
    member = server.create_member()
    for seed in range(file_count):
        sentences = generate_prose(seed, 63, words=22).split("\n\n")[1::2]
        pages = [
            [" ".join(group) for group in batched(page, 7, strict=True)]
            for page in batched(sentences, 21, strict=True)
        ]
        member.upload_file(f"{seed}.pdf", create_text_pdf(pages))
    return member


def request_answer(member: Member, question: str) -> str:
    answer = member.http.post(f"{KB}/answer", json={"query": question}).raise_for_status().json()
    assert "cross_encoder_unavailable" not in answer["degraded"], "Run `pkb fetch` first."
    return answer["status"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=Path, help="a directory of your own files")
    parser.add_argument("--questions", type=int, default=50)
    parser.add_argument("--files", type=int, default=3, help="generated PDFs of three pages")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, Server(home) as server:
        answer_process = psutil.Process(server.read_run_file()["pids"]["answer"])
        index_process = psutil.Process(server.read_run_file()["pids"]["index"])
        directory = arguments.documents
        if directory:
            member = upload_directory(server, directory)
        else:
            member = create_pdf_collection(server, arguments.files)
        member.wait_until_idle(3600)
        queries = generate_queries(member)
        first_seconds = measure_seconds(lambda: request_answer(member, next(queries)))
        search_times, answer_times, statuses = [], [], []

        def answer_question(question: str) -> None:
            statuses.append(request_answer(member, question))

        # Alternating, so that both see the same load on the machine.
        for _ in range(arguments.questions):
            search_times.append(measure_seconds(functools.partial(member.search, next(queries))))
            answer_times.append(measure_seconds(functools.partial(answer_question, next(queries))))
        search_ms, answer_ms = (1000 * statistics.median(t) for t in (search_times, answer_times))
        note = (
            f"{answer_ms / search_ms:.1f} times a search's {search_ms:.0f} ms, of at most "
            f"{MAX_LATENCY_RATIO}; {statuses.count('answered')} of {len(statuses)} answered"
        )
        report_result("Quoted answer, p50", answer_ms, "ms", note)
        report_result("First quoted answer", first_seconds, "s", "loads the cross-encoder")
        report_result("Answer service", measure_memory_mib([answer_process]), "MiB", "PSS")
        worker_memory = measure_memory_mib(index_process.children())
        report_result("Cross-encoder, until it is idle", worker_memory, "MiB", "PSS")


if __name__ == "__main__":
    main()
