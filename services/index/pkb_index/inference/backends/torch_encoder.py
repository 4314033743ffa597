"""The sentence-transformers backend, for models and devices that no faster backend supports."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
import transformers
from sentence_transformers import SentenceTransformer

from pkb.errors import PkbError, Reason
from pkb_index.inference import model_files
from pkb_index.inference.backends.float32_mode import Float32Mode
from pkb_index.inference.backends.protocol import (
    MAX_TOKENS,
    BatchPolicy,
    PendingVector,
    Prompts,
    Vectors,
)


def load_model(directory: Path, device: str, dtype: Any) -> Any:
    transformers.logging.disable_progress_bar()
    try:
        model = SentenceTransformer(
            str(directory), device=device, local_files_only=True, model_kwargs={"dtype": dtype}
        )
    except (OSError, ValueError) as error:
        error_type = type(error).__name__
        raise PkbError(
            Reason.INVALID,
            "embedding_model_invalid",
            t"sentence-transformers cannot load PERSONAL_KB_EMBEDDING_MODEL. "
            t"Its files are incomplete, or in another format ({error_type}).",
        ) from error
    if model.max_seq_length != math.inf:  # A static model has no maximum sequence length.
        model.max_seq_length = min(model.max_seq_length or MAX_TOKENS, MAX_TOKENS)
    return model.eval()


def get_prompts(model: Any) -> tuple[str, str]:
    """Return the query prompt and the document prompt of `model`."""
    default = model.prompts.get(model.default_prompt_name) or ""
    document_prompts = (model.prompts.get(name) for name in ("document", "passage", "corpus"))
    return model.prompts.get("query") or default, next(filter(None, document_prompts), default)


class TorchEncoder:
    runtime = "sentence-transformers"

    @classmethod
    def load_on_cpu(cls, directory: Path) -> Self:
        # Batching gains nothing on a CPU, and a large batch delays queries.
        return cls(directory, "cpu", torch.float32, batch_size=2)

    def __init__(self, directory: Path, device: str, dtype: Any, batch_size: int) -> None:
        self.model = load_model(directory, device, dtype)
        self.prompts = self._model_prompts = Prompts(*get_prompts(self.model))
        self.batch_policy = BatchPolicy(batch_size, 1, 2 * batch_size)
        self.dimension = len(self.start_query("dimension")())
        self.weights_digest = model_files.compute_digest(directory)

    def embed_documents(self, texts: Sequence[str]) -> Vectors:
        return self._embed_texts(texts, self.prompts.document, self._model_prompts.document)

    def start_query(self, text: str) -> PendingVector:
        return lambda: self._embed_texts([text], self.prompts.query, self._model_prompts.query)[0]

    def _embed_texts(self, texts: Sequence[str], prompt: str, model_prompt: str) -> Vectors:
        if prompt != model_prompt:
            # Some models exclude their prompt from pooling. No backend excludes a configured one.
            texts, prompt = [prompt + text for text in texts], ""
        vectors = self._encode(texts, prompt)
        for row in np.flatnonzero(~np.isfinite(vectors).all(axis=1)):  # An overflow of float16.
            with Float32Mode():
                vectors[row] = self._encode([texts[int(row)]], prompt)[0]
        return vectors

    def _encode(self, texts: Sequence[str], prompt: str) -> Vectors:
        embeddings = self.model.encode(
            list(texts),
            prompt=prompt,
            batch_size=self.batch_policy.batch_size,
            show_progress_bar=False,
        )
        vectors = np.asarray(embeddings, np.float32)
        with np.errstate(invalid="ignore"):
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors
