"""`ls` and `rm`, and the resolution of their NAME arguments to files on the server."""

import unicodedata
from collections.abc import Sequence

from pkb.cli.connection import Connector, connect_with_retry
from pkb.cli.terminal import confirm_or_abort, format_bytes, format_count, print_line
from pkb.client import Client
from pkb.client.answers import File, State
from pkb.errors import PkbError, Reason

SHORT_ID_LENGTH = 8
_ROW_FORMAT = "{:<8}  {:<13} {:>9}  {:>8}  {:<10}  {}"


def select_files(files: Sequence[File], names: Sequence[str]) -> list[File]:
    return list({file["id"]: file for name in names for file in _match_name(files, name)}.values())


def _match_name(files: Sequence[File], name: str) -> list[File]:
    """Match `name` as a path, an id prefix, a directory or a filename, in that order."""
    name = _normalize_name(name)
    matches = (
        [file for file in files if file["path"] == name]
        or [file for file in files if len(name) >= SHORT_ID_LENGTH and file["id"].startswith(name)]
        or _list_files_below(files, name)
        or [file for file in files if file["filename"] == name]
    )
    if not matches:
        raise PkbError(
            Reason.NOT_FOUND, "name_not_matched", t"There is no file or folder {name}. See `ls`."
        )
    return matches


def _list_files_below(files: Sequence[File], directory: str) -> list[File]:
    return [
        file
        for file in files
        if file["path"].startswith(f"{_normalize_name(directory).rstrip('/')}/")
    ]


def _normalize_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")


def fetch_quota_states(client: Client, state: State) -> list[State]:
    """Return the states that share a quota with `state`, or none if that is another user's."""
    owned = [item for item in client.list_collections() if item["role"] == "owner"]
    other_ids = {item["id"] for item in owned} - {state["collection_id"]}
    # A token that cannot read the personal collection sees only a part of the quota.
    if len(other_ids) == len(owned) or all(item["kind"] != "personal" for item in owned):
        return []
    return [state, *(client.use_collection(other_id).state() for other_id in other_ids)]


def print_files(state: State, quota_states: Sequence[State] = ()) -> None:
    files, limits = sorted(state["files"], key=lambda file: file["path"]), state["limits"]
    if files:
        print_line(_ROW_FORMAT.format("ID", "STATUS", "SIZE", "PASSAGES", "UPLOADED", "PATH"))
    for file in files:
        status: str = file["status"]
        if status == "building":
            status += f" {file['progress']:.0%}"
        size, date = format_bytes(file["size_bytes"]), file["uploaded_at"][:10]
        print_line(
            _ROW_FORMAT.format(
                file["id"][:SHORT_ID_LENGTH], status, size, file["chunk_count"], date, file["path"]
            )
        )
        for message in filter(None, (file["error"], *file["warnings"])):
            print_line(f"{'':<{SHORT_ID_LENGTH}}  {message}")
    if len(quota_states) != 1:
        size = format_bytes(state["used_bytes"])
        print_line(f"{format_count(state['file_count'], 'file')}, {size}.")
    if quota_states:
        label = "All your collections: " if quota_states[1:] else ""
        count = sum(item["file_count"] for item in quota_states)
        size = format_bytes(sum(item["used_bytes"] for item in quota_states))
        max_files = format_count(limits["max_user_files"], "file")
        max_size = format_bytes(limits["max_user_bytes"])
        print_line(f"{label}{count:,} of {max_files}, {size} of {max_size}.")


def remove_files(
    names: Sequence[str], *, ask: bool, connect: Connector = connect_with_retry
) -> None:
    client, state = connect()
    files = select_files(state["files"], names)
    if ask and any(
        len(_match_name(files, name)) > 1 or _list_files_below(files, name) for name in names
    ):
        for file in files:
            print_line(f"Would remove {file['path']} ({file['id'][:SHORT_ID_LENGTH]})")
        confirm_or_abort(f"Remove {format_count(len(files), 'file')}?")
    for file in files:
        client.delete(file["id"])
        print_line(f"Removed {file['path']}")
