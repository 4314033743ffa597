"""Quantizes the weight multiplications of a graph to int8. Attention stays in floating point.

This is SmoothQuant: part of the range of each input channel migrates into the weights, so that one
static quantization step suits every channel.

On x86 without VNNI, OpenVINO's int8 MatMul is no faster than its float MatMul. Its int8 convolution
is, so for those CPUs each MatMul is rewritten as a convolution with kernel size 1.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import openvino
import openvino.opset13 as op

from pkb_index.inference.backends.protocol import Vectors

# The migration strength. Accuracy varies little from 0.7 to 0.9, and is far worse at 0.5.
SMOOTHQUANT_ALPHA = 0.8
_EPSILON = 1e-5
_TRANSPOSED_PREFIX = "turned "
_ELEMENTWISE = {"Multiply": op.multiply, "Swish": op.swish}


def quantize_graph(
    graph: Any, samples: Iterable[Sequence[Vectors]], *, as_convolutions: bool
) -> None:
    """Quantize `graph` in place. `samples` are representative inputs for calibration."""
    matmuls: dict[Any, list[Any]] = defaultdict(list)
    single_token_matmuls = []
    for node in _list_weight_matmuls(graph):
        if _has_single_token(node):
            single_token_matmuls.append(node)
        else:
            matmuls[node.input_value(0)].append(node)
    broadcast, multiply = (
        (_to_column, _build_convolution) if as_convolutions else (_to_row, _build_matmul)
    )
    for source, (peak, mean) in zip(
        matmuls, _measure_activations(graph, matmuls, samples), strict=True
    ):
        weights = [node.input_value(1).get_node().data.copy() for node in matmuls[source]]
        weight_norms = np.linalg.norm(np.concatenate(weights), axis=0).clip(_EPSILON)
        step = peak**SMOOTHQUANT_ALPHA / weight_norms ** (1 - SMOOTHQUANT_ALPHA)
        step *= (peak / step).max() / 127
        # The CPU instruction needs unsigned activations. The bias subtracts the zero point, 128.
        ranges = map(np.float32, (-128, 127, 0, 255))
        activations = _to_channels_first(source, len(step)) if as_convolutions else source
        scaled = op.multiply(activations, broadcast(1 / step))
        quantized_input = op.fake_quantize(scaled, *ranges, 256)
        for node, float_weights in zip(matmuls[source], weights, strict=True):
            int_weights, scale = _quantize_rows(float_weights * step)
            product = multiply(
                quantized_input, int_weights.astype(np.int8), scale.astype(np.float32)
            )
            # The bias also corrects the weights' rounding error for the mean input.
            bias = float_weights @ mean - (int_weights * scale) @ (mean / step + 128)
            result = op.add(product, broadcast(bias))
            if as_convolutions:
                result = op.transpose(
                    result, [0, 2, 1], name=f"{_TRANSPOSED_PREFIX}{node.get_name()}"
                )
            node.output(0).replace(result.output(0))
    for node in single_token_matmuls:
        _compress_weights(node)


def _compress_weights(matmul: Any) -> None:
    """Quantize only the weights: one token calibrates badly, and its cost is reading them."""
    int_weights, scale = _quantize_rows(matmul.input_value(1).get_node().data)
    weights = _dequantize_weights(int_weights.astype(np.int8), scale.astype(np.float32))
    matmul.input(1).replace_source_output(weights.output(0))


def _quantize_rows(weights: Vectors) -> tuple[Vectors, Vectors]:
    """Return `weights` rounded to the int8 range, and the scale of each row."""
    scale = abs(weights).max(axis=1, keepdims=True).clip(_EPSILON**2) / 127
    return np.round(weights / scale), scale


def _build_matmul(quantized_input: Any, int_weights: Any, scale: Any) -> Any:
    return op.matmul(quantized_input, _dequantize_weights(int_weights, scale), False, True)


def _build_convolution(quantized_input: Any, int_weights: Any, scale: Any) -> Any:
    return op.convolution(
        quantized_input,
        _dequantize_weights(int_weights[..., None], scale[..., None]),
        [1],
        [0],
        [0],
        [1],
    )


def _dequantize_weights(int_weights: Any, scale: Any) -> Any:
    return op.multiply(op.convert(op.constant(int_weights), np.float32), scale)


def _to_channels_first(source: Any, width: int) -> Any:
    """Return `source` in channels-first layout, with no transpose pair between convolutions."""
    if source.get_partial_shape()[2].is_dynamic:  # OpenVINO would scale the channels wrongly.
        source = op.reshape(source, [0, 0, width], True).output(0)
    return _strip_transposes(source) or op.transpose(source, [0, 2, 1])


def _strip_transposes(value: Any) -> Any:
    """Return `value` in channels-first layout, without a transpose.

    Return None unless it derives from convolutions through elementwise operations only.
    """
    node = value.get_node()
    if node.get_friendly_name().startswith(_TRANSPOSED_PREFIX):
        return node.input_value(0)
    if node.get_type_name() == "Constant" and not len(value.get_shape()):
        return value
    if create_op := _ELEMENTWISE.get(node.get_type_name()):
        inputs = [_strip_transposes(operand) for operand in node.input_values()]
        return create_op(*inputs) if all(inputs) else None
    return None


def _list_weight_matmuls(graph: Any) -> list[Any]:
    """Return the MatMuls of a [batch, token, channel] tensor and a constant matrix."""
    return [
        node
        for node in graph.get_ordered_ops()
        if node.get_type_name() == "MatMul"
        and node.get_attributes()["transpose_b"]
        and node.input_value(1).get_node().get_type_name() == "Constant"
        and len(node.get_input_partial_shape(0)) == 3
    ]


def _has_single_token(matmul: Any) -> bool:
    token_count = matmul.get_input_partial_shape(0)[1]
    return bool(token_count.is_static or token_count.get_max_length() == 1)


def _measure_activations(
    graph: Any, sources: Iterable[Any], samples: Iterable[Sequence[Vectors]]
) -> list[tuple[Vectors, Vectors]]:
    """Return the maximum magnitude and the mean of each channel, for each of `sources`."""
    probe_model = openvino.Model(list(sources), graph.get_parameters())
    infer = openvino.Core().compile_model(probe_model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    statistics = [
        [
            (abs(values[0]).max(axis=0), values[0].mean(axis=0))
            for values in infer(sample).to_tuple()
        ]
        for sample in samples
    ]
    by_source = map(np.array, zip(*statistics, strict=True))
    return [(s[:, 0].max(axis=0).clip(_EPSILON), s[:, 1].mean(axis=0)) for s in by_source]


def _to_row(values: Any) -> Any:
    return np.asarray(values, np.float32)[None, None]


def _to_column(values: Any) -> Any:
    return _to_row(values).swapaxes(1, 2)
