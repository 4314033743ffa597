"""A file's content: the original, a preview, a page image, its Markdown, or its passages."""

import asyncio
import re
from collections.abc import AsyncIterable, AsyncIterator
from typing import Annotated, Any
from urllib.parse import quote

import orjson
from fastapi import Path, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from pkb.common.search_limits import MAX_QUERY_CHARACTERS
from pkb.identity.v1.identity_pb2 import (
    AuthorizeRequest,
    Collection,
    IssueTicketRequest,
    TicketClaim,
)
from pkb.ingest.v1 import ingest_pb2 as pb
from pkb.passage.v1 import passage_pb2
from pkb_gateway.backends import Identity, Ingest
from pkb_gateway.http.authentication import OptionalToken, Token, require_token
from pkb_gateway.http.authorization import ReadableCollection, authorize_request
from pkb_gateway.http.concurrency import DOWNLOADS, close_after_response, use_limit
from pkb_gateway.http.ranges import parse_byte_range
from pkb_gateway.http.routers import create_knowledge_base_router, format_knowledge_base_prefix
from pkb_gateway.schemas.passages import Evidence, Locator, serialize_evidence, serialize_locator
from pkb_gateway.schemas.search import TextRange

router = create_knowledge_base_router()

_PRIVATE_HEADERS = {
    "Vary": "Authorization",
    "Content-Security-Policy": "sandbox",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_BINARY_RESPONSE: dict[str, Any] = {"content": {"*/*": {}}}
_BINARY_ROUTE_OPTIONS: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: _BINARY_RESPONSE},
    "dependencies": [use_limit(DOWNLOADS)],
}
_ORIGINAL_ROUTE_OPTIONS: dict[str, Any] = _BINARY_ROUTE_OPTIONS | {
    "responses": {200: _BINARY_RESPONSE, 206: _BINARY_RESPONSE, 304: {}}
}
_MAX_PAGE_NUMBER = 2**31 - 1
_SECTIONS_PER_CALL = 5000


class PageWord(BaseModel):
    text: str = Field(description="With the space or line break that follows it.")
    bbox: list[float] = Field(description="Left, top, right, bottom, in 0..1.")


class PageText(BaseModel):
    words: list[PageWord]


class Ticket(BaseModel):
    """`url` is relative to the server's base URL, as every route is."""

    url: str
    expires_at: str


class Passage(BaseModel):
    chunk_id: str
    ordinal: int
    content: str
    section: str | None
    role: str
    location: Locator
    evidence: list[Evidence]
    highlights: list[TextRange] = Field(description="The parts of `content` that match `q`.")
    header_lines: list[int] = Field(description="The 0-based lines that are a table's header.")
    line_numbers: list[int] = Field(
        description="Each line's line or row number in the file, or 0. Empty if none has one."
    )


class Passages(BaseModel):
    file_id: str
    chunk_count: int
    passages: list[Passage]


class Section(BaseModel):
    id: str
    title: str
    level: int
    location: Locator


class Outline(BaseModel):
    page_count: int | None = Field(description="Pages or slides; null if the file has neither.")
    sections: list[Section]


@router.get("/files/{file_id}/content", **_ORIGINAL_ROUTE_OPTIONS)
@router.head("/files/{file_id}/content", include_in_schema=False)
async def get_content(
    file_id: str, request: Request, collection: ReadableCollection, ingest: Ingest
) -> Response:
    """The original file, for inline display. Supports `HEAD` and a single `Range`."""
    return await _stream_original(request, ingest, collection, file_id, "inline")


@router.get("/files/{file_id}/download", **_ORIGINAL_ROUTE_OPTIONS)
@router.head("/files/{file_id}/download", include_in_schema=False)
async def download(
    file_id: str,
    request: Request,
    token: OptionalToken,
    identity: Identity,
    ingest: Ingest,
    ticket: Annotated[str, Query(description="Replaces the bearer token.")] = "",
) -> Response:
    """The original file, as an attachment. Supports `HEAD` and a single `Range`."""
    if ticket:
        query = AuthorizeRequest(ticket=TicketClaim(ticket=ticket, subject=file_id))
    else:
        query = AuthorizeRequest(token=require_token(token))
    (collection,) = (await authorize_request(request, identity, query)).collections
    response = await _stream_original(request, ingest, collection, file_id, "attachment")
    if ticket:  # A cached response would outlive the ticket.
        response.headers["Cache-Control"] = "private, no-store"
    return response


