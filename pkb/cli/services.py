"""How the operator's commands call the services, with or without a running server."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pkb.common.rpc.client import Peers
    from pkb.identity.v1.accounts_pb2_grpc import AccountServiceStub
    from pkb.identity.v1.identity_pb2 import Account
    from pkb.ingest.v1.operations_pb2_grpc import OperationsServiceStub

# The fields of an `Actor`, whose module is slow to import.
OPERATOR: Any = {"operator": True}


@contextlib.contextmanager
def connect_services(*other_services: str) -> Iterator[Peers]:
    """Connect to identity and `other_services`."""
    from pkb.common.settings import load_settings
    from pkb.operations import store
    from pkb.supervisor.service_connection import connect_to_services

    settings = load_settings()
    store.warn_if_new(settings)
    with connect_to_services(settings, "identity", *other_services) as peers:
        yield peers


@contextlib.contextmanager
def connect_ingest(*other_services: str) -> Iterator[tuple[OperationsServiceStub, Peers]]:
    """If no server runs and `other_services` lacks the index, ingest runs no background jobs."""
    from pkb.common.settings import load_settings
    from pkb.ingest.v1.operations_pb2_grpc import OperationsServiceStub
    from pkb.operations import store
    from pkb.supervisor.service_connection import connect_to_services

    settings = load_settings()
    store.require_store(settings)
    with connect_to_services(settings, "ingest", *other_services) as peers:
        yield OperationsServiceStub(peers.open_channel("ingest")), peers


def create_account_stub(peers: Peers) -> AccountServiceStub:
    from pkb.identity.v1.accounts_pb2_grpc import AccountServiceStub

    return AccountServiceStub(peers.open_channel("identity"))


def find_account(accounts: AccountServiceStub, username: str) -> Account:
    from pkb.identity.v1.accounts_pb2 import FindAccountRequest

    return accounts.FindAccount(FindAccountRequest(actor=OPERATOR, username=username))
