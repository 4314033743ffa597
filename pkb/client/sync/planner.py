"""Pure functions that compare local files with the server's entries.

An entry is one version of a document. A document has several while a replacement is pending or
has failed. The server stores equal content once.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from posixpath import splitext

from pkb.client.answers import File
from pkb.client.sync.scanner import LocalFile


@dataclass(frozen=True)
class Directory:
    """A local directory in the server's namespace: every path here starts with `name`."""

    name: str
    files: list[LocalFile]
    # The entries that this directory may move, replace and prune.
    entry_ids: frozenset[str]
    # Paths whose local content is unknown, with everything below them.
    unscanned_paths: frozenset[str]
    # By entry id, the path at which another local directory has the same content.
    alternate_paths: dict[str, str]
    # By hash, the `LocalFile.identity` of the file that last had that content.
    recorded_identities: dict[str, str] = field(default_factory=dict)

    def is_scanned(self, path: str) -> bool:
        parts = path.split("/")
        return self.unscanned_paths.isdisjoint("/".join(parts[: n + 1]) for n in range(len(parts)))


@dataclass(frozen=True)
class Replacement:
    file: LocalFile
    # The versions that it erases, all of one document.
    versions: list[File]


@dataclass
class Plan:
    """Apply in this order: `moves`, `replacements`, `uploads`, and last any deletion."""

    unchanged: list[File] = field(default_factory=list)
    # Files whose content the server has, or is about to get, at the given path.
    duplicates: list[tuple[LocalFile, str]] = field(default_factory=list)
    moves: list[tuple[File, str]] = field(default_factory=list)
    replacements: list[Replacement] = field(default_factory=list)
    uploads: list[LocalFile] = field(default_factory=list)
    # Entries that share a path with the entry of that file. Delete them once that one is ready.
    outdated: list[tuple[File, LocalFile]] = field(default_factory=list)
    # Entries whose content has left the directory, and whose path gets no other entry.
    missing: list[File] = field(default_factory=list)


def plan_add(files: Sequence[LocalFile], entries: Sequence[File]) -> Plan:
    """Plan uploads only. The one possible replacement is the undo of an unfinished one."""
    plan = Plan()
    by_hash = {entry["sha256"]: entry for entry in entries}
    documents = group_versions(entries)
    planned_paths: dict[str, str] = {}
    for file in sorted(files, key=lambda file: not _is_stored_at_own_path(file, by_hash)):
        entry = by_hash.get(file.sha256)
        newer = _list_newer_versions(entry, documents[entry["document_id"]]) if entry else []
        if file.sha256 in planned_paths:
            plan.duplicates.append((file, planned_paths[file.sha256]))
        elif entry and newer and entry["path"] == file.path:
            plan.replacements.append(Replacement(file, newer))
        elif entry is None or newer or entry["status"] == "failed":
            plan.uploads.append(file)
        elif entry["path"] == file.path:
            plan.unchanged.append(entry)
        else:
            plan.duplicates.append((file, entry["path"]))
            continue
        planned_paths.setdefault(file.sha256, file.path)
    # An undo cancels the newer versions, so a file with their content needs an entry of its own.
    cancelled = {entry["sha256"] for item in plan.replacements for entry in item.versions}
    plan.uploads += [file for file, _ in plan.duplicates if file.sha256 in cancelled]
    plan.duplicates = [item for item in plan.duplicates if item[0].sha256 not in cancelled]
    return plan


