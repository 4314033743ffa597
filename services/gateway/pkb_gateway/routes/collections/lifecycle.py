"""Lists, creates, renames and deletes collections."""

from pydantic import Field

from pkb.identity.v1 import collections_pb2 as pb
from pkb.identity.v1.identity_pb2 import Credential
from pkb_gateway.backends import Collections
from pkb_gateway.http.authorization import ReadableCollection
from pkb_gateway.routes.collections.dependencies import (
    Actor,
    CollectionRef,
    create_collections_router,
)
from pkb_gateway.schemas.collections import Collection, CollectionRequest, ItemList

router = create_collections_router()


class CollectionName(CollectionRequest):
    name: str = Field(max_length=1000, description="1 to 64 characters.")


@router.get("")
async def list_collections(actor: Actor, collections: Collections) -> ItemList[Collection]:
    """The caller's personal collection, their shared ones by name, and the library."""
    response = await collections.ListCollections(Credential(token=actor.token))
    return ItemList[Collection].model_validate(response)


@router.post("", status_code=201)
async def create_collection(
    body: CollectionName, actor: Actor, collections: Collections
) -> Collection:
    """The caller becomes its owner, and its files count against their quota."""
    request = pb.CreateCollectionRequest(actor=actor, name=body.name)
    return Collection.model_validate(await collections.CreateCollection(request))


@router.get("/{collection_id}")
async def get_collection(collection_id: str, collection: ReadableCollection) -> Collection:
    return Collection.model_validate(collection)


@router.patch("/{collection_id}")
async def rename_collection(
    body: CollectionName, collection: CollectionRef, collections: Collections
) -> Collection:
    """For the owner."""
    request = pb.RenameCollectionRequest(collection=collection, name=body.name)
    return Collection.model_validate(await collections.RenameCollection(request))


@router.delete("/{collection_id}", status_code=204)
async def delete_collection(collection: CollectionRef, collections: Collections) -> None:
    """For the owner. Erases its files, and the books and quotations that members made of them."""
    await collections.DeleteCollection(collection)
