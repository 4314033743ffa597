"""The word lists that a collection's owner offers to its members."""

from typing import Annotated

from fastapi import Query, Request
from pydantic import Field

from pkb.identity.v1.identity_pb2 import Action, AuthorizeRequest
from pkb.study.v1 import word_lists_pb2 as pb
from pkb_gateway.backends import Identity, WordLists
from pkb_gateway.http.authentication import Token, Writer
from pkb_gateway.http.authorization import OwnedCollection, ReadableCollection
from pkb_gateway.http.file_bodies import FILE_BODY
from pkb_gateway.routes.collections.dependencies import create_collections_router
from pkb_gateway.schemas.base import WITHOUT_NUL, NullableString
from pkb_gateway.schemas.collections import CollectionResponse, ItemList

router = create_collections_router()


class WordListSummary(CollectionResponse):
    id: str
    name: str
    word_count: int
    created_at: str


class ListedWord(CollectionResponse):
    word: str
    meaning: str
    sentence: str


class WordList(WordListSummary):
    words: list[ListedWord]


class WordListImport(CollectionResponse):
    import_id: Annotated[NullableString, Field(description="Null if nothing was added.")]
    added: int
    already_saved: int


@router.get("/{collection_id}/word-lists")
async def list_word_lists(
    collection_id: str, collection: ReadableCollection, word_lists: WordLists
) -> ItemList[WordListSummary]:
    """Newest first."""
    response = await word_lists.ListWordLists(pb.ListWordListsRequest(collection_id=collection.id))
    return ItemList[WordListSummary].model_validate(response)


@router.post("/{collection_id}/word-lists", status_code=201, openapi_extra=FILE_BODY)
async def create_word_list(
    request: Request,
    collection_id: str,
    name: Annotated[str, Query(min_length=1, max_length=200, pattern=WITHOUT_NUL)],
    collection: OwnedCollection,
    token: Token,
    identity: Identity,
    word_lists: WordLists,
) -> WordListSummary:
    """For the owner. The body is CSV, or one word a line."""
    file = await request.body()
    # The collection may have been deleted or transferred while the body arrived.
    await identity.Authorize(
        AuthorizeRequest(token=token, collection_ids=[collection.id], action=Action.ACTION_MANAGE)
    )
    response = await word_lists.CreateWordList(
        pb.CreateWordListRequest(collection_id=collection.id, name=name, file=file)
    )
    return WordListSummary.model_validate(response)


@router.get("/{collection_id}/word-lists/{list_id}")
async def get_word_list(
    collection_id: str, list_id: str, collection: ReadableCollection, word_lists: WordLists
) -> WordList:
    ref = pb.WordListRef(collection_id=collection.id, id=list_id)
    return WordList.model_validate(await word_lists.GetWordList(ref))


@router.delete("/{collection_id}/word-lists/{list_id}", status_code=204)
async def delete_word_list(
    collection_id: str, list_id: str, collection: OwnedCollection, word_lists: WordLists
) -> None:
    """For the owner. Members keep the words that they imported."""
    await word_lists.DeleteWordList(pb.WordListRef(collection_id=collection.id, id=list_id))


@router.post("/{collection_id}/word-lists/{list_id}/import")
async def import_word_list(
    collection_id: str,
    list_id: str,
    collection: ReadableCollection,
    user: Writer,
    word_lists: WordLists,
) -> WordListImport:
    """Adds the words to the caller's vocabulary. Words already saved are left as they are."""
    ref = pb.WordListRef(collection_id=collection.id, id=list_id)
    request = pb.ImportWordListRequest(word_list=ref, owner_id=user.user_id)
    return WordListImport.model_validate(await word_lists.ImportWordList(request))
