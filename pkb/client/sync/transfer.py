"""One run of `add` or `sync`: scan, plan, apply, and record the result."""

import contextlib
import enum
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from posixpath import basename

from pkb.client import config_store
from pkb.client.answers import File
from pkb.client.sync.executor import Executor
from pkb.client.sync.hash_cache import HashCache
from pkb.client.sync.planner import Directory, Plan, group_versions, is_below, plan_add, plan_sync
from pkb.client.sync.reporting import Outcome, Reporter
from pkb.client.sync.scanner import IsSettled, LocalFile, Scan, sanitize_filename, scan_path
from pkb.client.sync.state import DirectoryState, get_state_directory_name, resolve_file_path
from pkb.errors import PkbError, Reason


class ConflictPolicy(enum.Enum):
    """Which versions from elsewhere, such as the web app, a sync leaves untouched."""

    # None.
    OVERWRITE = enum.auto()
    # The edits of a document that came from this directory.
    KEEP_EDITS = enum.auto()
    # All. It is for a sync whose plan nobody reviews.
    STRICT = enum.auto()


@dataclass(frozen=True)
class PreparedSync:
    """A sync that has changed nothing yet, for the caller to confirm."""

    scan: Scan
    state: DirectoryState
    directory: Directory
    plan: Plan
    prune: bool
    defer_removals: bool = False

    def list_removals(self) -> list[File]:
        if self.defer_removals:
            return []
        outdated = [entry for entry, _ in self.plan.outdated]
        return outdated + (self.plan.missing if self.prune else [])


