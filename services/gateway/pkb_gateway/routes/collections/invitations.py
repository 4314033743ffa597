"""Invitations to a collection."""

from fastapi import Request
from pydantic import Field

from pkb.identity.v1 import collections_pb2 as pb
from pkb_gateway.backends import Collections
from pkb_gateway.http.base_url import get_base_url
from pkb_gateway.routes.collections.dependencies import (
    Actor,
    CollectionRef,
    create_collections_router,
)
from pkb_gateway.schemas.collections import (
    Collection,
    CollectionRequest,
    CollectionResponse,
    InvitedRole,
    ItemList,
)

router = create_collections_router()


class InvitationRequest(CollectionRequest):
    role: InvitedRole
    expires_in_days: int = Field(30, ge=1, le=365)


class InvitationCode(CollectionRequest):
    code: str = Field(max_length=1000)


class Invitation(CollectionResponse):
    id: str
    role: InvitedRole
    created_at: str
    expires_at: str


class NewInvitation(Invitation):
    code: str
    url: str = Field(description="Opens the web app's page that joins with `code`.")


@router.post("/join")
async def join_collection(
    body: InvitationCode, actor: Actor, collections: Collections
) -> Collection:
    """A member keeps their role, unless the invitation has a higher one."""
    request = pb.JoinRequest(actor=actor, code=body.code)
    return Collection.model_validate(await collections.JoinCollection(request))


@router.post("/{collection_id}/invitations", status_code=201)
async def create_invitation(
    request: Request, body: InvitationRequest, collection: CollectionRef, collections: Collections
) -> NewInvitation:
    """For the owner. `code` serves any number of members, and is never shown again."""
    invitation = await collections.CreateInvitation(
        pb.CreateInvitationRequest(collection=collection, **body.model_dump())
    )
    return NewInvitation(
        **Invitation.model_validate(invitation).model_dump(),
        code=invitation.code,
        url=f"{get_base_url(request)}/app/#/join/{invitation.code}",
    )


@router.get("/{collection_id}/invitations")
async def list_invitations(
    collection: CollectionRef, collections: Collections
) -> ItemList[Invitation]:
    """For the owner. Those that have not expired, newest first."""
    return ItemList[Invitation].model_validate(await collections.ListInvitations(collection))


@router.delete("/{collection_id}/invitations/{invitation_id}", status_code=204)
async def revoke_invitation(
    invitation_id: str, collection: CollectionRef, collections: Collections
) -> None:
    """For the owner. Those who have joined stay members."""
    await collections.RevokeInvitation(
        pb.InvitationRef(collection=collection, invitation_id=invitation_id)
    )
