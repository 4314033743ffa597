"""Runs transformers' own model code on concatenated texts, with no padding and no mask."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer

from pkb_index.inference.backends.protocol import MAX_TOKENS

# Maps the tensors of `BatchShape.split_buffer` to one float32 row for each text.
Forward = Callable[[Any, Any, Any, Any], Any]

_BERT_TYPES = ("bert", "roberta", "xlm-roberta")
# In these, only attention mixes tokens, and it goes through `transformers.AttentionInterface`.
_EMBEDDER_TYPES = (*_BERT_TYPES, "modernbert", "llama", "mistral", "qwen2", "qwen3")
_ATTENTION_NAME = "pkb_packed"


@torch.library.custom_op("pkb::attend_packed", mutates_args=(), device_types="cuda")  # type: ignore[untyped-decorator]
def attend_packed(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    offsets: torch.Tensor,
    scale: float,
    is_causal: bool,
    radius: int,
) -> torch.Tensor:
    """Attend within each text, and within `radius` tokens unless it is -1.

    The tensors are [token, head, feature]. The rows past the last offset are left uninitialized.
    """
    # The public `varlen_attn` calls this kernel, but may select cuDNN's instead.
    return torch.ops.aten._flash_attention_forward(
        *(query, key, value, offsets, offsets, MAX_TOKENS, MAX_TOKENS, 0.0, is_causal, False),
        scale=scale,
        window_size_left=radius,
        window_size_right=0 if is_causal else radius,
    )[0].contiguous()


attend_packed.register_fake(lambda query, *_: query.new_empty(query.shape))


def _compute_attention(
    module: Any, query: Any, key: Any, value: Any, attention_mask: None, **options: Any
) -> tuple[Any, None]:
    """The tensors are [1, head, token, feature]."""
    query, key, value = (tensor[0].transpose(0, 1) for tensor in (query, key, value))
    is_causal = options.get("is_causal", module.is_causal)
    radius = (options.get("sliding_window") or 0) - 1
    offsets, scale = options["cu_seq_lens_q"], options["scaling"]
    return attend_packed(query, key, value, offsets, scale, is_causal, radius)[None], None


transformers.AttentionInterface.register(_ATTENTION_NAME, _compute_attention)


@contextlib.contextmanager
def use_packed_attention(transformer: Any) -> Iterator[None]:
    """A `Forward` of `transformer` runs only in this context, and a padded batch only outside."""
    previous_name = transformer.config._attn_implementation
    transformer.config._attn_implementation = _ATTENTION_NAME
    try:
        with torch.no_grad():
            yield
    finally:
        transformer.config._attn_implementation = previous_name


@contextlib.contextmanager
def use_compiled_layers(transformer: Any) -> Iterator[None]:
    """Fuse each layer's elementwise operations. Layers of one type share one compilation."""
    layers = transformer.layers if hasattr(transformer, "layers") else transformer.encoder.layer
    for layer in layers:
        layer.forward = torch.compile(layer.forward, dynamic=True)
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward


def copy_tokenizer(source_tokenizer: Any, max_length: int) -> Tokenizer:
    tokenizer = Tokenizer.from_str(source_tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_length)
    return tokenizer


def build_embedder_forward(model: Any) -> Forward | None:
    """Return None if the SentenceTransformer `model` cannot run on packed batches."""
    modules = list(model)
    module_types = [type(module).__name__ for module in modules]
    if module_types[:2] != ["Transformer", "Pooling"]:
        return None
    transformer, pooling = modules[0].auto_model, modules[1]
    if not (
        transformer.config.model_type in _EMBEDDER_TYPES
        and set(module_types[2:]) <= {"Dense", "Normalize"}
        and pooling.pooling_mode in ("cls", "lasttoken", "mean")
        and (pooling.include_prompt or not any(model.prompts.values()))
    ):
        return None

    def forward(token_ids: Any, token_types: Any, positions: Any, offsets: Any) -> Any:
        hidden = _run_transformer(transformer, token_ids, positions, offsets)
        features = {"sentence_embedding": _pool_tokens(hidden, offsets, pooling.pooling_mode)}
        for module in modules[2:]:
            features = module(features)
        return torch.nn.functional.normalize(features["sentence_embedding"].float())

    return forward


def build_cross_encoder_forward(model: Any) -> Forward | None:
    """Return None if the CrossEncoder `model` cannot run on packed batches."""
    classifier = model.model.eval()
    if classifier.config.model_type not in _BERT_TYPES:
        return None
    transformer = classifier.base_model
    has_token_types = "token_type_ids" in model.tokenizer.model_input_names

    def forward(token_ids: Any, token_types: Any, positions: Any, offsets: Any) -> Any:
        inputs = {"token_type_ids": token_types[None]} if has_token_types else {}
        hidden = _run_transformer(transformer, token_ids, positions, offsets, **inputs)
        features = _pool_tokens(hidden, offsets, "cls")[:, None]
        if transformer.pooler is not None:
            features = transformer.pooler(features)
        return classifier.classifier(features).float()

    return forward


def _run_transformer(
    transformer: Any, token_ids: Any, positions: Any, offsets: Any, **inputs: Any
) -> Any:
    config = transformer.config
    if config.model_type.endswith("roberta"):
        positions = positions + config.pad_token_id + 1
    if config.model_type != "modernbert":
        inputs["use_cache"] = False
    return transformer(
        input_ids=token_ids[None],
        position_ids=positions[None].long(),
        cu_seq_lens_q=offsets.clone(),  # `torch.compile` would add guards on the base of a view.
        **inputs,
    ).last_hidden_state[0]


def _pool_tokens(hidden: Any, offsets: Any, mode: str) -> Any:
    starts, ends = offsets[:-1], offsets[1:]
    if mode != "mean":
        return hidden[(starts if mode == "cls" else ends - 1).clamp(0, len(hidden) - 1)]
    token_indexes = torch.arange(len(hidden), device=hidden.device)
    is_member = (starts[:, None] <= token_indexes) & (token_indexes < ends[:, None])
    # A NaN in one text, or in the unused rows, must not reach the others through the product.
    is_finite = hidden.isfinite().all(dim=1)
    sums = is_member.float() @ torch.where(is_finite[:, None], hidden, 0).float()
    means = sums / (ends - starts).clamp(min=1)[:, None]
    has_overflow = (is_member & ~is_finite).any(dim=1)
    return torch.where(has_overflow[:, None], torch.nan, means).to(hidden.dtype)
