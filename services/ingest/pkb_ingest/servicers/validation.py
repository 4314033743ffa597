"""Validation of request fields that both servicers use."""

from pkb.errors import PkbError, Reason


def validate_collection_id(collection_id: str) -> None:
    """`collection_id` is used as a directory name, and "" would address all collections."""
    if not collection_id.isalnum():
        raise PkbError(
            Reason.INVALID,
            "ingest_collection_id_invalid",
            t"`collection_id` must be non-empty and alphanumeric.",
        )
