"""The terminal side of `pkb sync --watch`."""

import contextlib
from pathlib import Path

from pkb.cli.connection import Connector
from pkb.cli.terminal import confirm_or_abort, install_sigterm_handler, print_line
from pkb.client import Client
from pkb.client.answers import State
from pkb.client.protocol import CollectionClient
from pkb.client.sync.watcher import Watcher


def run_watch(
    directory: Path,
    name: str | None,
    *,
    prune: bool,
    ask: bool,
    include_code: bool,
    connect: Connector,
) -> None:
    """Return on Ctrl-C or SIGTERM."""

    def connect_without_retry() -> tuple[CollectionClient, State]:
        """After an outage the watcher plans again, instead of resuming an outdated plan."""
        client, state = connect()
        if isinstance(client, Client):
            client.connection.retry_timeout = 0
        return client, state

    if ask:
        actions = (
            "Replace edited files and remove deleted ones" if prune else "Replace edited files"
        )
        confirm_or_abort(f"{actions} without asking again?")
    install_sigterm_handler()
    watcher = Watcher(
        connect_without_retry, directory, name, print_line, prune=prune, include_code=include_code
    )
    with contextlib.suppress(KeyboardInterrupt):
        watcher.run()
