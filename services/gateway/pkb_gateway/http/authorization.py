"""Dependencies that ask identity's `Authorize` for access to a collection."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from pkb.common.file_access import hide_collection
from pkb.identity.v1.identity_pb2 import Action, Authorization, AuthorizeRequest, Collection
from pkb.ingest.v1.ingest_pb2 import LocateFileRequest
from pkb_gateway.backends import Identity, Ingest
from pkb_gateway.http.authentication import Token
from pkb_gateway.http.concurrency import acquire_slot


def list_path_collection_ids(request: Request) -> list[str]:
    """Return the collection id in the path of `request`. None means the personal collection."""
    collection_id = request.path_params.get("collection_id")
    return [collection_id] if collection_id else []


async def authorize_request(
    request: Request, identity: Identity, query: AuthorizeRequest
) -> Authorization:
    """Authorize `query` on the collection in the path, and count `request` against its user."""
    query.collection_ids[:] = list_path_collection_ids(request)
    authorization = await identity.Authorize(query)
    await acquire_slot(request, authorization.caller.user_id)
    return authorization


def _create_dependency(action: Action.ValueType) -> Callable[..., Awaitable[Authorization]]:
    async def authorize(request: Request, token: Token, identity: Identity) -> Authorization:
        query = AuthorizeRequest(token=token, action=action)
        return await authorize_request(request, identity, query)

    return authorize


ReadAccess = Annotated[Authorization, Depends(_create_dependency(Action.ACTION_READ))]
WriteAccess = Annotated[Authorization, Depends(_create_dependency(Action.ACTION_WRITE))]
OwnerAccess = Annotated[Authorization, Depends(_create_dependency(Action.ACTION_MANAGE))]


async def _get_readable_collection(access: ReadAccess) -> Collection:
    return access.collections[0]


async def _get_writable_collection(access: WriteAccess) -> Collection:
    return access.collections[0]


async def _get_owned_collection(access: OwnerAccess) -> Collection:
    return access.collections[0]


ReadableCollection = Annotated[Collection, Depends(_get_readable_collection)]
WritableCollection = Annotated[Collection, Depends(_get_writable_collection)]
OwnedCollection = Annotated[Collection, Depends(_get_owned_collection)]


@dataclass(frozen=True)
class FileAccess:
    """Authorizes reading a file whose collection the request does not name."""

    token: str
    identity: Identity
    ingest: Ingest

    async def __call__(self, file_id: str) -> Collection:
        """Return the collection of `file_id`. Raise NOT_FOUND if the caller cannot read it."""
        location = await self.ingest.LocateFile(LocateFileRequest(file_id=file_id))
        query = AuthorizeRequest(token=self.token, collection_ids=[location.collection_id])
        with hide_collection():
            return (await self.identity.Authorize(query)).collections[0]


async def _get_file_access(token: Token, identity: Identity, ingest: Ingest) -> FileAccess:
    return FileAccess(token, identity, ingest)


FileAuthorizer = Annotated[FileAccess, Depends(_get_file_access)]
