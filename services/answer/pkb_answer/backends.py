"""The services that an answer calls, on behalf of one caller."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from pkb.common.rpc.client import Peers
from pkb.common.rpc.protocol import create_auth_metadata
from pkb.index.v1.scoring_pb2 import ScorePairsRequest, TextPair
from pkb.index.v1.scoring_pb2_grpc import ScoringServiceStub
from pkb.ingest.v1.ingest_pb2_grpc import IngestServiceStub
from pkb.retrieval.v1.retrieval_pb2 import RetrieveRequest, RetrieveResponse
from pkb.retrieval.v1.retrieval_pb2_grpc import RetrievalServiceStub

# The async stub classes exist only in the type stubs.
if TYPE_CHECKING:
    from pkb.index.v1.scoring_pb2_grpc import ScoringServiceAsyncStub
    from pkb.ingest.v1.ingest_pb2_grpc import IngestServiceAsyncStub
    from pkb.retrieval.v1.retrieval_pb2_grpc import RetrievalServiceAsyncStub


@dataclass(frozen=True)
class Backends:
    retrieval: RetrievalServiceAsyncStub
    scoring: ScoringServiceAsyncStub
    ingest: IngestServiceAsyncStub

    @classmethod
    def from_peers(cls, peers: Peers) -> Self:
        return cls(
            RetrievalServiceStub(peers.open_aio_channel("retrieval")),
            ScoringServiceStub(peers.open_aio_channel("index")),
            IngestServiceStub(peers.open_aio_channel("ingest")),
        )

    async def search(self, token: str, request: RetrieveRequest) -> RetrieveResponse:
        """Search the files of the user whom `token` authenticates."""
        metadata = create_auth_metadata(token)
        return await self.retrieval.RetrievePersonalKnowledge(request, metadata=metadata)

    async def score_relevance(self, question: str, texts: Iterable[str]) -> list[float]:
        """Return for each of `texts` the log-odds that it answers `question`."""
        pairs = [TextPair(first=question, second=text) for text in texts]
        request = ScorePairsRequest(model=ScorePairsRequest.RELEVANCE, pairs=pairs)
        return list((await self.scoring.ScorePairs(request)).scores)
