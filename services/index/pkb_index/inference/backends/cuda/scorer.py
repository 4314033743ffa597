"""Runs a cross-encoder on a GPU, with the fastest method whose logits match float32."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pkb_index.inference.backends.cuda import device, packed_model
from pkb_index.inference.backends.cuda.graph_runner import GraphRunner
from pkb_index.inference.backends.protocol import MAX_TOKENS, Pair, Scorer, Vectors
from pkb_index.inference.backends.torch_scorer import TorchScorer
from pkb_index.inference.calibration_texts import VALIDATION_PAIRS

log = logging.getLogger(__name__)

_TOKEN_COUNTS = (512, 1024, 2048, 3072, 4096, 6144, 8192)
# Logits span about -10 to 10.
_MAX_LOGIT_ERROR = 0.5


class CudaGraphScorer:
    """Its layers are not compiled, because an answer waits for the model to load."""

    runtime = "cuda-graphs"

    def __init__(self, source: TorchScorer, forward: packed_model.Forward) -> None:
        # The graphs hold the addresses of the weights, but no reference to them.
        self._classifier = source.model.model
        self._tokenizer = packed_model.copy_tokenizer(source.model.tokenizer, MAX_TOKENS)
        with packed_model.use_packed_attention(self._classifier):
            self._runner = GraphRunner(forward, _TOKEN_COUNTS)

    def score_pairs(self, pairs: Sequence[Pair]) -> Vectors:
        return self._runner.run_encodings(self._tokenizer.encode_batch_fast(list(pairs)))


def load_gpu_scorer(directory: Path) -> Scorer:
    """Raise if the model in `directory` does not run on this GPU at all."""
    source = TorchScorer(directory, "cuda")
    reference = source.score_pairs(VALIDATION_PAIRS)
    forward = packed_model.build_cross_encoder_forward(source.model)
    if not (forward and device.is_ampere_or_later()):
        return source
    try:
        source.model.to(device.select_half_dtype())
        scorer = CudaGraphScorer(source, forward)
        logit_error = np.abs(scorer.score_pairs(VALIDATION_PAIRS) - reference).max()
        if not logit_error <= _MAX_LOGIT_ERROR:  # Also true for NaN.
            raise ArithmeticError(f"A logit differs from float32 by {logit_error:.2f}.")
    except Exception:
        log.warning("CUDA graphs not used", exc_info=True)
        return TorchScorer(directory, "cuda")
    return scorer
