"""The contract that every vector index backend must satisfy."""

import math

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pkb.common.ids import generate_id
from pkb.errors import Reason
from pkb_index.vector_store.backends.edge_collection import SHARD_COUNT
from pkb_index.vector_store.collection import compute_shard_index
from pkb_index.vector_store.snapshots import SnapshotRepository
from testkit.index_service import (
    create_commit_change,
    create_delete_change,
    create_point,
    create_upsert_change,
    get_error_reason,
)
from tests.index.fake_qdrant import FakeQdrant
from tests.index.local_index import X_AXIS, Y_AXIS, LocalIndex, create_removal
from tests.index.qdrant_server import start_real_qdrant


@pytest.fixture(scope="module", params=["edge", "local mode", "server"])
def backend(request, tmp_path_factory):
    """The settings that select each backend."""
    if request.param == "edge":
        yield {}
    elif request.param == "local mode":
        with FakeQdrant() as qdrant:
            yield {"qdrant_url": qdrant.url, "qdrant_api_key": qdrant.key}
    else:
        key = generate_id()
        with start_real_qdrant(tmp_path_factory.mktemp("qdrant"), key) as url:
            yield {"qdrant_url": url, "qdrant_api_key": key}


@pytest.fixture(scope="module")
def shared_index(backend, tmp_path_factory):
    return LocalIndex(tmp_path_factory.mktemp("index"), **backend)


@pytest.fixture
def index(shared_index):
    shared_index.clear_points()
    return shared_index


def test_fixture_owners_cover_same_shard_and_different_shard():
    ada, bob, cy = (compute_shard_index(owner, SHARD_COUNT) for owner in ("ada", "bob", "cy"))
    assert ada == bob != cy


def test_points_are_hidden_until_commit(index):
    index.apply_changes(create_upsert_change("ada", "f", [create_point("c", "tides", X_AXIS)]))
    assert index.search("ada", "tides") == {}
    assert index.list_point_counts() == [("ada", "g", "f", "e", 1, 0, 1)]
    index.apply_changes(create_commit_change("ada", "f", 1))
    assert list(index.search("ada", "tides")) == ["c"]
    assert index.list_point_counts() == [("ada", "g", "f", "e", 1, 1, 1)]


def test_commit_fails_if_chunk_set_is_incomplete(index):
    index.apply_changes(create_upsert_change("ada", "f", [create_point("c", "tides")]))
    assert (
        get_error_reason(index.apply_changes, create_commit_change("ada", "f", 2))
        == Reason.INTERNAL
    )
    assert index.search("ada", "tides") == {}


def test_commit_replaces_previous_chunk_set(index):
    index.add_file("ada", "f", create_point("old", "tides"))
    index.apply_changes(
        create_upsert_change("ada", "f", [create_point("new", "tides")], chunk_set_id="2")
    )
    assert list(index.search("ada", "tides")) == ["old"]
    index.apply_changes(create_commit_change("ada", "f", 1, chunk_set_id="2"))
    assert list(index.search("ada", "tides")) == ["new"]
    assert index.list_point_counts() == [("ada", "g", "f", "2", 1, 1, 0)]


def test_upsert_into_committed_chunk_set_stays_visible(index):
    index.add_file("ada", "f", create_point("c", "tides"))
    assert not index.search("ada", "tides")["c"].HasField("dense")
    index.apply_changes(create_upsert_change("ada", "f", [create_point("c", "tides", X_AXIS)]))
    assert index.search("ada", "tides")["c"].dense == pytest.approx(1)


def test_candidate_has_score_from_every_retriever(index):
    index.add_file(
        "ada",
        "f",
        create_point("meaning", "moon", X_AXIS),
        create_point("words", "tides", [0.6, 0.8, 0, 0]),
        create_point("heading", "sea", Y_AXIS, heading="tides"),
        create_point("neither", "cats", Y_AXIS),
    )
    candidates = index.search("ada", "tides", limit=1)
    assert sorted(candidates) == ["heading", "meaning", "words"]
    assert candidates["words"].dense == pytest.approx(0.6, abs=1e-3)
    assert [c.bm25_body > 0 for c in candidates.values()] == [False, False, True]
    assert [c.bm25_heading > 0 for c in candidates.values()] == [True, False, False]


def test_candidates_include_other_script_beyond_limit(index):
    points = [create_point(f"zh-{n}", "潮汐的成因", X_AXIS) for n in range(3)]
    index.add_file("ada", "f", *points, create_point("en", "tides", [0.6, 0.8, 0, 0]))
    assert index.search("ada", "潮汐", limit=2)["en"].cjk_share == 0


