"""Identity authorizes these routes, because it also audits denied requests."""

from typing import Annotated

from fastapi import Depends

from pkb.identity.v1 import accounts_pb2
from pkb_gateway.http.authentication import CurrentUser, Token


async def _get_actor(token: Token, _: CurrentUser) -> accounts_pb2.Actor:
    return accounts_pb2.Actor(token=token)


Actor = Annotated[accounts_pb2.Actor, Depends(_get_actor)]
