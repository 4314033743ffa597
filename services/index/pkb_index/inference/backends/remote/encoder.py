"""Embeds on the server at EMBEDDING_URL, and fails fast while that is unavailable."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from pkb.common.settings import Settings
from pkb.errors import PkbError, Reason
from pkb_index.inference.backends.protocol import BatchPolicy, PendingVector, Prompts, Vectors
from pkb_index.inference.backends.remote.client import (
    INPUT_ERROR_STATUSES,
    EmbeddingClient,
    InputTooLargeError,
    RequestError,
)
from pkb_index.inference.backends.remote.probes import PROBE_TEXT, Probe, ProbeStore

log = logging.getLogger(__name__)

_QUERY_TIMEOUT_SECONDS, _DOCUMENT_TIMEOUT_SECONDS = 5, 120
# Ollama loads a model on its first request, so a start waits longer than a query.
_FIRST_START_TIMEOUT_SECONDS = 60
_QUERY_ATTEMPTS, _DOCUMENT_ATTEMPTS = 2, 4
_RECOVERY_INTERVAL_SECONDS = 1
_CONCURRENCY, _MAX_CONCURRENT_QUERIES = 4, 64
# With the probe, the maximum is the default limit of Text Embeddings Inference.
_FIRST_BATCH_SIZE, _MAX_BATCH_SIZE = 4, 31
# A query queues behind the batches on the server, so they may add about this much to its latency.
_MAX_BATCH_DELAY_SECONDS = 1
_MIN_TRUNCATED_CHARACTERS = 32


class RemoteEncoder:
    """Every request includes the probe's text, so no vector of another model is ever used."""

    runtime = "remote"

    def __init__(self, client: EmbeddingClient, probe: Probe, round_trip_seconds: float) -> None:
        self._client, self._probe = client, probe
        self.dimension, self.weights_digest = len(probe.vector), probe.digest
        self.prompts = Prompts()
        self.batch_policy = _create_batch_policy(_FIRST_BATCH_SIZE)
        self._min_latency_seconds = round_trip_seconds
        self._query_executor = ThreadPoolExecutor(_MAX_CONCURRENT_QUERIES, "remote query")
        self._outage_lock = threading.Lock()
        self._outage_cause: str | None = None

    def embed_documents(self, texts: Sequence[str]) -> Vectors:
        start_time = time.monotonic()
        texts = [self.prompts.document + text for text in texts]
        vectors = self._embed_texts(texts, _DOCUMENT_TIMEOUT_SECONDS, _DOCUMENT_ATTEMPTS)
        self._adapt_batch_size(len(texts), time.monotonic() - start_time)
        return vectors

    def start_query(self, text: str) -> PendingVector:
        future = self._query_executor.submit(
            self._embed_texts, [self.prompts.query + text], _QUERY_TIMEOUT_SECONDS, _QUERY_ATTEMPTS
        )
        return lambda: future.result()[0]

    def _adapt_batch_size(self, text_count: int, latency_seconds: float) -> None:
        """Only the latency above the shortest round trip is a cost of the texts."""
        delay_seconds = latency_seconds - self._min_latency_seconds
        size = self.batch_policy.batch_size
        if delay_seconds > _MAX_BATCH_DELAY_SECONDS:
            size = min(size, max(1, text_count // 2))
        elif delay_seconds < _MAX_BATCH_DELAY_SECONDS / 2:
            size = max(size, min(2 * text_count, _MAX_BATCH_SIZE))
        self.batch_policy = _create_batch_policy(size)

    def _embed_texts(self, texts: Sequence[str], timeout: float, attempts: int) -> Vectors:
        if cause := self._outage_cause:
            raise _create_outage_error(cause)
        try:
            return self._embed_within_limits(texts, timeout, attempts)
        except RequestError as error:
            cause = str(error)
            may_be_input = isinstance(error, InputTooLargeError) or (
                error.status in INPUT_ERROR_STATUSES
            )
        if may_be_input and not self._find_outage_cause():
            raise PkbError(
                Reason.UNAVAILABLE,
                "embedding_input_rejected",
                t"The embedding server rejected a passage ({cause}).",
            )
        self._start_outage(cause)
        raise _create_outage_error(cause)

    def _embed_within_limits(self, texts: Sequence[str], timeout: float, attempts: int) -> Vectors:
        """Split the batch, and then truncate a text, until the server accepts it."""
        try:
            return self._request_verified_vectors(texts, timeout, attempts)
        except InputTooLargeError:
            if middle := len(texts) // 2:
                parts = [texts[:middle], texts[middle:]]
            elif len(texts[0]) > _MIN_TRUNCATED_CHARACTERS:
                parts = [[texts[0][: len(texts[0]) * 3 // 4]]]
            else:
                raise
        return np.concatenate([self._embed_within_limits(p, timeout, attempts) for p in parts])

    def _request_verified_vectors(
        self, texts: Sequence[str], timeout: float, attempts: int
    ) -> Vectors:
        start_time = time.monotonic()
        vectors = self._client.request_vectors([PROBE_TEXT, *texts], timeout, attempts)
        self._min_latency_seconds = min(self._min_latency_seconds, time.monotonic() - start_time)
        if not self._probe.matches_vector(vectors[0]):
            raise RequestError("it serves another model now; a restart would adopt that model")
        return vectors[1:]

    def _find_outage_cause(self) -> str | None:
        try:
            self._request_verified_vectors([], _QUERY_TIMEOUT_SECONDS, 1)
        except RequestError as error:
            return str(error)
        return None

    def _start_outage(self, cause: str) -> None:
        with self._outage_lock:
            if self._outage_cause:
                return
            self._outage_cause = cause
        threading.Thread(target=self._wait_for_recovery, name="remote probe", daemon=True).start()

    def _wait_for_recovery(self) -> None:
        log.warning("embedding server unavailable", extra={"cause": self._outage_cause})
        while cause := self._find_outage_cause():
            if cause != self._outage_cause:
                log.warning("embedding server unavailable", extra={"cause": cause})
            self._outage_cause = cause
            time.sleep(_RECOVERY_INTERVAL_SECONDS)
        self._outage_cause = None
        log.info("embedding server recovered")


def load_remote_encoder(settings: Settings, on_progress: Callable[[str], None]) -> RemoteEncoder:
    """The server may be down, if it has responded at an earlier start."""
    client = EmbeddingClient(settings)
    store = ProbeStore(settings.root / "embedding-probes", settings.embedding_model)
    probe, start_time = store.read_probe(), time.monotonic()
    try:
        timeout = _QUERY_TIMEOUT_SECONDS if probe else _FIRST_START_TIMEOUT_SECONDS
        vector = request_probe_vector(client, timeout)
    except RequestError as error:
        if not (probe and error.is_transient):
            raise create_settings_error(str(error)) from None
        on_progress(f"{_create_outage_error(str(error))} Until it is back, searches use keywords.")
    else:
        if not (probe and probe.matches_vector(vector)):
            if probe:
                on_progress("The embedding server has another model. Every file is embedded again.")
            probe = store.write_probe(vector)
    return RemoteEncoder(client, probe, time.monotonic() - start_time)


def request_probe_vector(
    client: EmbeddingClient, timeout: float = _FIRST_START_TIMEOUT_SECONDS
) -> Vectors:
    vector: Vectors = client.request_vectors([PROBE_TEXT], timeout, _DOCUMENT_ATTEMPTS)[0]
    if not np.isfinite(vector).all():
        raise RequestError("a vector that is not finite")
    return vector


def create_settings_error(cause: str) -> PkbError:
    return PkbError(
        Reason.INVALID,
        "embedding_server_unusable",
        t"The embedding server returned no vector ({cause}). Check that it runs, and check "
        t"PERSONAL_KB_EMBEDDING_URL, which ends in /v1, PERSONAL_KB_EMBEDDING_MODEL and "
        t"PERSONAL_KB_EMBEDDING_API_KEY.",
    )


def _create_outage_error(cause: str) -> PkbError:
    return PkbError(
        Reason.UNAVAILABLE,
        "embedding_server_unavailable",
        t"The embedding server is unavailable ({cause}).",
    )


def _create_batch_policy(batch_size: int) -> BatchPolicy:
    return BatchPolicy(batch_size, _CONCURRENCY, 2 * _CONCURRENCY * batch_size)
