"""Handles an upload atomically: either all of its files are committed, or none."""

from collections.abc import Callable, Container, Iterator, Mapping

import sqlalchemy as sa

from pkb.common import filesystem
from pkb.common.ids import SHARED_LIBRARY_ID
from pkb.common.rate_limiter import RateLimiter
from pkb.common.settings import Settings
from pkb.ingest.v1.ingest_pb2 import State, UploadPart
from pkb.messages import create_message
from pkb_ingest.artifacts.metadata import update_metadata
from pkb_ingest.catalog import collections, files
from pkb_ingest.catalog.catalog import Catalog
from pkb_ingest.uploads.commit import BatchCommit
from pkb_ingest.uploads.markers import clear_pending
from pkb_ingest.uploads.quota import Quota, Reservations
from pkb_ingest.uploads.receiver import BatchReceiver, ReceivedFile


class UploadHandler:
    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        self._catalog, self._settings = catalog, settings
        limit = settings.uploads_per_minute
        self._rate_limiter = RateLimiter(
            limit,
            create_message(
                "upload_rate_limited", t"You may make {limit:,} uploads a minute. Wait a little."
            ),
        )
        self.reservations = Reservations(settings)

    def accept(
        self,
        begin: UploadPart.Begin,
        parts: Iterator[UploadPart],
        find_orphaned_documents: Callable[[str, Container[int]], Mapping[str, str]],
    ) -> list[State.Accepted]:
        """`find_orphaned_documents` is the method of `Quarantine`."""
        collection_id = begin.collection_id
        if collection_id != SHARED_LIBRARY_ID:
            self._rate_limiter.record_request(begin.user_id or collection_id)
        # The collection row must exist first: garbage collection skips a directory without one.
        with self._catalog.database.write() as db:
            if not begin.queue:
                collections.require_idle(db, collection_id)
            collections.get_or_create(db, collection_id)
            existing_files = files.list_live_files(db, collection_id)
            quota = Quota.read(db, begin)
        directory = self._catalog.originals_root / collection_id
        with self.reservations.open(
            collection_id, quota, existing_files, replace=begin.replace
        ) as reservation:
            known_hashes = {file.sha256 for file in existing_files}
            batch = BatchReceiver(
                self._settings, self.reservations, reservation, directory, known_hashes
            )
            accepted: list[State.Accepted] = []
            try:
                commit = batch.receive(parts)
                orphans = find_orphaned_documents(
                    collection_id, {file.size_bytes for file in batch.files}
                )
                with self._catalog.write() as db:
                    committed = self._commit(db, begin, batch.files, commit, orphans)
                accepted = committed
            finally:
                for file_id in {*reservation.file_ids} - {file.id for file in accepted}:
                    filesystem.remove_path(directory / file_id)
                clear_pending(directory, reservation.file_ids)
        update_metadata(self._catalog, collection_id, [file.id for file in accepted])
        return accepted

    def _commit(
        self,
        db: sa.Connection,
        begin: UploadPart.Begin,
        batch: list[ReceivedFile],
        commit: UploadPart.Commit,
        orphans: Mapping[str, str],
    ) -> list[State.Accepted]:
        if not begin.queue:
            collections.require_idle(db, begin.collection_id)
        accepted = BatchCommit(db, self._settings, begin, orphans).apply(batch, commit)
        for received, file in zip(batch, accepted, strict=True):
            if file.id != received.id:
                self._replace_original(begin.collection_id, file.id, received)
        return accepted

    def _replace_original(self, collection_id: str, file_id: str, received: ReceivedFile) -> None:
        """Replace the stored original, which may be corrupt or missing, with `received`."""
        original = self._catalog.get_original_path(collection_id, file_id)
        if original.is_dir():
            filesystem.remove_path(original)
        self._catalog.get_original_path(collection_id, received.id).replace(original)
        filesystem.fsync_directory(original.parent)
