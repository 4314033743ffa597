"""The embedded backend: each index is a directory in the temp root."""

import errno
import json
import logging
import os
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

from pkb.common import filesystem
from pkb.common.ids import generate_id
from pkb.common.subprocesses import (
    start_subprocess,
    wait_for_output,
)
from pkb.errors import PkbError, Reason
from pkb_index.memory import release_freed_memory
from pkb_index.vector_store.backends import sparse_files
from pkb_index.vector_store.backends.edge_collection import SHARD_COUNT, EdgeCollection, EdgeShard
from pkb_index.vector_store.vector_index import COLLECTIONS, DeletedFile, VectorIndex

log = logging.getLogger(__name__)

_MAX_YIELD_SECONDS = 0.1
_SNAPSHOT_BUILDER_MODULE = "pkb_index.vector_store.backends.edge_snapshot_builder"


class EdgeBackend:
    name = "qdrant-edge"
    format = f"qdrant-edge {version('qdrant-edge-py')} in {SHARD_COUNT} shards"

    def __init__(self, temp_directory: Path, dimension: int) -> None:
        self._temp_directory, self._dimension = temp_directory, dimension
        self._open_indexes: dict[VectorIndex, tuple[Path, list[EdgeShard]]] = {}
        self._incomplete_indexes: set[VectorIndex] = set()

    def open_index(self, archive: Path | None) -> VectorIndex:
        directory = self._temp_directory / f"store-{generate_id()}"
        collections = {
            name: EdgeCollection(directory / name, self._dimension) for name in COLLECTIONS
        }
        shards = [shard for collection in collections.values() for shard in collection.shards]
        try:
            directory.mkdir(mode=0o700, parents=True)
            if archive:
                sparse_files.unpack(archive, directory)
                self._apply_to_shards(EdgeShard.load, shards)
        except BaseException:
            filesystem.remove_path(directory)
            raise
        index = VectorIndex(collections, self._dimension)
        self._open_indexes[index] = directory, shards
        return index

    def close_index(self, index: VectorIndex) -> None:
        directory, shards = self._open_indexes.pop(index)
        self._incomplete_indexes.discard(index)
        try:
            self._apply_to_shards(_close_shard, shards)
        finally:
            filesystem.remove_path(directory)
            release_freed_memory()

    def is_intact(self, index: VectorIndex) -> bool:
        if index in self._incomplete_indexes or (entry := self._open_indexes.get(index)) is None:
            return False
        directory, shards = entry
        return directory.is_dir() and all(shard.has_directory() for shard in shards)

    def copy_index(self, index: VectorIndex, directory: Path) -> None:
        index_directory, shards = self._open_indexes[index]
        # A temp file cleaner removes single files, which is too slow to check on every write.
        if not all(shard.has_all_files() for shard in shards):
            self._incomplete_indexes.add(index)
            raise PkbError(
                Reason.UNAVAILABLE,
                "index_files_missing",
                t"Files of the live index were removed. Try again.",
            )
        self._apply_to_shards(EdgeShard.flush, shards)
        sparse_files.copy_directory(index_directory, directory)

    def _apply_to_shards(
        self, operation: Callable[[EdgeShard], None], shards: list[EdgeShard]
    ) -> None:
        """Apply `operation` to each shard. It holds the GIL, so yield to searches in between."""
        for shard in shards:
            start_time = time.monotonic()
            operation(shard)
            if self._open_indexes:
                time.sleep(min(time.monotonic() - start_time, _MAX_YIELD_SECONDS))

    def build_snapshot(
        self,
        index: VectorIndex,
        directory: Path,
        deleted_files: Sequence[DeletedFile],
        archive: Path,
    ) -> int:
        # Passed as a file, because `deleted_files` can exceed the command line limit.
        arguments_path = directory.with_name("arguments.json")
        arguments_path.write_text(
            json.dumps([str(directory), list(deleted_files), str(archive), self._dimension])
        )
        exit_code, point_count = wait_for_output(
            start_subprocess(_SNAPSHOT_BUILDER_MODULE, str(arguments_path), stdout=subprocess.PIPE)
        )
        if exit_code == errno.ENOSPC:
            raise OSError(exit_code, os.strerror(exit_code))
        if exit_code:
            raise PkbError(
                Reason.INTERNAL,
                "snapshot_build_failed",
                t"The snapshot could not be built, or failed verification.",
            )
        return int(point_count)

    def needs_reopen(self) -> bool:
        """Return True: only the snapshot is compacted, and free of the bytes of deleted points."""
        return True

    def delete_stale_data(self, snapshot_schemes: Iterable[str]) -> None:
        """Do nothing: an archive contains its entire snapshot."""


def _close_shard(shard: EdgeShard) -> None:
    """Close `shard`, whose files are discarded next, so a failed flush loses nothing."""
    try:
        shard.close()
    except Exception:
        log.warning("shard not flushed", exc_info=True)
