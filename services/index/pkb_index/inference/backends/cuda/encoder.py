"""Embeds on a GPU, with the fastest method whose vectors match float32."""

import contextlib
import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from pkb_index.inference.backends.cuda import device, packed_model
from pkb_index.inference.backends.cuda.graph_runner import GraphRunner
from pkb_index.inference.backends.float32_mode import Float32Mode
from pkb_index.inference.backends.protocol import (
    MAX_TOKENS,
    BatchPolicy,
    Encoder,
    PendingVector,
    Vectors,
)
from pkb_index.inference.backends.torch_encoder import TorchEncoder
from pkb_index.inference.calibration_texts import VALIDATION_TEXTS

log = logging.getLogger(__name__)

_MIN_COSINE = 0.99
_QUERY_TOKEN_COUNTS = (32, 64, 128, 256, MAX_TOKENS)
# A larger batch is little faster, and its kernels delay those of a query.
_SMALL_MODEL_BATCH_TOKENS, _LARGE_MODEL_BATCH_TOKENS = 8192, 4096
_MIN_LARGE_MODEL_PARAMETERS = 10**9
_DOCUMENT_SHAPE_COUNT = 16
# While one thread's batch runs, the others tokenize theirs.
_BATCH_POLICY = BatchPolicy(batch_size=64, concurrency=3, pending_text_count=512)


class CudaGraphEncoder:
    def __init__(
        self, source: TorchEncoder, forward: packed_model.Forward, *, should_compile: bool
    ) -> None:
        self.runtime = "cuda-graphs-compiled" if should_compile else "cuda-graphs"
        self.dimension, self.weights_digest = source.dimension, source.weights_digest
        self.prompts, self.batch_policy = source.prompts, _BATCH_POLICY
        # The graphs hold the addresses of the weights, but no reference to them.
        self._model = model = source.model
        self._tokenizer = packed_model.copy_tokenizer(model.tokenizer, model.max_seq_length)
        transformer = model[0].auto_model
        is_large = transformer.num_parameters() >= _MIN_LARGE_MODEL_PARAMETERS
        max_tokens = _LARGE_MODEL_BATCH_TOKENS if is_large else _SMALL_MODEL_BATCH_TOKENS
        step = max_tokens // _DOCUMENT_SHAPE_COUNT
        with contextlib.ExitStack() as stack:
            stack.enter_context(packed_model.use_packed_attention(transformer))
            if should_compile:
                stack.enter_context(packed_model.use_compiled_layers(transformer))
            # Documents first, because the compiler tunes its kernels for the first shape.
            self._document_runner = GraphRunner(forward, range(step, max_tokens + 1, step))
            self._query_runner = GraphRunner(
                forward, _QUERY_TOKEN_COUNTS, preempts=self._document_runner
            )

    def embed_documents(self, texts: Sequence[str]) -> Vectors:
        encodings = self._tokenizer.encode_batch_fast([self.prompts.document + t for t in texts])
        return self._document_runner.run_encodings(encodings)

    def start_query(self, text: str) -> PendingVector:
        # A batch call would queue behind the documents in the tokenizer's thread pool.
        encoding = self._tokenizer.encode(self.prompts.query + text)
        return lambda: self._query_runner.run_encodings([encoding])[0]


def load_gpu_encoder(directory: Path, on_progress: Callable[[str], None]) -> Encoder:
    """Raise if the model in `directory` does not run on this GPU at all."""
    source = TorchEncoder(directory, "cuda", device.select_half_dtype(), batch_size=64)
    with Float32Mode():
        reference = _embed_validation_texts(source)
    forward = packed_model.build_embedder_forward(source.model)
    if forward and device.is_ampere_or_later():
        on_progress("Compiling the embedding model for the GPU.")
        for should_compile in (True, False):  # Compilation needs a C compiler.
            try:
                encoder = CudaGraphEncoder(source, forward, should_compile=should_compile)
                _validate_encoder(encoder, reference)
            except Exception:
                log.warning(
                    "CUDA graphs not used", extra={"is_compiled": should_compile}, exc_info=True
                )
            else:
                return encoder
    try:
        _validate_encoder(source, reference)
    except ArithmeticError as error:
        on_progress(f"{error} The model runs in float32.")
    else:
        return source
    del source, forward
    encoder32 = TorchEncoder(directory, "cuda", torch.float32, batch_size=32)
    _validate_encoder(encoder32, reference)
    return encoder32


def _embed_validation_texts(encoder: Encoder) -> Vectors:
    queries = [encoder.start_query(text)() for text in VALIDATION_TEXTS[-3:]]
    return np.vstack([encoder.embed_documents(VALIDATION_TEXTS), *queries])


def _validate_encoder(encoder: Encoder, reference: Vectors) -> None:
    cosine = (_embed_validation_texts(encoder) * reference).sum(axis=1).min()
    if not cosine >= _MIN_COSINE:  # Also true for NaN.
        raise ArithmeticError(
            f"A vector's cosine to its float32 reference is {cosine:.3f}, below {_MIN_COSINE}."
        )
