"""Books, and the jobs that prepare them."""

from typing import Annotated, Any, Literal

from fastapi import Response
from pydantic import BeforeValidator, Field

from pkb.common.settings import MIB
from pkb.identity.v1.identity_pb2 import Caller
from pkb.study.v1 import books_pb2 as pb
from pkb_gateway.backends import Books
from pkb_gateway.http.authentication import CurrentUser, Writer
from pkb_gateway.http.authorization import FileAuthorizer
from pkb_gateway.http.routers import create_v1_router
from pkb_gateway.routes.study.chapters import Chapter, NewTitle
from pkb_gateway.routes.study.fields import Id, JobStatus, RequestId, Title, create_ref
from pkb_gateway.routes.study.job_errors import WithJobError
from pkb_gateway.schemas.base import NullableString, RequestModel, ResponseModel, Success

router = create_v1_router("reading")

# JSON escapes can take six bytes for each byte of the text's 4 MiB.
_MAX_CHAPTER_BODY_BYTES = 25 * MIB


class NewChapter(RequestModel):
    request_id: RequestId
    title: Title
    text: Annotated[str, Field(min_length=1, description="At most 4 MiB in UTF-8.")]


class NewBook(NewChapter):
    language: Literal["en"] | None = None


class FileToRead(RequestModel):
    file_id: Id


class AcceptedText(ResponseModel):
    book_id: str
    chapter_id: Annotated[
        NullableString, Field(description="Null for a file, whose job adds chapters.")
    ]
    job_id: str
    duplicate: bool


class Job(WithJobError):
    id: str
    book_id: str
    chapter_id: NullableString
    status: JobStatus
    attempts: int
    progress: float


class ChapterCounts(ResponseModel):
    pending: int
    processing: int
    ready: int
    failed: int


class BookSummary(ResponseModel):
    id: str
    title: str
    language: Literal["en"] = "en"
    file_id: NullableString
    job: Annotated[
        Job | None,
        BeforeValidator(lambda job: job if job.id else None),
        Field(description="Only for a book created from a file."),
    ]
    created_at: str
    read_at: NullableString
    current_chapter_id: NullableString
    chapter_count: int
    chapter_counts: ChapterCounts
    finished_count: int
    word_count: int
    words_read: int


class ListedChapter(Chapter):
    known_count: Annotated[int, Field(description="Its running words that are known or ignored.")]
    learning_count: int


class Book(BookSummary):
    chapters: list[ListedChapter]


class BookList(ResponseModel):
    items: list[BookSummary]
    total: int


_DUPLICATE_RESPONSE: dict[int | str, dict[str, Any]] = {
    200: {"model": Success[AcceptedText], "description": "A repeated request: the first result."}
}


def _create_response(result: pb.CreationResult, response: Response) -> Success[AcceptedText]:
    if result.duplicate:
        response.status_code = 200
    return Success(data=AcceptedText.model_validate(result))


def _create_chapter_request(
    body: NewChapter, user: Caller, book_id: str | None = None
) -> pb.CreateChapterRequest:
    return pb.CreateChapterRequest(
        owner_id=user.user_id,
        collection_ids=user.readable_collection_ids,
        request_id=body.request_id,
        title=body.title,
        text=body.text.encode(),
        book_id=book_id,
    )


@router.post(
    "/books", status_code=201, responses=_DUPLICATE_RESPONSE, max_body_size=_MAX_CHAPTER_BODY_BYTES
)
async def paste_book(
    body: NewBook, user: Writer, books: Books, response: Response
) -> Success[AcceptedText]:
    return _create_response(
        await books.CreateChapter(_create_chapter_request(body, user)), response
    )


@router.post(
    "/books/{book_id}/chapters",
    status_code=201,
    responses=_DUPLICATE_RESPONSE,
    max_body_size=_MAX_CHAPTER_BODY_BYTES,
)
async def append_chapter(
    book_id: str, body: NewChapter, user: Writer, books: Books, response: Response
) -> Success[AcceptedText]:
    return _create_response(
        await books.CreateChapter(_create_chapter_request(body, user, book_id)), response
    )


@router.post("/file-books", status_code=201, responses=_DUPLICATE_RESPONSE)
async def read_file_as_book(
    body: FileToRead, user: Writer, authorize_file: FileAuthorizer, books: Books, response: Response
) -> Success[AcceptedText]:
    """A file of any collection gives one book, which lasts while the caller can read the file."""
    collection = await authorize_file(body.file_id)
    request = pb.CreateBookFromFileRequest(
        file=create_ref(user, body.file_id), collection_id=collection.id
    )
    return _create_response(await books.CreateBookFromFile(request), response)


@router.get("/books")
async def list_books(user: CurrentUser, books: Books) -> Success[BookList]:
    request = pb.ListBooksRequest(
        owner_id=user.user_id, collection_ids=user.readable_collection_ids
    )
    response = await books.ListBooks(request)
    items = [BookSummary.model_validate(book) for book in response.items]
    return Success(data=BookList(items=items, total=len(items)))


@router.get("/books/{book_id}")
async def get_book(book_id: str, user: CurrentUser, books: Books) -> Success[Book]:
    return Success(data=Book.model_validate(await books.GetBook(create_ref(user, book_id))))


@router.patch("/books/{book_id}")
async def rename_book(book_id: str, body: NewTitle, user: Writer, books: Books) -> Success[None]:
    await books.RenameBook(pb.RenameRequest(ref=create_ref(user, book_id), title=body.title))
    return Success(data=None)


@router.delete("/books/{book_id}")
async def delete_book(book_id: str, user: Writer, books: Books) -> Success[None]:
    """Saved terms and their sentences are kept."""
    await books.DeleteBook(create_ref(user, book_id))
    return Success(data=None)


@router.get("/jobs/{job_id}")
async def get_job(job_id: str, user: CurrentUser, books: Books) -> Success[Job]:
    return Success(data=Job.model_validate(await books.GetJob(create_ref(user, job_id))))


@router.post("/jobs/{job_id}/retry")
async def retry_job(
    job_id: str, user: Writer, books: Books, empty: RequestModel | None = None
) -> Success[Job]:
    """Only for a failed job. Its attempt count is reset to 0."""
    return Success(data=Job.model_validate(await books.RetryJob(create_ref(user, job_id))))
