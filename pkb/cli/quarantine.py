"""`pkb quarantine`: originals whose rows the database has lost."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from pkb.cli import options
from pkb.cli.collection_names import list_collection_names
from pkb.cli.services import connect_ingest, create_account_stub, find_account
from pkb.cli.terminal import format_count, print_line
from pkb.errors import PkbError, Reason

if TYPE_CHECKING:
    from pkb.ingest.v1.operations_pb2 import QuarantinedFile
    from pkb.ingest.v1.operations_pb2_grpc import OperationsServiceStub

quarantine = click.Group(
    "quarantine", help="List, restore or erase originals that the database has no row for."
)


@quarantine.command("list")
def list_files() -> None:
    """List the quarantined originals."""
    from rich.filesize import decimal

    with _connect() as (ingest, usernames):
        files = _select_files(ingest, ())
    format_row = "{:<32}  {:<32}  {:>9}  {}".format
    print_line(format_row("FILE", "USER", "SIZE", "NAME") if files else "The quarantine is empty.")
    for file in files:
        owner = usernames.get(file.collection_id, file.collection_id)
        print_line(
            format_row(file.file_id, owner, decimal(file.size_bytes), file.path or "(unknown)")
        )


@quarantine.command("restore")
@click.argument("ids", nargs=-1, help="File ids or user ids. Without any, all files.")
@click.option("--to", "username", default="", help="Give the files to this user.")
def restore_files(ids: Sequence[str], username: str) -> None:
    """Add quarantined originals to their owners' collections again."""
    from pkb.ingest.v1.operations_pb2 import RestoreQuarantinedRequest

    if username and not ids:
        raise PkbError(
            Reason.INVALID,
            "quarantine_ids_required",
            t"--to needs file ids or a user id from `quarantine list`.",
        )
    failure_count = 0
    with _connect(username) as (ingest, usernames):
        files = _select_files(ingest, ids)
        for file in files:
            collection_id = next(iter(usernames)) if username else file.collection_id
            try:
                if collection_id not in usernames:
                    raise PkbError(
                        Reason.NOT_FOUND,
                        "quarantine_owner_missing",
                        t"Its owner has no account. "
                        t"Run `pkb quarantine restore {collection_id} --to USER`.",
                    )
                request = RestoreQuarantinedRequest(file=file, new_collection_id=collection_id)
                restored = ingest.RestoreQuarantined(request, timeout=None)
                print_line(f"Restored {restored.path} for {usernames[collection_id]}.")
            except PkbError as error:
                failure_count += 1
                print_line(f"File {file.file_id} was not restored. {error}")
    print_line(f"Restored {format_count(len(files) - failure_count, 'file')}.")
    sys.exit(1 if failure_count else 0)


@quarantine.command("erase")
@click.argument("ids", nargs=-1, required=True, help="File ids or user ids.")
@options.yes
def erase_files(ids: Sequence[str], yes: bool) -> None:
    """Erase quarantined originals, with their chunks and vectors."""
    with _connect() as (ingest, _):
        files = _select_files(ingest, ids)
        if not yes:
            click.confirm(f"Erase {format_count(len(files), 'file')} permanently?", abort=True)
        for file in files:
            ingest.EraseQuarantined(file, timeout=None)
    print_line(
        f"Deleted {format_count(len(files), 'file')}. The server or `pkb gc` completes the erasure."
    )


@contextlib.contextmanager
def _connect(username: str = "") -> Iterator[tuple[OperationsServiceStub, dict[str, str]]]:
    """Yield ingest and the collections' names by id: all of them, or only that of `username`."""

    with connect_ingest("identity") as (ingest, peers):
        if username:
            account = find_account(create_account_stub(peers), username)
            yield ingest, {account.id: account.username}
        else:
            yield ingest, list_collection_names(peers)


def _select_files(ingest: OperationsServiceStub, ids: Sequence[str]) -> list[QuarantinedFile]:
    """Return the files whose id or owner id is in `ids`, or all files if `ids` is empty."""
    from google.protobuf.empty_pb2 import Empty

    files = list(ingest.ListQuarantined(Empty(), timeout=None))
    if unknown_ids := set(ids).difference(*((file.file_id, file.collection_id) for file in files)):
        raise PkbError(
            Reason.NOT_FOUND,
            "quarantine_id_not_found",
            t"The quarantine has no file or user {min(unknown_ids)}.",
        )
    return [file for file in files if not ids or file.file_id in ids or file.collection_id in ids]
