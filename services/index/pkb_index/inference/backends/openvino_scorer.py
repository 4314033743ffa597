"""Runs a compiled cross-encoder on the CPU, one pair at a time per core."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pkb.common.subprocesses import count_usable_cores
from pkb_index.inference import compiled_cache
from pkb_index.inference.backends.inference_pool import MAX_STREAMS, InferencePool, list_precisions
from pkb_index.inference.backends.protocol import Pair, Vectors
from pkb_index.inference.backends.token_embeddings import TokenEmbeddings
from pkb_index.inference.calibration_texts import VALIDATION_PAIRS

# Logits span about -10 to 10.
_MAX_MEAN_LOGIT_ERROR = 0.5


class OpenVinoScorer:
    def __init__(self, graph_path: Path, token_embeddings: TokenEmbeddings) -> None:
        self.runtime = f"openvino-{graph_path.stem}"
        stream_count = min(count_usable_cores(), MAX_STREAMS)
        self._pool = InferencePool(graph_path, 0, stream_count, count_usable_cores())
        self._token_embeddings = token_embeddings

    def score_pairs(self, pairs: Sequence[Pair]) -> Vectors:
        # Longest first, so that the streams finish together.
        order = sorted(range(len(pairs)), key=lambda index: -sum(map(len, pairs[index])))
        pending_logits = {
            index: self._pool.start_inference(self._token_embeddings.embed_pair(*pairs[index]))
            for index in order
        }
        return np.array([pending_logits[index]() for index in range(len(pairs))])


def load_validated_scorer(directory: Path) -> OpenVinoScorer | None:
    """Return the fastest scorer that matches transformers on this CPU, if any does."""
    metadata = json.loads((directory / compiled_cache.METADATA_FILE).read_bytes())
    if not metadata:
        return None
    token_embeddings = TokenEmbeddings(directory, metadata["width"])
    reference = np.load(directory / compiled_cache.REFERENCE_FILE)
    for precision in list_precisions():
        scorer = OpenVinoScorer(directory / f"{precision}.xml", token_embeddings)
        if abs(scorer.score_pairs(VALIDATION_PAIRS) - reference).mean() <= _MAX_MEAN_LOGIT_ERROR:
            return scorer
    return None
