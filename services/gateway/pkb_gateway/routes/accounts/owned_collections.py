"""The shared collections that a purge would erase with their owner."""

from pkb.identity.v1.accounts_pb2 import AccountRef
from pkb_gateway.backends import Collections
from pkb_gateway.http.routers import create_v1_router
from pkb_gateway.routes.accounts.actor import Actor
from pkb_gateway.schemas.base import Listing, ResponseModel, Success

router = create_v1_router("accounts")


class OwnedCollection(ResponseModel):
    id: str
    name: str
    member_count: int


@router.get("/accounts/{account_id}/collections")
async def list_owned_collections(
    account_id: str, actor: Actor, collections: Collections
) -> Success[Listing[OwnedCollection]]:
    """The shared collections that a purge of the account would erase. For admins."""
    request = AccountRef(actor=actor, account_id=account_id)
    response = await collections.ListOwnedCollections(request)
    items = [OwnedCollection.model_validate(item) for item in response.items]
    return Success(data=Listing(items=items, total=len(items)))
