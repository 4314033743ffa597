"""Argon2id password hashing, with bounded concurrency."""

import contextlib
import secrets
import threading
import unicodedata
from collections.abc import Iterator

import argon2

from pkb.common.subprocesses import count_usable_cores
from pkb.errors import PkbError, Reason
from pkb_identity.authentication.login_slots import acquire_login_slot

MIN_LENGTH, MAX_LENGTH = 8, 256
# During a burst of logins, half of the cores remain available for searches.
_MAX_CONCURRENT_HASHES = max(1, min(count_usable_cores() // 2, 4))
# Each pending hash occupies a server thread, and `Authenticate` must always find a free one.
_MAX_PENDING_HASHES = 200
# Below the RPC deadline, so that no hash is computed for a caller that has timed out.
_QUEUE_TIMEOUT_SECONDS = 45

# One of OWASP's settings. glibc returns a block of this size to the OS, but retains smaller ones.
_ARGON2 = argon2.PasswordHasher(time_cost=1, memory_cost=46 << 10, parallelism=1)


class PasswordHasher:
    def __init__(self) -> None:
        self._pending_semaphore = threading.Semaphore(_MAX_PENDING_HASHES)
        self._active_semaphore = threading.Semaphore(_MAX_CONCURRENT_HASHES)
        # Verified for an unknown username, so that timing does not reveal which names exist.
        self.dummy_hash = self.hash_password(secrets.token_hex())

    @contextlib.contextmanager
    def acquire_slot(self) -> Iterator[None]:
        with (
            acquire_login_slot(self._pending_semaphore, 0),
            acquire_login_slot(self._active_semaphore, _QUEUE_TIMEOUT_SECONDS),
        ):
            yield

    def hash_password(self, password: str) -> str:
        if not MIN_LENGTH <= len(password) <= MAX_LENGTH:
            raise PkbError(
                Reason.INVALID,
                "password_length_invalid",
                t"A password has {MIN_LENGTH} to {MAX_LENGTH} characters.",
            )
        with self.acquire_slot():
            return _ARGON2.hash(_normalize_password(password))


def verify_password(password_hash: str, password: str) -> bool:
    """The caller must hold a slot from `PasswordHasher.acquire_slot`."""
    try:
        return _ARGON2.verify(password_hash, _normalize_password(password[: MAX_LENGTH + 1]))
    except argon2.exceptions.VerifyMismatchError:
        return False


def _normalize_password(password: str) -> str:
    """Keyboards produce accented characters in either composed or decomposed form."""
    return unicodedata.normalize("NFC", password)
