"""The build pipeline: parse, embed, index. A step is skipped if its output exists.

Upload, retry, rebuild, repair, refresh and a model change all run it.
"""

import logging
import time
from collections.abc import Generator
from concurrent.futures import Future
from contextlib import closing
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from pkb.common.jobs.runner import RetryLater, RetryWithBackoff
from pkb.common.jobs.scheduler import Progress, Steps
from pkb.common.jobs.table import ATTEMPTS_EXHAUSTED, Job
from pkb.errors import PkbError, Reason
from pkb.index.v1.index_pb2_grpc import IndexServiceStub
from pkb.messages import Message, create_message
from pkb_ingest.artifacts.checkpoints import CheckpointStore
from pkb_ingest.artifacts.checksum import CorruptArtifactError
from pkb_ingest.artifacts.chunks import ChunkSetReader, read_valid_digests
from pkb_ingest.artifacts.directory import prepare_artifact_directory
from pkb_ingest.artifacts.storage_errors import find_storage_error
from pkb_ingest.catalog import (
    collections,
    documents,
    files,
    image_links,
    index_entries,
    rebuild,
    refresh,
)
from pkb_ingest.catalog.catalog import Catalog
from pkb_ingest.catalog.files import FileRow
from pkb_ingest.catalog.image_links import ImageLinks
from pkb_ingest.catalog.index_entries import ChunkSet, IndexEntry
from pkb_ingest.indexing.writer_status import WriterStatus
from pkb_ingest.parsers.fingerprint import compute_parser_fingerprint, is_outdated, uses_service
from pkb_ingest.pipeline.embedding import PROGRESS_AFTER_PARSING, ChunkEmbedder
from pkb_ingest.pipeline.parse_steps import IMAGE_UNIT
from pkb_ingest.pipeline.parser_pool import ParserPools
from pkb_ingest.pipeline.progress_messages import describe_progress
from pkb_ingest.tables import jobs

log = logging.getLogger(__name__)

# Each update of the pending image count invalidates the collection's cached state and search scope.
_IMAGE_COUNT_INTERVAL_SECONDS = 5
# A file with this many chunks is indexed by keywords once its embedding has taken this long. That
# writes its points twice, which a short file or a fast GPU would not repay.
_EARLY_INDEXING_MIN_CHUNKS = 200
_EARLY_INDEXING_DELAY_SECONDS = 1


