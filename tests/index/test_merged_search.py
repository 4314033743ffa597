"""A search over several tenants, compared with one over a tenant that has all their points."""

import pytest

from pkb.index.v1.index_pb2 import SearchRequest, Tenant
from pkb_index.vector_store.search import search_tenants
from testkit.index_service import create_point
from tests.index.local_index import X_AXIS, LocalIndex

NOTE = "The kiln has a cracked arch."
COURSE = [f"Lesson {n} has a glaze{' for the kiln' * (n % 10 == 0)}." for n in range(60)]
OTHER_COURSE = [f"Unit {n} has a proof{' and an arch' * (n == 7)}." for n in range(200)]


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    index = LocalIndex(tmp_path_factory.mktemp("index"))
    tenants = {"note": [NOTE], "course": COURSE, "library": OTHER_COURSE}
    tenants["combined"] = [NOTE, *COURSE, *OTHER_COURSE]
    for tenant, texts in tenants.items():
        index.add_file(tenant, tenant, *(create_point(text, text, X_AXIS) for text in texts))

    def search(query, *collection_ids):
        tenants = [Tenant(collection_id=id, generation="g") for id in collection_ids]
        request = SearchRequest(tenants=tenants, query=query, limit=30)
        with index.manager.acquire_active_index() as active:
            return search_tenants(active, request, lambda: X_AXIS)

    return search


def get_scores(response):
    return {candidate.chunk_id: candidate.bm25_body for candidate in response.candidates}


@pytest.mark.parametrize("query", ["cracked", "kiln", "the arch of a kiln"])
def test_small_tenant_scores_as_if_all_tenants_were_one(search, query):
    merged = get_scores(search(query, "note", "course", "library"))
    combined = get_scores(search(query, "combined"))
    assert merged[NOTE] == pytest.approx(combined[NOTE], rel=1e-3)


def test_rare_terms_of_tenants_of_different_sizes_score_alike(search):
    scores = get_scores(search("37", "course", "library"))
    assert scores[COURSE[37]] == pytest.approx(scores[OTHER_COURSE[37]], rel=0.05)


def test_word_is_corrected_only_if_no_tenant_has_it(search):
    assert list(search("cracked", "course").unknown_words) == ["cracked"]
    assert list(search("cracked", "course", "note").unknown_words) == []
