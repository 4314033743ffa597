"""gRPC stubs of the backend services, as FastAPI dependencies."""

from typing import TYPE_CHECKING, Annotated, Any

from fastapi import Depends, Request

from pkb.common.rpc.client import Peers
from pkb.common.settings import Settings
from pkb.identity.v1 import (
    accounts_pb2_grpc,
    collections_pb2_grpc,
    identity_pb2_grpc,
    roster_pb2_grpc,
    sign_on_pb2_grpc,
)
from pkb.ingest.v1 import ingest_pb2_grpc
from pkb.retrieval.v1 import retrieval_pb2_grpc
from pkb.study.v1 import (
    books_pb2_grpc,
    cards_pb2_grpc,
    dictionary_pb2_grpc,
    vocabulary_pb2_grpc,
    word_lists_pb2_grpc,
)


class Backends:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        peers = Peers.from_settings(settings)
        self.channels = {
            name: peers.open_aio_channel(name) for name in settings.peers if name != "gateway"
        }
        self.blocking_ingest = ingest_pb2_grpc.IngestServiceStub(peers.open_channel("ingest"))
        self._stubs: dict[tuple[type, str], Any] = {}

    def get_stub(self, stub_class: type, service: str) -> Any:
        if (stub_class, service) not in self._stubs:
            self._stubs[stub_class, service] = stub_class(self.channels[service])
        return self._stubs[stub_class, service]


async def get_backends(request: Request) -> Backends:
    backends: Backends = request.app.state.backends
    return backends


def _create_stub_dependency(stub_class: type, service: str) -> Any:
    async def get_stub(request: Request) -> Any:
        return (await get_backends(request)).get_stub(stub_class, service)

    return Annotated[Any, Depends(get_stub)]


AllBackends = Annotated[Backends, Depends(get_backends)]

# The async stub classes exist only in the type stubs.
if TYPE_CHECKING:
    Identity = identity_pb2_grpc.IdentityServiceAsyncStub
    Accounts = accounts_pb2_grpc.AccountServiceAsyncStub
    Collections = collections_pb2_grpc.CollectionServiceAsyncStub
    Roster = roster_pb2_grpc.RosterServiceAsyncStub
    SignOn = sign_on_pb2_grpc.SignOnServiceAsyncStub
    Ingest = ingest_pb2_grpc.IngestServiceAsyncStub
    Retrieval = retrieval_pb2_grpc.RetrievalServiceAsyncStub
    Books = books_pb2_grpc.BookServiceAsyncStub
    Cards = cards_pb2_grpc.CardServiceAsyncStub
    Dictionaries = dictionary_pb2_grpc.DictionaryServiceAsyncStub
    Vocabulary = vocabulary_pb2_grpc.VocabularyServiceAsyncStub
    WordLists = word_lists_pb2_grpc.WordListServiceAsyncStub
else:
    Identity = _create_stub_dependency(identity_pb2_grpc.IdentityServiceStub, "identity")
    Accounts = _create_stub_dependency(accounts_pb2_grpc.AccountServiceStub, "identity")
    Collections = _create_stub_dependency(collections_pb2_grpc.CollectionServiceStub, "identity")
    Roster = _create_stub_dependency(roster_pb2_grpc.RosterServiceStub, "identity")
    SignOn = _create_stub_dependency(sign_on_pb2_grpc.SignOnServiceStub, "identity")
    Ingest = _create_stub_dependency(ingest_pb2_grpc.IngestServiceStub, "ingest")
    Retrieval = _create_stub_dependency(retrieval_pb2_grpc.RetrievalServiceStub, "retrieval")
    Books = _create_stub_dependency(books_pb2_grpc.BookServiceStub, "study")
    Cards = _create_stub_dependency(cards_pb2_grpc.CardServiceStub, "study")
    Dictionaries = _create_stub_dependency(dictionary_pb2_grpc.DictionaryServiceStub, "study")
    Vocabulary = _create_stub_dependency(vocabulary_pb2_grpc.VocabularyServiceStub, "study")
    WordLists = _create_stub_dependency(word_lists_pb2_grpc.WordListServiceStub, "study")
