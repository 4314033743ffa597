"""Combines the documents of concurrent requests into batches, across files and users."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from pkb_index.inference.backends.protocol import BatchPolicy, Vectors

# Fewer texts would make the cost of an RPC and a job step significant on a fast CPU.
_MIN_REQUEST_SIZE = 2


@dataclass(eq=False)
class _Request:
    texts: Sequence[str]
    # The texts before this index are in a batch.
    next_index: int = 0
    # The vectors of each finished part, by the index of its first text.
    parts: dict[int, Vectors] = field(default_factory=dict)
    finished_count: int = 0
    result: Future[Vectors] = field(default_factory=Future)


@dataclass(frozen=True)
class _Part:
    request: _Request
    start: int
    texts: Sequence[str]


class DocumentBatcher:
    """A batch starts as soon as the backend has capacity, with whatever is queued. Thread-safe.

    Requests share each batch equally, so a small request never waits for the end of a large one.
    """

    def __init__(
        self, embed_batch: Callable[[Sequence[str]], Vectors], get_policy: Callable[[], BatchPolicy]
    ) -> None:
        """The policy's sizes may change at any time, but not its concurrency."""
        self._embed_batch, self._get_policy = embed_batch, get_policy
        self._executor = ThreadPoolExecutor(get_policy().concurrency, "embedding")
        self._lock = threading.Lock()
        self._queue: deque[_Request] = deque()
        self._request_count = self._worker_count = 0

    def embed_texts(self, texts: Sequence[str]) -> Vectors:
        """Return one vector for each of `texts`, which must not be empty."""
        request = _Request(texts)
        with self._lock:
            self._request_count += 1
            self._queue.append(request)
            self._start_worker()
        try:
            return request.result.result()
        finally:
            with self._lock:
                self._request_count -= 1

    def suggest_request_size(self) -> int:
        """Return how many texts one more request should have, beside the current ones."""
        share = self._get_policy().pending_text_count // (self._request_count + 1)
        return max(_MIN_REQUEST_SIZE, share)

    def _start_worker(self) -> None:
        if self._queue and self._worker_count < self._get_policy().concurrency:
            self._worker_count += 1
            self._executor.submit(self._run_worker)

    def _run_worker(self) -> None:
        while parts := self._take_batch():
            self._run_batch(parts)

    def _take_batch(self) -> list[_Part]:
        """Return an empty list, and count the calling worker as stopped, if nothing is queued."""
        with self._lock:
            start_indexes: dict[_Request, int] = {}
            for _ in range(self._get_policy().batch_size):
                if not self._queue:
                    break
                request = self._queue.popleft()
                start_indexes.setdefault(request, request.next_index)
                request.next_index += 1
                if request.next_index < len(request.texts):
                    self._queue.append(request)
            if not start_indexes:
                self._worker_count -= 1
            self._start_worker()
            return [
                _Part(request, start, request.texts[start : request.next_index])
                for request, start in start_indexes.items()
            ]

    def _run_batch(self, parts: list[_Part]) -> None:
        try:
            vectors = self._embed_batch([text for part in parts for text in part.texts])
        except Exception as error:
            for part in parts:
                if len(parts) == 1:
                    self._fail_request(part.request, error)
                else:  # One file's text must not fail another file.
                    self._run_batch([part])
            return
        offset = 0
        for part in parts:
            self._finish_part(part, vectors[offset : offset + len(part.texts)])
            offset += len(part.texts)

    def _finish_part(self, part: _Part, vectors: Vectors) -> None:
        request = part.request
        with self._lock:
            request.parts[part.start] = vectors
            request.finished_count += len(part.texts)
            is_complete = request.finished_count == len(request.texts)
        if is_complete:
            ordered_parts = [request.parts[start] for start in sorted(request.parts)]
            request.result.set_result(np.concatenate(ordered_parts))

    def _fail_request(self, request: _Request, error: Exception) -> None:
        with self._lock:
            if request in self._queue:
                self._queue.remove(request)
            if not request.result.done():
                request.result.set_exception(error)
