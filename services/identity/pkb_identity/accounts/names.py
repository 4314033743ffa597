"""Normalization, validation and SQL matching of usernames and token names."""

import unicodedata

import sqlalchemy as sa

from pkb.errors import PkbError, Reason

MAX_LENGTH = 64


def normalize_username(username: str) -> str:
    """Fold letter case, whitespace, and the full-width characters of Chinese input methods."""
    lower = unicodedata.normalize("NFKC", username).lower()
    return " ".join(unicodedata.normalize("NFKC", lower).split())


def validate_username(username: str) -> None:
    if not is_valid_name(username):
        raise PkbError(
            Reason.INVALID,
            "username_invalid",
            t"A user name has 1 to {MAX_LENGTH} characters, none of them invisible.",
        )


def validate_token_name(name: str) -> None:
    if not is_valid_name(name):
        raise PkbError(
            Reason.INVALID,
            "token_name_invalid",
            t"A token's name has 1 to {MAX_LENGTH} characters, none of them invisible.",
        )


def is_valid_name(name: str) -> bool:
    return 0 < len(name) <= MAX_LENGTH and name.isprintable()


def match_exactly(column: sa.ColumnElement[str], value: str) -> sa.ColumnElement[bool]:
    """A `value` with a NUL matches nothing. PostgreSQL would reject it even as a parameter."""
    return sa.false() if "\0" in value else column == value


def match_substring(column: sa.ColumnElement[str], substring: str) -> sa.ColumnElement[bool]:
    """Match `substring` literally, `%` and `_` included. One with a NUL matches nothing."""
    return sa.false() if "\0" in substring else column.contains(substring, autoescape=True)