def test_word_is_corrected_only_if_tenant_lacks_it(index):
    index.add_file("ada", "f", create_point("a", "causal"))
    index.add_file("bo", "f", create_point("a", "causal"), create_point("b", "casual"))
    assert index.search("ada", "casual")["a"].bm25_body > 0
    assert list(index.search("bo", "casual")) == ["b"]


def test_idf_is_computed_per_tenant(index):
    index.add_file(
        "ada", "f", create_point("a", "tides"), create_point("b", "moon"), create_point("c", "moon")
    )
    rare = index.search("ada", "tides")["a"].bm25_body
    common = index.search("ada", "moon")["b"].bm25_body
    assert rare / common == pytest.approx(math.log(1 + 2.5 / 1.5) / math.log(1 + 1.5 / 2.5))


def test_other_tenants_and_hidden_points_do_not_affect_scores(index):
    index.add_file(
        "ada",
        "f",
        create_point("a", "tides", X_AXIS, "tides"),
        create_point("b", "moon", Y_AXIS, "moon"),
    )
    before = index.search("ada", "tides")
    extra_points = [create_point(f"c{n}", "tides", X_AXIS, "tides") for n in range(9)]
    index.add_file("bob", "f", *extra_points)
    index.add_file("library", "f", *extra_points)
    index.apply_changes(create_upsert_change("ada", "draft", extra_points))
    index.apply_changes(
        create_upsert_change("ada", "f", extra_points, generation="next"),
        create_commit_change("ada", "f", 9, generation="next"),
    )
    assert index.search("ada", "tides") == before
    index.add_file("ada", "deleted", *extra_points)
    assert index.search("ada", "tides", excluded_file_ids=["deleted"]) == before


def test_file_and_role_filters_do_not_affect_scores(index):
    index.add_file(
        "ada",
        "one",
        create_point("a", "tides", X_AXIS),
        create_point("b", "tides", X_AXIS, role="table"),
    )
    index.add_file(
        "ada", "two", create_point("c", "tides", X_AXIS), create_point("d", "moon", X_AXIS)
    )
    index.add_file("bob", "three", create_point("e", "tides", X_AXIS))
    unfiltered = index.search("ada", "tides")
    assert index.search("ada", "tides", roles=["table"]) == {"b": unfiltered["b"]}
    assert list(index.search("ada", "tides", file_ids=["two", "three"])) == ["c", "d"]


def test_removal_affects_only_its_owner(index):
    for owner in ("ada", "bob"):
        index.add_file(owner, "one", create_point("a", "tides"))
        index.add_file(owner, "two", create_point("b", "tides"))
    index.apply_changes(create_delete_change("ada", "one"))
    assert list(index.search("ada", "tides")) == ["b"]
    index.apply_changes(create_removal("remove_generation", "ada", "g"))
    assert [row[0] for row in index.list_point_counts()] == ["bob", "bob"]


def add_files_to_two_generations(index):
    for generation in ("g", "h"):
        for file_id in ("one", "two"):
            points = [create_point("c", "tides")]
            index.apply_changes(create_upsert_change("ada", file_id, points, generation=generation))


@pytest.mark.parametrize(
    ("operation", "fields", "expected"),
    [
        ("remove_file", {"file_id": "one"}, [("g", "two"), ("h", "two")]),
        (
            "remove_file_from_generation",
            {"file_id": "one"},
            [("g", "two"), ("h", "one"), ("h", "two")],
        ),
        ("remove_generation", {}, [("h", "one"), ("h", "two")]),
    ],
)
def test_removal_deletes_exactly_its_scope(index, operation, fields, expected):
    add_files_to_two_generations(index)
    index.apply_changes(create_removal(operation, "ada", "g", **fields))
    assert [row[1:3] for row in index.list_point_counts()] == expected


@pytest.mark.parametrize(
    "removal",
    [
        create_removal("remove_file", "ada", "g"),
        create_removal("remove_file", "", "g", file_id="one"),
        create_removal("remove_file_from_generation", "ada", "g"),
        create_removal("remove_file_from_generation", "ada", "", file_id="one"),
        create_removal("remove_generation", "ada", ""),
        create_removal("remove_generation", "", "g"),
    ],
)
def test_removal_with_empty_id_is_rejected_and_deletes_nothing(index, removal):
    add_files_to_two_generations(index)
    assert get_error_reason(index.apply_changes, removal) == Reason.INVALID
    assert len(index.list_point_counts()) == 4


def test_snapshot_operations_reject_empty_ids(index):
    assert get_error_reason(index.take_snapshot, [("ada", "")]) == Reason.INVALID
    assert get_error_reason(index.manager.prune_snapshots, []) == Reason.INVALID


def test_vector_with_wrong_dimension_is_rejected(index):
    assert (
        get_error_reason(
            index.apply_changes, create_upsert_change("ada", "f", [create_point("c", "", [1, 0])])
        )
        == Reason.INVALID
    )


