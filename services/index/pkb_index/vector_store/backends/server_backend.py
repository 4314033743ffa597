"""The Qdrant server backend. Its data outlives this process, so every opened index shares it.

A snapshot is only a checkpoint: it records that the server has no point of a deleted file. Qdrant's
own snapshots would copy the whole index and retain the bytes of deleted points, so ingest refills
lost collections from stored vectors instead.
"""

import hashlib
import json
import logging
import re
import time
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from packaging.version import Version
from qdrant_client import QdrantClient

from pkb.common.ids import generate_id
from pkb.common.settings import Settings
from pkb.errors import PkbError, Reason
from pkb_index.vector_store.backends.server_collection import ServerCollection
from pkb_index.vector_store.backends.server_connection import (
    Connection,
    MissingCollectionError,
    create_unreachable_error,
)
from pkb_index.vector_store.collection import DENSE
from pkb_index.vector_store.store_id import ensure_store_id
from pkb_index.vector_store.vector_index import COLLECTIONS, USERS, DeletedFile, VectorIndex

log = logging.getLogger(__name__)

# The first version that supports per-tenant IDF.
MIN_VERSION = "1.19"
# A Qdrant server that starts together with this service may not be listening yet.
STARTUP_TIMEOUT_SECONDS = 20.0
# A write that timed out can still be applied when a link returns. This exceeds the time for which
# TCP retransmits it.
_RECONCILIATION_WINDOW_SECONDS = 1800


