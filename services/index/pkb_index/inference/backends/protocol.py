"""The interface of an inference backend."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
# Blocks until the vector is computed, and returns it. Call it only once.
PendingVector = Callable[[], Vectors]
Pair = tuple[str, str]

# Chunks are sized to fit this. The cost of attention is quadratic in the length.
MAX_TOKENS = 512
# More than MAX_TOKENS covers in any language. The rest would be tokenized and discarded.
MAX_CHARACTERS = 16 * MAX_TOKENS


@dataclass(frozen=True)
class Prompts:
    """The texts that precede each query and each document."""

    query: str = ""
    document: str = ""


@dataclass(frozen=True)
class BatchPolicy:
    # The most texts in one call of `embed_documents`, and the most concurrent calls.
    batch_size: int
    concurrency: int
    # How many texts of all callers together keep the backend busy. More only add queueing delay.
    pending_text_count: int


class Encoder(Protocol):
    """Computes unit vectors. It must be thread-safe."""

    runtime: str
    dimension: int
    # A digest of the model's files.
    weights_digest: str
    # Initially the model's own. `Embedder` replaces those that the settings override.
    prompts: Prompts
    batch_policy: BatchPolicy

    def embed_documents(self, texts: Sequence[str]) -> Vectors: ...

    def start_query(self, text: str) -> PendingVector: ...


class Scorer(Protocol):
    """A cross-encoder. It serves one call at a time."""

    runtime: str

    def score_pairs(self, pairs: Sequence[Pair]) -> Vectors:
        """Return one row of logits for each of `pairs`, which must not be empty."""
