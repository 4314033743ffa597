"""The embedder: what every backend shares."""

import hashlib
import json
from collections.abc import Sequence

import numpy as np

from pkb.common.text import normalization
from pkb.errors import PkbError, Reason
from pkb_index.inference.backends.protocol import (
    MAX_CHARACTERS,
    MAX_TOKENS,
    Encoder,
    PendingVector,
    Prompts,
    Vectors,
)
from pkb_index.inference.batcher import DocumentBatcher


class Embedder:
    """Computes unit vectors. It is thread-safe, and queries have priority over documents."""

    def __init__(self, encoder: Encoder, prompts: Prompts | None = None) -> None:
        """`prompts` replace those of `encoder`."""
        self._encoder = encoder
        self.runtime = encoder.runtime
        self.dimension = encoder.dimension
        vector_space = (
            f"{encoder.weights_digest} {MAX_TOKENS} {normalization.NORMALIZATION_VERSION}"
        )
        # The digest already covers the model's own prompts.
        if prompts and prompts != encoder.prompts:
            encoder.prompts = prompts
            vector_space += json.dumps([prompts.query, prompts.document])
        self.fingerprint = hashlib.sha256(vector_space.encode()).hexdigest()[:32]
        self._batcher = DocumentBatcher(self._embed_batch, lambda: encoder.batch_policy)

    def embed_documents(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            return np.empty((0, self.dimension), np.float32)
        return self._batcher.embed_texts(texts)

    def suggest_request_size(self) -> int:
        """Return how many texts the next call of `embed_documents` should have."""
        return self._batcher.suggest_request_size()

    def start_query(self, text: str) -> PendingVector:
        wait_for_vector = self._encoder.start_query(_preprocess_text(text))
        return lambda: _require_finite(wait_for_vector())

    def _embed_batch(self, texts: Sequence[str]) -> Vectors:
        return _require_finite(self._encoder.embed_documents([_preprocess_text(t) for t in texts]))


def _preprocess_text(text: str) -> str:
    """Normalize `text`: models are trained on far more Simplified than Traditional Chinese."""
    return normalization.normalize_text(text[:MAX_CHARACTERS]).strip()


def _require_finite(vectors: Vectors) -> Vectors:
    if not np.isfinite(vectors).all():
        raise PkbError(
            Reason.UNREADABLE,
            "embedding_not_finite",
            t"The embedding model returned a vector that is not finite.",
        )
    return vectors
