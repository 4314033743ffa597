"""How the file commands obtain their client."""

from collections.abc import Callable

from pkb.client import Client, connect
from pkb.client.answers import State
from pkb.client.protocol import CollectionClient

_RETRY_TIMEOUT_SECONDS = 600

# Returns a client for a user's collection or the shared library, and its current state.
Connector = Callable[[], tuple[CollectionClient, State]]


def connect_to_collection(name: str | None) -> Client:
    """Return a client for the collection `name`, or for the personal one if that is None."""
    return connect() if name is None else connect().use_collection(name)


def connect_with_retry(collection: str | None = None) -> tuple[Client, State]:
    """Fail immediately if the server is unreachable, but retry all later requests."""
    client = connect_to_collection(collection)
    state = client.state()
    client.connection.retry_timeout = _RETRY_TIMEOUT_SECONDS
    return client, state
