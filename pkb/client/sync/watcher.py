"""`pkb sync --watch`: syncs a directory again whenever it may have changed.

A notification only schedules a pass. Each pass compares the whole directory with the server, so a
lost or reordered notification cannot cause a wrong result.
"""

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from pkb.client.answers import File, State
from pkb.client.protocol import CollectionClient
from pkb.client.sync.executor import Executor
from pkb.client.sync.file_events import watch_directory
from pkb.client.sync.planner import has_unfinished_entry
from pkb.client.sync.reporting import HiddenProgress, Outcome, Progress
from pkb.client.sync.scanner import LocalFile
from pkb.client.sync.settling import SETTLE_SECONDS, SettlingTracker
from pkb.client.sync.transfer import ConflictPolicy, PreparedSync, Transfer
from pkb.errors import PkbError, Reason

# A file is often absent for a moment: during an editor's save, or a `git checkout`.
REMOVAL_DELAY_SECONDS = 3
# A periodic pass finds what sends no notification, such as another host's write to a network mount.
_MIN_RESCAN_SECONDS, _MAX_RESCAN_SECONDS = 60, 900
_MAX_IDLE_CPU_FRACTION = 0.004
_MAX_POLL_SECONDS = 15
_REJECTION_TTL_SECONDS = 3600
_FATAL_REASONS = (Reason.UNAUTHENTICATED, Reason.FORBIDDEN, Reason.NOT_FOUND)
_FATAL_CODES = ("sync_name_invalid", "server_url_invalid", "proxy_url_invalid")


class _PassReporter:
    """Drops a message that the previous pass had too."""

    def __init__(self, print_line: Callable[[str], None]) -> None:
        self._print_line = print_line
        self._previous: set[str] = set()
        self._current: set[str] = set()

    def end_pass(self) -> None:
        self._previous, self._current = self._current, set()

    def report_message(self, message: str) -> None:
        if message not in self._previous and message not in self._current:
            self._print_line(message)
        self._current.add(message)

    @contextlib.contextmanager
    def track_progress(self, title: str, total: float | None) -> Iterator[Progress]:
        yield HiddenProgress()


