"""Every runtime matches the vectors of sentence-transformers."""

import operator
import os
import shutil
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openvino
import pytest
import torch

from pkb.common.settings import GIB, Settings
from pkb.errors import PkbError
from pkb_index import fetch
from pkb_index.inference import compiled_cache, model_files, runtime
from pkb_index.inference.backends.cuda import encoder as cuda_encoder
from pkb_index.inference.backends.openvino_encoder import OpenVinoEncoder, load_validated_encoder
from pkb_index.inference.backends.protocol import BatchPolicy, Prompts
from pkb_index.inference.backends.torch_encoder import TorchEncoder
from pkb_index.inference.compiler import export, modernbert
from pkb_index.inference.embedder import Embedder
from pkb_index.inference.pinned_revisions import PINNED_REVISIONS
from pkb_index.inference.prompts import select_prompts
from pkb_index.inference.runtime import load_embedder
from tests.index.tiny_models import save_tiny_model

E5 = "intfloat/e5-small-v2"
# Not sorted by length. They cover padding, the sliding window and truncation.
TEXTS = ["The tenant pays the deposit in March.", "a", "橘猫 " * 200, "", "tide tables", "期末"]


def compute_cosines(vectors, model, texts=TEXTS, prompt_name="document"):
    reference = model.encode(texts, prompt_name=prompt_name, normalize_embeddings=True)
    return (vectors * reference).sum(axis=1)


def compile_tiny_model(directory, model_type, pooling):
    """Return the source directory, the model and the compiled directory."""
    source, model = save_tiny_model(directory, model_type, pooling)
    (directory / "compiled").mkdir()
    export.main(source, directory / "compiled")
    return source, model, directory / "compiled"


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return compile_tiny_model(tmp_path_factory.mktemp("tiny"), "modernbert", "cls")


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    with warnings.catch_warnings(action="ignore"):
        return compile_tiny_model(tmp_path_factory.mktemp("traced"), "bert", "mean")


@pytest.mark.parametrize("fixture_name", ["tiny", "traced"])
@pytest.mark.parametrize(
    ("precision", "min_cosine"), [("float", 0.999), ("int8", 0.98), ("int8-avx2", 0.98)]
)
def test_compiled_model_preserves_prompts_pooling_and_max_length(
    request, fixture_name, precision, min_cosine
):
    _, model, compiled_directory = request.getfixturevalue(fixture_name)
    assert ('element_type="i8"' in (compiled_directory / f"{precision}.xml").read_text()) == (
        precision != "float"
    )
    encoder = OpenVinoEncoder(
        compiled_directory, compiled_cache.ModelMetadata.read(compiled_directory), precision
    )
    queries = [TEXTS[0][:n] for n in range(4, 40, 4)] + TEXTS
    query_vectors = np.array([encoder.start_query(query)() for query in queries])
    assert compute_cosines(query_vectors, model, queries, "query").min() > min_cosine
    vectors = encoder.embed_documents(TEXTS)
    assert compute_cosines(vectors, model).min() > max(
        min_cosine, compute_cosines(vectors[::-1], model).max()
    )


@pytest.mark.parametrize(
    ("attention_types", "expected"),
    [
        ("full sliding sliding full sliding sliding", [512, 512, 512, 129, 65, 1]),
        ("full sliding sliding full", [512, 512, 512, 1]),
        ("full", [1]),
    ],
)
def test_layer_output_is_limited_to_receptive_field_of_cls_token(attention_types, expected):
    layer_types = [f"{name}_attention" for name in attention_types.split()]
    assert modernbert.compute_output_lengths(layer_types, window_radius=64) == expected


def test_graph_with_truncated_layers_equals_transformer(tiny):
    model = tiny[1]
    transformer = model[0].auto_model
    infer = openvino.Core().compile_model(
        modernbert.build_graph(model), "CPU", {"INFERENCE_PRECISION_HINT": "f32"}
    )
    rng = np.random.default_rng(0)
    for token_count in (2, 9, 10, 17, 18, 100):  # The last two layers read 17 and 9 tokens.
        tokens = rng.standard_normal((1, token_count, transformer.config.hidden_size), np.float32)
        with torch.no_grad():
            expected = transformer(inputs_embeds=torch.from_numpy(tokens)).last_hidden_state[:, 0]
        vector = infer([tokens, np.ones((1, token_count), np.float32)])[0]
        np.testing.assert_allclose(vector, expected.numpy(), atol=1e-4)


