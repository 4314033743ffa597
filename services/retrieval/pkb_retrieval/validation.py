"""Validation of search requests."""

from typing import get_args

from pkb.common.search_limits import (
    DEFAULT_TOP_K,
    MAX_COLLECTION_IDS,
    MAX_FILE_IDS,
    MAX_QUERY_CHARACTERS,
    MAX_TOP_K,
    Role,
)
from pkb.errors import PkbError, Reason
from pkb.retrieval.v1.retrieval_pb2 import RetrieveRequest

_ROLES = get_args(Role)


def validate_request(request: RetrieveRequest) -> RetrieveRequest:
    """Set the default `top_k` of `request`, check it against the search limits, and return it."""
    if not request.HasField("top_k"):
        request.top_k = DEFAULT_TOP_K
    if not request.query.strip():
        raise PkbError(Reason.INVALID, "search_query_empty", t"The query is empty.")
    if len(request.query) > MAX_QUERY_CHARACTERS:
        raise PkbError(
            Reason.INVALID,
            "search_query_too_long",
            t"The query is longer than {MAX_QUERY_CHARACTERS:,} characters.",
        )
    if not 1 <= request.top_k <= MAX_TOP_K:
        raise PkbError(
            Reason.INVALID, "search_top_k_out_of_range", t"top_k must be from 1 to {MAX_TOP_K}."
        )
    if len(request.file_ids) > MAX_FILE_IDS:
        raise PkbError(
            Reason.INVALID,
            "search_too_many_file_ids",
            t"A search may name at most {MAX_FILE_IDS:,} files.",
        )
    if len(request.collection_ids) > MAX_COLLECTION_IDS:
        raise PkbError(
            Reason.INVALID,
            "search_too_many_collection_ids",
            t"A search may name at most {MAX_COLLECTION_IDS} collections.",
        )
    if not set(request.roles) <= set(_ROLES):
        raise PkbError(Reason.INVALID, "search_role_invalid", t"A role is one of: {_ROLES}.")
    return request
