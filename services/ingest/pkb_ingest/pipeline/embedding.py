"""Embeds the chunks of a file that have no stored vector, in small steps."""

from pathlib import Path

from pkb.common.jobs.runner import RetryLater, RetryWithBackoff
from pkb.common.jobs.scheduler import Progress, Steps
from pkb.errors import PkbError, Reason
from pkb.index.v1.index_pb2 import EmbedRequest
from pkb.index.v1.index_pb2_grpc import IndexServiceStub
from pkb_ingest.artifacts.chunks import ChunkSetReader
from pkb_ingest.artifacts.vectors import EmbeddingModel, read_vectors, write_vectors
from pkb_ingest.catalog.state import PROGRESS_AFTER_EMBEDDING
from pkb_ingest.chunking.chunker import build_embedding_text
from pkb_ingest.indexing.writer_status import WriterStatus
from pkb_ingest.metrics import STAGE_SECONDS
from pkb_ingest.pipeline.progress_messages import describe_progress

# A file's progress once it is parsed.
PROGRESS_AFTER_PARSING = 0.3
_VECTORS_PER_SEGMENT = 256


class ChunkEmbedder:
    def __init__(self, index: IndexServiceStub, writer_status: WriterStatus) -> None:
        self._index, self._writer_status = index, writer_status
        # Shared by all jobs. The index service sets it in each response.
        self._request_size = 1

    def require_model(self) -> EmbeddingModel:
        if model := self._writer_status.wait_for_model(1):
            return model
        raise RetryLater

    def embed_chunks(
        self,
        chunks: ChunkSetReader,
        directory: Path,
        previous_version_directories: list[Path],
        model: EmbeddingModel,
    ) -> Steps:
        ordinals = {digest: ordinal for ordinal, digest in enumerate(chunks.read_digests())}
        total = len(ordinals)
        for digest in read_vectors(directory, model):
            ordinals.pop(digest, None)
        for previous_directory in previous_version_directories:
            reused = {
                digest: vector
                for digest, vector in read_vectors(previous_directory, model).items()
                if digest in ordinals
            }
            write_vectors(directory, model, reused)
            ordinals = {
                digest: ordinal for digest, ordinal in ordinals.items() if digest not in reused
            }

        missing = list(ordinals)
        buffer: dict[bytes, bytes] = {}
        done_count = 0
        while done_count < len(missing):
            if self.require_model() != model:
                raise RetryLater
            batch = missing[done_count : done_count + self._request_size]
            vectors = self._embed_texts(
                [build_embedding_text(chunks[ordinals[digest]]) for digest in batch], model
            )
            done_count += len(batch)
            buffer.update(zip(batch, vectors, strict=True))
            if len(buffer) >= _VECTORS_PER_SEGMENT or done_count == len(missing):
                write_vectors(directory, model, buffer)
                buffer.clear()
            if remaining_count := len(missing) - done_count:
                fraction = (
                    PROGRESS_AFTER_EMBEDDING
                    - (PROGRESS_AFTER_EMBEDDING - PROGRESS_AFTER_PARSING) * remaining_count / total
                )
                yield Progress(
                    fraction,
                    "embedding",
                    describe_progress(total - remaining_count, total, "passages"),
                )

        # With unreadable vectors, `IndexWriter` would request repairs in an endless loop.
        if missing and not read_vectors(directory, model).keys() >= set(missing):
            raise PkbError(
                Reason.UNAVAILABLE,
                "stored_vectors_unreadable",
                t"The server cannot read the vectors that it stored.",
            )

    def _embed_texts(self, texts: list[str], model: EmbeddingModel) -> list[bytes]:
        try:
            with STAGE_SECONDS.labels("embedding").time():
                response = self._index.Embed(EmbedRequest(texts=texts), timeout=600)
        except PkbError as error:
            if error.error_code == "embedding_server_unavailable":  # An outage fails no file.
                raise RetryWithBackoff(error.detail) from None
            raise
        self._request_size = response.next_request_size
        data, vector_size = response.vectors, model.vector_bytes
        if response.model_fingerprint != model.fingerprint:
            raise PkbError(
                Reason.UNAVAILABLE,
                "embedding_model_changed",
                t"The embedding model has just changed.",
            )
        return [data[offset : offset + vector_size] for offset in range(0, len(data), vector_size)]
