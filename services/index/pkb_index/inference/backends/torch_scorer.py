"""A cross-encoder on torch, for models and devices that no faster backend supports."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from sentence_transformers import CrossEncoder

from pkb_index.inference.backends.protocol import MAX_TOKENS, Pair, Vectors


class TorchScorer:
    runtime = "sentence-transformers"

    def __init__(self, directory: Path, device: str, dtype: Any = torch.float32) -> None:
        transformers.logging.disable_progress_bar()
        self.model = CrossEncoder(
            str(directory),
            device=device,
            max_length=MAX_TOKENS,
            local_files_only=True,
            model_kwargs={"dtype": dtype},
            # Some models apply a sigmoid by default, and callers weight logits.
            activation_fn=torch.nn.Identity(),
        )
        # On a CPU, small batches of similar length minimize padding.
        self._batch_size = 4 if self.model.device.type == "cpu" else 32

    def score_pairs(self, pairs: Sequence[Pair]) -> Vectors:
        logits = self.model.predict(pairs, batch_size=self._batch_size, show_progress_bar=False)
        return np.asarray(logits, np.float32).reshape(len(pairs), -1)
