"""A file's vectors, keyed by the model and by the digest of the embedded text.

An embedding is therefore reused after a crash, in a rebuild, and for the unchanged parts of an
edited file. A segment, `MODEL.ID.vectors`, is a checksummed sequence of digests, each followed by
its vector as little-endian float16.
"""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pkb.common import filesystem
from pkb.common.ids import generate_id
from pkb_ingest.artifacts.checksum import CorruptArtifactError, add_checksum, verify_checksum
from pkb_ingest.artifacts.chunks import DIGEST_BYTES

SUFFIX = ".vectors"


@dataclass(frozen=True)
class EmbeddingModel:
    fingerprint: str
    dimension: int

    @property
    def vector_bytes(self) -> int:
        return 2 * self.dimension


def read_vectors(directory: Path, model: EmbeddingModel) -> dict[bytes, bytes]:
    """Return the vectors by digest. A corrupt segment is skipped, and so embedded again."""
    vectors = {}
    record_size = DIGEST_BYTES + model.vector_bytes
    # A segment that is removed concurrently counts as missing.
    with contextlib.suppress(OSError):
        for path in directory.iterdir():
            if path.match(f"{model.fingerprint}.*{SUFFIX}") and path.is_file():
                with contextlib.suppress(CorruptArtifactError, OSError):
                    segment = verify_checksum(path.read_bytes())
                    for offset in range(0, len(segment), record_size):
                        vectors[segment[offset : offset + DIGEST_BYTES]] = segment[
                            offset + DIGEST_BYTES : offset + record_size
                        ]
    return vectors


def write_vectors(directory: Path, model: EmbeddingModel, vectors: Mapping[bytes, bytes]) -> None:
    if vectors:
        segment = b"".join(digest + vector for digest, vector in vectors.items())
        filesystem.write_atomic(
            directory / f"{model.fingerprint}.{generate_id()[:8]}{SUFFIX}", add_checksum(segment)
        )
