"""The interface of a vector index backend."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol

from pkb.common.settings import Settings
from pkb_index.vector_store.vector_index import DeletedFile, VectorIndex


class Backend(Protocol):
    name: str
    # Only a backend with the same format can restore a snapshot.
    format: str

    def open_index(self, archive: Path | None) -> VectorIndex: ...

    def close_index(self, index: VectorIndex) -> None: ...

    def is_intact(self, index: VectorIndex) -> bool:
        """Return False if local files of `index` have been removed. It is called on every write."""

    def copy_index(self, index: VectorIndex, directory: Path) -> None:
        """Copy `index` to `directory`. It blocks writes, so it must be fast."""

    def build_snapshot(
        self,
        index: VectorIndex,
        directory: Path,
        deleted_files: Sequence[DeletedFile],
        archive: Path,
    ) -> int:
        """Verify and archive the copy of `index` in `directory`, and return its point count."""

    def needs_reopen(self) -> bool:
        """Return whether ingest must open a new index after a snapshot, and reconcile it."""

    def delete_stale_data(self, snapshot_schemes: Iterable[str]) -> None:
        """Delete this root's points outside the current index, which file deletions do not reach.

        `snapshot_schemes` are the schemes of all snapshots in the root.
        """


def create_backend(settings: Settings, dimension: int, scheme: str) -> Backend:
    """Create the configured backend. Points of different `scheme` values must never be mixed."""
    if settings.qdrant_url:
        from pkb_index.vector_store.backends.server_backend import ServerBackend

        return ServerBackend(settings, dimension, scheme)
    from pkb_index.vector_store.backends.edge_backend import EdgeBackend

    return EdgeBackend(settings.temp_directory / "index", dimension)
