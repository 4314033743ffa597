"""A learner's saved words and phrases."""

from typing import Annotated, Literal

from fastapi import Query, Request, Response
from pydantic import Field

from pkb.common.settings import MIB
from pkb.identity.v1.identity_pb2 import Caller
from pkb.study.v1 import vocabulary_pb2 as pb
from pkb.study.v1.study_pb2 import Owner
from pkb_gateway.backends import Vocabulary
from pkb_gateway.http.authentication import CurrentUser, Token, Writer
from pkb_gateway.http.authorization import FileAuthorizer
from pkb_gateway.http.file_bodies import (
    FILE_BODY,
    create_attachment_response,
    describe_file_response,
)
from pkb_gateway.http.routers import create_v1_router
from pkb_gateway.routes.study import fields
from pkb_gateway.routes.study.dictionary import ImportPreview
from pkb_gateway.routes.study.fields import Id, Offset, TermStatus, Word, create_ref
from pkb_gateway.schemas.base import (
    WITHOUT_NUL,
    NullableString,
    RequestModel,
    ResponseModel,
    Success,
)

router = create_v1_router("vocabulary")

Meaning = Annotated[str, Field(max_length=2000, pattern=WITHOUT_NUL)]
SentenceText = Annotated[str, Field(max_length=1000, pattern=WITHOUT_NUL)]
StatusFilter = TermStatus | Literal[""]


class InChapter(RequestModel):
    """The sentence at this offset is kept, if the term has none."""

    chapter_id: Id
    offset: Offset


class InFile(RequestModel):
    """This sentence is kept for as long as the file is."""

    file_id: Id
    sentence: SentenceText


class NewTerm(RequestModel):
    text: Word
    status: TermStatus = "learning"
    meaning: Meaning | None = None
    source: InChapter | InFile | None = None


class TermChange(RequestModel):
    status: TermStatus | None = None
    meaning: Meaning | None = None
    sentence: SentenceText | None = None


class CommonestChoice(RequestModel):
    count: Literal[0, 500, 1000, 2000, 3000, 5000]


class Mark(ResponseModel):
    id: str
    text: str
    family: Annotated[
        str,
        Field(
            description="The lemmas of its words, joined by spaces, or its own spelling "
            "where that distinguishes it from another headword."
        ),
    ]
    status: TermStatus
    meaning: str


class Sentence(ResponseModel):
    """A sentence, split around the term."""

    before: str
    term: str
    after: str


class Term(Mark):
    sentence: Annotated[Sentence | None, fields.OMIT_EMPTY_MESSAGE]
    chapter_id: NullableString
    offset: int
    due_at: NullableString
    created_at: str


class Terms(ResponseModel):
    items: list[Term]
    total: int


class TermImport(ResponseModel):
    id: str
    term_count: Annotated[int, Field(description="The terms that an undo deletes.")]
    created_at: str


class TermImports(ResponseModel):
    items: list[TermImport]


class ImportedTerms(ResponseModel):
    import_id: Annotated[NullableString, Field(description="Null if nothing was added.")]
    added: int
    already_saved: int
    skipped: int
    skipped_rows: Annotated[list[int], Field(description="The first few.")]


class FoundSentence(ResponseModel):
    sentence: Sentence
    file_id: str
    chunk_id: str
    source: str


class FoundSentences(ResponseModel):
    items: list[FoundSentence]


class Level(ResponseModel):
    count: int
    sample: Annotated[list[str], Field(description="Some of its rarest words.")]


class FrequencyList(ResponseModel):
    count: Annotated[int, Field(description="The word families marked as known.")]
    levels: list[Level]


@router.post("/terms")
async def save_term(
    body: NewTerm, user: Writer, authorize_file: FileAuthorizer, vocabulary: Vocabulary
) -> Success[Term]:
    """Adds a word or phrase, or changes the saved one with its spelling. With a `source` and no
    new `meaning`, it changes the saved term of any form of `text`.
    """
    request = pb.SaveTermRequest(
        owner_id=user.user_id,
        text=body.text,
        status=body.status,
        meaning=body.meaning,
        collection_ids=user.readable_collection_ids,
    )
    if isinstance(body.source, InChapter):
        request.in_chapter.CopyFrom(request.InChapter(**body.source.model_dump()))
    elif body.source:
        collection = await authorize_file(body.source.file_id)
        request.in_file.CopyFrom(request.InFile(**body.source.model_dump()))
        request.in_file.collection_id = collection.id
    return Success(data=Term.model_validate(await vocabulary.SaveTerm(request)))


