"""Authorizes access to a file whose collection the caller did not name."""

import contextlib
from collections.abc import Iterator

from pkb.errors import PkbError, Reason
from pkb.identity.v1.identity_pb2 import AuthorizeRequest
from pkb.identity.v1.identity_pb2_grpc import IdentityServiceStub
from pkb.ingest.v1.ingest_pb2 import FileRef, LocateFileRequest
from pkb.ingest.v1.ingest_pb2_grpc import IngestServiceStub


def authorize_file(
    ingest: IngestServiceStub,
    identity: IdentityServiceStub,
    request: AuthorizeRequest,
    file_id: str,
) -> FileRef:
    """Return the reference of `file_id`, if the principal of `request` can read its collection."""
    collection_id = ingest.LocateFile(LocateFileRequest(file_id=file_id)).collection_id
    request.collection_ids[:] = [collection_id]
    with hide_collection():
        identity.Authorize(request)
    return FileRef(collection_id=collection_id, file_id=file_id)


@contextlib.contextmanager
def hide_collection() -> Iterator[None]:
    """Report a file in an unreadable collection exactly as one that does not exist."""
    try:
        yield
    except PkbError as error:
        if error.reason != Reason.NOT_FOUND:
            raise
        raise PkbError(Reason.NOT_FOUND, "file_not_found", t"There is no such file.") from None
