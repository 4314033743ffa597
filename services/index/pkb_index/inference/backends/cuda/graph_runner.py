"""Captures a model as one CUDA graph for each batch shape, and replays the graphs."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from tokenizers import Encoding

from pkb_index.inference.backends.cuda.packed_model import Forward
from pkb_index.inference.backends.cuda.packing import BatchShape, pack_encodings
from pkb_index.inference.backends.protocol import Vectors

# The longest that a batch waits for a runner with a higher priority, so that it cannot starve.
_MAX_YIELD_SECONDS = 0.02


@dataclass(frozen=True)
class _CapturedGraph:
    graph: Any
    # Views of pinned memory. The graph includes the copies from and to them.
    input_buffer: memoryview
    output_buffer: Vectors


class GraphRunner:
    """Has its own CUDA stream and memory pool, and runs one batch at a time. Thread-safe."""

    def __init__(
        self, forward: Forward, token_counts: Sequence[int], *, preempts: Self | None = None
    ) -> None:
        """While this runner is busy, `preempts` gets less of the GPU and starts no new batch."""
        self._shapes = [BatchShape(count) for count in sorted(token_counts)]
        self._lock = threading.Lock()
        self._priority_lock: threading.Lock | None = None
        if preempts:
            preempts._priority_lock = self._lock
        self._stream = torch.cuda.Stream(priority=-1 if preempts else 0)
        self._stream.wait_stream(torch.cuda.current_stream())
        memory_pool = torch.cuda.graph_pool_handle()
        # Largest first, so that the smaller graphs reuse its memory.
        self._graphs = {
            shape: self._capture_graph(forward, shape, memory_pool)
            for shape in reversed(self._shapes)
        }

    def run_encodings(self, encodings: Sequence[Encoding]) -> Vectors:
        """Return one row for each of `encodings`, which must not be empty."""
        rows: dict[int, Vectors] = {}
        for batch in pack_encodings(encodings, self._shapes):
            captured = self._graphs[batch.shape]
            with self._lock:
                if self._priority_lock and self._priority_lock.acquire(timeout=_MAX_YIELD_SECONDS):
                    self._priority_lock.release()
                captured.input_buffer[:] = batch.buffer.data
                with torch.cuda.stream(self._stream):
                    captured.graph.replay()
                self._stream.synchronize()
                output = captured.output_buffer[: len(batch.rows)].copy()
            rows.update(zip(batch.rows, output, strict=True))
        return np.array([rows[row] for row in range(len(encodings))])

    def _capture_graph(
        self, forward: Forward, shape: BatchShape, memory_pool: Any
    ) -> _CapturedGraph:
        host_input = torch.zeros(shape.buffer_size, dtype=torch.int32, pin_memory=True)

        def run_forward() -> Any:
            return forward(*shape.split_buffer(host_input.to("cuda", non_blocking=True)))

        with torch.cuda.stream(self._stream):
            # Compilation, autotuning and cuBLAS's initialization cannot be captured.
            host_output = run_forward().cpu().pin_memory()
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(
                graph, memory_pool, self._stream, capture_error_mode="thread_local"
            ):
                host_output.copy_(run_forward(), non_blocking=True)
        return _CapturedGraph(graph, host_input.numpy().data, host_output.numpy())
