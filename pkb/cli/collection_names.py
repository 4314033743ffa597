"""Names collections for the operator's commands."""

from typing import TYPE_CHECKING

from pkb.cli.services import OPERATOR, find_account
from pkb.common.ids import SHARED_LIBRARY_ID

if TYPE_CHECKING:
    from pkb.common.rpc.client import Peers
    from pkb.identity.v1.identity_pb2 import Collection


def list_collection_names(peers: Peers) -> dict[str, str]:
    """Return the name of every collection by its id. A personal one has its user's name."""
    from pkb.identity.v1.accounts_pb2 import Actor
    from pkb.identity.v1.accounts_pb2_grpc import AccountServiceStub
    from pkb.identity.v1.collections_pb2_grpc import CollectionServiceStub

    channel, actor = peers.open_channel("identity"), Actor(operator=True)
    accounts = AccountServiceStub(channel).ListAccounts(actor).items
    usernames = {account.id: account.username for account in accounts}
    shared_names = {
        collection.id: f"{usernames.get(collection.owner_id, '')}/{collection.name}"
        for collection in CollectionServiceStub(channel).ListAllCollections(actor).items
    }
    return usernames | shared_names | {SHARED_LIBRARY_ID: "the shared library"}


def list_user_collections(peers: Peers, username: str) -> list[Collection]:
    """Return every collection that `username` can read, the personal one first."""
    from pkb.identity.v1.accounts_pb2 import AccountRef
    from pkb.identity.v1.accounts_pb2_grpc import AccountServiceStub
    from pkb.identity.v1.collections_pb2_grpc import CollectionServiceStub

    channel = peers.open_channel("identity")
    account = find_account(AccountServiceStub(channel), username)
    ref = AccountRef(actor=OPERATOR, account_id=account.id)
    return list(CollectionServiceStub(channel).ListAccountCollections(ref).items)


def list_owned_collections(peers: Peers, username: str) -> list[Collection]:
    """Return the shared collections that `username` owns."""
    collections = list_user_collections(peers, username)
    return [item for item in collections if (item.kind, item.role) == ("shared", "owner")]
