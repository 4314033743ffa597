"""Compares the embedder with unmodified sentence-transformers, on the same model and text."""

import argparse
import random
import statistics
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.report import measure_seconds, report_result
from pkb.common.settings import Settings, load_settings
from pkb.common.text.normalization import normalize_text
from pkb_index.inference import model_files
from pkb_index.inference.runtime import load_embedder
from pkb_ingest.chunking import chunker
from pkb_ingest.parsers import runner
from pkb_ingest.parsers.common.source import ParserOptions, Source

CHUNK_COUNT, QUERY_COUNT = 256, 60
DOCS = Path(__file__).parents[1] / "docs"


def sample_chunks(directory: Path, settings: Settings, max_count: int = CHUNK_COUNT) -> list[str]:
    """Sample the embedding inputs of the PDF, Markdown, text and Word files in `directory`."""
    options, texts = ParserOptions.from_settings(settings), []
    for path in sorted(directory.rglob("*")):
        if (extension := path.suffix.lower()[1:]) in ("pdf", "md", "txt", "docx"):
            slices = runner.parse_source(Source(path, path.name, extension, options))
            chunks = chunker.chunk_blocks(block for part in slices for block in part.blocks)
            texts += [normalize_text(chunker.build_embedding_text(c)).strip() for c in chunks]
    return random.Random(0).sample(texts, min(max_count, len(texts)))


def measure_embedder(
    embed: Callable, embed_query: Callable, texts: list[str]
) -> tuple[np.ndarray, float, float]:
    """Return the vectors, the chunks per second, and the median query latency in ms."""
    embed(texts[:64])
    vectors = []
    rate = len(texts) / measure_seconds(lambda: vectors.extend(embed(texts)))
    latencies = [
        measure_seconds(lambda text=text: embed_query(text[:40])) for text in texts[:QUERY_COUNT]
    ]
    return np.asarray(vectors, np.float32), rate, 1000 * statistics.median(latencies)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=Path, default=DOCS)
    settings = load_settings()
    texts = sample_chunks(parser.parse_args().documents, settings)
    embedder = load_embedder(settings)
    vectors, rate, latency_ms = measure_embedder(
        embedder.embed_documents, lambda q: embedder.start_query(q)(), texts
    )
    report_result(f"embedding, {embedder.runtime}", rate, "chunks/s", f"{len(texts)} chunks")
    report_result("embedding a query", latency_ms, "ms")

    import transformers
    from sentence_transformers import SentenceTransformer

    transformers.logging.disable_progress_bar()
    directory = str(model_files.resolve_model_directory(settings.embedding_model))
    # By default it runs in the model's own bfloat16, which many CPUs only emulate.
    for variant, options in (("default", {}), ("float32", {"dtype": "float32"})):
        peer = SentenceTransformer(directory, model_kwargs=options)
        peer_vectors, peer_rate, peer_latency_ms = measure_embedder(
            peer.encode_document, peer.encode_query, texts
        )
        cosines = (vectors * peer_vectors).sum(axis=1) / np.linalg.norm(peer_vectors, axis=1)
        name = f"sentence-transformers, {variant}"
        report_result(name, peer_rate, "chunks/s", f"so {rate / peer_rate:.1f}x")
        report_result(
            f"{name}: a query", peer_latency_ms, "ms", f"so {peer_latency_ms / latency_ms:.1f}x"
        )
        report_result(f"{name}: cosine to ours", cosines.mean(), "", f"minimum {cosines.min():.3f}")


if __name__ == "__main__":
    main()