def plan_sync(directory: Directory, entries: Sequence[File]) -> Plan:
    plan = Plan()
    by_hash = {entry["sha256"]: entry for entry in entries}
    owned = {
        entry["id"]: entry
        for entry in entries
        if entry["id"] in directory.entry_ids and directory.is_scanned(entry["path"])
    }
    owned_paths = {entry["path"] for entry in owned.values()}

    # Of equal files, one gets the entry: the one at its path, or else an edited one.
    primary: dict[str, LocalFile] = {}
    for file in sorted(
        directory.files,
        key=lambda file: (not _is_stored_at_own_path(file, by_hash), file.path not in owned_paths),
    ):
        entry = by_hash.get(file.sha256)
        if entry and entry["id"] not in owned:
            plan.duplicates.append((file, entry["path"]))
        elif primary.setdefault(file.sha256, file) is not file:
            plan.duplicates.append((file, primary[file.sha256].path))
    by_path = {file.path: file for file in primary.values()}
    new_files = {path: file for path, file in by_path.items() if file.sha256 not in by_hash}

    # Newest first, so that an edit replaces the newest of several documents at its path.
    for versions in reversed(group_versions(entries).values()):
        latest = versions[-1]
        if all(entry["id"] in owned for entry in versions) and (
            latest["path"] in new_files and latest["id"] not in directory.alternate_paths
        ):
            plan.replacements.append(Replacement(new_files.pop(latest["path"]), versions))
            # A copy that was made before the edit keeps the old content.
            plan.uploads += [primary[v["sha256"]] for v in versions if v["sha256"] in primary]
            continue
        remaining = []
        for entry in versions:
            destination = directory.alternate_paths.get(entry["id"])
            if local := primary.get(entry["sha256"]):
                destination = local.path
            if entry["id"] not in owned or destination in (None, entry["path"]):
                remaining.append(entry)
            elif destination:  # A move splits the entry from the document's other versions.
                plan.moves.append((entry, destination))
                if (
                    local
                    and entry["status"] == "failed"
                    and _has_different_extension(entry, destination)
                ):
                    plan.uploads.append(local)
        if all(entry["id"] in owned for entry in remaining):
            _plan_unmoved_versions(plan, remaining, by_path)
    for entry, file in _match_renamed_edits(directory, entries, plan.missing):
        if file.path in new_files and file.path not in owned_paths:
            plan.missing.remove(entry)
            plan.moves.append((entry, file.path))
            moved_entry = entry.copy()
            moved_entry["path"] = file.path
            plan.replacements.append(Replacement(new_files.pop(file.path), [moved_entry]))
    plan.uploads += new_files.values()
    return plan


def group_versions(entries: Iterable[File]) -> dict[str, list[File]]:
    """Return each document's entries, oldest first. Documents are ordered by their newest."""
    documents: defaultdict[str, list[File]] = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: -entry["sequence"]):
        documents[entry["document_id"]].insert(0, entry)
    return dict(reversed(documents.items()))


def has_unfinished_entry(entries: Iterable[File]) -> bool:
    return any(entry["status"] not in ("ready", "failed") for entry in entries)


def is_below(path: str, directory: str) -> bool:
    return not directory or path.startswith(f"{directory}/")


def _match_renamed_edits(
    directory: Directory, entries: Sequence[File], missing: Sequence[File]
) -> list[tuple[File, LocalFile]]:
    """Pair each of `missing` with its local file, if no other entry or file has that identity."""
    entries_by_identity, files_by_identity = defaultdict(list), defaultdict(list)
    for entry in missing:
        entries_by_identity[directory.recorded_identities.get(entry["sha256"], "")].append(entry)
    for file in directory.files:
        files_by_identity[file.identity].append(file)
    # A move would split an entry from its document's other versions.
    version_counts = Counter(entry["document_id"] for entry in entries)
    return [
        (candidates[0], files_by_identity[identity][0])
        for identity, candidates in entries_by_identity.items()
        if identity
        and len(candidates) == len(files_by_identity[identity]) == 1
        and version_counts[candidates[0]["document_id"]] == 1
    ]


def _plan_unmoved_versions(plan: Plan, versions: list[File], by_path: dict[str, LocalFile]) -> None:
    """Plan for one document's `versions` that stay at their paths."""
    for entry in versions:
        file = by_path.get(entry["path"])
        if file and file.sha256 == entry["sha256"]:
            if newer := _list_newer_versions(entry, versions):
                plan.replacements.append(Replacement(file, newer))
            else:
                plan.unchanged.append(entry)
            return
    for entry in versions:
        if file := by_path.get(entry["path"]):
            plan.outdated.append((entry, file))
        else:
            plan.missing.append(entry)


def _list_newer_versions(entry: File, versions: Iterable[File]) -> list[File]:
    return [version for version in versions if version["sequence"] > entry["sequence"]]


def _is_stored_at_own_path(file: LocalFile, by_hash: dict[str, File]) -> bool:
    return file.sha256 in by_hash and by_hash[file.sha256]["path"] == file.path


def _has_different_extension(entry: File, path: str) -> bool:
    return splitext(entry["path"])[1].lower() != splitext(path)[1].lower()