def test_point_without_terms_is_retrieved_by_dense_vector(index):
    index.add_file("ada", "f", create_point("c", "?!", X_AXIS))
    assert list(index.search("ada", "tides")) == ["c"]


def test_snapshot_is_verified_and_restores_identical_results(index):
    index.add_file("ada", "f", create_point("a", "tides", X_AXIS))
    index.add_file("library", "f", create_point("b", "tides", Y_AXIS))
    index.add_file("cy", "f", create_point("c", "tides", Y_AXIS))
    before = index.list_point_counts(), index.search("ada", "tides")
    assert get_error_reason(index.take_snapshot, [("ada", "f")]) == Reason.INTERNAL
    snapshot = index.take_snapshot([("bob", "f")])
    assert snapshot.point_count == 3
    index.open_index(snapshot.name)
    assert (index.list_point_counts(), index.search("ada", "tides")) == before


def test_pruning_deletes_collections_and_snapshots_from_before_store_ids(backend, tmp_path):
    if not backend:
        pytest.skip("The embedded backend stores nothing outside the root.")
    own_prefix, other_prefix = "personal_kb_0123abcd", "personal_kb_4567abcd"
    with httpx.Client(
        base_url=f"{backend['qdrant_url']}/collections",
        headers={"api-key": backend["qdrant_api_key"]},
        event_hooks={"response": [httpx.Response.raise_for_status]},
        timeout=120,
        trust_env=False,
    ) as http:

        def create_collection(name):
            http.put(name, json={"vectors": {"size": 4, "distance": "Dot"}})

        def count_snapshots(name):
            return len(http.get(f"{name}/snapshots").json()["result"])

        # Verification uploaded each snapshot to a spare collection, and then deleted that.
        name, spare_name = f"{own_prefix}_users", f"{own_prefix}_users_check"
        create_collection(name)
        snapshot_name = http.post(f"{name}/snapshots").json()["result"]["name"]
        content = http.get(f"{name}/snapshots/{snapshot_name}").content
        http.post(f"{spare_name}/snapshots/upload", files={"snapshot": ("a.snapshot", content)})
        http.delete(spare_name)
        create_collection(spare_name)
        assert count_snapshots(spare_name) == 1
        http.delete(spare_name)
        create_collection(f"{other_prefix}_users")
        (archive := tmp_path / "archive").write_text("{}")
        scheme = f"qdrant-server {own_prefix}, model 0, keywords 3, layout 1"
        SnapshotRepository(tmp_path / "qdrant-snapshots", scheme).add_snapshot(archive, 1, 0)

        index = LocalIndex(tmp_path, **backend)
        index.manager.prune_snapshots([index.take_snapshot().name])
        listing = http.get(f"{backend['qdrant_url']}/collections").json()["result"]["collections"]
        names = [collection["name"] for collection in listing]
        assert [n for n in names if n.startswith((f"{own_prefix}_", f"{other_prefix}_"))] == [
            f"{other_prefix}_users"
        ]
        for deleted_name in (name, spare_name):
            create_collection(deleted_name)
            assert count_snapshots(deleted_name) == 0


_OWNERS = st.sampled_from(["ada", "bob", "cy", "library"])
_FILES = st.sampled_from(["f", "h"])
_STEPS = st.tuples(st.just("add"), _OWNERS, _FILES, st.integers(1, 3)) | st.tuples(
    st.just("remove"), _OWNERS, _FILES | st.just(""), st.just(0)
)


@settings(max_examples=12)
@given(st.lists(_STEPS, max_size=6))
def test_changes_are_idempotent_and_isolated_per_owner(shared_index, steps):
    shared_index.clear_points()
    expected = {}
    for step_index, (operation, owner, file_id, count) in enumerate(steps):
        if operation == "add":
            ids = expected[owner, file_id] = [f"{step_index}-{n}" for n in range(count)]
            points = [create_point(chunk_id, "tides", X_AXIS) for chunk_id in ids]
            changes = [create_upsert_change(owner, file_id, points, str(step_index))]
            changes.append(create_commit_change(owner, file_id, count, str(step_index)))
        else:
            changes = [
                create_delete_change(owner, file_id)
                if file_id
                else create_removal("remove_generation", owner, "g")
            ]
            removed_keys = {(owner, file) for file in file_id or "fh"}
            expected = {key: ids for key, ids in expected.items() if key not in removed_keys}
        shared_index.apply_changes(*changes, *changes)
    for owner in ("ada", "bob", "cy", "library"):
        expected_ids = [chunk for (o, _), ids in expected.items() if o == owner for chunk in ids]
        assert list(shared_index.search(owner, "tides")) == sorted(expected_ids)
