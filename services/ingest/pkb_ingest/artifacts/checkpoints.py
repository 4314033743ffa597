"""Stores the parsed slices of a long file, so that parsing resumes after an interruption."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pkb.common import filesystem
from pkb.ingest.v1.artifacts_pb2 import Slice
from pkb_ingest.artifacts.checksum import CorruptArtifactError, add_checksum, verify_checksum

SUFFIX = ".checkpoint"


@dataclass(frozen=True)
class CheckpointStore:
    directory: Path
    parser_fingerprint: str

    def get_image_store(self) -> CheckpointStore:
        """Return the store of the image pass: the parser's last slice, then one for each image."""
        return CheckpointStore(self.directory, f"{self.parser_fingerprint}.images")

    def count(self) -> int:
        checkpoint_count = 0
        while self._get_path(checkpoint_count).exists():
            checkpoint_count += 1
        return checkpoint_count

    def write(self, index: int, checkpoint: Slice) -> None:
        filesystem.write_atomic(self._get_path(index), add_checksum(checkpoint.SerializeToString()))

    def read(self, indexes: range) -> Iterator[Slice]:
        for index in indexes:
            try:
                yield Slice.FromString(verify_checksum(self._get_path(index).read_bytes()))
            except OSError as error:
                raise CorruptArtifactError from error

    def remove(self) -> None:
        for path in self.directory.glob(f"*{SUFFIX}"):
            filesystem.remove_path(path)

    def _get_path(self, index: int) -> Path:
        return self.directory / f"{self.parser_fingerprint}.{index}{SUFFIX}"