class Transfer:
    def __init__(
        self,
        executor: Executor,
        reporter: Reporter,
        *,
        include_code: bool = False,
        is_settled: IsSettled | None = None,
    ) -> None:
        self._executor, self._reporter = executor, reporter
        self._include_code, self._is_settled = include_code, is_settled
        self._collection_id = executor.state["collection_id"]

    @property
    def _entries(self) -> list[File]:
        return self._executor.state["files"]

    @contextlib.contextmanager
    def lock_directory(self, path: Path) -> Iterator[None]:
        """Exclude other transfers of the directory `path` to this collection."""
        subdirectory = get_state_directory_name(self._collection_id)
        with config_store.lock_file(
            config_store.get_directory_file_path(path, subdirectory, ".lock"),
            lambda: self._reporter.report_message(f"Waiting for another sync of {path}."),
        ):
            self._executor.refresh_state()
            yield

    def add_paths(self, paths: Sequence[Path]) -> None:
        single_files: list[LocalFile] = []
        for path in paths:
            scan = self._scan_path(path)
            self._report_omissions(scan)
            if scan.is_directory:
                with self.lock_directory(path):
                    state = DirectoryState(scan, self._entries, self._collection_id)
                    directory = self._resolve_directory(state, scan)
                    with self._record_result(state, directory):
                        self._add_files(directory.files)
            else:
                single_files += [
                    replace(
                        file,
                        path=resolve_file_path(path, file.path, self._entries, self._collection_id),
                    )
                    for file in scan.files
                ]
        # The failure of a file that the user named always counts.
        hashes = {file.sha256 for file in single_files}
        for entry in self._entries:
            if entry["sha256"] in hashes:
                self._executor.known_errors.pop(entry["id"], None)
        self._add_files(single_files)

    def prepare_sync(
        self,
        path: Path,
        name: str | None,
        *,
        prune: bool,
        policy: ConflictPolicy = ConflictPolicy.KEEP_EDITS,
    ) -> PreparedSync:
        """Hold `lock_directory` from before this call until after `apply_sync`."""
        scan = self._scan_path(path)
        if not scan.is_directory:
            raise PkbError(
                Reason.INVALID,
                "sync_source_not_directory",
                t"{path} is not a directory. Is its disk mounted?",
            )
        self._report_omissions(scan)
        state = DirectoryState(scan, self._entries, self._collection_id)
        directory = self._resolve_directory(state, scan, name)
        if policy != ConflictPolicy.OVERWRITE:
            is_strict = policy == ConflictPolicy.STRICT
            conflicts = state.list_conflicts(directory, self._entries, include_unknown=is_strict)
            directory = self._exclude_conflicts(directory, conflicts)
        plan = plan_sync(directory, self._entries)
        has_absent_files = bool(plan.missing or state.absent_entries)
        if prune and has_absent_files and not (scan.files or scan.changing_paths):
            raise PkbError(
                Reason.CONFLICT,
                "sync_source_empty",
                t"{path} has no documents, so nothing was removed. Is its disk mounted? "
                t"To remove them all, use `rm {directory.name}/`.",
            )
        for location, entries in state.absent_entries:
            others = f" and {len(entries) - 1:,} more" if entries[1:] else ""
            self._reporter.report_message(
                f"Kept {entries[0]['path']}{others}: the disk of {location} is not mounted, or "
                "another disk or directory has replaced it. `rm` removes files regardless."
            )
        for entry in self._entries if prune else []:
            is_foreign = entry["id"] not in directory.entry_ids and directory.is_scanned(
                entry["path"]
            )
            if is_foreign and is_below(entry["path"], directory.name):
                message = f"Kept {entry['path']}: it is not known to have come from this directory."
                self._reporter.report_message(message)
        return PreparedSync(scan, state, directory, plan, prune)

    def apply_sync(self, sync: PreparedSync, *, wait: bool) -> None:
        """Deletions come last, and wait for the builds even if `wait` is false."""
        with self._record_result(sync.state, sync.directory):
            all_moved = self._executor.apply_plan(sync.plan, exclusive=True)
            if wait or sync.list_removals():
                self._executor.wait_for_builds()
            if sync.list_removals():  # Another client may have added a version since the plan.
                self._executor.refresh_state()
            self._executor.refresh_stale_state()
            failures = self._find_unsearchable_files(sync)
            removals = self._select_removals(sync, failures) if all_moved else []
            self._executor.delete_entries(removals)
            if all(entry in removals for entry in sync.plan.missing):
                sync.state.known_failures = set(failures)

    def _exclude_conflicts(self, directory: Directory, conflicts: list[list[File]]) -> Directory:
        """Report each document in `conflicts`, and return `directory` without its paths."""
        for versions in conflicts:
            self._reporter.report_message(
                f"Conflict {versions[-1]['path']}: the server has a version from the web app or "
                "another computer. Neither is changed. `sync --overwrite` replaces the server's."
            )
            self._executor.counts[Outcome.CONFLICT] += 1
        paths = {entry["path"] for versions in conflicts for entry in versions}
        return replace(
            directory,
            files=[file for file in directory.files if file.path not in paths],
            entry_ids=directory.entry_ids - {versions[-1]["id"] for versions in conflicts},
            unscanned_paths=directory.unscanned_paths | paths,
        )

    def _find_unsearchable_files(self, sync: PreparedSync) -> dict[str, str]:
        """Return the paths of the files without a ready entry, by hash or, if unread, by path."""
        ready = {entry["sha256"] for entry in self._entries if entry["status"] == "ready"}
        unread = [omission.path for omission in sync.scan.omissions if omission.may_have_content]
        return {f.sha256: f.path for f in sync.directory.files if f.sha256 not in ready} | {
            path: f"{sync.directory.name}/{path}" for path in unread
        }

    def _select_removals(self, sync: PreparedSync, failures: dict[str, str]) -> list[File]:
        """Return the planned removals that cannot be the old version of one of `failures`."""
        new_failures = [p for key, p in failures.items() if key not in sync.state.known_failures]
        blockers = {entry["id"]: failures.get(file.sha256) for entry, file in sync.plan.outdated}
        documents, removals = group_versions(self._entries), []
        for entry in sync.list_removals():
            versions = documents.get(entry["document_id"], [])
            # Deleting it would also delete a version that was added elsewhere during the builds.
            if entry["id"] in {version["id"] for version in versions} and any(
                version["id"] not in sync.directory.entry_ids for version in versions
            ):
                continue
            if blocker := blockers.get(entry["id"], next(iter(new_failures), None)):
                self._reporter.report_message(
                    f"Kept {entry['path']}: {blocker} may be its new version, and is not "
                    f"searchable. `rm {entry['id']}` removes it."
                )
            else:
                removals.append(entry)
        return removals

    def _add_files(self, files: Sequence[LocalFile]) -> None:
        plan = plan_add(files, self._entries)
        for replacement in plan.replacements:
            message = f"Restoring {replacement.file.path} cancels its unfinished replacement."
            self._reporter.report_message(message)
        self._report_other_versions(plan.uploads)
        self._executor.apply_plan(plan)

    def _report_other_versions(self, files: Sequence[LocalFile]) -> None:
        entries_by_name = defaultdict(list)
        for entry in self._entries:
            entries_by_name[entry["filename"]].append(entry)
        for file in files:
            entries = entries_by_name[basename(file.path)]
            if any(entry["sha256"] == file.sha256 for entry in entries):
                continue
            for path in sorted({entry["path"] for entry in entries}):
                if path == file.path:
                    command = f"sync {shlex.quote(str(file.source.parent))}"
                    message = f"{path} is added beside another version. `{command}` replaces."
                    self._reporter.report_message(message)
                elif path.endswith(f"/{file.path}") or file.path.endswith(f"/{path}"):
                    message = f"{file.path} is added beside {path}, which may be an old version."
                    self._reporter.report_message(message)

    def _scan_path(self, path: Path) -> Scan:
        limits = self._executor.state["limits"]
        max_file_bytes = min(limits["max_file_bytes"], limits["max_batch_bytes"])
        hash_cache = HashCache(path) if path.is_dir() else None
        with self._reporter.track_progress("Scanning", None):
            scan = scan_path(
                path,
                limits["extensions"],
                max_file_bytes,
                limits["code_extensions"],
                include_code=self._include_code,
                hash_cache=hash_cache,
                is_settled=self._is_settled,
            )
        if hash_cache and scan.files:  # An empty mount point must not clear it.
            hash_cache.save()
        return scan

    def _report_omissions(self, scan: Scan) -> None:
        for paths, reason in (
            (scan.code_paths, "source code, which `--code` adds"),
            (scan.excluded_paths, "named in .gitignore, or in a dependency or build directory"),
        ):
            if paths:
                others = f" and {len(paths) - 1:,} more" if paths[1:] else ""
                self._reporter.report_message(f"Skipped {scan.source / paths[0]}{others}: {reason}")
                self._executor.counts[Outcome.SKIPPED] += len(paths)
        for omission in scan.omissions:
            if omission.is_error:
                self._executor.report_failure(omission.source, omission.reason)
            else:
                self._reporter.report_message(f"Skipped {omission.source}: {omission.reason}")
                self._executor.counts[Outcome.SKIPPED] += 1

    def _resolve_directory(
        self, state: DirectoryState, scan: Scan, name: str | None = None
    ) -> Directory:
        if name is not None:
            parts = [sanitize_filename(part) for part in name.split("/") if part]
            if not parts or {".", ".."} & set(parts):
                raise PkbError(
                    Reason.INVALID, "sync_name_invalid", t"`--as` takes a folder as `ls` shows it."
                )
            return state.resolve_directory(self._entries, "/".join(parts))
        directory = state.resolve_directory(self._entries)
        if directory.name != scan.name:
            self._reporter.report_message(f"{scan.source} is {directory.name}/ on the server.")
        if directory.name.startswith(f"{scan.name} ("):
            command = f"sync --as {shlex.quote(scan.name)}"
            message = f"Another directory has that name. If both are the same, use `{command}`."
            self._reporter.report_message(message)
        return directory

    @contextlib.contextmanager
    def _record_result(self, state: DirectoryState, directory: Directory) -> Iterator[None]:
        with contextlib.suppress(PkbError):  # The second attempt reports it.
            state.save_record(directory, self._entries, is_final=False)
        is_final = False
        try:
            yield
            self._executor.refresh_stale_state()
            is_final = True
        finally:
            try:
                state.save_record(directory, self._entries, is_final=is_final)
            except PkbError as error:
                message = f"{error} Without it, `sync --prune` removes nothing."
                self._reporter.report_message(message)
