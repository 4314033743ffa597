"""Packed batches give the results of padded ones. Only the last tests need a GPU."""

from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
import torch
import transformers

from pkb_index.inference.backends.cuda import encoder as cuda_encoder
from pkb_index.inference.backends.cuda import graph_runner, packed_model
from pkb_index.inference.backends.cuda.encoder import load_gpu_encoder
from pkb_index.inference.backends.cuda.packing import BatchShape, pack_encodings
from pkb_index.inference.backends.cuda.scorer import load_gpu_scorer
from pkb_index.inference.backends.float32_mode import Float32Mode
from pkb_index.inference.backends.torch_encoder import TorchEncoder
from pkb_index.inference.backends.torch_scorer import TorchScorer
from tests.index.tiny_models import PROMPTS, save_tiny_model, save_tiny_transformer

TEXTS = ["The tenant pays the deposit in March.", "a", "橘猫 " * 200, "", "tide tables", "期末"] * 3
PAIRS = [("When is the deposit due?", text[:60] or "b") for text in TEXTS]
SHAPES = [BatchShape(128), BatchShape(320)]
DECODER_OPTIONS = {"num_key_value_heads": 1, "head_dim": 16}
EMBEDDERS = [
    ("modernbert", "cls", {}),
    ("bert", "mean", {}),
    ("xlm-roberta", "mean", {}),
    ("qwen3", "lasttoken", DECODER_OPTIONS),
    ("qwen2", "lasttoken", DECODER_OPTIONS),
    ("llama", "mean", DECODER_OPTIONS),
    ("mistral", "lasttoken", DECODER_OPTIONS | {"sliding_window": 8}),
]

requires_gpu = pytest.mark.skipif(
    not (torch.cuda.is_available() and torch.cuda.get_device_capability() >= (8, 0)),
    reason="needs a GPU of compute capability 8 or later",
)


@packed_model.attend_packed.register_kernel("cpu")
def attend_packed_on_cpu(query, key, value, offsets, scale, is_causal, radius):
    """The semantics of flash attention. NaN stands for its uninitialized rows."""
    output = torch.full(query.shape, torch.nan, dtype=query.dtype)
    for start, end in zip(offsets[:-1].tolist(), offsets[1:].tolist(), strict=True):
        distances = torch.arange(end - start)[:, None] - torch.arange(end - start)
        mask = ((distances >= 0) | (not is_causal)) & ((distances.abs() <= radius) | (radius < 0))
        output[start:end] = torch.nn.functional.scaled_dot_product_attention(
            *(tensor[start:end].transpose(0, 1) for tensor in (query, key, value)),
            mask,
            scale=scale,
            enable_gqa=True,
        ).transpose(0, 1)
    return output


def run_packed(transformer, forward, encodings):
    rows = {}
    with packed_model.use_packed_attention(transformer):
        for batch in pack_encodings(encodings, SHAPES):
            output = forward(*batch.shape.split_buffer(torch.tensor(batch.buffer)))
            rows.update(zip(batch.rows, output.numpy(), strict=False))
    return np.array([rows[row] for row in range(len(encodings))])


def save_tiny_classifier(directory, model_type):
    model_class = transformers.AutoModelForSequenceClassification
    save_tiny_transformer(directory, model_type, model_class, num_labels=1)
    return TorchScorer(directory, "cpu")


@pytest.mark.parametrize(("model_type", "pooling", "options"), EMBEDDERS)
def test_packed_embedder_matches_sentence_transformers(tmp_path, model_type, pooling, options):
    _, model = save_tiny_model(tmp_path, model_type, pooling, **options)
    tokenizer = packed_model.copy_tokenizer(model.tokenizer, model.max_seq_length)
    encodings = tokenizer.encode_batch_fast([PROMPTS["document"] + text for text in TEXTS])
    forward = packed_model.build_embedder_forward(model.eval())
    vectors = run_packed(model[0].auto_model, forward, encodings)
    expected = model.encode_document(TEXTS, normalize_embeddings=True)
    np.testing.assert_allclose(vectors, expected, atol=1e-4)


@pytest.mark.parametrize("model_type", ["bert", "xlm-roberta"])
def test_packed_cross_encoder_matches_sentence_transformers(tmp_path, model_type):
    scorer = save_tiny_classifier(tmp_path, model_type)
    forward = packed_model.build_cross_encoder_forward(scorer.model)
    encodings = packed_model.copy_tokenizer(scorer.model.tokenizer, 100).encode_batch_fast(PAIRS)
    logits = run_packed(scorer.model.model, forward, encodings)
    np.testing.assert_allclose(logits, scorer.score_pairs(PAIRS), atol=1e-4)


@pytest.mark.parametrize(("model_type", "pooling"), [("mpnet", "mean"), ("bert", "max")])
def test_unsupported_architecture_or_pooling_is_not_packed(tmp_path, model_type, pooling):
    _, model = save_tiny_model(tmp_path, model_type, pooling)
    assert packed_model.build_embedder_forward(model) is None


