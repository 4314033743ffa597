"""Compares GPU inference with unmodified sentence-transformers, on the same models and text."""

import argparse
import itertools
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.embedder import DOCS, sample_chunks
from benchmarks.report import compute_percentile, measure_median_ms, measure_seconds, report_result
from pkb.common.settings import Settings, load_settings
from pkb_index.inference import model_files, runtime
from pkb_index.inference.cross_encoder import RELEVANCE_MODEL

CHUNK_COUNT, PAIR_COUNT = 4096, 20
SMALL_FILE_CHUNK_COUNT = 4
# The default number of ingest workers on 16 cores.
CALLER_COUNT = 18
QWEN3_4B_CONFIG = {
    "hidden_size": 2560,
    "intermediate_size": 9728,
    "num_hidden_layers": 36,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 128,
}


def save_random_qwen3(tokenizer_directory: Path, directory: Path) -> Path:
    """Save a model in the shape of Qwen3-Embedding-4B, with the default model's tokenizer."""
    import torch
    import transformers
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules

    tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer_directory)
    config = transformers.Qwen3Config(vocab_size=len(tokenizer), **QWEN3_4B_CONFIG)
    with torch.device("cuda"):
        transformer = transformers.AutoModel.from_config(config, dtype=torch.bfloat16)
    transformer.save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    pooling = modules.Pooling(config.hidden_size, "lasttoken")
    parts = [modules.Transformer(str(directory)), pooling, modules.Normalize()]
    SentenceTransformer(modules=parts).save(str(directory / "model"), create_model_card=False)
    return directory / "model"


def measure_rate(operation: Callable[[], object], text_count: int) -> float:
    return text_count / statistics.median(measure_seconds(operation) for _ in range(3))


def measure_small_files(embed: Callable, texts: list[str], caller_count: int) -> float:
    files = [
        list(batch) for batch in itertools.batched(texts, SMALL_FILE_CHUNK_COUNT, strict=False)
    ]
    with ThreadPoolExecutor(caller_count) as executor:
        return measure_rate(lambda: list(executor.map(embed, files)), len(texts))


def measure_queries(embed_query: Callable, queries: list[str]) -> list[float]:
    latencies = []
    for query in queries:
        time.sleep(0.005)  # Consecutive queries would keep bulk work off the GPU.
        latencies.append(1000 * measure_seconds(lambda query=query: embed_query(query)))
    return latencies


def measure_queries_beside(
    bulk_work: Callable[[], object], embed_query: Callable, queries: list[str]
) -> list[float]:
    stop_event = threading.Event()

    def repeat_bulk_work() -> None:
        while not stop_event.is_set():
            bulk_work()

    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(repeat_bulk_work)
        try:
            latencies = measure_queries(embed_query, queries)
        finally:
            stop_event.set()
        future.result()
    return latencies


def measure_engine(
    name: str, embed: Callable, embed_query: Callable, texts: list[str], caller_count: int
) -> None:
    queries = [text[:40] for text in texts[: len(texts) // 16]]
    embed(texts[:256])
    report_result(f"{name}: one file", measure_rate(lambda: embed(texts), len(texts)), "chunks/s")
    rate = measure_small_files(embed, texts[: len(texts) // 2], caller_count)
    report_result(f"{name}: files of 4 chunks", rate, "chunks/s", f"{caller_count} callers")
    for label, latencies in (
        ("a query", measure_queries(embed_query, queries)),
        ("beside bulk work", measure_queries_beside(lambda: embed(texts), embed_query, queries)),
    ):
        note = f"p95 {compute_percentile(latencies, 95):.1f} ms"
        report_result(f"{name}: {label}", statistics.median(latencies), "ms", note)


def compare_embedders(settings: Settings, texts: list[str]) -> None:
    start_time = time.perf_counter()
    embedder = runtime.load_embedder(settings)
    report_result(f"{embedder.runtime}: load", time.perf_counter() - start_time, "s")

    def embed_file(file_texts: list[str]) -> np.ndarray:
        """Send requests of the suggested size, one at a time, as ingest does."""
        parts, offset = [], 0
        while request := file_texts[offset : offset + embedder.suggest_request_size()]:
            parts.append(embedder.embed_documents(request))
            offset += len(request)
        return np.concatenate(parts)

    measure_engine(
        embedder.runtime, embed_file, lambda q: embedder.start_query(q)(), texts, CALLER_COUNT
    )

    from sentence_transformers import SentenceTransformer

    peer = SentenceTransformer(str(model_files.resolve_model_directory(settings.embedding_model)))
    peer.max_seq_length = min(peer.max_seq_length, 512)
    token_count = statistics.mean(map(len, peer.tokenizer(texts, truncation=True)["input_ids"]))
    report_result("mean chunk length", token_count, "tokens", f"{len(texts)} chunks")
    # It does not batch across calls, so it gets one caller.
    measure_engine("sentence-transformers", peer.encode_document, peer.encode_query, texts, 1)
    rate = measure_rate(lambda: peer.encode_document(texts, batch_size=128), len(texts))
    report_result("sentence-transformers: one file, batch_size=128", rate, "chunks/s")
    peer_vectors = peer.encode_document(texts[:256], normalize_embeddings=True)
    reference = peer.float().encode_document(texts[:256], normalize_embeddings=True)
    for name, vectors in (
        (embedder.runtime, embed_file(texts[:256])),
        ("sentence-transformers", peer_vectors),
    ):
        cosines = (vectors * reference).sum(axis=1)
        note = f"minimum {cosines.min():.4f}"
        report_result(f"{name}: cosine to float32", cosines.mean(), "", note)


def compare_cross_encoders(model: str, settings: Settings, texts: list[str]) -> None:
    from sentence_transformers import CrossEncoder

    start_time = time.perf_counter()
    scorer = runtime.load_scorer(model, settings)
    report_result(f"cross-encoder, {scorer.runtime}: load", time.perf_counter() - start_time, "s")
    peer = CrossEncoder(str(model_files.resolve_cross_encoder_directory(model)), max_length=512)
    pairs = [(texts[-1][:40], text) for text in texts[:PAIR_COUNT]]
    for name, score in (
        (scorer.runtime, scorer.score_pairs),
        ("sentence-transformers", peer.predict),
    ):
        latency_ms = measure_median_ms(lambda score=score: score(pairs))
        report_result(f"cross-encoder, {name}: {PAIR_COUNT} pairs", latency_ms, "ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=Path, default=DOCS)
    parser.add_argument(
        "--qwen3-4b", action="store_true", help="use random weights in that model's shape"
    )
    arguments, settings = parser.parse_args(), load_settings()
    if not runtime.has_gpu():
        print("| GPU inference | | skipped: no GPU |")
        return
    sys.setswitchinterval(0.0005)  # As in the index service.
    chunks = sample_chunks(arguments.documents, settings, CHUNK_COUNT)
    texts = list(itertools.islice(itertools.cycle(chunks), CHUNK_COUNT))
    if arguments.qwen3_4b:
        with tempfile.TemporaryDirectory() as directory:
            default_directory = model_files.resolve_model_directory(settings.embedding_model)
            model = str(save_random_qwen3(default_directory, Path(directory)))
            compare_embedders(settings.model_copy(update={"embedding_model": model}), texts[:512])
    else:
        compare_embedders(settings, texts)
        compare_cross_encoders(settings.reranker_model or RELEVANCE_MODEL, settings, texts)


if __name__ == "__main__":
    main()