def test_inaccurate_precision_is_skipped(tiny, tmp_path):
    directory = shutil.copytree(tiny[2], tmp_path / "copy")
    runtime_name = load_validated_encoder(directory).runtime
    assert runtime_name.startswith("openvino-int8")
    graph = directory / f"{runtime_name.removeprefix('openvino-')}.xml"
    inaccurate_graph = graph.read_text().replace('levels="256"', 'levels="2"')
    graph.write_text(inaccurate_graph)
    assert load_validated_encoder(directory).runtime == "openvino-float"
    np.save(
        directory / compiled_cache.REFERENCE_FILE,
        -np.load(directory / compiled_cache.REFERENCE_FILE),
    )
    assert load_validated_encoder(directory) is None


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_length_sorted_batches_preserve_input_order_at_any_dtype(tiny, dtype):
    source, model, _ = tiny
    encoder = TorchEncoder(source, "cpu", dtype, batch_size=4)
    vectors = encoder.embed_documents(TEXTS)
    assert vectors.dtype == np.float32
    assert compute_cosines(vectors, model).min() > 0.999
    assert compute_cosines(encoder.start_query("tides")(), model, ["tides"], "query") > 0.999


def test_fingerprint_depends_on_weights_and_not_on_runtime(tiny, tmp_path):
    source, _, compiled_directory = tiny
    settings = Settings(embedding_model=str(source), embedding_runtime="sentence-transformers")
    torch_embedder = load_embedder(settings)
    assert torch_embedder.runtime == "sentence-transformers"
    assert (
        torch_embedder.fingerprint
        == Embedder(load_validated_encoder(compiled_directory)).fingerprint
    )
    moved = shutil.copytree(source, tmp_path / "moved")
    assert model_files.compute_digest(moved) == model_files.compute_digest(source)
    with (moved / "model.safetensors").open("ab") as weights:
        weights.write(b"\0")
    assert model_files.compute_digest(moved) != model_files.compute_digest(source)


def test_vectors_are_deterministic_under_concurrency(tiny):
    for encoder in (load_validated_encoder(tiny[2]), TorchEncoder.load_on_cpu(tiny[0])):
        sequential = encoder.embed_documents(TEXTS), encoder.start_query("tides")()
        with ThreadPoolExecutor(6) as pool:
            batches = [pool.submit(encoder.embed_documents, TEXTS) for _ in range(3)]
            queries = pool.map(operator.call, map(encoder.start_query, ["tides"] * 12))
            assert all(np.array_equal(vector, sequential[1]) for vector in queries)
            assert all(np.array_equal(batch.result(), sequential[0]) for batch in batches)


def test_compiled_cache_with_missing_file_is_recompiled(tiny, tmp_path, monkeypatch):
    source, _, compiled_directory = tiny
    monkeypatch.setattr(
        compiled_cache,
        "_run_export",
        lambda _, directory: shutil.copytree(compiled_directory, directory),
    )
    directory = compiled_cache.ensure_compiled(str(source), tmp_path, print)
    (directory / compiled_cache.TOKEN_TABLE_FILE).unlink()
    messages = []
    settings = Settings(embedding_model=str(source), embedding_runtime="openvino", cache=tmp_path)
    assert load_embedder(settings, messages.append).runtime.startswith("openvino-int8")
    assert [message.split()[0] for message in messages] == ["The", "Fetching", "Compiling"]


def test_invalid_model_directory_error_names_setting(tmp_path):
    with pytest.raises(PkbError, match="PERSONAL_KB_EMBEDDING_MODEL"):
        TorchEncoder.load_on_cpu(tmp_path)


def test_only_files_required_by_torch_are_selected():
    paths = ["config.json", "model.safetensors", "pytorch_model.bin", "onnx/model.onnx"]
    paths += ["README.md", "onnx/config.json", "2_Dense/pytorch_model.bin", "tf_model.h5"]
    expected = ["2_Dense/pytorch_model.bin", "config.json", "model.safetensors"]
    assert model_files.select_required_files(paths) == expected


class StubEncoder:
    runtime, dimension = "stub", 2
    weights_digest = PINNED_REVISIONS[Settings.model_fields["embedding_model"].default].digest
    batch_policy = BatchPolicy(4, 1, 4)

    def __init__(self, **prompts):
        self.prompts = Prompts(**prompts)

    def embed_documents(self, texts):
        return np.array([[float(text), 0] for text in texts], np.float32)

    def start_query(self, text):
        return lambda: self.embed_documents([text])[0]


def compute_fingerprint(encoder, **settings):
    return Embedder(encoder, select_prompts(encoder.prompts, Settings(**settings))).fingerprint


def test_default_model_keeps_its_released_fingerprint():
    assert compute_fingerprint(StubEncoder()) == "c72b2b10fff48f902f262b6b8c16c445"


