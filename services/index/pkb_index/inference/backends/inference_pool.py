"""An OpenVINO graph compiled for this CPU, with its own inference threads."""

import contextlib
import hashlib
import mmap
import queue
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import openvino

from pkb.common import filesystem
from pkb_index.inference import compiled_cache
from pkb_index.inference.backends.protocol import PendingVector, Vectors
from pkb_index.memory import release_freed_memory

MAX_STREAMS = 16
_WARM_UP_LENGTH = 16
# With VNNI, the default also quantizes the input of a MatMul that has only its weights in int8.
_PRECISION_CONFIG = {"DYNAMIC_QUANTIZATION_GROUP_SIZE": 0}


class InferencePool:
    """Runs one text at a time per stream. Inputs have `length` tokens, or any length if it is 0."""

    def __init__(self, graph_path: Path, length: int, stream_count: int, thread_count: int) -> None:
        config = _PRECISION_CONFIG | {
            "NUM_STREAMS": stream_count,
            "INFERENCE_NUM_THREADS": thread_count,
            "ENABLE_CPU_PINNING": False,
            "ENABLE_HYPER_THREADING": True,
        }
        core = openvino.Core()
        self._blob = _load_blob(core, graph_path, length)
        tensor = openvino.Tensor(np.frombuffer(self._blob, np.uint8), shared_memory=True)
        self._model = core.import_model(tensor, "CPU", config)
        self._idle_requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
        # The first inference copies the weights from the file into the CPU's preferred layout. It
        # must run alone: two concurrent first calls deadlock OpenVINO's bindings.
        shapes = (_resolve_shape(port, _WARM_UP_LENGTH) for port in self._model.inputs)
        self.start_inference(
            [np.resize(np.array([1, 0.5], np.float32), shape) for shape in shapes]
        )()
        self.release_memory()

    def release_memory(self) -> None:
        """Release what the first inferences leave resident: the blob's pages and freed heap."""
        if isinstance(self._blob, mmap.mmap):
            self._blob.madvise(mmap.MADV_DONTNEED)
        release_freed_memory()

    def start_inference(self, inputs: Sequence[Vectors]) -> PendingVector:
        try:
            request = self._idle_requests.get_nowait()
        except queue.Empty:  # Requests queue for a stream inside OpenVINO, without holding the GIL.
            request = self._model.create_infer_request()
        request.start_async(list(inputs))

        def wait_for_vector() -> Vectors:
            request.wait()
            vector: Vectors = request.get_output_tensor().data[0].copy()
            self._idle_requests.put(request)
            return vector

        return wait_for_vector


def list_precisions() -> tuple[str, str]:
    """Return the names of the graphs that suit this CPU, fastest first."""
    cpuinfo_path = Path("/proc/cpuinfo")
    flags = cpuinfo_path.read_text() if cpuinfo_path.exists() else ""
    is_avx2_without_vnni = "avx2" in flags and "vnni" not in flags
    int8 = compiled_cache.INT8_WITHOUT_VNNI if is_avx2_without_vnni else compiled_cache.INT8
    return int8, compiled_cache.FLOAT


def _load_blob(core: Any, graph_path: Path, length: int) -> mmap.mmap | bytearray:
    """Return `graph` as an OpenVINO blob for this CPU model, which loads six times as fast."""
    cpu_properties = [
        core.get_property("CPU", n) for n in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
    ]
    key = hashlib.sha256(
        f"{openvino.get_version()} {cpu_properties}".encode() + graph_path.read_bytes()
    )
    path = graph_path.with_name(f"{graph_path.stem}-{length}-{key.hexdigest()[:16]}.blob")
    if not path.exists():
        model = core.read_model(graph_path)
        if length:
            model.reshape({n: _resolve_shape(port, length) for n, port in enumerate(model.inputs)})
        blob = core.compile_model(model, "CPU", _PRECISION_CONFIG).export_model().getbuffer()
        with contextlib.suppress(OSError):  # A cluster's cache may be read-only.
            filesystem.write_atomic(path, blob)
        if not path.exists():
            return bytearray(blob)
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)


def _resolve_shape(port: Any, length: int) -> list[int]:
    return [
        length if dimension.is_dynamic else dimension.get_length()
        for dimension in port.partial_shape
    ]
