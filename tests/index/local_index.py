"""An in-process `IndexManager` with four-dimensional vectors and no model."""

from pkb.common.settings import Settings
from pkb.common.text.matching import ParsedQuery
from pkb.index.v1.index_pb2 import Change, Tenant
from pkb_index.vector_store import bm25
from pkb_index.vector_store.index_manager import IndexManager
from testkit.index_service import create_commit_change, create_upsert_change

X_AXIS, Y_AXIS = [1.0, 0, 0, 0], [0, 1.0, 0, 0]


def create_removal(operation, collection_id, generation="", **fields):
    tenant = Tenant(collection_id=collection_id, generation=generation)
    return Change(tenant=tenant, **{operation: fields})


class LocalIndex:
    """Additional keyword arguments are settings."""

    def __init__(self, home, model="model", dimension=4, **settings):
        settings = Settings(root=home, temp_root=home, **{"qdrant_url": None, **settings})
        (settings.temp_directory / "index").mkdir(parents=True, exist_ok=True)
        self.manager = IndexManager(settings, dimension, model)
        self.open_index()

    def open_index(self, snapshot_name=""):
        self.id = self.manager.open_index(snapshot_name)
        self.manager.activate_index(self.id)

    def clear_points(self):
        tenants = {row[:2] for row in self.list_point_counts()}
        self.apply_changes(*(create_removal("remove_generation", *tenant) for tenant in tenants))

    def apply_changes(self, *changes):
        self.manager.apply_changes(self.id, changes)

    def add_file(self, collection_id, file_id, *points):
        self.apply_changes(
            create_upsert_change(collection_id, file_id, points),
            create_commit_change(collection_id, file_id, len(points)),
        )

    def search(self, collection_id, query, vector=X_AXIS, limit=10, **filters):
        query = ParsedQuery(query)
        with self.manager.acquire_active_index() as index:
            tenant = index.get_tenant_index(collection_id, "g")
            unknown_words = tenant.find_unknown_words(query.list_correctable_words(), ())
            terms = bm25.encode_query(query, unknown_words)
            candidates = tenant.search(
                terms, lambda: vector, limit, query_cjk_share=query.cjk_share, **filters
            )
        return {candidate.chunk_id: candidate for candidate in candidates}

    def list_point_counts(self):
        """Return rows of (owner, generation, file, chunk set, points, visible, embedded)."""
        return [
            (
                *(row.tenant.collection_id, row.tenant.generation, row.file_id, row.chunk_set_id),
                *(row.point_count, row.visible_count, row.embedded_count),
            )
            for row in self.manager.list_point_counts(self.id)
        ]

    def take_snapshot(self, deleted_files=()):
        return self.manager.take_snapshot(self.id, 1, deleted_files)
