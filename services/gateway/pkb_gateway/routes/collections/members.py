"""A collection's members."""

from pkb.identity.v1 import collections_pb2 as pb
from pkb_gateway.backends import Collections
from pkb_gateway.routes.collections.dependencies import CollectionRef, create_collections_router
from pkb_gateway.schemas.base import NullableString
from pkb_gateway.schemas.collections import (
    CollectionRequest,
    CollectionResponse,
    ItemList,
    MemberRole,
)

router = create_collections_router()


class MemberChange(CollectionRequest):
    role: MemberRole


class Member(CollectionResponse):
    user_id: str
    username: str
    display_name: NullableString
    role: MemberRole
    joined_at: str


@router.get("/{collection_id}/members")
async def list_members(collection: CollectionRef, collections: Collections) -> ItemList[Member]:
    """For the owner, who comes first."""
    return ItemList[Member].model_validate(await collections.ListMembers(collection))


@router.patch("/{collection_id}/members/{user_id}")
async def update_member(
    user_id: str, body: MemberChange, collection: CollectionRef, collections: Collections
) -> Member:
    """For the owner. The role `owner` transfers the collection, and makes the caller an editor."""
    member = pb.MemberRef(collection=collection, user_id=user_id)
    request = pb.UpdateMemberRequest(member=member, role=body.role)
    return Member.model_validate(await collections.UpdateMember(request))


@router.delete("/{collection_id}/members/{user_id}", status_code=204)
async def remove_member(user_id: str, collection: CollectionRef, collections: Collections) -> None:
    """For the owner, or that member. Erases the member's books and quotations of its files."""
    await collections.RemoveMember(pb.MemberRef(collection=collection, user_id=user_id))
