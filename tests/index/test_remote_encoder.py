"""Remote inference, against a fake server and against llama.cpp."""

import contextlib
import shutil
import threading
from types import SimpleNamespace

import httpx
import numpy as np
import pytest

from pkb.common.settings import Settings
from pkb.errors import PkbError
from pkb_index import fetch
from pkb_index.inference.backends.remote import client, encoder
from pkb_index.inference.runtime import load_embedder
from testkit.embedding_server import FakeEmbeddingServer
from testkit.llama_server import run_llama_server
from testkit.polling import wait_until

TEXTS = [f"passage number {n}" for n in range(100)]


@pytest.fixture
def remote(monkeypatch):
    monkeypatch.setattr(client, "_FIRST_RETRY_DELAY_SECONDS", 0)
    monkeypatch.setattr(encoder, "_RECOVERY_INTERVAL_SECONDS", 0.01)
    with FakeEmbeddingServer() as server:
        yield server


@pytest.fixture
def load(remote, tmp_path):
    def load_remote_embedder(on_progress=print, **options):
        defaults = {"root": tmp_path, "embedding_url": remote.url, "embedding_model": "model"}
        return load_embedder(Settings(**defaults | options), on_progress)

    return load_remote_embedder


def get_error_code(operation):
    with pytest.raises(PkbError) as raised:
        operation()
    return raised.value.error_code


def wait_for_recovery(embedder):
    def is_recovered():
        with contextlib.suppress(PkbError):
            return embedder.start_query("query")() is not None

    wait_until(is_recovered)


@pytest.mark.parametrize("supports_base64", [True, False])
def test_vectors_are_ordered_normalized_and_prefixed(remote, load, supports_base64):
    remote.supports_base64 = supports_base64
    embedder = load(embedding_model="intfloat/e5-small-v2", embedding_api_key="secret")
    expected = [remote.embed_text(f"passage: {text}") for text in TEXTS]
    np.testing.assert_allclose(embedder.embed_documents(TEXTS), expected, atol=1e-6)
    expected = remote.embed_text("query: tides")
    np.testing.assert_allclose(embedder.start_query("tides")(), expected, atol=1e-6)
    assert {request["model"] for request in remote.requests} == {"intfloat/e5-small-v2"}
    assert set(remote.authorizations) == {"Bearer secret"}


def test_batches_are_sent_concurrently(remote, load):
    embedder, barrier = load(), threading.Barrier(4)

    def wait_for_other_batches(texts):
        barrier.wait(60)

    remote.intercept = wait_for_other_batches
    assert len(embedder.embed_documents(TEXTS[:16])) == 16
    assert len(remote.requests) == 1 + 4


