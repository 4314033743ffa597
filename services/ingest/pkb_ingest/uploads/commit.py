"""Writes a received batch to the catalog: new documents, new versions and duplicates."""

import posixpath
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from pkb.common.settings import Settings
from pkb.errors import PkbError, Reason
from pkb.ingest.v1.ingest_pb2 import State, UploadPart
from pkb_ingest import tables
from pkb_ingest.catalog import documents, files, index_entries, rebuild
from pkb_ingest.catalog.files import FileRow
from pkb_ingest.uploads.names import normalize_path
from pkb_ingest.uploads.quota import Quota
from pkb_ingest.uploads.receiver import ReceivedFile

ADDED, REPLACING = "added", "replacing"
DUPLICATE, RETRIED, RESTORED, COPIED = "duplicate", "retried", "restored", "copied"
# As an expected version: the path has no file.
NO_VERSION = "none"


@dataclass
class _Item:
    """One file of the request."""

    received: ReceivedFile
    path: str
    # The document that the request replaces with it, if any.
    target_id: str | None
    outcome: str = DUPLICATE


class BatchCommit:
    """One upload's changes to the catalog, inside the transaction `db`.

    `orphans` maps a SHA-256 to the id of a document that waits for that quarantined content.
    """

    def __init__(
        self,
        db: sa.Connection,
        settings: Settings,
        begin: UploadPart.Begin,
        orphans: Mapping[str, str],
    ) -> None:
        self._db, self._settings, self._begin = db, settings, begin
        self._collection_id, self._replace = begin.collection_id, begin.replace
        existing = sorted(
            files.list_live_files(db, begin.collection_id), key=lambda file: file.sequence
        )
        self._by_hash = {file.sha256: file for file in existing}
        self._newest_at_path = {file.path: file for file in existing}
        self._newest_versions = {file.document_id: file for file in existing}
        self._sequence = documents.get_last_sequence(db, begin.collection_id)
        self._replaced_ids: set[str] = set()
        self._orphans = orphans

    def apply(
        self, batch: Sequence[ReceivedFile], commit: UploadPart.Commit
    ) -> list[State.Accepted]:
        """Return one `Accepted` for each file of `batch`, in order."""
        paths = _get_field_values("paths", commit.paths, len(batch))
        named_ids = _get_field_values("replaces", commit.replaces, len(batch))
        if len(set(filter(None, named_ids))) < sum(map(bool, named_ids)):
            raise PkbError(
                Reason.INVALID,
                "upload_replaces_duplicated",
                t"`replaces` names the same document twice.",
            )
        by_path = self._replace and not commit.replaces
        items = [
            self._build_item(*fields, by_path=by_path)
            for fields in zip(batch, paths, named_ids, strict=True)
        ]
        expected_ids = _get_field_values("expected_versions", commit.expected_versions, len(batch))
        for item, expected_id in zip(items, expected_ids, strict=True):
            if expected_id:
                item.target_id = self._check_precondition(item, expected_id)
        # New versions come first, so that each duplicate sees every replacement that affects it.
        has_new_content = False
        for item in items:
            has_new_content |= self._store_item(item)
        accepted_ids = {self._get_file(item).id for item in items}
        duplicates = [item for item in items if item.outcome not in (ADDED, REPLACING)]
        # Copies come before undos, since an undo supersedes a version that may have a copy.
        for item in sorted(duplicates, key=self._is_same_document):
            self._protect_duplicate(item, accepted_ids)
        if has_new_content:
            self._check_quota()
        stored = files.list_live_files(
            self._db, self._collection_id, tables.files.c.id.in_(accepted_ids)
        )
        unbuilt_ids = {
            self._get_file(item).id for item in items if item.outcome in (ADDED, REPLACING)
        }
        queued = [file for file in stored if file.id in unbuilt_ids or file.status == files.FAILED]
        files.enqueue(self._db, sorted(queued, key=lambda file: file.sequence), files.BUILD)
        rebuild.switch_generation_if_complete(self._db, self._collection_id)
        return [
            State.Accepted(
                id=self._get_file(item).id,
                duplicate=item.outcome not in (ADDED, REPLACING),
                outcome=item.outcome,
            )
            for item in items
        ]

    def _get_file(self, item: _Item) -> FileRow:
        return self._by_hash[item.received.sha256]

    def _is_same_document(self, item: _Item) -> bool:
        """Whether a duplicate was sent for the document that has its content, not as a copy."""
        file = self._get_file(item)
        return item.path == file.path or item.target_id == file.document_id

    def _build_item(
        self, received: ReceivedFile, path: str, named_id: str, *, by_path: bool
    ) -> _Item:
        path = normalize_path(path)
        if target := self._newest_versions.get(named_id):
            default_path = posixpath.join(posixpath.dirname(target.path), received.filename)
            return _Item(received, path or normalize_path(default_path), named_id)
        path = path or received.filename
        target = self._newest_at_path.get(path) if by_path else None
        return _Item(received, path, target.document_id if target else None)

    def _check_precondition(self, item: _Item, expected_id: str) -> str | None:
        """Raise CONFLICT unless `expected_id` is current at the path. Return its document's id."""
        current = [file for file in self._newest_versions.values() if file.path == item.path]
        if expected := next((file for file in current if file.id == expected_id), None):
            return expected.document_id
        # A request that is repeated after a lost response finds its own result.
        is_stored = any(file.sha256 == item.received.sha256 for file in current)
        if is_stored or (expected_id == NO_VERSION and not current):
            return None
        raise PkbError(
            Reason.CONFLICT,
            "upload_version_conflict",
            t"{item.path} was changed elsewhere, so this version was not stored.",
        )

    def _store_item(self, item: _Item) -> bool:
        """Give `item` a row unless it is a duplicate. Returns whether a row was inserted."""
        existing = self._by_hash.get(item.received.sha256)
        if existing is None:
            self._insert_file(item)
            return True
        if existing.status != files.FAILED:
            return False
        if existing.format == item.received.format:
            item.outcome = RETRIED
        elif item.target_id in (None, existing.document_id):
            self._rename_failed_file(item, existing)
        else:
            documents.delete_version(self._db, existing)
            self._insert_file(item)
        return False

    def _insert_file(self, item: _Item) -> None:
        # Of two files at one path in one batch, the second must not supersede the first.
        target_id = None if item.target_id in self._replaced_ids else item.target_id
        if target_id:
            self._replaced_ids.add(target_id)
        self._sequence += 1
        now = time.time()
        file = FileRow(
            **vars(item.received),
            collection_id=self._collection_id,
            path=item.path,
            status=files.QUEUED,
            error=None,
            uploaded_at=now,
            queued_at=now,
            document_id=target_id or self._find_orphaned_document(item) or item.received.id,
            sequence=self._sequence,
            copy_path=None,
        )
        self._db.execute(tables.files.insert(), file._asdict())
        self._by_hash[file.sha256] = file
        item.outcome = REPLACING if target_id else ADDED

    def _find_orphaned_document(self, item: _Item) -> str | None:
        document_id = self._orphans.get(item.received.sha256)
        # A concurrent upload, or an earlier file of this one, may have continued the document.
        if document_id and documents.list_versions(self._db, self._collection_id, document_id):
            return None
        return document_id

    def _rename_failed_file(self, item: _Item, file: FileRow) -> None:
        """The extension selects the parser, so a retry under the old name would fail again."""
        versions = documents.list_versions(self._db, self._collection_id, file.document_id)
        if item.target_id is None:
            documents.split_version(self._db, file)
        received = item.received
        values = {"filename": received.filename, "path": item.path, "format": received.format}
        files.update(self._db, file, status=files.QUEUED, **values)
        self._by_hash[file.sha256] = files.get(self._db, self._collection_id, file.id)
        item.outcome = REPLACING if item.target_id and versions[0].id != file.id else ADDED

    def _protect_duplicate(self, item: _Item, accepted_ids: set[str]) -> None:
        """Ensure that no pending replacement erases the content that `item` acknowledges."""
        file = files.get(self._db, self._collection_id, self._get_file(item).id)
        versions = documents.list_versions(self._db, self._collection_id, file.document_id)
        newer = [version for version in versions if version.sequence > file.sequence]
        would_erase_accepted = any(
            version.id in accepted_ids and version.copy_path is None for version in newer
        )
        if self._is_same_document(item) and not would_erase_accepted:
            if newer:
                for renamed in documents.supersede_versions(self._db, file, newer):
                    index_entries.reindex_file(self._db, renamed)
                item.outcome = RESTORED
        elif len(versions) > 1 and file.copy_path is None:
            # The newest version needs this too: an undo would supersede it.
            files.update(self._db, file, copy_path=item.path)
            if newer:
                item.outcome = COPIED

    def _check_quota(self) -> None:
        """Exempt one version of each replaced document, so that a full collection is editable."""
        stored = files.list_live_files(self._db, self._collection_id)
        replaced = defaultdict(list)
        for file in sorted(stored, key=lambda file: file.sequence):
            if file.document_id in self._replaced_ids:
                replaced[file.document_id].append(file)
        oldest = (versions[0] for versions in replaced.values() if len(versions) > 1)
        freed_ids = {file.id for file in oldest if file.copy_path is None}
        sizes = [file.size_bytes for file in stored if file.id not in freed_ids]
        Quota.read(self._db, self._begin).check(self._settings, sum(sizes), len(sizes))


def _get_field_values(name: str, values: Sequence[str], file_count: int) -> Sequence[str]:
    if values and len(values) != file_count:
        raise PkbError(
            Reason.INVALID,
            "upload_field_count_mismatch",
            t"Send one `{name}` field for each file, or none.",
        )
    return values or [""] * file_count
