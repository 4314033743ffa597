"""Reserves quota as upload bytes arrive, so that concurrent uploads cannot exceed it."""

import contextlib
import threading
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

import sqlalchemy as sa

from pkb.common.ids import SHARED_LIBRARY_ID
from pkb.common.settings import Settings
from pkb.errors import PkbError, Reason
from pkb.ingest.v1.ingest_pb2 import UploadPart
from pkb.messages import Message, create_message
from pkb_ingest.catalog.files import DELETED, FileRow
from pkb_ingest.tables import files


@dataclass(frozen=True)
class Quota:
    """What an owner's other collections leave of their quota for one collection."""

    owner_id: str
    other_bytes: int = 0
    other_file_count: int = 0
    is_uploader_owner: bool = True

    @classmethod
    def read(cls, db: sa.Connection, begin: UploadPart.Begin) -> Self:
        owner_id = next(iter(begin.quota_collection_ids), begin.collection_id)
        other_ids = {*begin.quota_collection_ids} - {begin.collection_id}
        return cls(owner_id, *measure_usage(db, other_ids), begin.user_id in ("", owner_id))

    def check(self, settings: Settings, size_bytes: int, file_count: int) -> None:
        """Raise TOO_LARGE unless the collection may hold `size_bytes` in `file_count` files."""
        if self.owner_id == SHARED_LIBRARY_ID:
            return
        if self.other_bytes + size_bytes > settings.max_user_bytes:
            raise PkbError(Reason.TOO_LARGE, self._describe_byte_limit(settings.max_user_bytes))
        if self.other_file_count + file_count > settings.max_user_files:
            raise PkbError(Reason.TOO_LARGE, self._describe_file_limit(settings.max_user_files))

    def _describe_byte_limit(self, max_user_bytes: int) -> Message:
        if self.is_uploader_owner:
            return create_message(
                "quota_bytes_exceeded",
                t"This exceeds your quota of {max_user_bytes:,} bytes. Delete some files.",
            )
        return create_message(
            "owner_quota_bytes_exceeded",
            t"This exceeds the owner's quota of {max_user_bytes:,} bytes. Delete some files.",
        )

    def _describe_file_limit(self, max_user_files: int) -> Message:
        if self.is_uploader_owner:
            return create_message(
                "quota_files_exceeded",
                t"This exceeds your quota of {max_user_files:,} files. Delete some files.",
            )
        return create_message(
            "owner_quota_files_exceeded",
            t"This exceeds the owner's quota of {max_user_files:,} files. Delete some files.",
        )


def measure_usage(db: sa.Connection, collection_ids: Collection[str]) -> tuple[int, int]:
    """Return the bytes and the number of the live files in `collection_ids`."""
    if not collection_ids:
        return 0, 0
    query = sa.select(sa.func.sum(files.c.size_bytes), sa.func.count()).where(
        files.c.collection_id.in_(collection_ids), files.c.status != DELETED
    )
    size_bytes, file_count = db.execute(query).one()
    return int(size_bytes or 0), file_count


@dataclass(eq=False)
class Reservation:
    collection_id: str
    quota: Quota
    # The collection's usage at the start of the upload, minus the files that it may replace.
    used_bytes: int
    used_files: int
    # A file up to this size may still be a duplicate, which uses no quota.
    largest_file_bytes: int
    size_bytes: int = 0
    file_count: int = 0
    # The originals that the upload has written, which have no catalog rows yet.
    file_ids: list[str] = field(default_factory=list)
    is_revoked: bool = False


class Reservations:
    """Kept in memory, since no upload outlives this process. The commit checks the quota again."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._active: list[Reservation] = []
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def open(
        self, collection_id: str, quota: Quota, existing_files: Sequence[FileRow], *, replace: bool
    ) -> Iterator[Reservation]:
        sizes = sorted(file.size_bytes for file in existing_files)
        retained_sizes = sizes[: -self._settings.max_batch_files] if replace else sizes
        reservation = Reservation(
            collection_id, quota, sum(retained_sizes), len(retained_sizes), max(sizes, default=0)
        )
        with self._lock:
            self._active.append(reservation)
        try:
            yield reservation
        finally:
            with self._lock:
                self._active.remove(reservation)

    def reserve(self, reservation: Reservation, size_bytes: int, file_count: int) -> None:
        """Set `reservation` to `size_bytes` and `file_count`. Raise TOO_LARGE above the quota."""
        with self._lock:
            if reservation.is_revoked and reservation.collection_id != reservation.quota.owner_id:
                raise PkbError(
                    Reason.NOT_FOUND, "collection_not_found", t"There is no such collection."
                )
            if reservation.is_revoked:
                raise PkbError(
                    Reason.UNAUTHENTICATED,
                    "upload_account_removed",
                    t"This account has been removed.",
                )
            reservation.size_bytes, reservation.file_count = size_bytes, file_count
            same_owner = [
                other
                for other in self._active
                if other.quota.owner_id == reservation.quota.owner_id
            ]
            try:
                reservation.quota.check(
                    self._settings,
                    reservation.used_bytes + sum(other.size_bytes for other in same_owner),
                    reservation.used_files + sum(other.file_count for other in same_owner),
                )
            except PkbError:
                # Released under the lock, so that a concurrent upload can succeed.
                reservation.size_bytes = reservation.file_count = 0
                raise

    def revoke(self, collection_id: str) -> bool:
        """Reject the active uploads of `collection_id`, and return whether there are any."""
        with self._lock:
            revoked = [other for other in self._active if other.collection_id == collection_id]
            for reservation in revoked:
                reservation.is_revoked = True
            return bool(revoked)

    def list_file_ids(self) -> set[str]:
        with self._lock:
            return {file_id for other in self._active for file_id in other.file_ids}