@pytest.mark.parametrize(
    ("round_trip_seconds", "seconds_per_text", "expected_size"), [(3, 0.001, 31), (0, 0.4, 2)]
)
def test_batch_size_follows_the_cost_of_texts_and_not_the_round_trip(
    remote, tmp_path, monkeypatch, round_trip_seconds, seconds_per_text, expected_size
):
    clock = [0]

    def advance_clock(texts):
        clock[0] += round_trip_seconds + seconds_per_text * len(texts)

    monkeypatch.setattr(encoder, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    remote.intercept = advance_clock
    settings = Settings(root=tmp_path, embedding_url=remote.url)
    remote_encoder = encoder.load_remote_encoder(settings, print)
    for _ in range(6):
        remote_encoder.embed_documents(TEXTS[: remote_encoder.batch_policy.batch_size])
    assert remote_encoder.batch_policy.batch_size == expected_size


def test_transient_errors_are_retried(remote, load):
    embedder, responses = load(), [(429, {}), (503, {}), (500, {}), None]
    remote.intercept = lambda texts: responses.pop(0)
    np.testing.assert_allclose(embedder.embed_documents(["a"])[0], remote.embed_text("a"), 1e-5)
    assert responses == []


@pytest.mark.parametrize(
    "response",
    [
        (400, {"message": "This model's maximum context length is 512 tokens."}),
        (413, {}),
        (500, {"error": {"message": "input is too large to process"}}),
    ],
)
def test_only_a_text_past_the_servers_limit_is_truncated(remote, load, response):
    embedder, long_text = load(), "word " * 30 + "x" * 50
    remote.intercept = lambda texts: response if max(map(len, texts)) > 160 else None
    expected = [remote.embed_text(text) for text in ("a", long_text[:150], "b")]
    np.testing.assert_allclose(embedder.embed_documents(["a", long_text, "b"]), expected, 1e-5)


def test_rejected_text_is_not_an_outage_and_is_not_quoted(remote, load):
    embedder = load()
    remote.intercept = lambda texts: (500, {"error": "bad: secret"}) if "secret" in texts else None
    with pytest.raises(PkbError, match=r"^The embedding server rejected a passage \(HTTP 500\).$"):
        embedder.embed_documents(["secret"])
    assert len(embedder.embed_documents(["other"])) == 1


@pytest.mark.parametrize(
    "response",
    [(503, {}), (500, {}), (401, {}), (200, {"data": []}), (200, []), (200, {"data": [None]})],
)
def test_outage_fails_fast_and_ends_by_itself(remote, load, response):
    embedder = load()
    remote.intercept = lambda texts: response
    assert get_error_code(lambda: embedder.embed_documents(["a"])) == "embedding_server_unavailable"
    assert get_error_code(embedder.start_query("unsent")) == "embedding_server_unavailable"
    assert not any("unsent" in request["input"] for request in remote.requests)
    remote.intercept = lambda texts: None
    wait_for_recovery(embedder)


def test_fingerprint_tolerates_noise_but_not_another_name_or_model(remote, load):
    fingerprints = [load().fingerprint]
    remote.noise = 0.05
    assert load().fingerprint == fingerprints[0]
    fingerprints.append(load(embedding_model="other").fingerprint)
    assert load().fingerprint == fingerprints[0]
    remote.seed = 1
    fingerprints.append(load().fingerprint)
    remote.dimension = 32
    fingerprints.append(load().fingerprint)
    assert len(set(fingerprints)) == 4


def test_no_vector_is_returned_while_the_server_has_another_model(remote, load):
    embedder = load()
    remote.seed = 1
    with pytest.raises(PkbError, match="another model"):
        embedder.embed_documents(["a"])
    remote.seed = 0
    wait_for_recovery(embedder)


def test_start_without_the_server_needs_a_stored_probe(remote, load, tmp_path):
    fingerprint, messages = load().fingerprint, []
    remote.intercept = lambda texts: (503, {})
    assert load(messages.append).fingerprint == fingerprint
    assert messages[0].startswith("The embedding server is unavailable (HTTP 503).")
    next((tmp_path / "embedding-probes").iterdir()).write_bytes(b"corrupt")
    assert get_error_code(load) == "embedding_server_unusable"


def test_wrong_url_stops_the_start_and_fails_the_check(remote, load, capsys):
    load()
    wrong_url = remote.url.removesuffix("/v1")
    with pytest.raises(PkbError, match=r"HTTP 404.*PERSONAL_KB_EMBEDDING_URL"):
        load(embedding_url=wrong_url)
    assert not fetch.check_models(Settings(embedding_url=wrong_url))
    assert "HTTP 404" in capsys.readouterr().out
    assert fetch.check_models(Settings(embedding_url=remote.url, embedding_model="model"))


@pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama.cpp's llama-server")
def test_llama_server_embeds_batches_and_overlong_texts(load):
    options = ["--embeddings", "--pooling", "mean", "--ctx-size", "256", "--ubatch-size", "64"]
    texts = ["Bees make honey.", "Tides follow the moon. " * 14, "期末考试"]
    with run_llama_server(*options, "--api-key", "secret") as url:
        embedder = load(embedding_url=url, embedding_api_key="secret")
        vectors = embedder.embed_documents(texts)
        responses = [
            httpx.post(
                f"{url}/embeddings",
                json={"input": text},
                headers={"Authorization": "Bearer secret"},
                timeout=60,
                trust_env=False,
            )
            for text in texts[:2]
        ]
        with pytest.raises(PkbError, match="HTTP 401"):
            load(embedding_url=url, embedding_api_key="wrong")
    assert vectors.shape == (3, 576)
    assert vectors[0] @ responses[0].json()["data"][0]["embedding"] > 0.999
    assert (vectors[1:] @ vectors[0]).max() < 0.99
    assert responses[1].is_error
