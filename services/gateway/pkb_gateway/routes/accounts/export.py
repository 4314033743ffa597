"""A member's download of all their files and study data, as one streamed zip archive."""

import contextlib
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from typing import Any
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from pkb.errors import PkbError, Reason
from pkb.identity.v1.identity_pb2 import Collection, IssueTicketRequest, TicketClaim
from pkb.ingest.v1 import ingest_pb2
from pkb.study.v1.cards_pb2 import CardFilter, Learner
from pkb.study.v1.export_pb2 import ExportUserRequest
from pkb.study.v1.export_pb2_grpc import ExportServiceStub
from pkb.study.v1.vocabulary_pb2 import ExportRequest
from pkb_gateway.backends import AllBackends, Cards, Collections, Identity, Ingest, Vocabulary
from pkb_gateway.http.authentication import CurrentUser, Token
from pkb_gateway.http.concurrency import DOWNLOADS, acquire_slot, close_after_response, use_limit
from pkb_gateway.http.error_handlers import V1_PREFIX
from pkb_gateway.http.file_bodies import describe_file_response
from pkb_gateway.http.routers import create_v1_router, require_enabled
from pkb_gateway.http.zip_stream import ZipStream
from pkb_gateway.schemas.base import ResponseModel, Success

router = create_v1_router("export")

_TICKET_SUBJECT = "account export"
_MEDIA_TYPE = "application/zip"
# Each file with its path in the archive, and its collection's id.
_Originals = list[tuple[list[str], str, ingest_pb2.FileInfo]]


class ExportTicket(ResponseModel):
    """`url` is relative to the server's base URL."""

    url: str
    expires_at: str


@router.post("/me/export/ticket")
async def create_export_ticket(
    user: CurrentUser, token: Token, identity: Identity, backends: AllBackends
) -> Success[ExportTicket]:
    """The URL of your archive, valid for 60 seconds. It requires a session."""
    await require_enabled(backends)
    if not user.is_session:
        raise PkbError(
            Reason.FORBIDDEN,
            "session_required",
            t"An API token may not do this. Log in with a password.",
        )
    issued = await identity.IssueTicket(IssueTicketRequest(token=token, subject=_TICKET_SUBJECT))
    url = f"{V1_PREFIX}/me/export?ticket={quote(issued.ticket, safe='')}"
    return Success(data=ExportTicket(url=url, expires_at=issued.expires_at))


@router.get(
    "/me/export",
    response_class=Response,
    responses=describe_file_response(_MEDIA_TYPE),
    dependencies=[use_limit(DOWNLOADS)],
)
async def export_account(
    request: Request,
    collections: Collections,
    ingest: Ingest,
    vocabulary: Vocabulary,
    cards: Cards,
    backends: AllBackends,
    ticket: str = "",
) -> Response:
    """The originals of the collections that you own, and your study data."""
    claim = TicketClaim(ticket=ticket, subject=_TICKET_SUBJECT)
    readable = (await collections.ListTicketCollections(claim)).items
    user_id = next(item.owner_id for item in readable if item.kind == "personal")
    await acquire_slot(request, user_id)
    originals = await _list_originals(ingest, [it for it in readable if it.owner_id == user_id])
    readable_ids = [it.id for it in readable]
    study_request = ExportUserRequest(owner_id=user_id, collection_ids=readable_ids)
    term_request = ExportRequest(owner_id=user_id, collection_ids=readable_ids)
    card_filter = CardFilter(learner=Learner(owner_id=user_id, collection_ids=readable_ids))
    csv_exports: dict[str, Callable[[], object]] = {
        "vocabulary.csv": lambda: vocabulary.ExportCsv(term_request),
        "cards.csv": lambda: cards.ExportCsv(card_filter),
    }

    async def generate_archive() -> AsyncGenerator[bytes]:
        archive = ZipStream()
        for filename, start_export in csv_exports.items():
            archive.start_entry(["study", filename])
            async with _open_stream(start_export()) as chunks:
                async for chunk in chunks:
                    yield archive.write_data(chunk.data)
        study = backends.get_stub(ExportServiceStub, "study")
        async with _open_stream(study.ExportUser(study_request)) as chunks:
            async for chunk in chunks:
                if chunk.path:
                    archive.start_entry(["study", *chunk.path])
                yield archive.write_data(chunk.data)
        async with _open_stream(_write_originals(archive, ingest, originals)) as parts:
            async for part in parts:
                yield part
        yield archive.finish_archive()

    body = generate_archive()
    close_after_response(request, body)
    headers = {"Content-Disposition": 'attachment; filename="personal-kb.zip"'}
    return StreamingResponse(body, headers=headers, media_type=_MEDIA_TYPE)


def _open_stream(messages: Any) -> contextlib.aclosing[Any]:
    """Leaving the context cancels the RPC, as when the client disconnects."""
    return contextlib.aclosing(aiter(messages))


async def _list_originals(ingest: Ingest, collections: Sequence[Collection]) -> _Originals:
    originals: _Originals = []
    for collection in collections:
        root = ["files"] if collection.kind == "personal" else ["collections", collection.name]
        state = await ingest.GetState(ingest_pb2.StateRequest(collection_id=collection.id))
        originals += (([*root, *it.path.split("/")], collection.id, it) for it in state.files)
    return originals


async def _write_originals(
    archive: ZipStream, ingest: Ingest, originals: _Originals
) -> AsyncIterator[bytes]:
    """Skip a deleted or corrupt file. Any other error aborts the response."""
    missing_paths = []
    for path, collection_id, file in originals:
        ref = ingest_pb2.FileRef(collection_id=collection_id, file_id=file.id)
        read_request = ingest_pb2.ReadOriginalRequest(file=ref, length=file.size_bytes)
        async with _open_stream(ingest.ReadOriginal(read_request)) as chunks:
            try:
                first_chunk = await anext(chunks)
            except PkbError as error:
                if error.error_code == "original_unavailable":
                    missing_paths.append("/".join(path))
                elif error.reason != Reason.NOT_FOUND:
                    raise
                continue
            archive.start_entry(path, file.size_bytes)
            yield archive.write_data(first_chunk.data)
            async for chunk in chunks:
                yield archive.write_data(chunk.data)
    if missing_paths:
        archive.start_entry(["missing-files.txt"])
        yield archive.write_data("".join(f"{path}\n" for path in missing_paths).encode())
