"""Locates the passages of cards in a file, and again in each new version of its document."""

from collections.abc import Generator, Mapping, Sequence

import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb.common.jobs.scheduler import Steps
from pkb.common.jobs.table import Job
from pkb.errors import PkbError, Reason
from pkb.passage.v1.passage_pb2 import Passage
from pkb.study.v1.cards_pb2 import CreateCardRequest, TextAnchor, TextLocation
from pkb.study.v1.study_pb2 import Ref
from pkb_study.cards.anchoring import Match, MatchType, PassageWindow
from pkb_study.sources.ingest_client import IngestClient
from pkb_study.tables import Row, cards, jobs

JOB_KIND = "cards"

# Consecutive windows share this many passages, so that a quote can cross their boundary.
_WINDOW_OVERLAP = 20


def locate_selection(ingest: IngestClient, file: Ref, request: CreateCardRequest) -> TextLocation:
    """Return the location of `request.anchor` in `file`, or raise INVALID."""
    passages = []
    if request.WhichOneof("hint"):
        passages = _read_neighbours(ingest, file, chunk_id=request.chunk_id, page=request.page)
    if request.page:
        passages = [passage for passage in passages if _is_on_page(passage, request.page)]
    match = PassageWindow(passages).find_match(request.anchor)
    if match is None or (match.type != MatchType.EXACT and not request.page):
        (match,) = _run_steps(_search_file(ingest, file, [request.anchor]))
    if match is None:
        raise PkbError(
            Reason.INVALID,
            "card_text_not_found",
            t"The selected text is not in this file's searchable text, which omits page headers "
            t"and footers. Select other text, or select it in the text view.",
        )
    return _create_location(ingest, file, match)


def update_location(database: Database, ingest: IngestClient, card: Row) -> None:
    """Locate `card` again if its file was replaced or parsed again since it was last located."""
    file = Ref(owner_id=card.owner_id, id=card.file_id)
    if (current_id := ingest.resolve_file(file).id) != file.id:
        file.id = current_id
        with database.write() as db:  # Ingest's notification is still pending.
            queue_updates(db, {card.document_id: current_id})
    location = TextLocation.FromString(card.location)
    if location.file_id != file.id or not _read_neighbours(ingest, file, location.chunk_id):
        _run_steps(_relocate_cards(database, ingest, file, [card]))


def queue_updates(db: sa.Connection, current_file_ids: Mapping[str, str]) -> None:
    """Queue a job for each learner with cards of a document that has a new version."""
    query = sa.select(*cards.c["owner_id", "document_id", "file_id"]).distinct()
    rows = db.execute(query.where(cards.c.document_id.in_(list(current_file_ids))))
    outdated = {row[:2] for row in rows if row.file_id != current_file_ids[row.document_id]}
    for owner_id, document_id in outdated:
        update = cards.update().filter_by(owner_id=owner_id, document_id=document_id)
        db.execute(update, {"file_id": current_file_ids[document_id]})
        obsolete = jobs.table.delete().filter_by(owner_id=owner_id, resource_id=document_id)
        db.execute(obsolete.filter_by(kind=JOB_KIND))
        jobs.add(db, owner_id, JOB_KIND, document_id)


def follow_new_version(database: Database, ingest: IngestClient, job: Job) -> Steps:
    """Locate the cards of the document `job.resource_id` in its current version."""
    query = cards.select().filter_by(owner_id=job.owner_id, document_id=job.resource_id)
    with database.read() as db:
        rows = db.execute(query).all()
    if rows := [r for r in rows if TextLocation.FromString(r.location).file_id != r.file_id]:
        file = Ref(owner_id=job.owner_id, id=rows[0].file_id)
        yield from _relocate_cards(database, ingest, file, rows)
    with database.write() as db:
        if jobs.finish(db, job):
            db.execute(jobs.table.delete().filter_by(id=job.id))


def _relocate_cards(
    database: Database, ingest: IngestClient, file: Ref, rows: Sequence[Row]
) -> Generator[None]:
    anchors = [TextAnchor.FromString(row.anchor) for row in rows]
    matches = yield from _search_file(ingest, file, anchors)
    for row, match in zip(rows, matches, strict=True):
        location = TextLocation(file_id=file.id)
        if match and match.type != MatchType.ISOLATED:
            location = _create_location(ingest, file, match)
        # A card that was erased meanwhile has no `document_id`.
        update = cards.update().filter_by(id=row.id, document_id=row.document_id)
        with database.write() as db:
            db.execute(update, {"location": location.SerializeToString()})
        yield None


def _search_file(
    ingest: IngestClient, file: Ref, anchors: Sequence[TextAnchor]
) -> Generator[None, None, list[Match | None]]:
    """Return the best match of each of `anchors`. The file is read once, in bounded memory."""
    matches: list[Match | None] = [None] * len(anchors)
    passages: list[Passage] = []
    for batch in ingest.stream_passages(file):
        passages = [*passages[-_WINDOW_OVERLAP:], *batch]
        window = PassageWindow(passages)
        for index, anchor in enumerate(anchors):
            matches[index] = window.find_match(anchor, matches[index])
            yield None
    return matches


def _run_steps[T](steps: Generator[None, None, T]) -> T:
    while True:
        try:
            next(steps)
        except StopIteration as stop:
            result: T = stop.value
            return result


def _read_neighbours(
    ingest: IngestClient, file: Ref, chunk_id: str, page: int = 0
) -> list[Passage]:
    """Return no passages if `file` does not have `chunk_id` or `page`."""
    try:
        return ingest.read_neighbours(file, chunk_id, page)
    except PkbError as error:
        if error.reason not in (Reason.NOT_FOUND, Reason.INVALID):
            raise
        return []


def _is_on_page(passage: Passage, page: int) -> bool:
    locators = (locator for evidence in passage.chunk.evidence for locator in evidence.locators)
    return any(page == (locator.slide or locator.page) for locator in locators)


def _create_location(ingest: IngestClient, file: Ref, match: Match) -> TextLocation:
    return TextLocation(
        file_id=file.id,
        chunk_id=match.spans[0].chunk_id,
        anchor=match.anchor,
        locators=[locator for span in match.spans for locator in ingest.locate_quote(file, *span)],
    )
