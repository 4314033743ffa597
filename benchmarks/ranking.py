"""Ranking quality, on test sets in BEIR layout: `python -m benchmarks.ranking SET...`.

Each document is one Markdown file. A question's top 20 passages are scored by their files.
With PERSONAL_KB_RERANKER_MODEL set, it measures the reranker too.
"""

import argparse
import itertools
import random
import re
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import mean

from benchmarks import beir
from benchmarks.ranking_pipeline import Collection, Pipeline, search_collections
from benchmarks.report import report_result
from pkb.common.settings import load_settings
from pkb.common.text.language import HAN
from pkb.common.text.matching import ParsedQuery
from pkb.passage.v1.passage_pb2 import Passage
from pkb_index.inference.reranker import Reranker
from pkb_retrieval import fusion, ranking

TOP_K = 20


class TestSet:
    def __init__(self, directory: Path, max_questions: int) -> None:
        documents = beir.load_documents(directory)
        self.name, self.questions = directory.name, beir.load_questions(directory, max_questions)
        # File names are numbers, so that they do not influence the ranking.
        self.documents = {f"d{number:06}.md": text for number, text in enumerate(documents)}
        self.ids = dict(zip(self.documents, documents.values(), strict=True))

    def create_collection(self, pipeline: Pipeline, paths: Iterable[str]) -> Collection:
        files = {path: pipeline.chunk_markdown(self.documents[path]) for path in paths}
        return Collection(pipeline, files)

    def compute_ndcg(self, question: beir.Question, passages: Iterable[Passage]) -> float:
        files = dict.fromkeys(passage.file_id for passage in passages)
        return question.compute_ndcg(
            document_id for path in files for document_id in self.ids[path]
        )

    def report_scores(self, scores: dict[str, list[float]]) -> None:
        for name, values in scores.items():
            report_result(
                f"{self.name}: {name}", mean(values), "nDCG@10", f"{len(values)} questions"
            )


def evaluate_retrievers(
    test_set: TestSet, collection: Collection, reranker: Reranker | None
) -> None:
    scores, durations = defaultdict(list), []
    for question in test_set.questions:
        candidates = collection.retrieve_candidates(question.text)
        hits = ranking.rank_passages(
            ParsedQuery(question.text), candidates, collection.get_passages, TOP_K
        )
        rankings = {
            "dense alone": collection.get_passages(
                fusion.select_top_chunk_ids("dense", candidates, TOP_K)
            ),
            "BM25 alone": collection.get_passages(
                fusion.select_top_chunk_ids("bm25_body", candidates, TOP_K)
            ),
            "default": [hit.passage for hit in hits],
        }
        if reranker:
            head, tail = hits[: ranking.MIN_RERANK_COUNT], hits[ranking.MIN_RERANK_COUNT :]
            texts, start_time = (
                [ranking.build_reranker_input(hit.passage) for hit in head],
                time.perf_counter(),
            )
            reranked = ranking.apply_reranker_scores(
                head, reranker.score_texts(question.text, texts)
            )
            durations.append(time.perf_counter() - start_time)
            rankings["reranked"] = [hit.passage for hit in reranked + tail]
        for name, passages in rankings.items():
            scores[name].append(test_set.compute_ndcg(question, passages))
    test_set.report_scores(scores)
    if durations:
        report_result(f"{test_set.name}: reranking", 1000 * mean(durations), "ms", "for one search")


def evaluate_phrase_queries(test_set: TestSet, collection: Collection) -> None:
    """Measure how often the top result of an unquoted 3 to 8 word phrase contains it."""
    rng, contents = random.Random(0), [p.chunk.content for p in collection.passages.values()]
    matches = []
    for content in rng.choices(contents, k=len(test_set.questions)):
        words = list(re.finditer(rf"[{HAN}]|[^\W{HAN}]+", content))
        length = min(rng.randint(3, 8), len(words))
        start = rng.randint(0, len(words) - length)
        phrase = content[words[start].start() : words[start + length - 1].end()]
        first = collection.search(phrase, 5)[0].passage.chunk.content
        matches.append(_normalize_phrase(phrase) in _normalize_phrase(first))
    report_result(
        f"{test_set.name}: first passage has the phrase",
        mean(matches),
        "",
        f"{len(matches)} phrases",
    )


def _normalize_phrase(text: str) -> str:
    return re.sub(r"\W", "", text).casefold()


def evaluate_merged_search(test_set: TestSet, pipeline: Pipeline) -> None:
    """Compare one collection with the same documents in several."""
    files = {path: pipeline.chunk_markdown(text) for path, text in test_set.documents.items()}
    paths, whole = list(files), Collection(pipeline, files)
    bounds = [0, len(paths) // 20, len(paths) // 4, len(paths)]
    parts = [
        Collection(pipeline, {path: files[path] for path in paths[start:end]})
        for start, end in itertools.pairwise(bounds)
    ]
    scores = defaultdict(list)
    for question in test_set.questions:
        answer = next(path for path in paths if question.grades.keys() & test_set.ids[path])
        # A copy has another file id, so that the original can be excluded.
        copy_path = answer.replace("d", "c", 1)
        test_set.ids[copy_path] = test_set.ids[answer]
        note = Collection(pipeline, {copy_path: files[answer]})
        for name, collections, excluded_paths in (
            ("one collection", [whole], []),
            ("three collections", parts, []),
            ("an answer alone in a collection", [note, whole], [answer]),
        ):
            hits = search_collections(collections, question.text, TOP_K, excluded_paths)
            scores[name].append(test_set.compute_ndcg(question, (hit.passage for hit in hits)))
    test_set.report_scores(scores)


def _load_reranker(name: str) -> Reranker:
    reranker = Reranker(name)
    reranker.start_loading().result()
    return reranker


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--questions", type=int, default=300, help="at most this many a set")
    parser.add_argument("--merged", action="store_true", help="one collection against several")
    arguments, settings = parser.parse_args(), load_settings()
    reranker = _load_reranker(settings.reranker_model) if settings.reranker_model else None
    for directory in arguments.sets:
        with tempfile.TemporaryDirectory() as temp_directory:
            pipeline = Pipeline(Path(temp_directory), settings.cache / "benchmark-vectors.db")
            test_set = TestSet(directory, arguments.questions)
            if arguments.merged:
                evaluate_merged_search(test_set, pipeline)
            else:
                collection = test_set.create_collection(pipeline, test_set.documents)
                evaluate_retrievers(test_set, collection, reranker)
                evaluate_phrase_queries(test_set, collection)


if __name__ == "__main__":
    main()
