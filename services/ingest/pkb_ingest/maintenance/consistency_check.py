"""A read-only comparison of originals, artifacts, the catalog and the index's points."""

from collections.abc import Callable, Iterator

from pkb.common.filesystem import compute_sha256
from pkb.index.v1.index_pb2 import PointCounts
from pkb.ingest.v1.operations_pb2 import CheckReport
from pkb_ingest import tables
from pkb_ingest.artifacts.chunks import read_valid_digests
from pkb_ingest.artifacts.vectors import EmbeddingModel, read_vectors
from pkb_ingest.catalog import collections, files, index_entries, journal
from pkb_ingest.catalog.catalog import Catalog
from pkb_ingest.catalog.files import FileRow
from pkb_ingest.catalog.index_entries import IndexEntry
from pkb_ingest.indexing.recovery_points import plan_repairs
from pkb_ingest.maintenance.quarantine import Quarantine

# Returns the index's point counts, and the journal sequence that was applied before the count.
PointCountReader = Callable[[], tuple[list[PointCounts], int]]


def check_consistency(
    catalog: Catalog,
    quarantine: Quarantine,
    collection_id: str | None,
    model: EmbeddingModel | None,
    read_point_counts: PointCountReader | None,
) -> CheckReport:
    """Check `collection_id`, or every collection if it is None.

    Points are not compared if `read_point_counts` is None, as when no server runs.
    """
    report = CheckReport()
    with catalog.read() as db:
        known_collection_ids = set(collections.list_ids(db))
    for scanned_id in sorted(
        known_collection_ids if collection_id is None else known_collection_ids & {collection_id}
    ):
        _check_files(catalog, scanned_id, model, report)
    for scanned_id in (
        quarantine.list_collection_ids() if collection_id is None else [collection_id]
    ):
        file_ids = sorted(quarantine.find_originals(scanned_id))
        if file_ids and _is_unknown(catalog, scanned_id):
            report.problems.append(f"The database knows nothing of files/{scanned_id}.")
        report.problems.extend(
            f"File {file_id} of {scanned_id}: its original has no row and is quarantined. "
            f"Run `pkb quarantine restore {file_id}` to add it again."
            for file_id in file_ids
        )
    if read_point_counts:
        _check_points(catalog, collection_id, read_point_counts, report)
    return report


def _is_unknown(catalog: Catalog, collection_id: str) -> bool:
    with catalog.read() as db:
        return collections.find(db, collection_id) is None


def _check_files(
    catalog: Catalog, collection_id: str, model: EmbeddingModel | None, report: CheckReport
) -> None:
    with catalog.read() as db:
        live_files = files.list_live_files(db, collection_id)
    for file in live_files:
        with catalog.read() as db:
            entries = index_entries.list_entries(db, tables.index_entries.c.file_id == file.id)
        problems = list(_find_problems(catalog, file, entries, model))
        with catalog.read() as db:  # Discard the problems of a file that changed concurrently.
            current_entries = index_entries.list_entries(
                db, tables.index_entries.c.file_id == file.id
            )
            if files.find(db, collection_id, file.id) != file or current_entries != entries:
                problems = []
        report.file_count += 1
        report.chunk_count += entries[0].chunk_count if entries else 0
        report.problems.extend(
            f"File {file.id} of {collection_id}: {problem}." for problem in problems
        )


def _find_problems(
    catalog: Catalog, file: FileRow, entries: list[IndexEntry], model: EmbeddingModel | None
) -> Iterator[str]:
    try:
        if compute_sha256(catalog.get_original_path(file.collection_id, file.id)) != file.sha256:
            yield "its original is damaged"
    except FileNotFoundError:
        yield "its original is missing"
    except OSError as error:
        yield f"its original cannot be read ({error.strerror})"
    if file.status == files.READY and not entries:
        yield "it is ready, but has no chunks"
    directory = catalog.get_artifact_directory(file.collection_id, file.id)
    for entry in entries:
        digests = read_valid_digests(directory, entry.chunk_set_id, entry.chunk_count)
        if digests is None:
            yield "its chunks are damaged or missing, and a rebuild makes them again"
        elif model and entry.is_embedded and {*digests} - read_vectors(directory, model).keys():
            yield "its vectors are damaged or missing, and a rebuild makes them again"


def _check_points(
    catalog: Catalog,
    collection_id: str | None,
    read_point_counts: PointCountReader,
    report: CheckReport,
) -> None:
    point_counts, applied_sequence = read_point_counts()
    point_counts = [
        counts for counts in point_counts if collection_id in (None, counts.tenant.collection_id)
    ]
    report.point_count = sum(counts.visible_count for counts in point_counts)
    with catalog.read() as db:
        filters = (
            [] if collection_id is None else [tables.index_entries.c.collection_id == collection_id]
        )
        entries = index_entries.list_entries(db, *filters)
        pending = {
            (entry.collection_id, entry.file_id)
            for entry in journal.list_entries_after(db, applied_sequence)
        }
    inconsistent = {
        (entry.collection_id, entry.file_id) for entry in plan_repairs(point_counts, entries, 0)
    }
    for scanned_id, file_id in sorted(inconsistent - pending):
        if (scanned_id, journal.ANY) not in pending:
            report.problems.append(
                f"File {file_id} of {scanned_id}: its points and the catalog differ."
            )
