"""The operator's commands for the shared library. They work with or without a running server."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pkb.cli import options
from pkb.cli.terminal import print_json

if TYPE_CHECKING:
    from pkb.cli.connection import Connector

app = click.Group()
library = click.Group("library", help="Manage the library that every user can search.")
app.add_command(library)

NAMES_HELP = "Ids, paths, names or folders, as `pkb library ls` shows them."


@library.command()
@options.paths
@options.include_code
@options.wait
def add(paths: Sequence[Path], include_code: bool, wait: bool) -> None:
    """Add files and directories. It never replaces a file."""
    from pkb.cli.transfer import run_add

    with _open_shared_library(may_create=True) as connect:
        run_add(paths, include_code=include_code, wait=wait, connect=connect)


@library.command()
@click.argument("directory", metavar="FOLDER", type=options.UNCHECKED_PATH)
@options.prune
@options.yes
@options.overwrite
@options.include_code
@options.wait
def sync(
    directory: Path, prune: bool, yes: bool, overwrite: bool, include_code: bool, wait: bool
) -> None:
    """Synchronize a directory: add, replace and move files. It asks before it replaces."""
    from pkb.cli.transfer import run_sync

    with _open_shared_library(may_create=True) as connect:
        run_sync(
            directory,
            None,
            prune=prune,
            ask=not yes,
            overwrite=overwrite,
            include_code=include_code,
            wait=wait,
            connect=connect,
        )


@library.command()
@click.argument("names", nargs=-1, help=NAMES_HELP)
@options.as_json
def ls(names: Sequence[str], as_json: bool) -> None:
    """List the library's files."""
    from pkb.cli.entries import print_files, select_files

    with _open_shared_library() as connect:
        _, state = connect()
    if names:
        state["files"] = select_files(state["files"], names)
    if as_json:
        print_json(state)
    else:
        print_files(state)


@library.command()
@click.argument("names", nargs=-1, required=True, help=NAMES_HELP)
@options.yes
def rm(names: Sequence[str], yes: bool) -> None:
    """Delete files permanently. It asks if a name matches a folder or several files."""
    from pkb.cli.entries import remove_files

    with _open_shared_library() as connect:
        remove_files(names, ask=not yes, connect=connect)


@contextlib.contextmanager
def _open_shared_library(*, may_create: bool = False) -> Iterator[Connector]:
    from pkb.common.settings import load_settings
    from pkb.operations import store
    from pkb.operations.shared_library import SharedLibrary
    from pkb.supervisor.service_connection import connect_to_services

    settings = load_settings()
    if may_create:
        store.warn_if_new(settings)
    else:
        store.require_store(settings)
    with connect_to_services(settings, "index", "ingest") as peers:
        shared = SharedLibrary(peers)
        yield lambda: (shared, shared.state())
