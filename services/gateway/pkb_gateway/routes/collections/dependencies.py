"""Identity authorizes the changes to a collection, because it also audits denied requests."""

from typing import Annotated

from fastapi import APIRouter, Depends

from pkb.identity.v1 import accounts_pb2, collections_pb2
from pkb_gateway.http.authentication import AnyUser, AuthenticatedRoute, Token
from pkb_gateway.http.routers import COLLECTIONS_PREFIX, describe_error_responses
from pkb_gateway.schemas.base import ErrorResponse


def create_collections_router() -> APIRouter:
    return APIRouter(
        prefix=COLLECTIONS_PREFIX,
        route_class=AuthenticatedRoute,
        tags=["collections"],
        responses=describe_error_responses(ErrorResponse),
    )


async def _get_actor(token: Token, _: AnyUser) -> accounts_pb2.Actor:
    return accounts_pb2.Actor(token=token)


Actor = Annotated[accounts_pb2.Actor, Depends(_get_actor)]


async def _get_collection_ref(collection_id: str, actor: Actor) -> collections_pb2.CollectionRef:
    return collections_pb2.CollectionRef(actor=actor, collection_id=collection_id)


CollectionRef = Annotated[collections_pb2.CollectionRef, Depends(_get_collection_ref)]
