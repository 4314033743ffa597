"""The delay that the server adds to a generated answer's first word, and the support check."""

import argparse
import asyncio
import gzip
import json
import statistics
import tempfile
import time
import zlib
from collections.abc import Iterable
from pathlib import Path

from benchmarks.report import report_result
from pkb.retrieval.v1.retrieval_pb2 import Result
from pkb_answer.backends import Backends
from pkb_answer.support.checker import SupportChecker
from testkit.chat_server import STOP, ScriptedChatServer
from testkit.member import KB, Member
from testkit.samples.claim_variants import TRANSLATED_VARIANTS, VARIANTS
from testkit.samples.claims import TOPICS
from testkit.server import Server

ANSWER_COUNT = 21
# A claim, its passages, and whether they support it.
Case = tuple[str, list[str], bool]


def measure_first_word(member: Member, chat: ScriptedChatServer) -> None:
    before_request_ms, after_word_ms = [], []
    for number in range(ANSWER_COUNT):
        chat.responses = [[0.05, "Worker", 0.2, " bees live for six weeks in summer [1].", STOP]]
        body = {"query": f"How long do worker bees live? {number}"}
        headers, start_time = {"Accept": "text/event-stream"}, time.perf_counter()
        with member.http.stream("POST", f"{KB}/answer", json=body, headers=headers) as response:
            times = [
                time.perf_counter() for line in response.iter_lines() if line == "event: delta"
            ]
        before_request_ms.append(1000 * (chat.request_time - start_time))
        after_word_ms.append(1000 * (times[0] - chat.first_content_time))
    total = statistics.median(map(sum, zip(before_request_ms, after_word_ms, strict=True)))
    note = f"search and prompt {statistics.median(before_request_ms):.0f} ms; a scripted model"
    report_result("First generated word, beyond the model's own time", total, "ms", note)


async def measure_support(server: Server, label: str, cases: Iterable[Case]) -> None:
    backends = Backends.from_peers(server.create_peers())
    verdicts: dict[bool, list[bool]] = {True: [], False: []}
    for claim, texts, is_supported in cases:
        passages = [Result(content=text, chunk_id=str(n)) for n, text in enumerate(texts)]
        checker = SupportChecker(backends, passages)
        quotes = await checker.find_quotes(claim, range(1, len(passages) + 1))
        if checker.degraded:
            raise SystemExit("The cross-encoder is unavailable. Run `pkb fetch`.")
        verdicts[is_supported].append(bool(quotes) == is_supported)
    accepted, rejected = statistics.mean(verdicts[True]), statistics.mean(verdicts[False])
    note = (
        f"accepts {accepted:.0%} of {len(verdicts[True])} supported claims, "
        f"rejects {rejected:.0%} of {len(verdicts[False])} others"
    )
    report_result(f"Support check, {label}", (accepted + rejected) / 2, "balanced accuracy", note)


def list_case_sets(claims_path: Path | None) -> dict[str, list[Case]]:
    languages = list(enumerate(("English", "Chinese")))
    case_sets = {
        f"{claim_language} claims on {passage_language} passages": [
            (claims[claim_index], [topic.passage[passage_index]], kind == "supported")
            for topic in TOPICS
            for kind, *claims in topic.claims
        ]
        for claim_index, claim_language in languages
        for passage_index, passage_language in languages
    }
    for label, variants in (("variants", VARIANTS), ("translated variants", TRANSLATED_VARIANTS)):
        case_sets[label] = [
            (claim, [source], claim in supported)
            for source, supported, unsupported in variants
            for claim in (*supported, *unsupported)
        ]
    for line in gzip.decompress(claims_path.read_bytes()).splitlines() if claims_path else ():
        row = json.loads(line)
        # Claims about one source stay in one half.
        half = ("fitted half", "held-out half")[zlib.crc32(row["passages"][0][:30].encode()) % 2]
        case_sets.setdefault(half, []).append((row["claim"], row["passages"], row["is_supported"]))
    return case_sets


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.generation", description=__doc__)
    parser.add_argument(
        "--claims", type=Path, help="gzipped JSON lines with claim, passages and is_supported"
    )
    claims_path = parser.parse_args().claims
    with (
        tempfile.TemporaryDirectory() as home,
        ScriptedChatServer() as chat,
        Server(home, chat_url=chat.url, chat_model="scripted") as server,
    ):
        member = server.create_member()
        for number, topic in enumerate(TOPICS):
            member.add_file(f"{number}.txt", topic.passage[0])
        measure_first_word(member, chat)
        for label, cases in list_case_sets(claims_path).items():
            asyncio.run(measure_support(server, label, cases))


if __name__ == "__main__":
    main()
