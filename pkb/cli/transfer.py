"""The terminal side of `pkb add` and `pkb sync`: output, confirmation and exit status."""

import contextlib
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from pkb.cli.connection import Connector, connect_with_retry
from pkb.cli.entries import SHORT_ID_LENGTH
from pkb.cli.progress import show_progress_bar
from pkb.cli.terminal import confirm_or_abort, format_count, print_line
from pkb.client.answers import File
from pkb.client.sync.executor import Executor
from pkb.client.sync.reporting import Outcome
from pkb.client.sync.transfer import ConflictPolicy, PreparedSync, Transfer
from pkb.errors import PkbError


class _TerminalReporter:
    report_message = staticmethod(print_line)
    track_progress = staticmethod(show_progress_bar)


def run_add(
    paths: Sequence[Path],
    *,
    include_code: bool,
    wait: bool,
    connect: Connector = connect_with_retry,
) -> None:
    with _open_transfer(connect, include_code=include_code, wait=wait) as transfer:
        transfer.add_paths(paths)


def run_sync(
    directory: Path,
    name: str | None,
    *,
    prune: bool,
    ask: bool,
    overwrite: bool,
    include_code: bool,
    wait: bool,
    connect: Connector = connect_with_retry,
) -> None:
    policy = ConflictPolicy.OVERWRITE if overwrite else ConflictPolicy.KEEP_EDITS
    with (
        _open_transfer(connect, include_code=include_code, wait=wait) as transfer,
        transfer.lock_directory(directory),
    ):
        sync = transfer.prepare_sync(directory, name, prune=prune, policy=policy)
        _print_plan(sync)
        replacements, removals = sync.plan.replacements, sync.list_removals()
        if ask and (replacements or removals):
            confirm_or_abort(
                f"Replace {format_count(len(replacements), 'file')} and remove {len(removals):,}?"
            )
        transfer.apply_sync(sync, wait=wait)


@contextlib.contextmanager
def _open_transfer(connect: Connector, *, include_code: bool, wait: bool) -> Iterator[Transfer]:
    """Print the counts at the end, also after an error. Exit with 1 on a failure or conflict."""
    reporter = _TerminalReporter()
    executor = Executor(*connect(), reporter)
    try:
        yield Transfer(executor, reporter, include_code=include_code)
        if wait:
            executor.wait_for_builds()
    except PkbError, KeyboardInterrupt:
        if executor.counts.keys() - {Outcome.SKIPPED, Outcome.FAILED}:
            summary = _format_summary(executor.counts)
            print_line(f"{summary} Stopped early: the same command resumes.")
        raise
    print_line(_format_summary(executor.counts))
    sys.exit(1 if executor.counts[Outcome.FAILED] or executor.counts[Outcome.CONFLICT] else 0)


def _print_plan(sync: PreparedSync) -> None:
    if sync.plan.missing and not sync.prune:
        files = format_count(len(sync.plan.missing), "file")
        print_line(f"Kept {files} that left the directory. See `--prune`.")
    for replacement in sync.plan.replacements:
        for entry in replacement.versions:
            print_line(f"To replace: {_format_entry(entry)}")
    for entry in sync.list_removals():
        print_line(f"To remove: {_format_entry(entry)}")


def _format_entry(entry: File) -> str:
    return (
        f"{entry['path']} ({entry['id'][:SHORT_ID_LENGTH]}, uploaded {entry['uploaded_at'][:10]})"
    )


def _format_summary(counts: Counter[Outcome]) -> str:
    outcomes = [outcome for outcome in Outcome if counts[outcome] or outcome == Outcome.ADDED]
    return ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in outcomes) + "."
