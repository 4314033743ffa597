"""A search over three collections against one, and a whole class searching one course.

Exits 1 if three collections take over 1.5 times as long as one, or if any search fails.
"""

import argparse
import itertools
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from benchmarks.report import compute_percentile, measure_seconds, report_result
from benchmarks.search import PASSAGES_PER_FILE, generate_queries
from testkit.courses import Course, join_collection
from testkit.member import Member
from testkit.server import Server
from testkit.texts import generate_prose

MAX_LATENCY_RATIO = 1.5
_seeds = itertools.count()


def fill_collection(member: Member, passage_count: int) -> None:
    for start in range(0, passage_count, PASSAGES_PER_FILE):
        seed, count = next(_seeds), min(PASSAGES_PER_FILE, passage_count - start)
        member.upload_file(f"{seed}.md", generate_prose(seed, count, words=60))
    member.wait_until_idle(timeout=3600)


def measure_median_latencies(
    member: Member, scopes: list[list[str]], queries: Iterator[str], search_count: int
) -> list[float]:
    """Return the median seconds for each of `scopes`. They alternate, to share any drift."""
    rounds = [
        [
            measure_seconds(lambda ids=ids: member.search(next(queries), collection_ids=ids))
            for ids in scopes
        ]
        for _ in range(search_count)
    ]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def run_class(
    course: Course, members: list[Member], queries: list[str]
) -> tuple[Counter[str], list[float]]:
    """Have all `members` start at once, and each send its share of `queries` without a pause."""
    barrier = threading.Barrier(len(members))

    def run_member(index: int) -> list[tuple[str, float]]:
        member, outcomes = members[index].use_collection(course.id), []
        barrier.wait()
        for query in queries[index :: len(members)]:
            start_time = time.perf_counter()
            response = member.http.post(f"{member.prefix}/search", json={"query": query})
            outcome = str(response.status_code)
            if response.is_success:
                body = response.json()
                outcome = "ok" if body["results"] and not body["degraded"] else "degraded"
            outcomes.append((outcome, time.perf_counter() - start_time))
        return outcomes

    with ThreadPoolExecutor(len(members)) as pool:
        outcomes = list(itertools.chain.from_iterable(pool.map(run_member, range(len(members)))))
    return Counter(outcome for outcome, _ in outcomes), [seconds for _, seconds in outcomes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passages", type=int, default=500, help="in each collection")
    parser.add_argument("--searches", type=int, default=200, help="for each latency")
    parser.add_argument("--members", type=int, default=200)
    parser.add_argument("--searches-per-member", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, Server(home) as server:
        owner = server.create_member()
        courses = [Course(owner, name) for name in ("Algebra", "Botany", "Chemistry")]
        for course in courses:
            fill_collection(course.files, options.passages)
        fill_collection(owner, 3)
        queries, ids = generate_queries(courses[0].files), [course.id for course in courses]
        one, three, with_note = measure_median_latencies(
            owner, [ids[:1], ids, [*ids[:2], owner.id]], queries, options.searches
        )
        note = f"{options.passages:,} passages"
        report_result("Search in one collection, p50", 1000 * one, "ms", note)
        for label, seconds in (("three", three), ("two, and one of three passages", with_note)):
            report_result(f"Search in {label}, p50", 1000 * seconds, "ms", f"{seconds / one:.2f}x")

        code = courses[0].create_invitation()["code"]
        members = [server.create_member() for _ in range(options.members)]
        for member in members:
            join_collection(member, code).raise_for_status()
        query_count = options.members * options.searches_per_member
        outcomes, times = run_class(
            courses[0], members, list(itertools.islice(queries, query_count))
        )
    note = ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.items())
    label = f"{options.members} members searching one course at once, p95"
    report_result(label, 1000 * compute_percentile(times, 95), "ms", note)
    if outcomes.keys() != {"ok"}:
        sys.exit("Some searches failed or were degraded.")
    if max(three, with_note) > MAX_LATENCY_RATIO * one:
        sys.exit(f"Three collections took over {MAX_LATENCY_RATIO} times as long as one.")


if __name__ == "__main__":
    main()
