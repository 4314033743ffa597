"""RapidOCR's two models, the PP-OCR detector and recognizer, on OpenVINO.

They are run directly: RapidOCR's own pipeline pads lines into batches, computes in float32 and
copies out 18,000 scores per time step of each line, which together take most of its time.
"""

import os
import sys
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Importing OpenVINO sends telemetry to Intel, unless this package is missing.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402
import openvino.opset13 as ops  # noqa: E402

Pixels = NDArray[np.uint8]

LINE_HEIGHT = 48
_THREAD_COUNT = min(
    4, len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
)


def _load_model(name: str) -> Any:
    """Load the model `name`, with preprocessing for uint8 input in Pillow's NHWC layout."""
    path = distribution("rapidocr").locate_file(f"rapidocr/models/PP-OCRv6_{name}_small.onnx")
    processor = ov.preprocess.PrePostProcessor(ov.Core().read_model(str(path)))
    processor.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    processor.input().model().set_layout(ov.Layout("NCHW"))
    processor.input().preprocess().convert_element_type(ov.Type.f32).mean(127.5).scale(127.5)
    return processor.build()


def _compile_model(model: Any, stream_count: int) -> Any:
    settings = {
        "INFERENCE_NUM_THREADS": _THREAD_COUNT,
        "NUM_STREAMS": stream_count,
        "ENABLE_CPU_PINNING": False,
        # OpenVINO caches kernels for each input shape, so the cache would grow with every file.
        "CPU_RUNTIME_CACHE_CAPACITY": 20000,
    }
    return ov.Core().compile_model(model, "CPU", settings)


@cache
def _get_detector() -> Any:
    return _compile_model(_load_model("det"), 1).create_infer_request()


@cache
def _get_recognizer() -> tuple[Any, list[str]]:
    model = _load_model("rec")
    alphabet = ["", *model.get_rt_info(["framework", "character"]).astype(str).splitlines(), " "]
    top_class = ops.topk(model.get_results()[0].input_value(0), 1, -1, "max", "none")
    top_class_model = ov.Model(top_class.outputs(), model.get_parameters())
    # OpenVINO's bindings can deadlock if two threads are the first to convert an array at once.
    _ = ov.Tensor(np.zeros(1, np.uint8)).data
    return ov.AsyncInferQueue(
        _compile_model(top_class_model, _THREAD_COUNT), _THREAD_COUNT
    ), alphabet


def compute_text_probability(tile: Pixels) -> Pixels:
    """Return each pixel's probability (0 to 255) of being in the core of a text line.

    The width and height of `tile` must be multiples of 32.
    """
    scores = _get_detector().infer(
        [np.ascontiguousarray(tile[None, ..., ::-1])], share_outputs=True
    )[0]
    probability: Pixels = (scores[0, 0] * 255).astype(np.uint8)
    return probability


def recognize_strips(strips: Sequence[Pixels]) -> list[tuple[str, float]]:
    """Return the text and the confidence (0 to 1) of each single-line image in `strips`."""
    if not strips:
        return []
    queue, alphabet = _get_recognizer()
    results: dict[int, tuple[str, float]] = {}

    def decode_output(request: Any, index: int) -> None:
        scores, codes = (tensor.data.ravel() for tensor in request.output_tensors)
        # CTC decoding: a character spans several steps, and a blank separates repeated characters.
        is_character_start = (codes != 0) & (np.diff(codes, prepend=0) != 0)
        text = "".join(alphabet[code] for code in codes[is_character_start]).strip()
        results[index] = (text, float(scores[is_character_start].mean()) if text else 0)

    queue.set_callback(decode_output)
    # Sorted by width, because OpenVINO reconfigures whenever the input shape changes.
    for index, strip in sorted(enumerate(strips), key=lambda item: item[1].shape[1]):
        queue.start_async([np.ascontiguousarray(strip[None, ..., ::-1])], index)
    queue.wait_all()
    return [results[index] for index in sorted(results)]