@router.post("/files/{file_id}/ticket")
async def create_ticket(
    file_id: str,
    request: Request,
    collection: ReadableCollection,
    token: Token,
    identity: Identity,
    ingest: Ingest,
) -> Ticket:
    """A download URL for a browser, valid for 60 seconds."""
    file = await ingest.GetFile(pb.FileRef(collection_id=collection.id, file_id=file_id))
    issued = await identity.IssueTicket(IssueTicketRequest(token=token, subject=file.id))
    prefix = format_knowledge_base_prefix(request)
    url = f"{prefix}/files/{file.id}/download?ticket={quote(issued.ticket, safe='')}"
    return Ticket(url=url, expires_at=issued.expires_at)


@router.get("/files/{file_id}/preview", **_BINARY_ROUTE_OPTIONS)
async def get_preview(
    file_id: str, request: Request, collection: ReadableCollection, ingest: Ingest
) -> Response:
    """A thumbnail, the start of the text, or with LibreOffice an Office file as PDF."""
    ref = pb.FileRef(collection_id=collection.id, file_id=file_id)
    return await _stream_preview(request, collection, ingest.ReadPreview(ref))


@router.get("/files/{file_id}/pages/{page}", **_BINARY_ROUTE_OPTIONS)
async def get_page(
    file_id: str,
    page: Annotated[int, Path()],
    request: Request,
    collection: ReadableCollection,
    ingest: Ingest,
) -> Response:
    """A PDF's page, or with LibreOffice a slide, as an image. `X-Page-Count` counts them."""
    ref = pb.FileRef(collection_id=collection.id, file_id=file_id)
    number = min(max(page, 0), _MAX_PAGE_NUMBER)
    return await _stream_preview(
        request, collection, ingest.ReadPage(pb.ReadPageRequest(file=ref, page=number))
    )


@router.get("/files/{file_id}/pages/{page}/text", response_model=PageText)
async def get_page_text(
    file_id: str, page: Annotated[int, Path()], collection: ReadableCollection, ingest: Ingest
) -> Response:
    """The words of a PDF's page, with their boxes. A scan or another type of file has none."""
    ref = pb.FileRef(collection_id=collection.id, file_id=file_id)
    number = min(max(page, 0), _MAX_PAGE_NUMBER)
    page_text = await ingest.ReadPageText(pb.ReadPageRequest(file=ref, page=number))
    words = [
        {"text": word.text, "bbox": [round(edge, 4) for edge in word.bbox]}
        for word in page_text.words
    ]
    body = orjson.dumps({"words": words})
    return Response(body, media_type="application/json", headers=_PRIVATE_HEADERS)


@router.get("/files/{file_id}/markdown", **_BINARY_ROUTE_OPTIONS)
async def get_markdown(
    file_id: str,
    request: Request,
    collection: ReadableCollection,
    ingest: Ingest,
    pages: Annotated[str, Query(description="Pages or slides, such as 3-5 or 1,4-6.")] = "",
    section: Annotated[str, Query(description="A section's id in the outline.")] = "",
) -> Response:
    """The parsed document, or a part of it, as `text/markdown`."""
    ref = pb.FileRef(collection_id=collection.id, file_id=file_id)
    response = await _stream_preview(
        request,
        collection,
        ingest.ReadMarkdown(pb.MarkdownRequest(file=ref, pages=pages, section=section)),
    )
    # Recognized images and a re-parse change the text under the same file id.
    response.headers["Cache-Control"] = "private, no-cache"
    return response


@router.get("/files/{file_id}/outline", response_model=Outline)
async def get_outline(file_id: str, collection: ReadableCollection, ingest: Ingest) -> Response:
    """The document's sections, in reading order."""
    ref = pb.FileRef(collection_id=collection.id, file_id=file_id)
    sections: list[dict[str, Any]] = []
    while True:
        outline = await ingest.GetOutline(
            pb.OutlineRequest(file=ref, offset=len(sections), limit=_SECTIONS_PER_CALL)
        )
        sections += (
            {
                "id": section.id,
                "title": section.title,
                "level": section.level,
                "location": serialize_locator(section.location),
            }
            for section in outline.sections
        )
        if not outline.next_offset:
            body = {"page_count": outline.page_count or None, "sections": sections}
            return Response(orjson.dumps(body), media_type="application/json")


