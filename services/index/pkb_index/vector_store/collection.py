"""The point layout, and the subset of Qdrant's API that both backends implement."""

import zlib
from collections.abc import Collection as Values
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

# The vector names of a point. They are stored, like the payload keys below.
DENSE = "dense"
BODY = "bm25_body"
HEADING = "bm25_heading"

# The payload keys. A payload holds ids and flags, and no text.
CHUNK = "chunk_id"
OWNER = "owner_id"  # The tenant's collection id. Stored snapshots have this key.
GENERATION = "generation"
FILE = "file_id"
ROLE = "role"
# The script of most of the passage: CJK or ALPHABETIC.
SCRIPT = "script"
CJK, ALPHABETIC = "cjk", "alphabetic"
CJK_SHARE = "cjk_share"
PAGE = "page"
# Flags, which are absent unless true.
IS_OPENING = "is_opening"
IS_LOW_INFORMATION = "is_low_information"
IS_PARTIAL_STEP = "is_partial_step"
# The keys that a search reads. All but the last are fields of `Candidate`.
CANDIDATE_KEYS = [
    CHUNK,
    FILE,
    ROLE,
    CJK_SHARE,
    PAGE,
    IS_OPENING,
    IS_LOW_INFORMATION,
    IS_PARTIAL_STEP,
]
# Owner, generation, file and chunk set in one value, so that one facet query counts every chunk
# set.
CHUNK_SET = "edition"
# Owner and generation if the point is visible; absent if it is hidden. Every search filters on it,
# because one condition costs far less than three.
VISIBLE_IN = "shown_in"
INDEXED_KEYS = (OWNER, GENERATION, FILE, ROLE, SCRIPT, CHUNK_SET, VISIBLE_IN)

# Increment when the vectors or the payload change.
LAYOUT_VERSION = 3

SparseVector = tuple[list[int], list[float]]
Vector = list[float] | SparseVector


@dataclass(frozen=True)
class Filter:
    """Matches points whose payload has, per key, a value in `must` and no value in `must_not`."""

    must: Mapping[str, Values[str]] = field(default_factory=dict)
    must_not: Mapping[str, Values[str]] = field(default_factory=dict)
    ids: Values[Any] | None = None
    lacks_dense_vector: bool = False
    is_hidden: bool = False


class PointRecord(NamedTuple):
    id: int
    vectors: dict[str, Vector]
    payload: dict[str, str | float]


class Query(NamedTuple):
    using: str
    vector: Vector
    point_filter: Filter
    limit: int
    # The corpus for IDF. Collection-wide IDF would let one user's uploads change another user's
    # scores. It is None only for a query whose scores are not used.
    idf_filter: Filter | None
    with_payload: bool = False


class Hit(Protocol):
    @property
    def id(self) -> Any: ...
    @property
    def score(self) -> float: ...
    @property
    def payload(self) -> dict[str, Any] | None: ...


class Collection(Protocol):
    def get_shard(self, collection_id: str) -> Shard:
        """Return the shard that holds the points of `collection_id`, which other owners share."""

    def count(self, point_filter: Filter) -> int: ...

    def count_by(self, key: str, point_filter: Filter) -> dict[str, int]: ...


class Shard(Protocol):
    """Each write is visible to the next call."""

    def upsert(self, rows: Sequence[PointRecord]) -> None: ...

    def set_payload(self, point_filter: Filter, payload: dict[str, str]) -> None: ...

    def delete(self, point_filter: Filter) -> None: ...

    def count(self, point_filter: Filter) -> int: ...

    def query(self, queries: Sequence[Query]) -> Sequence[Sequence[Hit]]: ...


def compute_shard_index(collection_id: str, shard_count: int) -> int:
    return zlib.crc32(collection_id.encode()) % shard_count


class ConditionFactory(Protocol):
    """Builds the conditions whose syntax differs between qdrant-edge and qdrant-client."""

    models: Any

    def build_id_condition(self, ids: Values[Any]) -> Any: ...

    def build_vector_condition(self, name: str) -> Any: ...

    def build_empty_condition(self, key: str) -> Any: ...


def build_filter(point_filter: Filter, factory: ConditionFactory) -> Any:
    models = factory.models

    def build_conditions(fields: Mapping[str, Values[str]]) -> list[Any]:
        return [models.FieldCondition(key=key, match=build_match(*fields[key])) for key in fields]

    def build_match(*values: str) -> Any:
        if len(values) == 1:
            return models.MatchValue(value=values[0])
        return models.MatchAny(any=list(values))

    must, must_not = build_conditions(point_filter.must), build_conditions(point_filter.must_not)
    if point_filter.ids is not None:
        must.append(factory.build_id_condition(point_filter.ids))
    if point_filter.lacks_dense_vector:
        must_not.append(factory.build_vector_condition(DENSE))
    if point_filter.is_hidden:
        must.append(factory.build_empty_condition(VISIBLE_IN))
    return models.Filter(must=must or None, must_not=must_not or None)