class ServerBackend:
    name = "qdrant-server"

    def __init__(self, settings: Settings, dimension: int, scheme: str) -> None:
        api_key = settings.qdrant_api_key and settings.qdrant_api_key.get_secret_value()
        self._connection = Connection(str(settings.qdrant_url).split(","), api_key or None)
        self._dimension = dimension
        self._shard_count, self._replica_count = settings.qdrant_shards, settings.qdrant_replicas
        store_id = ensure_store_id(settings.root)
        # Another model or layout uses other collections, which ingest fills from stored vectors.
        layout = f"{scheme}, {self._shard_count} shards, {self._replica_count} replicas"
        layout_hash = hashlib.sha256(layout.encode()).hexdigest()[:8]
        prefix = f"{settings.qdrant_collection}_{store_id}_{layout_hash}"
        self._collection_names = {kind: f"{prefix}_{kind}" for kind in COLLECTIONS}
        # A copy of the root has the same store id and snapshots, but can have another prefix.
        self._owned_name_pattern = re.compile(
            rf"{settings.qdrant_collection}_{store_id}_[0-9a-f]{{8}}_({'|'.join(COLLECTIONS)})"
        )
        # The scheme of a snapshot from before store ids. The group starts its collections' names.
        self._legacy_scheme_pattern = re.compile(
            rf"qdrant-server ({settings.qdrant_collection}_[0-9a-f]{{8}}), "
        )
        self._reconciled_failure_time: float | None = None
        self.format = f"qdrant-server checkpoint of {prefix}"
        self._check_server()

    def _check_server(self) -> None:
        version = self._fetch_version()
        if Version(version).release < Version(MIN_VERSION).release:
            raise PkbError(
                Reason.INVALID,
                "qdrant_version_unsupported",
                t"Qdrant is at version {version}. Per-user scoring needs {MIN_VERSION} or later.",
            )
        for name in set(self._collection_names.values()) & self._list_collection_names():
            request = partial(QdrantClient.get_collection, collection_name=name)
            vectors = self._connection.call(request).config.params.vectors
            dense = vectors.get(DENSE) if isinstance(vectors, dict) else None
            if dense is None or dense.size != self._dimension:
                raise PkbError(
                    Reason.INVALID,
                    "qdrant_dimension_mismatch",
                    t"Qdrant's collection {name} is not for vectors of {self._dimension} "
                    t"dimensions. Delete it, or set PERSONAL_KB_QDRANT_COLLECTION.",
                )
        if self._shard_count > 1 or self._replica_count > 1:
            node_count = len(self._connection.list_node_ids())
            if node_count < self._replica_count:
                raise PkbError(
                    Reason.INVALID,
                    "qdrant_too_few_nodes",
                    t"PERSONAL_KB_QDRANT_SHARDS and PERSONAL_KB_QDRANT_REPLICAS need Qdrant in "
                    t"distributed mode, with a node per replica. It has {node_count} such nodes.",
                )

    def _fetch_version(self) -> str:
        deadline = time.monotonic() + STARTUP_TIMEOUT_SECONDS
        while True:
            try:
                return self._request_version()
            except PkbError as error:
                if not error.retry_after or time.monotonic() > deadline:
                    raise
                time.sleep(0.5)

    def _request_version(self) -> str:
        try:
            return self._connection.call(QdrantClient.info, is_interactive=True).version
        except (MissingCollectionError, json.JSONDecodeError) as error:
            # The URL is of another program, or of a page such as Qdrant's dashboard.
            raise create_unreachable_error() from error

    def _list_collection_names(self) -> set[str]:
        response = self._connection.call(QdrantClient.get_collections, is_interactive=True)
        return {collection.name for collection in response.collections}

    def open_index(self, archive: Path | None) -> VectorIndex:
        """Open or create the collections. Ingest then reconciles them with the catalog."""
        existing_names = self._list_collection_names()

        def invalidate_index() -> None:
            index.id = generate_id()  # Ingest treats a new id as a restart of the service.

        collections = {
            kind: ServerCollection(
                self._connection, name, self._shard_count if kind == USERS else 1, invalidate_index
            )
            for kind, name in self._collection_names.items()
        }
        index = VectorIndex(collections, self._dimension)
        for collection in collections.values():
            if collection.name not in existing_names:
                collection.create(self._dimension, self._replica_count)
            collection.ensure_schema(self._replica_count)
        return index

    def close_index(self, index: VectorIndex) -> None:
        """Do nothing: the points stay on the server."""

    def is_intact(self, index: VectorIndex) -> bool:
        """Return True: the points are on the server."""
        return True

    def copy_index(self, index: VectorIndex, directory: Path) -> None:
        """Do nothing: a checkpoint holds no points."""

    def build_snapshot(
        self,
        index: VectorIndex,
        directory: Path,
        deleted_files: Sequence[DeletedFile],
        archive: Path,
    ) -> int:
        index.verify_deleted(deleted_files)
        archive.write_text(json.dumps(self._collection_names))
        return index.count_points()

    def needs_reopen(self) -> bool:
        """Return True after a failed call, up to and including the first call past the window."""
        failure_time = self._connection.last_failure_time
        if failure_time is None or failure_time == self._reconciled_failure_time:
            return False
        if time.monotonic() - failure_time >= _RECONCILIATION_WINDOW_SECONDS:
            self._reconciled_failure_time = failure_time
        return True

    def delete_stale_data(self, snapshot_schemes: Iterable[str]) -> None:
        existing_names = self._list_collection_names()
        for name in filter(self._owned_name_pattern.fullmatch, existing_names):
            if name not in self._collection_names.values():
                self._delete_collection(name)
        # These names have no store id, so only a snapshot in the root shows whose they are.
        legacy_names = {
            f"{match[1]}_{kind}{suffix}"
            for match in filter(None, map(self._legacy_scheme_pattern.match, snapshot_schemes))
            for kind in COLLECTIONS
            for suffix in ("", "_check")
        }
        for name in sorted(legacy_names):
            self._delete_server_snapshots(name, collection_exists=name in existing_names)
            self._delete_collection(name)

    def _delete_server_snapshots(self, name: str, *, collection_exists: bool) -> None:
        """Qdrant keeps the snapshots of a deleted collection, but serves them only if it exists."""
        if not collection_exists:
            self._connection.call(lambda client: client.create_collection(name, {}))
        for snapshot in self._connection.call(lambda client: client.list_snapshots(name)):
            self._connection.call(
                partial(
                    QdrantClient.delete_snapshot, collection_name=name, snapshot_name=snapshot.name
                )
            )

    def _delete_collection(self, name: str) -> None:
        self._connection.call(lambda client: client.delete_collection(name))
        log.info("qdrant collection deleted", extra={"collection": name})
