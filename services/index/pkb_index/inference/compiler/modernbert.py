"""A hand-built OpenVINO graph for ModernBERT with CLS pooling, the default architecture.

A traced graph spends a third of its time outside matrix multiplications. Here the projections are
laid out so that no tensor is copied; the layer norm gains are folded into the weights; and the last
layers compute only the tokens that can influence the first one, because pooling reads no other.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import openvino
import openvino.opset13 as op

from pkb_index.inference.backends.protocol import MAX_TOKENS, Vectors

_ACTIVATIONS = {"silu": op.swish, "gelu": lambda x: op.gelu(x, "erf")}
# The attention bias of a masked position. Twice this value still fits in float16.
_MASK_BIAS = np.float32(-1e4)
_SLIDING_ATTENTION = "sliding_attention"


def is_supported(model: Any) -> bool:
    config = model[0].auto_model.config
    return bool(
        config.model_type == "modernbert"
        and [type(module).__name__ for module in model][1:]
        in (["Pooling"], ["Pooling", "Normalize"])
        and model[1].pooling_mode == "cls"
        and config.hidden_activation in _ACTIVATIONS
        and not (config.attention_bias or config.mlp_bias or config.norm_bias)
        and all(rope["rope_type"] == "default" for rope in config.rope_parameters.values())
    )


def build_graph(model: Any) -> Any:
    return _GraphBuilder(model[0].auto_model).build()


def compute_output_lengths(layer_types: Sequence[str], window_radius: int) -> list[int]:
    """Return, for each layer, how many of its leading output tokens influence the CLS vector."""
    lengths = [1]
    for layer_type in reversed(layer_types[1:]):
        radius = window_radius if layer_type == _SLIDING_ATTENTION else MAX_TOKENS
        lengths.append(min(lengths[-1] + radius, MAX_TOKENS))
    return lengths[::-1]


class _GraphBuilder:
    def __init__(self, transformer: Any) -> None:
        self._config = config = transformer.config
        self._weights = {name: w.numpy() for name, w in transformer.state_dict().items()}
        self._head_size = config.hidden_size // config.num_attention_heads
        self._tokens = op.parameter([1, -1, config.hidden_size], np.float32)
        self._mask = op.parameter([1, -1], np.float32)
        self._length = op.gather(op.shape_of(self._mask), [1], 0)
        self._rope_tables = {
            layer_type: self._build_rope_tables(rope["rope_theta"])
            for layer_type, rope in config.rope_parameters.items()
        }
        padding = op.multiply(op.subtract(np.float32(1), self._mask), _MASK_BIAS)
        padding = op.unsqueeze(padding, [0, 1])
        positions = np.arange(MAX_TOKENS)
        window_bias = (abs(positions[:, None] - positions) > config.sliding_window) * _MASK_BIAS
        window = self._slice_to_length(
            self._slice_to_length(op.constant(window_bias[None, None]), 2), 3
        )
        self._bias = {"full_attention": padding, _SLIDING_ATTENTION: op.add(window, padding)}

    def build(self) -> Any:
        x = self._normalize_with_gain(self._tokens, "embeddings.norm")
        lengths = compute_output_lengths(self._config.layer_types, self._config.sliding_window)
        for layer_index, (input_length, output_length) in enumerate(
            itertools.pairwise([MAX_TOKENS, *lengths])
        ):
            x = self._build_layer(x, layer_index, input_length, output_length)
        vector = op.squeeze(self._normalize_with_gain(x, "final_norm"), [1])
        return openvino.Model([vector], [self._tokens, self._mask])

    def _build_layer(self, x: Any, layer_index: int, input_length: int, output_length: int) -> Any:
        """`x` has at most `input_length` tokens, and the result at most `output_length`."""

        def get_weight(name: str) -> Vectors:
            matrix: Vectors = self._weights[f"layers.{layer_index}.{name}.weight"]
            return matrix

        layer_type = self._config.layer_types[layer_index]
        normalized = self._normalize(x) if layer_index else x
        wq, wk, wv = np.split(
            get_weight("attn.Wqkv") * (get_weight("attn_norm") if layer_index else 1), 3
        )
        wq = wq * self._head_size**-0.5
        rope_tables = [_truncate(table, input_length, 2) for table in self._rope_tables[layer_type]]
        if output_length == 1:  # RoPE is the identity at position 0.
            queries = self._project_heads(_truncate(normalized, 1, 1), wq)
            keys = self._apply_rope(self._project_heads(normalized, wk), rope_tables)
        else:  # One projection for both, because each node adds overhead to every inference.
            heads = self._project_heads(normalized, np.concatenate([wq, wk]))
            queries, keys = op.split(self._apply_rope(heads, rope_tables), 1, 2).outputs()
            queries = _truncate(queries, output_length, 2)
        values = self._project_heads(normalized, wv)
        bias = _truncate(_truncate(self._bias[layer_type], input_length, 3), output_length, 2)
        scores = op.add(op.matmul(queries, keys, False, True), bias)
        attended = op.matmul(op.softmax(scores, 3), values, False, False)
        attended = op.reshape(op.transpose(attended, [0, 2, 1, 3]), [0, 0, len(wv)], True)
        x = op.add(_truncate(x, output_length, 1), _matmul(attended, get_weight("attn.Wo")))

        normalized = self._normalize(x)
        up, gate = np.split(get_weight("mlp.Wi") * get_weight("mlp_norm"), 2)
        activated = _ACTIVATIONS[self._config.hidden_activation](_matmul(normalized, up))
        gated = op.multiply(activated, _matmul(normalized, gate))
        return op.add(x, _matmul(gated, get_weight("mlp.Wo")))

    def _normalize(self, x: Any) -> Any:
        return op.mvn(x, [2], True, self._config.norm_eps, "inside_sqrt")

    def _normalize_with_gain(self, x: Any, name: str) -> Any:
        return op.multiply(self._normalize(x), self._weights[f"{name}.weight"][None, None])

    def _project_heads(self, x: Any, matrix: Vectors) -> Any:
        shape = [0, 0, len(matrix) // self._head_size, self._head_size]
        return op.transpose(op.reshape(_matmul(x, matrix), shape, True), [0, 2, 1, 3])

    def _build_rope_tables(self, theta: float) -> list[Any]:
        angles = np.arange(MAX_TOKENS)[:, None] / theta ** np.arange(0, 1, 2 / self._head_size)
        angles = np.tile(angles, (1, 1, 1, 2))
        return [
            self._slice_to_length(op.constant(f(angles).astype(np.float32)), 2)
            for f in (np.cos, np.sin)
        ]

    def _apply_rope(self, x: Any, tables: Sequence[Any]) -> Any:
        """Apply RoPE to `x`, in the only op pattern that OpenVINO recognizes and fuses."""
        (cos, sin), half = tables, self._head_size // 2
        first_half, second_half = (
            op.slice(x, [0], [half], [1], [3]),
            op.slice(x, [half], [2**31 - 1], [1], [3]),
        )
        rotated = op.concat([op.multiply(second_half, np.float32(-1)), first_half], -1)
        return op.add(op.multiply(x, cos), op.multiply(rotated, sin))

    def _slice_to_length(self, x: Any, axis: int) -> Any:
        return op.slice(x, [0], self._length, [1], [axis])


def _truncate(x: Any, max_length: int, axis: int) -> Any:
    return x if max_length == MAX_TOKENS else op.slice(x, [0], [max_length], [1], [axis])


def _matmul(x: Any, matrix: Vectors) -> Any:
    return op.matmul(x, op.constant(matrix), False, True)
