"""A user's commands. They call the HTTP API of a local or remote server."""

import os
import sys
import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click

from pkb.cli import options
from pkb.cli.terminal import print_json, print_line
from pkb.common.search_limits import DEFAULT_TOP_K, MAX_TOP_K
from pkb.errors import PkbError, Reason

app = click.Group()

NAMES_HELP = "Ids, paths, names or folders, as `pkb ls` shows them."


@app.command()
@click.argument("url", required=False, help="The server's URL.")
@click.option("--username", "--user", "-u")
@options.password_stdin
@click.option("--token-stdin", is_flag=True, help="Read an API token instead of logging in.")
@click.option("--browser", is_flag=True, help="Log in through a browser, as for single sign-on.")
def login(
    url: str | None, username: str | None, password_stdin: bool, token_stdin: bool, browser: bool
) -> None:
    """Log in to a server, and save the token on this computer."""
    from pkb.client import browser_login
    from pkb.client import login as logins
    from pkb.client.transport import normalize_server_url

    url, previous = normalize_server_url(url or logins.get_server_url()), logins.load_login()
    if token_stdin:
        saved = logins.log_in_with_token(url, sys.stdin.readline().strip())
    elif browser or (not (username or password_stdin) and browser_login.has_single_sign_on(url)):
        saved = browser_login.log_in_with_browser(url, _show_login_link)
    else:
        username = username or click.prompt(f"Username at {url}")
        if password_stdin:
            password = sys.stdin.readline().rstrip("\r\n")
        else:
            password = click.prompt("Password", hide_input=True)
        saved = logins.log_in(url, username, password)
    if previous and previous["token"] != saved["token"]:
        logins.revoke_login(previous)
    print_line(f"Logged in as {saved['username']} at {url}.")


def _show_login_link(link: str, code: str) -> None:
    import webbrowser

    print(f"Open this link on any device, and approve the code {code}:\n  {link}")
    print("To log in with a password instead, press Ctrl+C and pass --username.", flush=True)
    # Without a display, `webbrowser` would start a text browser in this terminal.
    if sys.platform != "linux" or any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    ):
        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()


@app.command()
def logout() -> None:
    """Revoke and delete the saved token."""
    from pkb.client import login as logins

    saved = logins.load_login()
    logins.delete_login()
    if saved and not logins.revoke_login(saved):
        raise PkbError(
            Reason.UNAVAILABLE,
            "token_revocation_failed",
            t"The saved login was deleted, but {saved['url']} did not revoke its token. "
            t"Revoke it in the web app.",
        )
    print_line(f"Logged out of {saved['url']}." if saved else "No login was saved.")


@app.command()
@options.paths
@options.include_code
@options.wait
@options.collection
def add(paths: Sequence[Path], include_code: bool, wait: bool, collection: str | None) -> None:
    """Upload files and directories. It never replaces a file."""
    from pkb.cli.connection import connect_with_retry
    from pkb.cli.transfer import run_add

    connect = partial(connect_with_retry, collection)
    run_add(paths, include_code=include_code, wait=wait, connect=connect)


@app.command()
@click.argument("directory", metavar="FOLDER", type=options.UNCHECKED_PATH)
@options.prune
@options.yes
@click.option("--as", "name", help="The directory's name on the server.")
@click.option("--watch", is_flag=True, help="Keep running, and send each change.")
@options.overwrite
@options.include_code
@options.wait
@options.collection
def sync(
    directory: Path,
    prune: bool,
    yes: bool,
    name: str | None,
    watch: bool,
    overwrite: bool,
    include_code: bool,
    wait: bool,
    collection: str | None,
) -> None:
    """Synchronize a directory: add, replace and move files. It asks before it replaces."""
    from pkb.cli.connection import connect_with_retry

    connect = partial(connect_with_retry, collection)
    if watch and overwrite:
        raise click.UsageError("--watch never overwrites. Use --overwrite in a single sync.")
    if watch:
        from pkb.cli.watch import run_watch

        run_watch(
            directory, name, prune=prune, ask=not yes, include_code=include_code, connect=connect
        )
    else:
        from pkb.cli.transfer import run_sync

        run_sync(
            directory,
            name,
            prune=prune,
            ask=not yes,
            overwrite=overwrite,
            include_code=include_code,
            wait=wait,
            connect=connect,
        )


@app.command()
@click.argument("query", nargs=-1, required=True, help="A question or keywords.")
@click.option(
    "--top-k",
    "-k",
    type=click.IntRange(1, MAX_TOP_K),
    default=DEFAULT_TOP_K,
    show_default=True,
    help="The number of results.",
)
@click.option("--in", "names", multiple=True, help=NAMES_HELP)
@options.collections
@options.all_collections
@options.as_json
def search(
    query: Sequence[str],
    top_k: int,
    names: Sequence[str],
    collections: Sequence[str],
    all_collections: bool,
    as_json: bool,
) -> None:
    """Find passages in your files."""
    from pkb.cli.results import print_results
    from pkb.cli.search_scope import select_scope
    from pkb.client import connect

    with connect() as client:
        collection_ids, file_ids = select_scope(client, collections, all_collections, names)
        response = client.search(
            " ".join(query), top_k, file_ids=file_ids, collection_ids=collection_ids
        )
    if as_json:
        print_json(response)
    else:
        print_results(response, name_collections=len(collection_ids or ()) > 1)


@app.command()
@click.argument("question", nargs=-1, required=True, help="A question about your files.")
@click.option("--in", "names", multiple=True, help=NAMES_HELP)
@options.collections
@options.all_collections
@options.as_json
def ask(
    question: Sequence[str],
    names: Sequence[str],
    collections: Sequence[str],
    all_collections: bool,
    as_json: bool,
) -> None:
    """Answer a question from your files, with the source of each sentence."""
    from pkb.cli.answers import print_answer
    from pkb.cli.search_scope import select_scope
    from pkb.client import connect

    with connect() as client:
        collection_ids, file_ids = select_scope(client, collections, all_collections, names)
        answer = client.answer_question(
            " ".join(question), file_ids=file_ids, collection_ids=collection_ids
        )
    (print_json if as_json else print_answer)(answer)


@app.command()
@click.argument("names", nargs=-1, help=NAMES_HELP)
@options.as_json
@options.collection
def ls(names: Sequence[str], collection: str | None, as_json: bool) -> None:
    """List your files."""
    from pkb.cli.connection import connect_to_collection
    from pkb.cli.entries import fetch_quota_states, print_files, select_files

    with connect_to_collection(collection) as client:
        state = client.state()
        quota_states = [] if as_json else fetch_quota_states(client, state)
    if names:
        state["files"] = select_files(state["files"], names)
    if as_json:
        print_json(state)
    else:
        print_files(state, quota_states)


@app.command()
@click.argument("names", nargs=-1, required=True, help=NAMES_HELP)
@options.yes
@options.collection
def rm(names: Sequence[str], yes: bool, collection: str | None) -> None:
    """Delete files permanently. It asks if a name matches a folder or several files."""
    from pkb.cli.connection import connect_with_retry
    from pkb.cli.entries import remove_files

    remove_files(names, ask=not yes, connect=partial(connect_with_retry, collection))


@app.command()
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@options.collection
def export(directory: Path, collection: str | None) -> None:
    """Download every original, under its path. It overwrites nothing."""
    from pkb.cli.export import export_files

    export_files(directory, collection)


@app.command()
def mcp() -> None:
    """Serve the MCP tools over stdio, as the logged-in user."""
    from pkb.client import connect
    from pkb.client.mcp_relay import run_relay

    run_relay(connect().connection)
