"""Cross-encoders, which score pairs of texts. Each runs in a subprocess.

Loading a tokenizer holds the GIL for a second, which in this process would delay every search.
A subprocess also returns all of its memory when it exits.
"""

import logging
import multiprocessing
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass

from pkb.common.subprocesses import BULK_NICENESS, start_subprocess
from pkb.common.text.normalization import normalize_text
from pkb.errors import PkbError, Reason
from pkb_index.inference.backends.protocol import MAX_CHARACTERS, Pair, Vectors

log = logging.getLogger(__name__)

# Scores sentences for answers, whose thresholds are fitted to its logits.
RELEVANCE_MODEL = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"

_RETRY_DELAY_SECONDS = 60
_INFERENCE_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Policy:
    # How long a call waits for the model to load, and for earlier calls.
    load_timeout_seconds: float
    queue_timeout_seconds: float
    # None keeps the model loaded.
    idle_timeout_seconds: float | None
    niceness: int


# Rather than wait, a search responds without reranking.
SEARCH_POLICY = Policy(1, 5, None, 0)
# Answers get the CPU after searches, and before indexing.
ANSWER_POLICY = Policy(20, 20, 300, BULK_NICENESS // 2)


class _Worker:
    """A subprocess with a loaded model. The constructor blocks until it is loaded."""

    def __init__(self, model: str, niceness: int) -> None:
        self._connection, child_connection = multiprocessing.Pipe()
        with child_connection:
            descriptor = child_connection.fileno()
            self._process = start_subprocess(
                "pkb_index.inference.cross_encoder_worker",
                *(model, str(niceness), str(descriptor)),
                pass_fds=[descriptor],
            )
        try:
            if error_message := self._connection.recv():
                raise RuntimeError(error_message)
        except BaseException:
            self.stop()
            raise

    def score_pairs(self, pairs: Sequence[Pair]) -> Vectors:
        self._connection.send(pairs)
        if not self._connection.poll(_INFERENCE_TIMEOUT_SECONDS):
            raise TimeoutError(f"Scoring {len(pairs)} pairs timed out.")
        logits: Vectors = self._connection.recv()
        return logits

    def stop(self) -> None:
        with self._connection, self._process:
            self._process.kill()


class CrossEncoder:
    """Loads `model` in the background on first use, and again after a release. Thread-safe."""

    def __init__(self, model: str, policy: Policy) -> None:
        self._model, self._policy = model, policy
        self._worker_future: Future[_Worker] | None = None
        # Guards `_worker_future`. `_worker_lock` is held to use or stop the worker.
        self._state_lock, self._worker_lock = threading.Lock(), threading.Lock()
        self._last_use_time = 0.0
        self._load_failure_time: float | None = None

    def score_pairs(self, pairs: Sequence[Pair]) -> Vectors:
        """Return one row of logits for each of `pairs`. Raise UNAVAILABLE on any failure."""
        pairs = [(_preprocess_text(first), _preprocess_text(second)) for first, second in pairs]
        future = self.start_loading()
        if self._load_failure_time is None:  # A retry will probably fail too.
            wait([future], self._policy.load_timeout_seconds)
        if not future.done() or future.exception():
            raise PkbError(
                Reason.UNAVAILABLE, "cross_encoder_not_loaded", t"The cross-encoder is not loaded."
            )
        if not self._worker_lock.acquire(timeout=self._policy.queue_timeout_seconds):
            raise PkbError(Reason.UNAVAILABLE, "cross_encoder_busy", t"The cross-encoder is busy.")
        try:
            return future.result().score_pairs(pairs)
        except (OSError, EOFError) as error:
            log.exception("cross-encoder failed", extra={"model": self._model})
            self._stop_worker(future)
            raise PkbError(
                Reason.UNAVAILABLE, "cross_encoder_failed", t"The cross-encoder failed."
            ) from error
        finally:
            self._worker_lock.release()

    def start_loading(self) -> Future[_Worker]:
        """Start a worker, unless one is running or the last one failed to load a moment ago."""
        with self._state_lock:
            self._last_use_time = now = time.monotonic()
            future, failure_time = self._worker_future, self._load_failure_time
            is_retry_due = failure_time is not None and now >= failure_time + _RETRY_DELAY_SECONDS
            if future is None or (is_retry_due and future.done()):
                future = self._worker_future = Future()
                threading.Thread(
                    target=self._run_worker, args=[future], name="cross-encoder", daemon=True
                ).start()
            return future

    def _run_worker(self, future: Future[_Worker]) -> None:
        """Resolve `future` with a new worker, and stop that once it is idle."""
        try:
            worker = _Worker(self._model, self._policy.niceness)
        except Exception as error:
            log.warning(
                "cross-encoder not loaded", extra={"model": self._model, "cause": repr(error)}
            )
            self._load_failure_time = time.monotonic()
            future.set_exception(error)
            return
        self._load_failure_time, self._last_use_time = None, time.monotonic()
        future.set_result(worker)
        idle_timeout = self._policy.idle_timeout_seconds
        while idle_timeout is not None and self._worker_future is future:
            time.sleep(max(self._last_use_time + idle_timeout - time.monotonic(), 0))
            with self._worker_lock:
                self._stop_worker(future, min_idle_seconds=idle_timeout)

    def _stop_worker(self, future: Future[_Worker], min_idle_seconds: float = 0) -> None:
        with self._state_lock:
            is_idle = time.monotonic() - self._last_use_time >= min_idle_seconds
            if self._worker_future is not future or not is_idle:
                return
            self._worker_future = None
        future.result().stop()


def _preprocess_text(text: str) -> str:
    return normalize_text(text[:MAX_CHARACTERS])
