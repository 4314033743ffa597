"""The vector index: point layout, tenant isolation, snapshots and the two Qdrant backends."""