def test_fingerprint_changes_only_if_a_prefix_differs_from_the_models_own():
    original = compute_fingerprint(StubEncoder())
    no_prefixes = {"embedding_query_prefix": "none", "embedding_document_prefix": "NONE"}
    assert compute_fingerprint(StubEncoder(query="q: "), embedding_query_prefix="q: ") == original
    assert compute_fingerprint(StubEncoder(), embedding_model=E5, **no_prefixes) == original
    fingerprints = {
        compute_fingerprint(StubEncoder(), embedding_model=E5),
        compute_fingerprint(StubEncoder(), embedding_query_prefix="q: "),
        compute_fingerprint(StubEncoder(), embedding_document_prefix="q: "),
        compute_fingerprint(StubEncoder(query="q: "), **no_prefixes),
    }
    assert len(fingerprints - {original}) == 4


@pytest.mark.parametrize(
    ("model", "query_start", "document_prompt"),
    [
        (E5, "query:", "passage: "),
        ("/models/Multilingual-E5-large/", "query:", "passage: "),
        ("intfloat/multilingual-e5-large-instruct", "Instruct:", ""),
        ("qwen3-embedding:4b", "Instruct:", ""),
        ("nomic-embed-text:latest", "search_query:", "search_document: "),
        ("/models/3fe5-base", "", ""),
    ],
)
def test_default_prompts_follow_the_name_unless_the_model_has_its_own(
    model, query_start, document_prompt
):
    settings = Settings(embedding_model=model)
    prompts = select_prompts(Prompts(), settings)
    assert (prompts.query.partition(" ")[0], prompts.document) == (query_start, document_prompt)
    assert select_prompts(Prompts("own: "), settings) == Prompts("own: ")


def test_configured_prefixes_replace_the_models_prompts_in_each_runtime(tiny):
    source, model, compiled_directory = tiny
    for encoder in (load_validated_encoder(compiled_directory), TorchEncoder.load_on_cpu(source)):
        embedder = Embedder(encoder, Prompts("find the ", ""))
        vectors = np.array([embedder.start_query("tides")(), *embedder.embed_documents(["tides"])])
        assert compute_cosines(vectors, model, ["find the tides", "tides"], None).min() > 0.99
        assert compute_cosines(vectors, model, ["tides"] * 2).max() < 0.98


@pytest.mark.parametrize("text", ["nan", "inf"])
def test_vector_that_is_not_finite_is_rejected(text):
    embedder = Embedder(StubEncoder())
    with pytest.raises(PkbError, match="not finite"):
        embedder.embed_documents(["1", text])
    with pytest.raises(PkbError, match="not finite"):
        embedder.start_query(text)()


def test_model_runs_on_the_cpu_if_the_gpu_fails(tiny, tmp_path, monkeypatch):
    def load_gpu_encoder(*_):
        raise RuntimeError("CUDA error: no kernel image is available\nSearch the documentation.")

    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr(runtime, "has_gpu", lambda: True)
    monkeypatch.setattr(runtime, "ensure_compiled", lambda *_: tiny[2])
    monkeypatch.setattr(cuda_encoder, "load_gpu_encoder", load_gpu_encoder)
    options, messages = {"embedding_model": str(tiny[0]), "cache": tmp_path}, []
    assert load_embedder(Settings(**options), messages.append).runtime.startswith("openvino")
    assert messages[-1].endswith("no kernel image is available). It runs on the CPU instead.")
    settings = Settings(**options, embedding_runtime="sentence-transformers")
    assert load_embedder(settings, print).runtime == "sentence-transformers"


@pytest.mark.parametrize(
    ("size_bytes", "options", "is_compiled"),
    [
        (GIB, {}, True),
        (8 * GIB, {}, False),
        (8 * GIB, {"embedding_runtime": "openvino"}, True),
        (GIB, {"embedding_runtime": "sentence-transformers"}, False),
        (GIB, {"embedding_url": "http://127.0.0.1:1/v1"}, False),
    ],
)
def test_fetch_compiles_only_a_model_that_may_run_on_the_cpu(
    tmp_path, monkeypatch, size_bytes, options, is_compiled
):
    with (tmp_path / "model.safetensors").open("wb") as sparse_file:
        sparse_file.truncate(size_bytes)
    calls = []
    monkeypatch.setattr(fetch, "ANSWER_MODELS", {})
    monkeypatch.setattr(fetch, "load_compiled_encoder", lambda *arguments: calls.append(arguments))
    fetch.fetch_models(Settings(embedding_model=str(tmp_path), **options))
    assert len(calls) == is_compiled
