"""The state of a collection, and changes to its files."""

import sys
from typing import Annotated, Any

import orjson
from fastapi import Header, Query, Request, Response
from pydantic import BaseModel, ConfigDict

from pkb.identity.v1.identity_pb2 import Action, AuthorizeRequest
from pkb.ingest.v1 import ingest_pb2 as pb
from pkb_gateway.backends import AllBackends, Identity, Ingest
from pkb_gateway.http.authentication import Token
from pkb_gateway.http.authorization import ReadableCollection, WritableCollection, WriteAccess
from pkb_gateway.http.concurrency import UPLOADS, use_limit
from pkb_gateway.http.file_audit import audit_file_change
from pkb_gateway.http.routers import create_knowledge_base_router
from pkb_gateway.http.upload_relay import relay_upload
from pkb_gateway.schemas.state import File, State, Uploaded, serialize_file, serialize_state
from pkb_gateway.state_cache import discard_state, fetch_state

router = create_knowledge_base_router()

# By upload outcome. Any other outcome changes no content.
_AUDIT_ACTIONS = {
    "added": "file.upload",
    "copied": "file.upload",
    "replacing": "file.replace",
    "restored": "file.replace",
}
_UPLOAD_FORM = {
    "type": "object",
    "required": ["files"],
    "properties": {
        "files": {"type": "array", "items": {"type": "string", "format": "binary"}},
        "paths": {
            "type": "array",
            "items": {"type": "string"},
            "description": "One relative path for each file.",
        },
        "replaces": {
            "type": "array",
            "items": {"type": "string"},
            "description": "For each file, the `document_id` that it replaces, or an empty string.",
        },
        "expected_versions": {
            "type": "array",
            "items": {"type": "string"},
            "description": "For each file, the `id` of the version that must be current at its "
            "path, `none` if no file may be there, or an empty string.",
        },
    },
}


class Move(BaseModel):
    model_config = ConfigDict(extra="forbid")

    path: str


def _create_json_response(content: dict[str, Any], status: int = 200) -> Response:
    return Response(orjson.dumps(content), status, media_type="application/json")


@router.get("", response_model=State, responses={304: {"description": "Nothing has changed."}})
async def get_state(
    collection: ReadableCollection, ingest: Ingest, if_none_match: Annotated[str, Header()] = ""
) -> Response:
    """Every file, with its status and progress."""
    state = await fetch_state(ingest, collection.id)
    headers = {"ETag": f'"{state.version}"'}
    if if_none_match == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(state.to_json(), headers=headers, media_type="application/json")


@router.post(
    "/files",
    status_code=202,
    response_model=Uploaded,
    dependencies=[use_limit(UPLOADS)],
    max_body_size=sys.maxsize,  # `relay_upload` enforces the configured limit.
    openapi_extra={
        "requestBody": {
            "required": True,
            "content": {"multipart/form-data": {"schema": _UPLOAD_FORM}},
        }
    },
)
async def upload_files(
    request: Request,
    token: Token,
    access: WriteAccess,
    identity: Identity,
    backends: AllBackends,
    queue: Annotated[bool, Query(description="Queue behind pending jobs; no 409.")] = False,
    replace: Annotated[bool, Query(description="Replace the file at each path.")] = False,
) -> Response:
    """Store a batch of files, all or none, and start to build them."""
    begin = pb.UploadPart.Begin(
        collection_id=access.collections[0].id,
        user_id=access.caller.user_id,
        quota_collection_ids=access.quota_collection_ids,
        queue=queue,
        replace=replace,
    )

    async def confirm_access() -> None:
        """A body can take hours to arrive, during which its sender may be removed."""
        await identity.Authorize(
            AuthorizeRequest(
                token=token, collection_ids=[begin.collection_id], action=Action.ACTION_WRITE
            )
        )

    state = await relay_upload(request, backends, begin, confirm_access)
    outcomes = {item.outcome for item in state.accepted} & _AUDIT_ACTIONS.keys()
    await audit_file_change(identity, access, {_AUDIT_ACTIONS[outcome] for outcome in outcomes})
    return _create_json_response(serialize_state(state), 202)


@router.get("/files/{file_id}", response_model=File)
async def get_file(file_id: str, collection: ReadableCollection, ingest: Ingest) -> Response:
    """One file. The id of a superseded version gives its document's current version."""
    file = await ingest.ResolveFile(pb.FileRef(collection_id=collection.id, file_id=file_id))
    return _create_json_response(serialize_file(file))


@router.delete("/files/{file_id}", status_code=204)
async def delete_file(
    file_id: str, access: WriteAccess, identity: Identity, ingest: Ingest
) -> None:
    """Remove a file from all lists and searches immediately, and erase it in the background."""
    collection = access.collections[0]
    await ingest.DeleteFile(pb.FileRef(collection_id=collection.id, file_id=file_id))
    discard_state(collection.id)  # It contains the file's name.
    await audit_file_change(identity, access, ["file.delete"])


@router.patch("/files/{file_id}", response_model=File)
async def move_file(
    file_id: str, move: Move, access: WriteAccess, identity: Identity, ingest: Ingest
) -> Response:
    """Change a file's path, and with it its filename."""
    ref = pb.FileRef(collection_id=access.collections[0].id, file_id=file_id)
    file = await ingest.MoveFile(pb.MoveFileRequest(file=ref, path=move.path))
    await audit_file_change(identity, access, ["file.move"])
    return _create_json_response(serialize_file(file))


@router.post("/files/{file_id}/retry", status_code=202, response_model=State)
async def retry_file(file_id: str, collection: WritableCollection, ingest: Ingest) -> Response:
    """Build a failed file again."""
    state = await ingest.RetryFile(pb.FileRef(collection_id=collection.id, file_id=file_id))
    return _create_json_response(serialize_state(state), 202)


@router.post("/rebuild", status_code=202, response_model=State)
async def rebuild(collection: WritableCollection, ingest: Ingest) -> Response:
    """Build every file again. Search results stay complete during the rebuild."""
    return _create_json_response(
        serialize_state(await ingest.Rebuild(pb.CollectionRef(collection_id=collection.id))), 202
    )
