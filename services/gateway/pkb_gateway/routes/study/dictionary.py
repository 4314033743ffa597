"""The dictionaries that all users share."""

from collections.abc import AsyncIterator
from typing import Annotated, Literal

from fastapi import Request
from google.protobuf.empty_pb2 import Empty
from pydantic import Field

from pkb.common.settings import MIB
from pkb.study.v1 import dictionary_pb2 as pb
from pkb_gateway.backends import Dictionaries
from pkb_gateway.http.authentication import Admin, CurrentUser, Writer
from pkb_gateway.http.file_bodies import FILE_BODY
from pkb_gateway.http.routers import create_v1_router
from pkb_gateway.routes.study.fields import Title, Word
from pkb_gateway.schemas.base import NullableString, ResponseModel, Success

router = create_v1_router("dictionary")


class Sense(ResponseModel):
    definition: str
    examples: list[str]
    synonyms: list[str]


class Entry(ResponseModel):
    source: str
    headword: str
    match: Literal["exact", "lemma"]
    part_of_speech: NullableString
    phonetic: NullableString
    senses: list[Sense]


class Lookup(ResponseModel):
    word: str
    match: Literal["exact", "lemma", "none"]
    entries: list[Entry]


class Dictionary(ResponseModel):
    id: str
    name: str
    entry_count: int
    skipped_count: int
    created_at: str
    has_previous_version: bool


class PreviewRow(ResponseModel):
    row: int
    word: str
    phonetic: str
    meaning: str
    sentence: str
    status: str


class ImportPreview(ResponseModel):
    rows: Annotated[list[PreviewRow], Field(description="The first few valid rows.")]
    row_count: Annotated[int, Field(description="Valid rows; of a dictionary's first 100 only.")]
    skipped: int
    skipped_rows: Annotated[list[int], Field(description="The first few.")]


class DictionaryList(ResponseModel):
    items: list[Dictionary]


@router.get("/dictionary")
async def look_up(word: Word, user: CurrentUser, dictionaries: Dictionaries) -> Success[Lookup]:
    """`exact` if a dictionary has the word as it is, `lemma` if it has only the word's lemma."""
    response = await dictionaries.LookUpWord(pb.LookUpWordRequest(word=word))
    return Success(data=Lookup.model_validate(response))


@router.get("/dictionaries")
async def list_dictionaries(admin: Admin, dictionaries: Dictionaries) -> Success[DictionaryList]:
    response = await dictionaries.ListDictionaries(Empty())
    return Success(data=DictionaryList.model_validate(response))


@router.post("/dictionaries", status_code=201, openapi_extra=FILE_BODY, max_body_size=256 * MIB)
async def import_dictionary(
    name: Title, request: Request, admin: Admin, writer: Writer, dictionaries: Dictionaries
) -> Success[Dictionary]:
    """A CSV file of words and meanings. It replaces the dictionary of that name."""
    body_error: Exception | None = None

    async def iterate_requests() -> AsyncIterator[pb.ImportDictionaryRequest]:
        nonlocal body_error
        yield pb.ImportDictionaryRequest(name=name)
        try:
            async for data in request.stream():
                yield pb.ImportDictionaryRequest(data=data)
        except Exception as error:  # gRPC would swallow it, and cancel this task.
            body_error = error
        else:
            yield pb.ImportDictionaryRequest(commit=Empty())

    try:
        return Success(
            data=Dictionary.model_validate(await dictionaries.ImportDictionary(iterate_requests()))
        )
    except Exception as rpc_error:
        raise body_error or rpc_error from None


@router.post("/dictionaries/preview", openapi_extra=FILE_BODY, max_body_size=16 * MIB)
async def preview_dictionary(
    request: Request, admin: Admin, dictionaries: Dictionaries
) -> Success[ImportPreview]:
    """How a file would be parsed. Its first MiB is sufficient. Nothing is stored."""
    preview_request = pb.PreviewDictionaryRequest(file=await request.body())
    response = await dictionaries.PreviewDictionary(preview_request)
    return Success(data=ImportPreview.model_validate(response))


@router.post("/dictionaries/{dictionary_id}/undo")
async def undo_dictionary_import(
    dictionary_id: str, admin: Admin, writer: Writer, dictionaries: Dictionaries
) -> Success[None]:
    """Deletes the dictionary, and restores the one that it replaced."""
    await dictionaries.UndoDictionaryImport(pb.DictionaryRef(id=dictionary_id))
    return Success(data=None)


@router.delete("/dictionaries/{dictionary_id}")
async def delete_dictionary(
    dictionary_id: str, admin: Admin, writer: Writer, dictionaries: Dictionaries
) -> Success[None]:
    await dictionaries.DeleteDictionary(pb.DictionaryRef(id=dictionary_id))
    return Success(data=None)
