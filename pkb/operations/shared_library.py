"""A `CollectionClient` for the shared library, so that the same commands manage it.

No HTTP route modifies it. These calls go to ingest, with the service key that only the operator can
read.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

from pkb.client.answers import File, State, Uploaded
from pkb.client.protocol import (
    CollectionClient,
    Upload,
    list_expected_versions,
    list_replaced_documents,
    to_upload,
)
from pkb.common.ids import SHARED_LIBRARY_ID
from pkb.common.rpc.client import Peers
from pkb.common.rpc.protocol import STREAM_CHUNK_BYTES
from pkb.errors import PkbError
from pkb.ingest.v1.ingest_pb2 import FileRef, MoveFileRequest, StateRequest, UploadPart
from pkb.ingest.v1.ingest_pb2_grpc import IngestServiceStub
from pkb.messages import Message


class SharedLibrary(CollectionClient):
    def __init__(self, peers: Peers) -> None:
        self._ingest = IngestServiceStub(peers.open_channel("ingest"))

    def state(self) -> State:
        state = self._ingest.GetState(StateRequest(collection_id=SHARED_LIBRARY_ID))
        return cast(State, _convert_to_dict(state) | {"collection_id": SHARED_LIBRARY_ID})

    def upload(
        self,
        files: Sequence[Upload | str | os.PathLike[str]],
        *,
        replace: bool = False,
        on_progress: Callable[[int], None] = lambda sent_bytes: None,
    ) -> Uploaded:
        uploads = [to_upload(file) for file in files]
        replaces = list_replaced_documents(uploads)
        replace = replace or bool(replaces)
        read_errors: list[PkbError] = []

        def generate_parts() -> Iterator[UploadPart]:
            yield UploadPart(
                begin=UploadPart.Begin(collection_id=SHARED_LIBRARY_ID, queue=True, replace=replace)
            )
            sent_bytes = 0
            for upload in uploads:
                yield UploadPart(filename=upload.path.rpartition("/")[2])
                try:
                    for data in upload.read_chunks(STREAM_CHUNK_BYTES):
                        yield UploadPart(data=data)
                        sent_bytes += len(data)
                        on_progress(sent_bytes)
                except PkbError as error:
                    # gRPC would swallow an exception. Without a commit, nothing is stored.
                    read_errors.append(error)
                    return
            commit = UploadPart.Commit(
                paths=[upload.path for upload in uploads],
                replaces=replaces,
                expected_versions=list_expected_versions(uploads),
            )
            yield UploadPart(commit=commit)

        try:
            return cast(Uploaded, _convert_to_dict(self._ingest.Upload(generate_parts())))
        except PkbError as error:
            raise next(iter(read_errors), error) from None

    def move(self, file_id: str, path: str) -> File:
        request = MoveFileRequest(
            file=FileRef(collection_id=SHARED_LIBRARY_ID, file_id=file_id), path=path
        )
        return cast(File, _convert_to_dict(self._ingest.MoveFile(request)))

    def delete(self, file_id: str) -> None:
        self._ingest.DeleteFile(FileRef(collection_id=SHARED_LIBRARY_ID, file_id=file_id))


def _convert_to_dict(message: Any) -> dict[str, Any]:
    """Convert `message` to the HTTP API's form. Protobuf's JSON would write int64 as a string."""
    fields: dict[str, Any] = {}
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if field.is_repeated:
            fields[field.name] = list(map(_to_plain_value, value))
        else:
            is_absent = field.has_presence and not message.HasField(field.name)
            fields[field.name] = None if is_absent else _to_plain_value(value)
    return fields


def _to_plain_value(value: Any) -> Any:
    if isinstance(value, Message):
        return value.text or None
    return _convert_to_dict(value) if hasattr(value, "DESCRIPTOR") else value
