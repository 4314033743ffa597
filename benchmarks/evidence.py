"""Retrieval of the evidence page in long PDFs: `python -m benchmarks.evidence SET...`.

A set is a directory of PDFs with `questions.jsonl`. A question has `text`, `file`, `pages` and
`scope`, which is `file` to search that file alone or `library` to search them all.
"""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import mean
from typing import TypedDict

from benchmarks.ranking_pipeline import Collection, Pipeline
from benchmarks.report import report_result
from pkb.common.settings import load_settings

TOP_K = 20


class Question(TypedDict):
    text: str
    file: str
    pages: list[int]
    scope: str


def find_evidence_rank(collection: Collection, question: Question) -> int:
    """Return the rank of the first passage that lies on an evidence page, or 0."""
    file_ids = [question["file"]] if question["scope"] == "file" else []
    for rank, hit in enumerate(collection.search(question["text"], TOP_K, file_ids), start=1):
        pages = {x.page for evidence in hit.passage.chunk.evidence for x in evidence.locators}
        if hit.passage.path == question["file"] and not pages.isdisjoint(question["pages"]):
            return rank
    return 0


def evaluate_set(pipeline: Pipeline, directory: Path) -> None:
    paths = sorted(directory.glob("*.pdf"))
    collection = Collection(pipeline, {p.name: pipeline.chunk_file(p, "pdf") for p in paths})
    lines = (directory / "questions.jsonl").read_text().splitlines()
    ranks = [find_evidence_rank(collection, json.loads(line)) for line in lines]
    scores = {f"hit@{k}": mean(0 < rank <= k for rank in ranks) for k in (1, 5, TOP_K)}
    scores["MRR"] = mean(1 / rank if rank else 0 for rank in ranks)
    for name, score in scores.items():
        report_result(f"{directory.name}: {name}", score, "", f"{len(ranks)} questions")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    for directory in parser.parse_args().sets:
        with tempfile.TemporaryDirectory() as temp_directory:
            cache_path = load_settings().cache / "benchmark-vectors.db"
            evaluate_set(Pipeline(Path(temp_directory), cache_path), directory)


if __name__ == "__main__":
    main()
