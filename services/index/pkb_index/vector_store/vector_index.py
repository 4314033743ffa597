"""An index is two Qdrant collections: one for all users, and one for the shared library."""

import json
from collections.abc import Iterable, Iterator, Mapping

from pkb.common.ids import SHARED_LIBRARY_ID, generate_id
from pkb.errors import PkbError, Reason
from pkb.index.v1 import index_pb2
from pkb_index.vector_store.collection import CHUNK_SET, Collection, Filter
from pkb_index.vector_store.tenant import TenantIndex

USERS = "users"
COLLECTIONS = (USERS, SHARED_LIBRARY_ID)

# An owner id and a file id.
DeletedFile = tuple[str, str]


class VectorIndex:
    def __init__(self, collections: Mapping[str, Collection], dimension: int) -> None:
        self.id = generate_id()
        self._collections, self._dimension = collections, dimension
        self._count_cache: dict[str, dict[tuple[str, frozenset[str]], int]] = {}

    def get_tenant_index(self, collection_id: str, generation: str) -> TenantIndex:
        collection = self._collections[
            SHARED_LIBRARY_ID if collection_id == SHARED_LIBRARY_ID else USERS
        ]
        return TenantIndex(
            collection.get_shard(collection_id), self._dimension, collection_id, generation
        )

    def apply_change(self, change: index_pb2.Change) -> None:
        try:
            self._dispatch_change(change)
        finally:
            self._count_cache.pop(change.tenant.collection_id, None)

    def _dispatch_change(self, change: index_pb2.Change) -> None:
        tenant = self.get_tenant_index(change.tenant.collection_id, change.tenant.generation)
        match change.WhichOneof("operation"):
            case "upsert_points":
                upsert = change.upsert_points
                tenant.upsert_points(upsert.file_id, upsert.chunk_set_id, upsert.points)
            case "commit_file":
                commit = change.commit_file
                tenant.commit_file(commit.file_id, commit.chunk_set_id, commit.point_count)
            case "remove_file":
                tenant.remove_file(change.remove_file.file_id)
            case "remove_file_from_generation":
                tenant.remove_file_from_generation(change.remove_file_from_generation.file_id)
            case "remove_generation":
                tenant.remove_generation()
            case _:
                raise PkbError(
                    Reason.INVALID, "index_change_empty", t"A change to the index has no operation."
                )

    def count_searchable(
        self, collection_id: str, generation: str, excluded_file_ids: frozenset[str]
    ) -> int:
        """Count a tenant's searchable points, with a cache: counting costs as much as a search."""
        # A count that races with a change is stored in a dict that the change then discards.
        counts = self._count_cache.setdefault(collection_id, {})
        if (generation, excluded_file_ids) not in counts:
            tenant = self.get_tenant_index(collection_id, generation)
            counts[generation, excluded_file_ids] = tenant.count_searchable(excluded_file_ids)
        return counts[generation, excluded_file_ids]

    def verify_points(self, point_count: int, deleted_files: Iterable[DeletedFile]) -> None:
        if (actual_count := self.count_points()) != point_count:
            raise PkbError(
                Reason.INTERNAL,
                "snapshot_point_count_mismatch",
                t"The snapshot has {actual_count} points; expected {point_count}.",
            )
        self.verify_deleted(deleted_files)

    def verify_deleted(self, deleted_files: Iterable[DeletedFile]) -> None:
        if any(
            self.get_tenant_index(collection_id, "").count_file_points(file_id)
            for collection_id, file_id in deleted_files
        ):
            raise PkbError(
                Reason.INTERNAL,
                "snapshot_contains_deleted_file",
                t"The snapshot has points of a deleted file.",
            )

    def count_points(self) -> int:
        return sum(collection.count(Filter()) for collection in self._collections.values())

    def list_point_counts(self) -> Iterator[index_pb2.PointCounts]:
        for collection in self._collections.values():
            # Both are nearly always empty, so that each chunk set is counted once.
            hidden_counts = collection.count_by(CHUNK_SET, Filter(is_hidden=True))
            unembedded_counts = collection.count_by(CHUNK_SET, Filter(lacks_dense_vector=True))
            for key, point_count in sorted(collection.count_by(CHUNK_SET, Filter()).items()):
                collection_id, generation, file_id, chunk_set_id = json.loads(key)
                yield index_pb2.PointCounts(
                    tenant=index_pb2.Tenant(collection_id=collection_id, generation=generation),
                    file_id=file_id,
                    chunk_set_id=chunk_set_id,
                    point_count=point_count,
                    visible_count=point_count - hidden_counts.get(key, 0),
                    embedded_count=point_count - unembedded_counts.get(key, 0),
                )
