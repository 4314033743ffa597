"""Resolves the options that select what `pkb search` and `pkb ask` read."""

from collections.abc import Sequence

from pkb.cli.entries import select_files
from pkb.client import Client
from pkb.client.collections import select_collection


def select_scope(
    client: Client, collection_names: Sequence[str], all_collections: bool, names: Sequence[str]
) -> tuple[list[str] | None, list[str] | None]:
    """Return a search's `collection_ids`, and the `file_ids` that `names` match in those."""
    collection_ids = None
    if collection_names or all_collections:
        readable = client.list_collections()
        named = [select_collection(readable, name) for name in collection_names]
        selected = readable if all_collections else named
        collection_ids = list(dict.fromkeys(collection["id"] for collection in selected))
    if not names:
        return collection_ids, None
    clients = map(client.use_collection, collection_ids) if collection_ids else [client]
    files = [file for each in clients for file in each.state()["files"]]
    return collection_ids, [file["id"] for file in select_files(files, names)]
