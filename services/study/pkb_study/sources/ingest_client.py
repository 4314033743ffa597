"""Reads a source file's metadata and text from the ingest service."""

from collections.abc import Iterator, Sequence

from pkb.common.file_access import authorize_file
from pkb.common.rpc.client import Peers
from pkb.identity.v1.identity_pb2 import AuthorizeRequest
from pkb.identity.v1.identity_pb2_grpc import IdentityServiceStub
from pkb.ingest.v1.ingest_pb2 import (
    FileInfo,
    FileRef,
    NeighboursRequest,
    QuoteRequest,
    StateRequest,
)
from pkb.ingest.v1.ingest_pb2_grpc import IngestServiceStub
from pkb.passage.v1.passage_pb2 import Chunk, Evidence, Locator, Passage
from pkb.study.v1.study_pb2 import Ref

_READ_TIMEOUT_SECONDS = 300
_NEIGHBOUR_COUNT = 20
# A table of contents, and the labels that were recognized in figures, are no reading matter.
_OMITTED_ROLES = ("contents", "image")


class IngestClient:
    def __init__(self, peers: Peers) -> None:
        self._stub = IngestServiceStub(peers.open_channel("ingest"))
        self._identity = IdentityServiceStub(peers.open_channel("identity"))

    def list_files(self, collection_id: str) -> Sequence[FileInfo]:
        return self._stub.GetState(StateRequest(collection_id=collection_id)).files

    def resolve_file(self, file: Ref) -> FileInfo:
        """Return the current version of `file`, or raise NOT_FOUND."""
        return self._stub.ResolveFile(self._authorize_file(file))

    def stream_excerpts(self, file: Ref) -> Iterator[list[Evidence]]:
        """Yield the text of `file` in batches, in reading order, each excerpt with its role."""
        for passages in self.stream_passages(file):
            yield [excerpt for passage in passages for excerpt in _iter_excerpts(passage.chunk)]

    def stream_passages(self, file: Ref) -> Iterator[Sequence[Passage]]:
        ref = self._authorize_file(file)
        for batch in self._stub.ReadPassages(ref, timeout=_READ_TIMEOUT_SECONDS):
            yield batch.passages

    def read_neighbours(self, file: Ref, chunk_id: str, page: int) -> list[Passage]:
        """Return the passages around the first one on `page`, or if that is 0 around `chunk_id`."""
        request = NeighboursRequest(
            file=self._authorize_file(file),
            chunk_id=None if page else chunk_id,
            page=page or None,
            before=1,
            after=_NEIGHBOUR_COUNT,
        )
        return list(self._stub.GetNeighbours(request).passages)

    def locate_quote(self, file: Ref, chunk_id: str, start: int, end: int) -> Sequence[Locator]:
        ref = self._authorize_file(file)
        request = QuoteRequest(file=ref, chunk_id=chunk_id, start=start, end=end)
        return self._stub.LocateQuote(request).locators

    def list_document_paths(self, collection_id: str) -> dict[str, str]:
        """Return the paths by document id. The caller has authorized `collection_id`."""
        # A ready version overrides a pending one.
        files = sorted(self.list_files(collection_id), key=lambda file: file.status == "ready")
        return {file.document_id: file.path for file in files}

    def _authorize_file(self, file: Ref) -> FileRef:
        """Raise NOT_FOUND unless `file.owner_id` can read the collection of the file."""
        request = AuthorizeRequest(user_id=file.owner_id)
        return authorize_file(self._stub, self._identity, request, file.id)


def _iter_excerpts(chunk: Chunk) -> Iterator[Evidence]:
    for excerpt in chunk.evidence:
        excerpt.role = excerpt.role or chunk.role
        if excerpt.role not in _OMITTED_ROLES:
            yield excerpt
