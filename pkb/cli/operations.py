"""An operator's commands. They work on this host's root, with or without a running server."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pkb.cli import options
from pkb.cli.collection_names import list_collection_names, list_user_collections
from pkb.cli.services import connect_ingest
from pkb.cli.terminal import format_count, install_sigterm_handler, print_line
from pkb.errors import PkbError, Reason

if TYPE_CHECKING:
    from pkb.operations.archive import Manifest

app = click.Group()
jobs = click.Group("jobs", help="List unfinished and failed jobs, and retry them.")
app.add_command(jobs)


@app.command()
def doctor() -> None:
    """Check mounts, disk space, permissions, database, model and versions. Exits 1 on a fault."""
    from pkb.common.settings import load_settings
    from pkb.operations.doctor import run_checks

    fault_count = 0
    for finding in run_checks(load_settings()):
        print_line(f"{finding.severity:<8} {finding.check_name:<10} {finding.text}")
        fault_count += finding.severity == "FAULT"
    sys.exit(1 if fault_count else 0)


@app.command()
@click.option("--user", default="", help="Only the collections that this user owns.")
def check(user: str) -> None:
    """Compare files, catalog and points. It only reads, and exits 1 if they disagree."""
    from pkb.ingest.v1.operations_pb2 import CheckRequest
    from pkb.supervisor.health import SERVING, check_health

    with connect_ingest("identity") as (ingest, peers):
        requests = [CheckRequest()]
        if user:
            owned = (item for item in list_user_collections(peers, user) if item.role == "owner")
            requests = [CheckRequest(collection_id=item.id) for item in owned]
        reports = [ingest.CheckConsistency(request, timeout=None) for request in requests]
        is_serving = check_health(peers, "index") == SERVING
    problems = [problem for report in reports for problem in report.problems]
    for problem in problems:
        print_line(problem)
    totals = {
        "file": sum(report.file_count for report in reports),
        "chunk": sum(report.chunk_count for report in reports),
    }
    if is_serving:
        totals["point"] = sum(report.point_count for report in reports)
    summary = format_count(len(problems), "problem") if problems else "they agree"
    print_line(
        f"{', '.join(format_count(count, noun) for noun, count in totals.items())}: {summary}."
    )
    if not is_serving:
        print_line("No server runs, so vectors and points were not compared.")
    sys.exit(1 if problems else 0)


@jobs.command("list")
def list_jobs() -> None:
    """List the jobs that are queued, running or failed."""
    from google.protobuf.empty_pb2 import Empty

    with connect_ingest("identity") as (ingest, peers):
        listed_jobs = ingest.ListJobs(Empty()).jobs
        names = list_collection_names(peers)
    format_row = "{:<32}  {:<16}  {:<32}  {:<7}  {:>8}  {}".format
    print_line(
        format_row("ID", "USER", "FILE", "STATUS", "ATTEMPTS", "DETAIL")
        if listed_jobs
        else "No jobs."
    )
    for job in listed_jobs:
        owner = names.get(job.collection_id, job.collection_id)
        detail = job.error or f"{job.stage} {job.progress:.0%}".strip()
        print_line(format_row(job.id, owner, job.file_id, job.status, job.attempts, detail))


@jobs.command("retry")
@click.argument("ids", nargs=-1, help="Job ids. By default, all failed jobs.")
def retry_jobs(ids: Sequence[str]) -> None:
    """Queue failed jobs again."""
    from pkb.ingest.v1.operations_pb2 import RetryJobsRequest

    with connect_ingest() as (ingest, _):
        count = ingest.RetryJobs(RetryJobsRequest(ids=ids, all_failed=not ids), timeout=None).count
    print_line(f"Queued {format_count(count, 'job')} again.")


@app.command()
def gc() -> None:
    """Finish pending erasures, and remove unacknowledged uploads and unused artifacts."""
    from google.protobuf.empty_pb2 import Empty

    with connect_ingest("index", "study") as (ingest, _):
        count = ingest.CollectGarbage(Empty(), timeout=None).count
    print_line(f"Removed {format_count(count, 'leftover')}.")


@app.command()
def snapshot() -> None:
    """Take a snapshot of the index now."""
    from google.protobuf.empty_pb2 import Empty
    from rich.filesize import decimal

    with connect_ingest("index", "study") as (ingest, _):
        result = ingest.TakeSnapshot(Empty(), timeout=None)
    points = format_count(result.point_count, "point")
    print_line(f"Snapshot {result.name}: {points}, {decimal(result.size_bytes)}.")


@app.command()
@click.argument("destination", metavar="DEST", type=options.UNCHECKED_PATH)
def backup(destination: Path) -> None:
    """Copy the whole store, consistently, into a new directory. The server may keep running."""
    from pkb.common.settings import load_settings
    from pkb.operations.backup import create_backup

    with _report_aborted("No backup was made"):
        manifest, problems = create_backup(load_settings(), destination)
    print_line(f"Backed up {_format_contents(manifest)} to {destination}.")
    for problem in problems:
        print_line(problem)
    if problems:
        raise PkbError(
            Reason.UNREADABLE,
            "backup_incomplete",
            t"The store had lost data before. Keep older backups.",
        )


@app.command()
@click.argument("source", type=options.UNCHECKED_PATH)
@click.option("--keep-credentials", is_flag=True, help="Keep sessions and API tokens, for a move.")
def restore(source: Path, keep_credentials: bool) -> None:
    """Restore a backup into an empty root and database."""
    from pkb.common.database.schema import HEAD
    from pkb.common.settings import load_settings
    from pkb.operations.restore import restore_backup

    with _report_aborted("Nothing was restored"):
        manifest = restore_backup(load_settings(), source, keep_credentials=keep_credentials)
    print_line(f"Restored {_format_contents(manifest)}, as of {manifest.created_at}.")
    if not keep_credentials:
        print_line(
            "Sessions and API tokens were not restored. Users must log in and create new tokens."
        )
        print_line("Neither were activation links and invitations to collections.")
    print_line("Run `pkb serve`." if manifest.schema_version == HEAD else "Run `pkb migrate`.")


@contextlib.contextmanager
def _report_aborted(outcome: str) -> Iterator[None]:
    """Let SIGTERM trigger the operation's rollback, and prefix an `OSError` with `outcome`."""
    install_sigterm_handler()
    try:
        yield
    except OSError as error:
        raise PkbError(Reason.INVALID, "operation_aborted", t"{outcome}. {error}") from None


def _format_contents(manifest: Manifest) -> str:
    from rich.filesize import decimal

    counts = (
        f"{format_count(manifest.file_count, 'file')} and {format_count(manifest.row_count, 'row')}"
    )
    return f"{counts} ({decimal(manifest.size_bytes)})"
