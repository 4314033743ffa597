"""Isolation tests need owners in the same index shard, since shards isolate trivially."""

from pkb_index.vector_store.backends.edge_collection import SHARD_COUNT
from pkb_index.vector_store.collection import compute_shard_index


def is_same_shard(owner, other):
    return compute_shard_index(owner, SHARD_COUNT) == compute_shard_index(other, SHARD_COUNT)
