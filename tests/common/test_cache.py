"""The cache policy, and the caches that hold one entry per collection."""

import asyncio
import gc
import weakref
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from pkb.common.cache import LruCache
from pkb.common.database import schema
from pkb.common.ids import generate_id
from pkb.common.settings import Settings
from pkb.ingest.v1.ingest_pb2 import State
from pkb.operations import store
from pkb_gateway.routes.files import get_state
from pkb_ingest.catalog import collections
from pkb_ingest.catalog.catalog import Catalog
from pkb_ingest.catalog.search_scope import SearchScopeCache


@given(st.lists(st.tuples(st.integers(0, 5), st.binary(min_size=1, max_size=15))))
def test_cache_stays_within_max_size_and_never_returns_a_replaced_value(writes):
    cache, latest = LruCache(10, len), {}
    for key, value in writes:
        cache.put(key, value)
        latest[key] = value
        assert cache.get(key) == (value if len(value) <= 10 else None)
        cached = {key: value for key in latest if (value := cache.get(key))}
        assert cached.items() <= latest.items()
        assert sum(map(len, cached.values())) <= 10


def test_cache_evicts_the_least_recently_used_entry():
    cache = LruCache(2)
    cache.put("a", 1)
    cache.put("b", 2)
    cache.get("a")
    cache.put("c", 3)
    assert [cache.get(key) for key in "abc"] == [1, None, 3]


def test_state_cache_serves_500_polling_users():
    known_versions = []

    async def read_state(request):
        known_versions.append(request.known_version)
        return State(version="v1")

    users = [SimpleNamespace(id=generate_id()) for _ in range(500)]

    async def poll_twice():
        for user in users * 2:
            await get_state(user, SimpleNamespace(GetState=read_state))

    asyncio.run(poll_twice())
    assert known_versions == [""] * 500 + ["v1"] * 500


def test_scope_cache_holds_only_the_latest_revision_of_a_collection(tmp_path):
    settings = Settings(root=tmp_path)
    with store.open_database(settings) as database:
        with database.write() as db:
            schema.upgrade(db, schema.HEAD)
        cache = SearchScopeCache(Catalog(database, tmp_path))
        collection_id, references = generate_id(), []
        for _ in range(5):
            with database.write() as db:
                collections.get_or_create(db, collection_id)
                collections.increment_revision(db, collection_id)
            references.append(weakref.ref(cache.get_scope(collection_id)))
        gc.collect()
        assert [reference() is not None for reference in references] == [False] * 4 + [True]
        assert cache.get_scope(collection_id) is references[-1]()
