"""Ids are random, never reused, and safe as file names."""

import secrets

# The owner id of the shared library. No user id can equal it.
SHARED_LIBRARY_ID = "library"


def generate_id() -> str:
    return secrets.token_hex(16)
