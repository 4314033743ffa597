"""Chapters and reading progress. Offsets are in UTF-16 code units of the original text."""

from collections.abc import AsyncIterator
from typing import Annotated

import orjson
from fastapi import Path, Query
from fastapi.responses import StreamingResponse
from pydantic import Field

from pkb.study.v1 import books_pb2 as pb
from pkb_gateway.backends import Books
from pkb_gateway.http.authentication import CurrentUser, Writer
from pkb_gateway.http.routers import create_v1_router
from pkb_gateway.routes.study.fields import (
    MAX_OFFSET,
    JobStatus,
    Offset,
    Title,
    create_ref,
    read_stream,
)
from pkb_gateway.routes.study.job_errors import WithJobError
from pkb_gateway.routes.study.vocabulary import Mark
from pkb_gateway.schemas.base import NullableString, RequestModel, ResponseModel, Success

router = create_v1_router("reading")


class NewTitle(RequestModel):
    title: Title


class ReadRange(RequestModel):
    start: Offset
    end: Offset


class Position(RequestModel):
    offset: Offset
    read_ranges: Annotated[
        list[ReadRange] | None,
        Field(max_length=10_000, description="What was read. By default, all before `offset`."),
    ] = None
    is_glance: Annotated[
        bool, Field(description="Keep the chapter's current page and the book's current chapter.")
    ] = False


class PageEnd(RequestModel):
    know_the_rest: Annotated[bool, Field(description="Save its new words as known.")] = False


class Chapter(WithJobError):
    id: str
    book_id: str
    title: str
    job_id: str
    status: JobStatus
    previous_chapter_id: NullableString
    next_chapter_id: NullableString
    sha256: Annotated[str, Field(description="Of the original text in UTF-8.")]
    word_count: int
    words_read: int
    finished_at: NullableString


class ReadyChapter(Chapter):
    original_text: str


class Token(ResponseModel):
    text: str
    lemma: str
    start: int
    end: int


class TokenList(ResponseModel):
    tokens: list[Token]


class TokenColumns(ResponseModel):
    """Parallel lists, with one item for each token."""

    lemmas: list[str]
    starts: list[int]
    ends: list[int]


class SourcePage(ResponseModel):
    """The text from offset `start` on comes from this page or slide of the book's file."""

    start: int
    page: int


class ChapterPage(ResponseModel):
    chapter: Chapter
    book_title: str
    number: int
    page_count: int
    start: Annotated[int, Field(description="The offset of `text`.")]
    text: str
    paragraph_starts: list[int]
    tokens: TokenColumns
    marks: Annotated[list[Mark], Field(description="Saved terms whose words are all on the page.")]
    position: Annotated[int, Field(description="Where reading stopped in the chapter.")]
    file_id: NullableString
    source_pages: list[SourcePage]


@router.get("/chapters/{chapter_id}")
async def get_chapter(
    chapter_id: str, user: CurrentUser, books: Books
) -> Success[ReadyChapter | Chapter]:
    chapter = Chapter.model_validate(await books.GetChapter(create_ref(user, chapter_id)))
    if chapter.status == "ready":
        original = await read_stream(books.ReadText(create_ref(user, chapter_id)))
        chapter = ReadyChapter(**dict(chapter), original_text=original.decode())
    return Success[ReadyChapter | Chapter](data=chapter)


@router.patch("/chapters/{chapter_id}")
async def rename_chapter(
    chapter_id: str, body: NewTitle, user: Writer, books: Books
) -> Success[None]:
    await books.RenameChapter(pb.RenameRequest(ref=create_ref(user, chapter_id), title=body.title))
    return Success(data=None)


@router.delete("/chapters/{chapter_id}")
async def delete_chapter(chapter_id: str, user: Writer, books: Books) -> Success[None]:
    await books.DeleteChapter(create_ref(user, chapter_id))
    return Success(data=None)


@router.get("/chapters/{chapter_id}/tokens", response_model=Success[TokenList])
async def get_tokens(
    chapter_id: str, user: CurrentUser, books: Books, start: Offset = 0, end: Offset = MAX_OFFSET
) -> StreamingResponse:
    """The words that start at `start` or after, and before `end`."""
    request = pb.ReadTokensRequest(chapter=create_ref(user, chapter_id), start=start, end=end)
    batches = aiter(books.ReadTokens(request))
    # Awaited here, so that an RPC error can still set the HTTP status.
    first_batch = await anext(batches, None)
    return StreamingResponse(
        _stream_tokens_json(first_batch, batches), media_type="application/json"
    )


async def _stream_tokens_json(
    batch: pb.Tokens | None, remaining_batches: AsyncIterator[pb.Tokens]
) -> AsyncIterator[bytes]:
    yield b'{"code":200,"data":{"tokens":['
    separator = b""
    while batch is not None:
        rows = zip(batch.texts, batch.lemmas, batch.starts, batch.ends, strict=True)
        if tokens := [{"text": t, "lemma": m, "start": s, "end": e} for t, m, s, e in rows]:
            yield separator + orjson.dumps(tokens)[1:-1]
            separator = b","
        batch = await anext(remaining_batches, None)
    yield b"]}}"


@router.get("/chapters/{chapter_id}/page")
async def get_chapter_page(
    chapter_id: str,
    user: CurrentUser,
    books: Books,
    number: Annotated[int, Query(ge=0, le=MAX_OFFSET, description="Starts at 1.")] = 0,
    at: Annotated[int, Query(ge=-1, le=MAX_OFFSET, description="An offset on the page.")] = -1,
) -> Success[ChapterPage]:
    """Everything needed to display a page. With neither parameter, the last page read."""
    request = pb.GetPageRequest(chapter=create_ref(user, chapter_id))
    if number:
        request.number = number
    elif at >= 0:
        request.offset = at
    return Success(data=ChapterPage.model_validate(await books.GetPage(request)))


@router.put("/chapters/{chapter_id}/position")
async def set_position(
    chapter_id: str, body: Position, user: Writer, books: Books
) -> Success[None]:
    """The words in `readRanges` on the page of `offset` count as read, once."""
    if body.read_ranges is None:
        body.read_ranges = [ReadRange(start=0, end=body.offset)]
    await books.SetPosition(
        pb.SetPositionRequest(chapter=create_ref(user, chapter_id), **body.model_dump())
    )
    return Success(data=None)


@router.post("/chapters/{chapter_id}/pages/{number}/finish")
async def finish_page(
    chapter_id: str,
    number: Annotated[int, Path(ge=1, le=MAX_OFFSET)],
    body: PageEnd,
    user: Writer,
    books: Books,
) -> Success[None]:
    """Its words count as read, once. The last page finishes the chapter."""
    chapter, know = create_ref(user, chapter_id), body.know_the_rest
    await books.FinishPage(pb.FinishPageRequest(chapter=chapter, number=number, know_the_rest=know))
    return Success(data=None)
