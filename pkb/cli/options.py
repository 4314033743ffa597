"""Arguments and options that several commands take."""

from pathlib import Path

import click

# A missing or unreadable path is reported per file, and does not stop the command.
UNCHECKED_PATH = click.Path(readable=False, path_type=Path)

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes = click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation.")
prune = click.option("--prune", is_flag=True, help="Remove files that left the directory.")
overwrite = click.option(
    "--overwrite", is_flag=True, help="Also replace files that were edited elsewhere."
)
include_code = click.option(
    "--code", "include_code", is_flag=True, help="Take source code from directories too."
)
wait = click.option(
    "--wait/--no-wait",
    default=True,
    show_default=True,
    help="Wait until searchable, not only until stored.",
)
password_stdin = click.option(
    "--password-stdin", is_flag=True, help="Read the password from standard input."
)
paths = click.argument(
    "paths", nargs=-1, required=True, type=UNCHECKED_PATH, help="Files and directories."
)
collection = click.option(
    "--collection", metavar="NAME", help="A shared collection, instead of your own files."
)
collections = click.option(
    "--collection",
    "collections",
    metavar="NAME",
    multiple=True,
    help="Search this collection instead of your own files. It can be repeated.",
)
all_collections = click.option(
    "--all", "all_collections", is_flag=True, help="Search every collection that you can read."
)