class Watcher:
    """`connect` is called until it succeeds once. Its client must not retry by itself."""

    def __init__(
        self,
        connect: Callable[[], tuple[CollectionClient, State]],
        directory: Path,
        name: str | None,
        print_line: Callable[[str], None],
        *,
        prune: bool,
        include_code: bool,
    ) -> None:
        self._connect, self._directory, self._name = connect, directory, name
        self._print_line, self._prune, self._include_code = print_line, prune, include_code
        self._reporter, self._settling = _PassReporter(print_line), SettlingTracker()
        self._connection: tuple[CollectionClient, State] | None = None
        self._is_watching, self._error_message = False, ""
        self._rescan_seconds: float = _MIN_RESCAN_SECONDS
        # These times are monotonic.
        self._last_activity_time = self._last_missing_time = time.monotonic()
        self._rejection_times: dict[LocalFile, float] = {}
        self._missing_ids: set[str] = set()

    def run(self) -> None:
        """Never returns. Raises an error that only the user can fix, such as a revoked token."""
        due_time = math.inf
        for has_changed in self._iterate_ticks():
            if has_changed:
                due_time = min(due_time, time.monotonic() + SETTLE_SECONDS)
            if time.monotonic() >= due_time:
                delay = self.run_pass()
                due_time = time.monotonic() + delay

    def run_pass(self) -> float:
        """Sync once. Return the seconds until a pass is due even if no file changes."""
        start_cpu_time = time.process_time()
        try:
            delay = self._sync_directory()
        except PkbError as error:
            is_from_proxy = error.error_code == "http_error"
            if error.error_code in _FATAL_CODES or (
                error.reason in _FATAL_REASONS and not is_from_proxy
            ):
                raise
            if not self._error_message:
                self._last_activity_time = time.monotonic()
            if error.message != self._error_message:
                self._print_line(f"Paused, and retrying: {error}")
            self._is_watching, self._error_message = False, error.message
            self._missing_ids = set()
            return error.retry_after or self._get_poll_delay()
        self._reporter.end_pass()
        if not self._is_watching:
            self._print_line(f"Watching {self._directory}.")
        self._is_watching, self._error_message = True, ""
        rescan_seconds = (time.process_time() - start_cpu_time) / _MAX_IDLE_CPU_FRACTION
        self._rescan_seconds = min(max(rescan_seconds, _MIN_RESCAN_SECONDS), _MAX_RESCAN_SECONDS)
        return delay

    def _iterate_ticks(self) -> Iterator[bool]:
        """Subscribe anew at each rescan, since a disk may have been mounted in the directory."""
        while True:
            start_time = time.time()  # Unlike the monotonic clock, it advances during sleep.
            ticks = watch_directory(
                self._directory, self._has_supported_type, self._reporter.report_message
            )
            with contextlib.closing(ticks):
                for has_changed in ticks:
                    yield has_changed
                    if abs(time.time() - start_time) > self._rescan_seconds:
                        break

    def _has_supported_type(self, path: Path) -> bool:
        if self._connection is None:
            return True
        limits = self._connection[1]["limits"]
        code_extensions = limits["code_extensions"] if self._include_code else []
        return path.suffix[1:].lower() in (*limits["extensions"], *code_extensions)

    def _sync_directory(self) -> float:
        self._connection = self._connection or self._connect()
        executor = Executor(*self._connection, self._reporter)
        transfer = Transfer(
            executor,
            self._reporter,
            include_code=self._include_code,
            is_settled=self._settling.is_settled,
        )
        try:
            with transfer.lock_directory(self._directory):
                self._settling.begin_scan()
                sync = transfer.prepare_sync(
                    self._directory, self._name, prune=self._prune, policy=ConflictPolicy.STRICT
                )
                self._drop_rejected_files(sync)
                if not self._prune:
                    self._keep_outdated_entries(sync)
                is_deferred = self._must_defer_removals(sync, executor.state["files"])
                transfer.apply_sync(replace(sync, defer_removals=is_deferred), wait=False)
        finally:
            self._record_changes(executor)
        entries = _select_entries(sync, executor.state["files"])
        for entry in entries:
            if entry["status"] == "failed":
                self._reporter.report_message(f"Not searchable {entry['path']}: {entry['error']}")
        if sync.scan.changing_paths:
            return SETTLE_SECONDS
        must_poll = is_deferred or executor.has_retryable_failure or has_unfinished_entry(entries)
        return self._get_poll_delay() if must_poll else math.inf

    def _get_poll_delay(self) -> float:
        return min(1 + (time.monotonic() - self._last_activity_time) / 5, _MAX_POLL_SECONDS)

    def _record_changes(self, executor: Executor) -> None:
        for outcome, path in executor.changes:
            self._print_line(f"{outcome.capitalize()} {path}")
            self._last_activity_time = time.monotonic()
        if executor.counts[Outcome.REMOVED]:  # A file that exceeded the quota may fit now.
            self._rejection_times.clear()
        self._rejection_times |= dict.fromkeys(executor.rejected_files, time.monotonic())

    def _drop_rejected_files(self, sync: PreparedSync) -> None:
        """Otherwise each pass would send every file again that the server has rejected."""
        min_time, plan = time.monotonic() - _REJECTION_TTL_SECONDS, sync.plan
        rejected = {
            file: since for file, since in self._rejection_times.items() if since > min_time
        }
        self._rejection_times = rejected
        plan.uploads = [file for file in plan.uploads if file not in rejected]
        plan.replacements = [item for item in plan.replacements if item.file not in rejected]

    def _keep_outdated_entries(self, sync: PreparedSync) -> None:
        """Each is a separate document, so removing it would also erase its cards' quotations."""
        # A file that is not settled may be the entry's content under a new name.
        for entry, _ in [] if sync.scan.changing_paths else sync.plan.outdated:
            self._reporter.report_message(
                f"Kept a second version of {entry['path']}. "
                f"`--prune` or `rm {entry['id']}` removes it."
            )
        sync.plan.outdated = []

    def _must_defer_removals(self, sync: PreparedSync, entries: list[File]) -> bool:
        """A removal waits for every file that may be its successor, without delaying edits.

        It also waits while missing files return, as when a backup is copied into the directory.
        """
        missing_ids = {entry["id"] for entry in sync.list_removals()}
        if missing_ids != self._missing_ids:
            self._last_missing_time = self._last_activity_time = time.monotonic()
        self._missing_ids = missing_ids
        return bool(missing_ids) and bool(
            time.monotonic() - self._last_missing_time < REMOVAL_DELAY_SECONDS
            or sync.plan.moves
            or sync.plan.replacements
            or sync.plan.uploads
            or sync.scan.changing_paths
            or has_unfinished_entry(_select_entries(sync, entries))
        )


def _select_entries(sync: PreparedSync, entries: list[File]) -> list[File]:
    """Return the entries with the content of a local file."""
    hashes = {file.sha256 for file in sync.directory.files}
    return [entry for entry in entries if entry["sha256"] in hashes]
