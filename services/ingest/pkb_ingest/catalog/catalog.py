"""The catalog's transactions, and the paths of the originals and artifacts of its rows."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import sqlalchemy as sa

from pkb.common.database.engine import Database


class Catalog:
    def __init__(self, database: Database, root: Path) -> None:
        self.database = database
        self.read = database.read
        self.originals_root, self.artifacts_root = root / "files", root / "artifacts"
        # Called after each `write`, to wake the background tasks.
        self.listeners: list[Callable[[], None]] = []
        # Called only after a `write` that may have left something to erase.
        self.deletion_listeners: list[Callable[[], None]] = []

    @contextlib.contextmanager
    def write(self, *, may_delete: bool = True) -> Iterator[sa.Connection]:
        with self.database.write() as db:
            yield db
        for listener in self.listeners + (self.deletion_listeners if may_delete else []):
            listener()

    def get_original_path(self, collection_id: str, file_id: str) -> Path:
        return self.originals_root / collection_id / file_id

    def get_artifact_directory(self, collection_id: str, file_id: str) -> Path:
        return self.artifacts_root / collection_id / file_id