@router.get("/files/{file_id}/passages", response_model=Passages, response_model_exclude_unset=True)
async def get_passages(
    file_id: str,
    collection: ReadableCollection,
    ingest: Ingest,
    around: Annotated[str | None, Query(description="A chunk id.")] = None,
    page: Annotated[int | None, Query(ge=1, le=_MAX_PAGE_NUMBER, description="Or a slide.")] = None,
    before: Annotated[int, Query(ge=0, le=20)] = 2,
    after: Annotated[int, Query(ge=0, le=20)] = 2,
    q: Annotated[str, Query(max_length=MAX_QUERY_CHARACTERS, description="To highlight.")] = "",
) -> dict[str, Any]:
    """A passage and its neighbours: that of `around`, the first on `page`, or the file's first."""
    request = pb.NeighboursRequest(
        file=pb.FileRef(collection_id=collection.id, file_id=file_id),
        chunk_id=around or None,
        page=None if around else page,
        before=before,
        after=after,
    )
    response = await ingest.GetNeighbours(request)
    passages = [_serialize_passage(passage) for passage in response.passages]
    if q:
        await asyncio.to_thread(_add_highlights, passages, q)
    return {"file_id": file_id, "chunk_count": response.chunk_count, "passages": passages}


def _serialize_passage(passage: passage_pb2.Passage) -> dict[str, Any]:
    chunk = passage.chunk
    return {
        "chunk_id": passage.chunk_id,
        "ordinal": passage.ordinal,
        "content": chunk.content,
        "section": " / ".join(chunk.section_path) or None,
        "role": chunk.role,
        "location": serialize_locator(chunk.evidence[0].locators[0]),
        "evidence": [serialize_evidence(evidence) for evidence in chunk.evidence],
        "highlights": [],
        "header_lines": list(chunk.header_lines),
        "line_numbers": list(chunk.line_numbers),
    }


def _add_highlights(passages: list[dict[str, Any]], query: str) -> None:
    # Imported on first use, because these modules load the stemmer and the script converter.
    from pkb.common.text.matching import ParsedQuery, find_highlights
    from pkb.common.text.tokenization import TokenizedText

    parsed_query = ParsedQuery(query)
    for passage in passages:
        ranges = find_highlights(parsed_query, TokenizedText(passage["content"]))
        passage["highlights"] = [{"start": start, "end": end} for start, end in ranges]


def _create_headers(collection: Collection) -> dict[str, str]:
    # A browser's cache must not outlast a membership.
    freshness = "no-cache" if collection.kind == "shared" else "max-age=300"
    return _PRIVATE_HEADERS | {"Cache-Control": f"private, {freshness}"}


async def _stream_original(
    request: Request, ingest: Ingest, collection: Collection, file_id: str, disposition: str
) -> Response:
    ref = pb.FileRef(collection_id=collection.id, file_id=file_id)
    file = await ingest.GetFile(ref)
    etag = f'"{file.sha256}"'
    headers = _create_headers(collection) | {"ETag": etag, "Accept-Ranges": "bytes"}
    if request.headers.get("if-none-match") == etag:
        return Response(status_code=304, headers=headers)
    status, byte_range = 200, range(file.size_bytes)
    if "range" in request.headers and request.headers.get("if-range", etag) == etag:
        range_header = ",".join(request.headers.getlist("range"))
        status, byte_range = 206, parse_byte_range(range_header, file.size_bytes)
        headers["Content-Range"] = f"bytes {byte_range[0]}-{byte_range[-1]}/{file.size_bytes}"
    ascii_filename = re.sub(r"[^A-Za-z0-9 ._()-]", "_", file.filename)
    encoded_filename = quote(file.filename, safe="")
    headers |= {
        "Content-Type": file.media_type,
        "Content-Length": str(len(byte_range)),
        "Content-Disposition": (
            f"{disposition}; filename=\"{ascii_filename}\"; filename*=UTF-8''{encoded_filename}"
        ),
    }
    if request.method == "HEAD":
        return Response(status_code=status, headers=headers)
    read_request = pb.ReadOriginalRequest(file=ref, offset=byte_range.start, length=len(byte_range))
    _, body = await _start_stream(request, ingest.ReadOriginal(read_request))
    return StreamingResponse(body, status, headers)


async def _stream_preview(
    request: Request, collection: Collection, byte_chunks: AsyncIterable[pb.ByteChunk]
) -> Response:
    first_chunk, body = await _start_stream(request, byte_chunks)
    headers = _create_headers(collection) | {
        "Content-Type": first_chunk.media_type,
        "Content-Disposition": "inline",
    }
    if first_chunk.page_count:
        headers["X-Page-Count"] = str(first_chunk.page_count)
    return StreamingResponse(body, headers=headers)


async def _start_stream(
    request: Request, byte_chunks: AsyncIterable[pb.ByteChunk]
) -> tuple[pb.ByteChunk, AsyncIterator[bytes]]:
    """Await the first message, so that an RPC error can still set the HTTP status."""
    stream = aiter(byte_chunks)
    close_after_response(request, stream)
    first_chunk = await anext(stream)

    async def iterate_body() -> AsyncIterator[bytes]:
        yield first_chunk.data
        async for byte_chunk in stream:
            yield byte_chunk.data

    return first_chunk, iterate_body()
