"""A test set in BEIR layout: corpus.jsonl, queries.jsonl (either may be gzipped) and qrels."""

import gzip
import json
import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Question:
    text: str
    grades: dict[str, int]

    def compute_ndcg(self, document_ids: Iterable[str]) -> float:
        """nDCG@10, with linear gains."""
        gains = [self.grades.get(document_id, 0) for document_id in document_ids]
        return _compute_dcg(gains) / _compute_dcg(sorted(self.grades.values(), reverse=True))


def _compute_dcg(gains: list[int]) -> float:
    return sum(gain / math.log2(index + 2) for index, gain in enumerate(gains[:10]))


def load_documents(directory: Path) -> dict[str, list[str]]:
    """Return the ids of each distinct document, keyed by its Markdown text."""
    ids = defaultdict(list)
    for row in read_jsonl(directory, "corpus"):
        title = f"# {row['title']}\n\n" if row.get("title") else ""
        if markdown := (title + row["text"]).strip():
            ids[markdown].append(row["_id"])
    return ids


def load_questions(directory: Path, max_count: int) -> list[Question]:
    """Return up to `max_count` evenly spaced queries that have a relevant document."""
    qrels = next(path for name in ("qrels.tsv", "qrels/test.tsv") for path in directory.glob(name))
    grades: dict[str, dict[str, int]] = defaultdict(dict)
    for line in qrels.read_text().splitlines()[1:]:
        query_id, document_id, grade = line.split("\t")
        if int(grade) > 0:
            grades[query_id][document_id] = int(grade)
    rows = [row for row in read_jsonl(directory, "queries") if row["_id"] in grades]
    count = min(max_count, len(rows))
    selected = (rows[number * len(rows) // count] for number in range(count))
    return [Question(row["text"], grades[row["_id"]]) for row in selected]


def read_jsonl(directory: Path, name: str) -> list[dict[str, str]]:
    path = next(directory.glob(f"{name}.jsonl*"))
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]
