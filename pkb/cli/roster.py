"""`pkb user import`: creates the accounts of a class list, and prints their activation links."""

import csv
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from pkb.cli.services import OPERATOR
from pkb.cli.terminal import format_count, sanitize_line
from pkb.errors import PkbError, Reason

if TYPE_CHECKING:
    from pkb.common.settings import Settings
    from pkb.identity.v1.roster_pb2 import RosterEntry, RosterPreview

_MAX_FILE_MIB = 8
_IMPORTED_STATUSES = ("new", "pending", "active")
_SKIP_REASONS = {
    "disabled": "the account is disabled",
    "duplicate": "it repeats an earlier row",
    "name_mismatch": "this user name already belongs to somebody of another name",
    "rounded_number": "a spreadsheet has rounded the number; format the column as text",
    "invalid": "it has no valid user name",
}


@click.command("import")
@click.argument("file", type=click.File("rb"), help="CSV, xlsx, xls or ods; - for standard input.")
@click.option("--dry-run", is_flag=True, help="Print how the file is read, and change nothing.")
@click.option("--sheet", help="The worksheet to read.")
@click.option("--username-column", type=click.IntRange(1, 16_384), help="Its number, from 1.")
@click.option("--name-column", type=click.IntRange(0, 16_384), help="Its number; 0 for none.")
def import_roster(file: BinaryIO, dry_run: bool, **overrides: Any) -> None:
    """Create the accounts of a roster, and print each one's activation link as CSV."""
    from pkb.common.settings import load_settings
    from pkb.identity.v1.roster_pb2 import ImportRosterRequest, PreviewRosterRequest
    from pkb.identity.v1.roster_pb2_grpc import RosterServiceStub
    from pkb.ingest.v1.sheets_pb2 import ReadSheetsRequest
    from pkb.ingest.v1.sheets_pb2_grpc import SheetServiceStub
    from pkb.operations import store
    from pkb.supervisor.service_connection import connect_to_services

    filename, data = Path(file.name).name, file.read((_MAX_FILE_MIB << 20) + 1)
    if len(data) > _MAX_FILE_MIB << 20:
        raise PkbError(
            Reason.TOO_LARGE, "roster_too_large", t"{filename} is over {_MAX_FILE_MIB} MiB."
        )
    settings = load_settings()
    store.warn_if_new(settings)
    server_url = _get_server_url(settings)
    with connect_to_services(settings, "identity", "ingest") as peers:
        sheets = SheetServiceStub(peers.open_channel("ingest")).ReadSheets(
            ReadSheetsRequest(data=data, filename=click.format_filename(filename))
        )
        roster = RosterServiceStub(peers.open_channel("identity"))
        preview = roster.PreviewRoster(
            PreviewRosterRequest(actor=OPERATOR, sheets=sheets, **overrides)
        )
        _report_preview(preview)
        entries: Sequence[RosterEntry] = [
            entry for entry in preview.entries if entry.status in _IMPORTED_STATUSES
        ]
        if not entries:
            raise PkbError(Reason.INVALID, "roster_unusable", t"{filename} has no usable row.")
        if not dry_run:
            request = ImportRosterRequest(actor=OPERATOR, entries=entries)
            entries = roster.ImportRoster(request).items
    _print_entries(entries, server_url)
    counts = Counter(entry.status for entry in entries)
    _print_note(
        f"{'Would create' if dry_run else 'Created'} {format_count(counts['new'], 'account')}. "
        f"Already there: {counts['pending']} pending, {counts['active']} active."
    )
    if not (dry_run or settings.public_url):
        _print_note(f"The links start with {server_url}. PERSONAL_KB_PUBLIC_URL changes that.")


def _get_server_url(settings: Settings) -> str:
    from pkb.client.login import DEFAULT_URL
    from pkb.common.gateway_url import list_network_urls
    from pkb.supervisor.lockfile import find_server

    if settings.public_url:
        return settings.public_url
    if not ((run := find_server(settings.root)) and run.url):
        return DEFAULT_URL
    return next(
        iter(list_network_urls(run.addresses["gateway"], settings.tls_certificate)), run.url
    )


def _report_preview(preview: RosterPreview) -> None:
    columns = [f"{column.number} ({column.label})" for column in preview.columns]
    if preview.is_name_ambiguous:
        raise PkbError(
            Reason.INVALID,
            "roster_name_ambiguous",
            t"The roster has no header, and several columns could be the name. Set --name-column. "
            t"The columns are {columns}.",
        )
    if not preview.username_column:
        raise PkbError(
            Reason.INVALID,
            "roster_columns_ambiguous",
            t"No single column identifies the members. Set --username-column and --name-column. "
            t"The columns are {columns}.",
        )
    if other_sheets := [name for name in preview.sheets if name != preview.sheet]:
        _print_note(f"Read sheet {preview.sheet}. --sheet reads one of: {', '.join(other_sheets)}.")
    for entry in preview.entries:
        if reason := _SKIP_REASONS.get(entry.status):
            label = f"{entry.username} {entry.display_name}".strip()
            _print_note(f"Skipped row {entry.row} ({label}): {reason}.")


def _print_entries(entries: Sequence[RosterEntry], server_url: str) -> None:
    from pkb.common.activation_links import format_activation_link
    from pkb.common.spreadsheet_cells import escape_formula

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(("username", "name", "status", "link"))
    for entry in entries:
        link = format_activation_link(server_url, entry.activation_token)
        writer.writerow(
            map(escape_formula, (entry.username, entry.display_name, entry.status, link))
        )


def _print_note(text: str) -> None:
    print(sanitize_line(text), file=sys.stderr)