def test_float32_mode_computes_in_float32_and_keeps_half_weights(tmp_path):
    source, _ = save_tiny_model(tmp_path, "qwen3", "lasttoken", **DECODER_OPTIONS)
    encoder = TorchEncoder(source, "cpu", torch.bfloat16, batch_size=4)
    half_vectors = encoder.embed_documents(TEXTS)
    with Float32Mode():
        vectors = encoder.embed_documents(TEXTS)
    assert {weights.dtype for weights in encoder.model.parameters()} == {torch.bfloat16}
    encoder.model.float()
    expected = encoder.embed_documents(TEXTS)
    assert abs(vectors - expected).max() < 1e-5 < 1e-3 < abs(half_vectors - expected).max()


def test_text_that_overflows_float16_is_embedded_in_float32(tmp_path):
    source, _ = save_tiny_model(tmp_path, "modernbert", "cls")
    encoder = TorchEncoder(source, "cpu", torch.float16, batch_size=4)
    with torch.no_grad():
        encoder.model[0].auto_model.layers[0].mlp.Wi.weight *= 1000
    assert not np.isfinite(encoder.model.encode(TEXTS)).all()
    vectors = encoder.embed_documents(TEXTS)
    encoder.model.float()
    assert (vectors * encoder.embed_documents(TEXTS)).sum(axis=1).min() > 0.99


@pytest.fixture
def fake_gpu(tmp_path, monkeypatch):
    """Load a model on the CPU, where a graph's replay calls the model again."""
    source, model = save_tiny_model(tmp_path, "modernbert", "cls")
    gpu = SimpleNamespace(source=source, model=model, output_factor=1)

    def load_on_cpu(directory, device, dtype, batch_size):
        gpu.encoder = TorchEncoder(directory, "cpu", dtype, batch_size)
        return gpu.encoder

    def capture_graph(runner, forward, shape, memory_pool):
        host_input = torch.zeros(shape.buffer_size, dtype=torch.int32)
        output = np.empty((shape.text_count, gpu.encoder.dimension), np.float32)

        def replay():
            with packed_model.use_packed_attention(gpu.encoder.model[0].auto_model):
                output[:] = gpu.output_factor * forward(*shape.split_buffer(host_input)).numpy()

        graph = SimpleNamespace(replay=replay)
        return graph_runner._CapturedGraph(graph, host_input.numpy().data, output)

    monkeypatch.setattr(cuda_encoder, "TorchEncoder", load_on_cpu)
    monkeypatch.setattr(graph_runner, "torch", MagicMock())
    monkeypatch.setattr(graph_runner.GraphRunner, "_capture_graph", capture_graph)
    monkeypatch.setattr(torch, "compile", lambda function, **_: function)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (9, 0))
    return gpu


@pytest.mark.parametrize(
    ("fault", "expected_runtime"),
    [
        (None, "cuda-graphs-compiled"),
        ("no compiler", "cuda-graphs"),
        ("wrong vectors", "sentence-transformers"),
        ("NaN", "sentence-transformers"),
        ("old card", "sentence-transformers"),
    ],
)
def test_fastest_method_that_matches_float32_is_used(
    fake_gpu, monkeypatch, fault, expected_runtime
):
    fake_gpu.output_factor = {"wrong vectors": 0.9, "NaN": np.nan}.get(fault, 1)
    if fault == "no compiler":
        monkeypatch.setattr(torch, "compile", MagicMock(side_effect=RuntimeError))
    if fault == "old card":
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (7, 5))
    encoder = load_gpu_encoder(fake_gpu.source, print)
    assert encoder.runtime == expected_runtime
    expected = fake_gpu.model.encode_document(TEXTS, normalize_embeddings=True)
    assert (encoder.embed_documents(TEXTS) * expected).sum(axis=1).min() > 0.999
    expected = fake_gpu.model.encode_query("tides", normalize_embeddings=True)
    assert encoder.start_query("tides")() @ expected > 0.999


@requires_gpu
@pytest.mark.parametrize(("model_type", "pooling", "options"), EMBEDDERS[:4])
def test_cuda_graph_encoder_matches_cpu(tmp_path, model_type, pooling, options):
    torch.compiler.reset()  # The models of one process share a limit of recompilations.
    source, model = save_tiny_model(tmp_path, model_type, pooling, **options)
    encoder = load_gpu_encoder(source, print)
    assert encoder.runtime == "cuda-graphs-compiled"
    for texts in (TEXTS * 30, TEXTS[:1], TEXTS):
        expected = model.encode_document(texts, normalize_embeddings=True)
        assert (encoder.embed_documents(texts) * expected).sum(axis=1).min() > 0.999
    for text in TEXTS:
        expected = model.encode_query(text, normalize_embeddings=True)
        assert encoder.start_query(text)() @ expected > 0.999


@requires_gpu
@pytest.mark.parametrize("model_type", ["bert", "xlm-roberta"])
def test_cuda_graph_scorer_matches_cpu(tmp_path, model_type):
    expected = save_tiny_classifier(tmp_path, model_type).score_pairs(PAIRS)
    scorer = load_gpu_scorer(tmp_path)
    assert scorer.runtime == "cuda-graphs"
    np.testing.assert_allclose(scorer.score_pairs(PAIRS), expected, atol=0.05)