class BuildPipeline:
    def __init__(
        self,
        catalog: Catalog,
        parser_pools: ParserPools,
        index: IndexServiceStub,
        writer_status: WriterStatus,
    ) -> None:
        self._catalog, self._parser_pools = catalog, parser_pools
        self._embedder = ChunkEmbedder(index, writer_status)

    def run(self, job: Job) -> Steps:
        try:
            yield from self._refresh(job) if job.kind == files.REFRESH else self._build(job)
        except (OSError, CorruptArtifactError, PkbError) as exception:
            if (error := find_storage_error(exception)) is None:
                is_permanent = isinstance(exception, PkbError) and not exception.transient
                if job.kind == files.REFRESH and is_permanent:
                    with self._catalog.write() as db:
                        refresh.record_permanent_failure(db, job, self._parser_pools.options)
                raise
            # A storage outage must not fail a file that had been ready.
            if job.kind != files.BUILD:
                raise RetryWithBackoff(error.detail) from exception
            raise error from exception

    def _build(self, job: Job) -> Steps:
        model = self._embedder.require_model()
        with self._catalog.read() as db:
            file = files.get(db, job.owner_id, job.resource_id)
            entry = index_entries.find_newest(db, file)
            older_versions = documents.list_older_versions(db, file)
        directory = self._catalog.get_artifact_directory(file.collection_id, file.id)
        if job.kind == files.REPAIR:
            log.info(
                "repairing file", extra={"collection_id": file.collection_id, "file_id": file.id}
            )
        prepare_artifact_directory(directory)
        checkpoints = CheckpointStore(
            directory, compute_parser_fingerprint(file.format, self._parser_pools.options)
        )
        if (
            entry
            and (
                (
                    entry.parser_fingerprint == checkpoints.parser_fingerprint
                    and not entry.has_warning("image_recognition_failed")
                )
                or job.kind == files.REPAIR
            )
            and read_valid_digests(directory, entry.chunk_set_id, entry.chunk_count)
        ):
            chunk_set, links = entry.to_chunk_set(), None
        else:
            chunk_set, links = yield from self._parse_file(file, checkpoints)
        previous_version_directories = [
            self._catalog.get_artifact_directory(old.collection_id, old.id)
            for old in older_versions
        ]
        with ChunkSetReader(directory, chunk_set.chunk_set_id, chunk_set.chunk_count) as chunks:
            steps = self._embedder.embed_chunks(
                chunks, directory, previous_version_directories, model
            )
            try:
                with closing(steps):
                    # A replacement is not indexed early: its predecessor stays until it is ready.
                    if entry is None and not older_versions and links is not None:
                        yield from self._index_keywords_early(job, chunk_set, links, steps)
                    yield from steps
            except PkbError as error:
                # The file is still searchable by keywords, which marking it failed would end.
                if job.kind == files.REPAIR and entry and entry.is_visible:
                    raise RetryWithBackoff(error.detail) from None
                raise
        with self._catalog.write(may_delete=False) as db:
            if jobs.finish(db, job):  # False if the file was deleted, which deletes its job.
                files.delete_jobs(db, file)
                file = files.get(db, file.collection_id, file.id)
                if links is not None:
                    image_links.replace_links(db, file.collection_id, file.id, file.path, links)
                index_entries.add_chunk_set(db, file, chunk_set, job.kind)
        if not chunk_set.pending_image_count:
            checkpoints.remove()

    def _index_keywords_early(
        self, job: Job, chunk_set: ChunkSet, links: ImageLinks, embedding_steps: Steps
    ) -> Steps:
        """Run `embedding_steps`. If they are delayed, index `chunk_set` without vectors."""
        is_long = chunk_set.chunk_count >= _EARLY_INDEXING_MIN_CHUNKS
        deadline = time.monotonic() + _EARLY_INDEXING_DELAY_SECONDS
        try:
            for step in embedding_steps:
                yield step
                if is_long and time.monotonic() >= deadline:
                    self._index_keywords(job, chunk_set, links)
                    return
        except RetryWithBackoff:  # The embedding server is down.
            self._index_keywords(job, chunk_set, links)
            raise

    def _index_keywords(self, job: Job, chunk_set: ChunkSet, links: ImageLinks) -> None:
        with self._catalog.write() as db:
            file = files.get(db, job.owner_id, job.resource_id)
            # An entry would make a running rebuild wait for this file's vectors.
            if not collections.get_or_create(db, file.collection_id).next_generation:
                image_links.replace_links(db, file.collection_id, file.id, file.path, links)
                index_entries.add_chunk_set(db, file, chunk_set, job.kind)

    def _refresh(self, job: Job) -> Steps:
        model = self._embedder.require_model()
        with self._catalog.read() as db:
            file = files.get(db, job.owner_id, job.resource_id)
            entry = index_entries.find_newest(db, file)
            collection = collections.get_or_create(db, file.collection_id)
        if entry is None or entry.pending_sequence or collection.next_generation:
            raise RetryLater
        options = self._parser_pools.options
        if not (
            entry.pending_image_count or is_outdated(entry.parser_fingerprint, file.format, options)
        ):
            # A service was enabled after the job was queued.
            with self._catalog.write() as db:
                if jobs.finish(db, job):
                    files.delete_jobs(db, file)
            return
        directory = self._catalog.get_artifact_directory(file.collection_id, file.id)
        prepare_artifact_directory(directory)
        checkpoints = self._select_refresh_checkpoints(file, entry, directory)
        chunk_set, links = yield from self._parse_file(file, checkpoints, entry)
        with self._catalog.read() as db:
            is_last = not refresh.has_other_job(db, job)
        if is_last:  # A process that has run OCR holds about as much memory as all the services.
            self._parser_pools.background.stop_unbound_processes()
        with ChunkSetReader(directory, chunk_set.chunk_set_id, chunk_set.chunk_count) as chunks:
            try:
                yield from self._embedder.embed_chunks(chunks, directory, [], model)
            except PkbError as error:
                raise RetryWithBackoff(error.detail) from None
        with self._catalog.write() as db:
            if not jobs.finish(db, job):  # A build or a repair may now use the checkpoints.
                return
            files.delete_jobs(db, file)
            path = files.get(db, file.collection_id, file.id).path
            image_links.replace_links(db, file.collection_id, file.id, path, links)
            if entry := index_entries.find(db, file.id, entry.generation):
                index_entries.replace_chunk_set(db, entry, chunk_set)
        checkpoints.remove()

    def _select_refresh_checkpoints(
        self, file: FileRow, entry: IndexEntry, directory: Path
    ) -> CheckpointStore:
        """Raise if the refresh could only go on by calling a service, or by dropping its output."""
        options = self._parser_pools.options
        fingerprint = compute_parser_fingerprint(file.format, options)
        is_local = entry.parser_fingerprint == fingerprint and not uses_service(
            file.format, options
        )
        if is_local or is_outdated(entry.parser_fingerprint, file.format, options):
            return CheckpointStore(directory, fingerprint)
        checkpoints = CheckpointStore(directory, entry.parser_fingerprint or fingerprint)
        if not checkpoints.get_image_store().count():
            raise PkbError(
                Reason.UNREADABLE,
                "parse_checkpoint_missing",
                t"The parser's checkpoints are missing.",
            )
        return checkpoints

    def handle_failure(self, db: sa.Connection, job: Job, error: Message) -> None:
        file = files.get(db, job.owner_id, job.resource_id)
        if error.code == ATTEMPTS_EXHAUSTED.code:
            error = create_message(
                "file_attempts_exhausted",
                t"Work on {file.filename} was interrupted too many times. Retry it.",
            )
        if job.kind == files.REFRESH:
            refresh.handle_refresh_failure(db, file, error)
        else:
            rebuild.handle_build_failure(db, file, job.kind, error)

    def _parse_file(
        self, file: FileRow, checkpoints: CheckpointStore, refreshed: IndexEntry | None = None
    ) -> Generator[Progress | Future[Any], None, tuple[ChunkSet, ImageLinks]]:
        """`refreshed` is set in a refresh, which also recognizes the images."""
        events = self._parser_pools.parse_file(file, checkpoints, is_refresh=refreshed is not None)
        # In a refresh, the parser has the first half of the progress and the images the second.
        share = PROGRESS_AFTER_PARSING / (2 if refreshed else 1)
        count_update_time = time.monotonic()
        with closing(events):
            for event in events:
                if isinstance(event, Future):
                    yield event
                elif not (step := event).chunk_set_id:
                    total = max(step.total, step.done, 1)
                    is_image = step.unit == IMAGE_UNIT
                    elapsed_seconds = time.monotonic() - count_update_time
                    if refreshed and is_image and elapsed_seconds > _IMAGE_COUNT_INTERVAL_SECONDS:
                        self._update_pending_image_count(refreshed, total - step.done)
                        count_update_time = time.monotonic()
                    detail = describe_progress(step.done, total, step.unit)
                    yield Progress(share * (is_image + step.done / total), "reading", detail)
        yield Progress(PROGRESS_AFTER_PARSING, "embedding")
        parser_fingerprint = "" if step.is_provisional else checkpoints.parser_fingerprint
        chunk_set = ChunkSet(
            step.chunk_set_id,
            parser_fingerprint,
            step.chunk_count,
            step.warnings,
            step.pending_image_count,
        )
        return chunk_set, step.image_links

    def _update_pending_image_count(self, entry: IndexEntry, remaining_count: int) -> None:
        # The count reaches 0 only once the recognized text is searchable.
        with self._catalog.write() as db:
            index_entries.update(db, entry, pending_image_count=max(1, remaining_count))
