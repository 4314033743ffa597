"""Sends a plan's requests, waits for the builds, and counts the outcomes."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from pkb.client.answers import Accepted, File, State
from pkb.client.protocol import NO_VERSION, CollectionClient, Upload
from pkb.client.sync.planner import Plan, has_unfinished_entry
from pkb.client.sync.reporting import Outcome, Reporter
from pkb.client.sync.scanner import LocalFile
from pkb.client.sync.uploader import Rejected, upload_files
from pkb.errors import PkbError, Reason

_UPLOAD_OUTCOMES = {
    "replacing": Outcome.REPLACED,
    "restored": Outcome.RESTORED,
    "duplicate": Outcome.UNCHANGED,
}


class Executor:
    def __init__(self, client: CollectionClient, state: State, reporter: Reporter) -> None:
        self._client, self._reporter = client, reporter
        self.state = state
        # Whether a request of this executor may have changed the entries since `state` was read.
        self._is_state_stale = False
        self.counts: Counter[Outcome] = Counter()
        # By entry id, the provisional outcome of each entry that should become searchable.
        self._pending: dict[str, Outcome] = {}
        # By entry id, the errors that do not count as failures of this run if they recur.
        self.known_errors = {e["id"]: e["error"] for e in state["files"] if e["error"]}
        # Each change that the server has accepted, with its path.
        self.changes: list[tuple[Outcome, str]] = []
        # The files that the server would reject again, and whether any other upload failed.
        self.rejected_files: list[LocalFile] = []
        self.has_retryable_failure = False

    def refresh_state(self) -> None:
        self.state = self._client.state()
        self._is_state_stale = False

    def refresh_stale_state(self) -> None:
        if self._is_state_stale:
            self.refresh_state()

    def apply_plan(self, plan: Plan, *, exclusive: bool = False) -> bool:
        """Apply all of `plan` but its deletions. Return False if a move failed.

        With `exclusive`, an upload fails if another client has created its path meanwhile.
        """
        for entry in plan.unchanged:
            self._track_entry(entry["id"], Outcome.UNCHANGED)
        paths = {entry["path"]: entry for entry in reversed(self.state["files"])}
        for file, path in plan.duplicates:
            self.counts[Outcome.UNCHANGED] += 1
            if path in paths and paths[path]["status"] in ("queued", "building"):
                self._pending.setdefault(paths[path]["id"], Outcome.UNCHANGED)
            if path != file.path:
                self._reporter.report_message(f"{file.source} is the same as {path}")
        unmoved = {e["document_id"] for e, path in plan.moves if not self._move_entry(e, path)}
        # An entry that failed to move is still a version of its document, and would be erased.
        targets = {item.file: item.versions[0]["document_id"] for item in plan.replacements}
        targets = {file: target for file, target in targets.items() if target not in unmoved}
        expected_ids = {
            item.file: item.versions[-1]["id"]
            for item in plan.replacements
            if item.versions[-1]["path"] == item.file.path
        }
        self._upload_files(list(targets), targets, expected_ids)
        used_paths = {*paths, *(path for _, path in plan.moves)}
        new_files = [file for file in plan.uploads if exclusive and file.path not in used_paths]
        self._upload_files(plan.uploads, {}, dict.fromkeys(new_files, NO_VERSION))
        return not unmoved

    def delete_entries(self, entries: Sequence[File]) -> None:
        # Newest first: deleting a ready version also deletes the versions after it.
        for entry in sorted(entries, key=lambda entry: -entry["sequence"]):
            self._is_state_stale = True
            try:
                self._client.delete(entry["id"])
            except PkbError as error:
                if error.reason != Reason.NOT_FOUND:
                    raise
            self.counts[Outcome.REMOVED] += 1
            self.changes.append((Outcome.REMOVED, entry["path"]))

    def wait_for_builds(self) -> None:
        pending, self._pending = self._pending, {}
        if not pending:
            return
        entries = [entry for entry in self.state["files"] if entry["id"] in pending]
        if self._is_state_stale or has_unfinished_entry(entries):
            entries = self._poll_entries(pending)
        for entry in entries:
            if entry["status"] == "failed":
                self.counts[pending[entry["id"]]] -= 1
                self._report_failed_build(entry)
            elif pending[entry["id"]] in (Outcome.ADDED, Outcome.REPLACED):
                for warning in entry["warnings"]:
                    self._reporter.report_message(f"Note on {entry['path']}: {warning}")

    def _poll_entries(self, entry_ids: Collection[str]) -> list[File]:
        """Return the entries `entry_ids` once each is ready or failed."""
        with self._reporter.track_progress("Building", len(entry_ids)) as progress:

            def show_progress(entries: list[File]) -> None:
                done = sum(1 if e["status"] == "failed" else e["progress"] for e in entries)
                building = [entry for entry in entries if entry["status"] == "building"][:1]
                details = [(e["filename"], e["stage"], e["stage_detail"]) for e in building]
                progress.show(done, ", ".join(part for item in details for part in item if part))

            entries = self._client.wait(entry_ids, show_progress)
        self.refresh_state()
        return entries

    def report_failure(self, subject: object, reason: object) -> None:
        self._reporter.report_message(f"Failed {subject}: {reason}")
        self.counts[Outcome.FAILED] += 1

    def _report_failed_build(self, entry: File) -> None:
        # A failed replacement stays a failure, since searches return the outdated text.
        is_replacement = any(
            other["document_id"] == entry["document_id"] and other["status"] == "ready"
            for other in self.state["files"]
        )
        if is_replacement or self.known_errors.get(entry["id"], "") != entry["error"]:
            self.report_failure(entry["path"], entry["error"])
        else:
            self._reporter.report_message(f"Not searchable {entry['path']}: {entry['error']}")
            self.counts[Outcome.FAILED_BEFORE] += 1

    def _move_entry(self, entry: File, path: str) -> bool:
        self._is_state_stale = True
        try:
            self._client.move(entry["id"], path)
        except PkbError as error:
            if error.transient or error.reason == Reason.RATE_LIMITED:
                raise
            self.report_failure(path, error)
            return False
        self._track_entry(entry["id"], Outcome.MOVED)
        self.changes.append((Outcome.MOVED, path))
        return True

    def _upload_files(
        self,
        files: Sequence[LocalFile],
        targets: Mapping[LocalFile, str],
        expected_ids: Mapping[LocalFile, str],
    ) -> None:
        """`targets` and `expected_ids` give `Upload.replaces` and `Upload.expected_version`."""
        with self._reporter.track_progress("Uploading", sum(f.size for f in files)) as progress:

            def upload_batch(batch: Sequence[LocalFile]) -> list[Accepted]:
                uploads = [
                    Upload(
                        file.source,
                        file.path,
                        targets.get(file, ""),
                        expected_ids.get(file, ""),
                        file.sha256,
                    )
                    for file in batch
                ]
                self._is_state_stale = True
                response = self._client.upload(uploads, on_progress=progress.show)
                self.state = response
                return response["accepted"]

            limits = self.state["limits"]
            for file, result in upload_files(upload_batch, limits, files, replace=bool(targets)):
                progress.advance(file.size)
                if isinstance(result, Rejected):
                    self.report_failure(file.source, result.reason)
                    if result.is_retryable:
                        self.has_retryable_failure = True
                    else:
                        self.rejected_files.append(file)
                else:
                    outcome = _UPLOAD_OUTCOMES.get(result["outcome"], Outcome.ADDED)
                    self._track_entry(result["id"], outcome)
                    if outcome != Outcome.UNCHANGED:
                        self.changes.append((outcome, file.path))

    def _track_entry(self, entry_id: str, outcome: Outcome) -> None:
        if self._pending.get(entry_id) == Outcome.MOVED:  # Moved, then uploaded to be rebuilt.
            self.counts[Outcome.MOVED] -= 1
            outcome = Outcome.ADDED
        self._pending[entry_id] = outcome
        self.counts[outcome] += 1