@router.get("/terms")
async def list_terms(
    user: CurrentUser,
    vocabulary: Vocabulary,
    query: Annotated[str, Query(max_length=200, pattern=WITHOUT_NUL)] = "",
    status: StatusFilter = "",
    order: Literal["newest", "alphabet", "due"] = "newest",
    offset: Offset = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> Success[Terms]:
    request = pb.ListTermsRequest(
        owner_id=user.user_id,
        query=query,
        status=status,
        order=order,
        offset=offset,
        limit=limit,
        collection_ids=user.readable_collection_ids,
    )
    return Success(data=Terms.model_validate(await vocabulary.ListTerms(request)))


@router.patch("/terms/{term_id}")
async def edit_term(
    term_id: str, body: TermChange, user: Writer, vocabulary: Vocabulary
) -> Success[Term]:
    request = pb.EditTermRequest(term=create_ref(user, term_id), **body.model_dump())
    return Success(data=Term.model_validate(await vocabulary.EditTerm(request)))


@router.delete("/terms/{term_id}")
async def delete_term(term_id: str, user: Writer, vocabulary: Vocabulary) -> Success[None]:
    await vocabulary.DeleteTerm(create_ref(user, term_id))
    return Success(data=None)


@router.post("/terms/{term_id}/restore")
async def restore_term(term_id: str, user: Writer, vocabulary: Vocabulary) -> Success[Term]:
    """Undoes a delete of the last hour, with the term's meaning, sentence and review schedule."""
    return Success(
        data=Term.model_validate(await vocabulary.RestoreTerm(create_ref(user, term_id)))
    )


@router.post("/vocabulary/import", openapi_extra=FILE_BODY, max_body_size=16 * MIB)
async def import_terms(
    request: Request, user: Writer, vocabulary: Vocabulary, status: TermStatus = "learning"
) -> Success[ImportedTerms]:
    """A word list, as CSV or one word a line. Words already saved are left as they are."""
    import_request = pb.ImportTermsRequest(
        owner_id=user.user_id, file=await request.body(), status=status
    )
    return Success(data=ImportedTerms.model_validate(await vocabulary.ImportTerms(import_request)))


@router.post("/vocabulary/import/preview", openapi_extra=FILE_BODY, max_body_size=16 * MIB)
async def preview_terms(
    request: Request, user: CurrentUser, vocabulary: Vocabulary, status: TermStatus = "learning"
) -> Success[ImportPreview]:
    """How a word list would be parsed. Nothing is stored."""
    file = await request.body()
    response = await vocabulary.PreviewTerms(pb.ImportTermsRequest(file=file, status=status))
    return Success(data=ImportPreview.model_validate(response))


@router.get("/vocabulary/imports")
async def list_term_imports(user: CurrentUser, vocabulary: Vocabulary) -> Success[TermImports]:
    """The imports that can be undone, newest first."""
    response = await vocabulary.ListImports(Owner(owner_id=user.user_id))
    return Success(data=TermImports.model_validate(response))


@router.post("/vocabulary/imports/{import_id}/undo")
async def undo_term_import(
    import_id: str, user: Writer, vocabulary: Vocabulary
) -> Success[TermImport]:
    """Deletes the terms that the import added, except those edited or reviewed since."""
    response = await vocabulary.UndoImport(create_ref(user, import_id))
    return Success(data=TermImport.model_validate(response))


def _create_export_request(user: Caller, status: str) -> pb.ExportRequest:
    return pb.ExportRequest(
        owner_id=user.user_id, status=status, collection_ids=user.readable_collection_ids
    )


@router.get("/vocabulary/export.csv", responses=describe_file_response(fields.CSV_MEDIA_TYPE))
async def export_csv(
    user: CurrentUser, vocabulary: Vocabulary, status: StatusFilter = ""
) -> Response:
    byte_chunks = vocabulary.ExportCsv(_create_export_request(user, status))
    return create_attachment_response(
        await fields.read_stream(byte_chunks), "vocabulary.csv", fields.CSV_MEDIA_TYPE
    )


@router.get("/vocabulary/export.apkg", responses=describe_file_response(fields.ANKI_MEDIA_TYPE))
async def export_anki(
    user: CurrentUser, vocabulary: Vocabulary, status: StatusFilter = ""
) -> Response:
    byte_chunks = vocabulary.ExportAnki(_create_export_request(user, status))
    return create_attachment_response(
        await fields.read_stream(byte_chunks), "vocabulary.apkg", fields.ANKI_MEDIA_TYPE
    )


@router.get("/vocabulary/commonest")
async def get_commonest(user: CurrentUser, vocabulary: Vocabulary) -> Success[FrequencyList]:
    response = await vocabulary.GetFrequencyList(Owner(owner_id=user.user_id))
    return Success(data=FrequencyList.model_validate(response))


@router.put("/vocabulary/commonest")
async def set_commonest(
    body: CommonestChoice, user: Writer, vocabulary: Vocabulary
) -> Success[FrequencyList]:
    """Marks the `count` most frequent word families as known. A lower count unmarks some."""
    request = pb.SetKnownWordCountRequest(owner_id=user.user_id, count=body.count)
    return Success(data=FrequencyList.model_validate(await vocabulary.SetKnownWordCount(request)))


@router.get("/sentences")
async def find_sentences(
    word: Word, token: Token, vocabulary: Vocabulary
) -> Success[FoundSentences]:
    """Sentences from the caller's own and shared collections, with any form of a word or phrase."""
    response = await vocabulary.FindSentences(pb.FindSentencesRequest(token=token, text=word))
    return Success(data=FoundSentences.model_validate(response))
