"""Quality of quoted answers, with no server: `python -m benchmarks.answer_quality SET...`.

A set is a directory with corpus.jsonl in BEIR layout, and questions.jsonl, whose rows are
`{"text": ..., "answers": [...]}`. A question with no answers must be declined. Vectors and
cross-encoder scores are cached, so a rerun after a change of weights is quick.
"""

import argparse
import asyncio
import functools
import sqlite3
import tempfile
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from statistics import mean

from benchmarks import beir
from benchmarks.ranking_pipeline import Collection, Pipeline
from benchmarks.report import report_result
from pkb.common.results import copy_passage
from pkb.common.search_limits import DEFAULT_TOP_K
from pkb.common.settings import load_settings
from pkb.retrieval.v1.retrieval_pb2 import Result
from pkb_answer.quoting.selection import select_quotes, select_quotes_by_terms
from pkb_index.inference.compiled_cache import CROSS_ENCODER_EXPORT_VERSION
from pkb_index.inference.cross_encoder import RELEVANCE_MODEL, CrossEncoder, Policy

# Only this much of an answer counts, so that quoting whole passages gains nothing.
MAX_SCORED_COLUMNS = 400
# The weights of `selection` were fitted on the first half.
HALVES = ("fitted half", "held-out half")


class CachedScorer:
    def __init__(self, cache_path: Path) -> None:
        self._encoder = CrossEncoder(RELEVANCE_MODEL, Policy(3600, 0, None, 0))
        self._model = f"{RELEVANCE_MODEL} {CROSS_ENCODER_EXPORT_VERSION}"
        self._cache = sqlite3.connect(cache_path)
        self._cache.execute(
            "CREATE TABLE IF NOT EXISTS scores"
            " (model, question, text, score, PRIMARY KEY (model, question, text))"
        )

    async def score_relevance(self, question: str, texts: Sequence[str]) -> list[float]:
        get_score = functools.partial(self._get_cached_score, question)
        if missing := [text for text in texts if get_score(text) is None]:
            logits = self._encoder.score_pairs([(question, text) for text in missing])
            rows = [
                (self._model, question, text, float(logit))
                for text, (logit,) in zip(missing, logits, strict=True)
            ]
            with self._cache:
                self._cache.executemany("INSERT OR REPLACE INTO scores VALUES (?, ?, ?, ?)", rows)
        return list(map(get_score, texts))

    def _get_cached_score(self, question: str, text: str) -> float | None:
        rows = self._cache.execute(
            "SELECT score FROM scores WHERE (model, question, text) = (?, ?, ?)",
            [self._model, question, text],
        )
        return next(rows, [None])[0]


def contains_answer(text: str, answers: Sequence[str]) -> bool:
    """Search the first MAX_SCORED_COLUMNS of `text`, in which a Chinese character takes two."""
    widths = (2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
    length = sum(column <= MAX_SCORED_COLUMNS for column in accumulate(widths))
    return any(_fold_text(answer) in _fold_text(text[:length]) for answer in answers)


def _fold_text(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def search_collection(collection: Collection, question: str) -> list[Result]:
    results = []
    for hit in collection.search(question, DEFAULT_TOP_K):
        results.append(Result())
        copy_passage(hit.passage, results[-1])
    return results


async def evaluate_set(
    directory: Path, pipeline: Pipeline, scorer: CachedScorer
) -> dict[str, float]:
    """Report the set's figures, and return its balanced accuracy for each group of questions."""
    documents = enumerate(beir.load_documents(directory))
    collection = Collection(
        pipeline, {f"d{n:06}.md": pipeline.chunk_markdown(d) for n, d in documents}
    )
    outcomes: dict[tuple[str, bool], list[bool]] = defaultdict(list)
    for index, row in enumerate(beir.read_jsonl(directory, "questions")):
        question, answers = row["text"], row["answers"]
        results = search_collection(collection, question)
        quotes = await select_quotes(question, results, scorer.score_relevance)
        # Questions go to the halves in pairs, since a set may alternate the two kinds.
        for group, selected in (
            ("all", quotes),
            (HALVES[index // 2 % 2], quotes),
            ("no cross-encoder", select_quotes_by_terms(question, results)),
        ):
            text = " ".join(word for quote in selected for word in quote.text.split())
            is_right = contains_answer(text, answers) if answers else not selected
            outcomes[group, bool(answers)].append(is_right)
    accuracies = {}
    for group in ("all", *HALVES, "no cross-encoder"):
        correct, declined = mean(outcomes[group, True]), mean(outcomes[group, False])
        accuracies[group] = (correct + declined) / 2
        note = f"correct {correct:.3f}, declined {declined:.3f}"
        report_result(f"{directory.name}: {group}", accuracies[group], "balanced accuracy", note)
    return accuracies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    directories, cache = parser.parse_args().sets, load_settings().cache
    with tempfile.TemporaryDirectory() as temp_directory:
        pipeline = Pipeline(Path(temp_directory), cache / "benchmark-vectors.db")
        scorer = CachedScorer(cache / "benchmark-scores.db")
        by_set = [asyncio.run(evaluate_set(path, pipeline, scorer)) for path in directories]
    for group in by_set[0]:
        report_result(f"Mean: {group}", mean(s[group] for s in by_set), "balanced accuracy")


if __name__ == "__main__":
    main()
