"""Runs a compiled model on the CPU, one text at a time per core."""

import os
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from pkb.common.subprocesses import BULK_NICENESS, count_usable_cores
from pkb_index.inference import compiled_cache
from pkb_index.inference.backends.inference_pool import MAX_STREAMS, InferencePool, list_precisions
from pkb_index.inference.backends.protocol import BatchPolicy, PendingVector, Prompts, Vectors
from pkb_index.inference.backends.token_embeddings import TokenEmbeddings
from pkb_index.inference.calibration_texts import VALIDATION_TEXTS
from pkb_index.memory import release_freed_memory

# Most queries fit these lengths. A static-shape graph takes a third less time, and costs 55 MB.
_QUERY_LENGTHS = (16, 32)
_MAX_QUERY_STREAMS = 2
_MIN_MEAN_COSINE = 0.99


class OpenVinoEncoder:
    def __init__(
        self, directory: Path, metadata: compiled_cache.ModelMetadata, precision: str
    ) -> None:
        self.runtime = f"openvino-{precision}"
        self.dimension = metadata.dimension
        self.weights_digest = metadata.weights
        self.prompts = Prompts(metadata.query_prompt, metadata.document_prompt)
        self._graph_path = directory / f"{precision}.xml"
        self._stream_count = min(count_usable_cores(), MAX_STREAMS)
        # The second batch occupies the streams that the first one's last texts leave idle.
        self.batch_policy = BatchPolicy(2 * self._stream_count, 2, 4 * self._stream_count)
        self._document_executor = ThreadPoolExecutor(self._stream_count)
        self._document_pool: InferencePool | None = None
        self._document_pool_lock = threading.Lock()
        query_stream_count = min(max(1, self._stream_count // 2), _MAX_QUERY_STREAMS)
        # A second thread per stream cuts search latency by a sixth.
        query_thread_count = min(2 * query_stream_count, self._stream_count)
        embeddings_future = self._document_executor.submit(
            TokenEmbeddings, directory, metadata.width
        )
        self._query_pools = {
            n: InferencePool(self._graph_path, n, query_stream_count, query_thread_count)
            for n in (0, *_QUERY_LENGTHS)
        }
        self._token_embeddings = embeddings_future.result()
        release_freed_memory()

    def embed_documents(self, texts: Sequence[str]) -> Vectors:
        with self._document_pool_lock:  # Created lazily, so that startup does not wait for it.
            if self._document_pool is None:
                with ThreadPoolExecutor(1) as executor:
                    self._document_pool = executor.submit(self._create_document_pool).result()
        pool, prompt, embed_text = (
            self._document_pool,
            self.prompts.document,
            self._token_embeddings.embed_text,
        )
        results = self._document_executor.map(
            lambda text: _normalize_vector(pool.start_inference(embed_text(prompt + text))()), texts
        )
        vectors = np.array(list(results), np.float32).reshape(-1, self.dimension)
        pool.release_memory()
        return vectors

    def _create_document_pool(self) -> InferencePool:
        # On Linux, niceness applies only to this thread and those that it starts.
        if sys.platform == "linux":
            os.nice(BULK_NICENESS)
        return InferencePool(self._graph_path, 0, self._stream_count, count_usable_cores())

    def start_query(self, text: str) -> PendingVector:
        rows, mask = self._token_embeddings.embed_text(self.prompts.query + text)
        pool = self._query_pools.get(mask.size, self._query_pools[0])
        wait_for_output = pool.start_inference((rows, mask))
        return lambda: _normalize_vector(wait_for_output())

    def compute_mean_cosine(self, reference: Vectors) -> float:
        """Return the mean cosine to the `reference` vectors. It depends on the instruction set."""
        vectors = np.array(
            [wait_for_vector() for wait_for_vector in list(map(self.start_query, VALIDATION_TEXTS))]
        )
        return float((vectors * reference).sum(axis=1).mean())


def load_validated_encoder(directory: Path) -> OpenVinoEncoder | None:
    """Return the fastest encoder that matches sentence-transformers on this CPU, if any does."""
    metadata = compiled_cache.ModelMetadata.read(directory)
    if metadata is None:
        return None
    for precision in list_precisions():
        encoder = OpenVinoEncoder(directory, metadata, precision)
        if (
            encoder.compute_mean_cosine(np.load(directory / compiled_cache.REFERENCE_FILE))
            >= _MIN_MEAN_COSINE
        ):
            return encoder
    return None


def _normalize_vector(vector: Vectors) -> Vectors:
    return vector / np.linalg.norm(vector)
