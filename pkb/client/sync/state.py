"""Records which entries on the server came from which local directory.

A name is not enough, since two directories may both be called `notes`. Each collection has a state
file of its own.
"""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NotRequired, TypedDict
from urllib.parse import quote

from pkb.client import config_store
from pkb.client.answers import File
from pkb.client.sync import disks
from pkb.client.sync.file_identity import get_directory_identity
from pkb.client.sync.planner import Directory, group_versions, is_below
from pkb.client.sync.scanner import Scan, is_ignored, sanitize_filename
from pkb.common.ids import SHARED_LIBRARY_ID

_STATE_FILE = "folders.json"


class _Record(TypedDict):
    inode: int
    # By entry id, this directory's path for that content. It differs from the entry's own path if
    # another directory uploaded the content first.
    paths: dict[str, str]
    mounts: list[str]
    # The directory's name on the server.
    name: NotRequired[str]
    # See `DirectoryState.known_failures`.
    known_failures: NotRequired[list[str]]
    # The (hash, path) pairs that came from this directory. They are saved before they are sent, so
    # that a request whose response was lost is not taken for another client's.
    contents: NotRequired[list[list[str]]]
    # The documents of which this directory has had a version.
    document_ids: NotRequired[list[str]]
    # See `Scan.root_identities`.
    root_identities: NotRequired[dict[str, str]]
    # By hash, the file that last had that content.
    stamps: NotRequired[dict[str, disks.FileStamp]]
    absent_disks: NotRequired[list[disks.AbsentDisk]]


class DirectoryState:
    """One local directory's record in the state file."""

    def __init__(self, scan: Scan, entries: Sequence[File], collection_id: str) -> None:
        self._scan, self._collection_id = scan, collection_id
        self._location = scan.source.resolve()
        self._inode = scan.inode
        self._hashes = {file.sha256 for file in scan.files}
        self._records = _load_records(collection_id, entries)
        self._previous_location = self._find_previous_location(entries)
        empty = _Record(inode=0, paths={}, mounts=[])
        self._record = self._records.pop(self._previous_location, empty)
        # A parent or subdirectory shares its entries with this directory. Any other competes.
        self._nested = {
            location: record
            for location, record in self._records.items()
            if _is_nested(location, self._location) or _is_nested(location, self._previous_location)
        }
        self._unrelated = [
            record["paths"]
            for location, record in self._records.items()
            if location not in self._nested and location.is_dir()
        ]
        related = [self._record, *self._nested.values()]
        self._synced_hashes = self._hashes.union(
            sha256 for record in related for sha256, _ in record.get("contents", [])
        )
        self._document_ids = {key for record in related for key in record.get("document_ids", [])}
        self._stamps = {
            sha256: stamp
            for record in reversed(related)
            for sha256, stamp in record.get("stamps", {}).items()
        }
        self._recorded_disks = [d for record in related for d in record.get("absent_disks", [])]
        # `resolve_directory` sets these. The second has each location's entries that are kept.
        self._absent_disks: list[disks.AbsentDisk] = []
        self.absent_entries: list[tuple[str, list[File]]] = []
        # Hashes or paths of files that were unsearchable while no entry was missing from the
        # directory. Such a file cannot be the renamed successor of one that is missing later.
        self.known_failures = set(self._record.get("known_failures", []))

    def resolve_directory(
        self, entries: Sequence[File], given_name: str | None = None
    ) -> Directory:
        """With a `given_name`, the directory owns every entry under that name."""
        name = given_name or self._choose_name(entries)
        files = [replace(file, path=f"{name}/{file.path}") for file in self._scan.files]
        paths = {file.path for file in files}

        def is_owned(entry: File) -> bool:
            if _is_recorded(self._record["paths"], entry) or entry["path"] in paths:
                return True
            is_shared = any(_is_recorded(r["paths"], entry) for r in self._nested.values())
            return is_below(entry["path"], name) and (is_shared or bool(given_name))

        owned = list(filter(is_owned, entries))
        unscanned = [omission.path for omission in self._scan.omissions] + self._scan.changing_paths
        unscanned += self._scan.code_paths + self._scan.excluded_paths
        alternate_paths = {
            entry["id"]: other[entry["id"]]
            for other in self._unrelated
            for entry in owned
            if not is_below(other.get(entry["id"], entry["path"]), name)
            and not _is_recorded(other, entry)
        }
        directory = Directory(
            name,
            files,
            frozenset(entry["id"] for entry in owned),
            frozenset(f"{name}/{path}".rstrip("/") for path in unscanned),
            alternate_paths,
            {sha256: stamp["identity"] for sha256, stamp in self._stamps.items()},
        )
        return self._exclude_absent_disks(directory, owned)

    def list_conflicts(
        self, directory: Directory, entries: Sequence[File], *, include_unknown: bool
    ) -> list[list[File]]:
        """Return the versions of each owned document whose newest one came from elsewhere.

        A document of which this directory never had a version needs `include_unknown`.
        """
        return [
            versions
            for document_id, versions in group_versions(entries).items()
            if versions[-1]["sha256"] not in self._synced_hashes
            and any(entry["id"] in directory.entry_ids for entry in versions)
            and (include_unknown or document_id in self._document_ids)
        ]

    def save_record(self, directory: Directory, entries: Sequence[File], *, is_final: bool) -> None:
        """`is_final` says that `entries` reflects every request, so the rest can be forgotten."""
        # Every server's shared library has the same id, so its record may describe several.
        is_final = is_final and self._collection_id != SHARED_LIBRARY_ID
        live_ids = {entry["id"] for entry in entries}
        paths = {
            key: path
            for key, path in self._record["paths"].items()
            if key not in live_ids and not is_final
        }
        local_paths = {file.sha256: file.path for file in directory.files}
        exact = {(file.sha256, file.path) for file in directory.files}
        for entry in entries:
            is_transferred = directory.alternate_paths.get(entry["id"]) == entry["path"]
            is_owned = entry["id"] in directory.entry_ids and not is_transferred
            if is_owned or (entry["sha256"], entry["path"]) in exact:
                paths[entry["id"]] = entry["path"]
            elif entry["sha256"] in local_paths:
                paths[entry["id"]] = local_paths[entry["sha256"]]
        contents = {(sha256, path) for sha256, path in self._record.get("contents", [])}
        document_ids = set(self._record.get("document_ids", []))
        if is_final:
            contents = _select_live_contents(contents, entries)
            document_ids &= {entry["document_id"] for entry in entries}
        synced = [
            e for e in entries if _is_recorded(paths, e) and e["sha256"] in self._synced_hashes
        ]
        contents |= exact | {(entry["sha256"], entry["path"]) for entry in synced}
        stamps = self._stamps | {
            file.sha256: disks.FileStamp(identity=file.identity, ctime_ns=file.ctime_ns)
            for file in directory.files
        }
        record = _Record(
            inode=self._inode,
            paths=paths,
            mounts=self._scan.mounts,
            root_identities=self._scan.root_identities,
            stamps={sha256: stamps[sha256] for sha256, _ in sorted(contents) if sha256 in stamps},
            absent_disks=[disk for disk in self._absent_disks if paths.keys() & disk["entry_ids"]],
            name=directory.name,
            known_failures=sorted(self.known_failures),
            contents=[list(pair) for pair in sorted(contents)],
            document_ids=sorted(document_ids.union(entry["document_id"] for entry in synced)),
        )
        state_path = _get_state_path(self._collection_id)
        with config_store.lock_file(state_path):
            saved = config_store.load_json(state_path) or {}
            records = {k: v for k, v in saved.items() if k != str(self._previous_location)}
            records[str(self._location)] = record
            if records != saved:
                config_store.save_json(state_path, records)

    def _find_previous_location(self, entries: Sequence[File]) -> Path:
        """Return the key of this directory's record. A rename keeps the inode."""
        for location, record in self._records.items():
            if record["inode"] == self._inode and self._location not in self._records:
                recorded = [entry for entry in entries if _is_recorded(record["paths"], entry)]
                if disks.contains_majority(self._hashes, recorded):
                    return location
        return self._location

    def _exclude_absent_disks(self, directory: Directory, owned: Sequence[File]) -> Directory:
        """Return `directory` with the paths of the files on absent disks marked as unscanned."""
        roots = self._list_unverified_roots(directory.name)
        found = disks.find_absent_disks(directory, owned, self._recorded_disks, roots, self._stamps)
        # Nested directories' records can describe the same disk.
        self._absent_disks = [disk for n, disk in enumerate(found) if disk not in found[:n]]
        absent = {entry["id"]: entry for entry in disks.select_absent_entries(directory, owned)}
        self.absent_entries = [
            (disk["location"], entries)
            for disk in self._absent_disks
            if (entries := [absent[key] for key in disk["entry_ids"] if key in absent])
        ]
        paths = {entry["path"] for _, entries in self.absent_entries for entry in entries}
        return replace(directory, unscanned_paths=directory.unscanned_paths | paths)

    def _list_unverified_roots(self, name: str) -> list[disks.UnverifiedRoot]:
        """Return the former mount points, and the roots whose identity is unknown or differs."""
        recorded = self._record.get("root_identities", {})
        paths = self._list_recorded_mounts() - {*self._scan.mounts}
        paths.update(
            path
            for path, identity in self._scan.root_identities.items()
            if path and (not identity or identity != recorded.get(path))
        )
        records = {self._location: self._record} if self._record["inode"] else self._nested
        roots = sorted(paths)
        if records and not any(itertools.starmap(_is_same_directory, records.items())):
            roots.append("")
        return [
            disks.UnverifiedRoot(
                str(self._location / path),
                f"{name}/{path}" if path and not Path(path).is_absolute() else "",
            )
            for path in roots
        ]

    def _list_recorded_mounts(self) -> set[str]:
        inherited = [
            "/".join(_sanitize_parts((location / mount).relative_to(self._location).parts))
            for location, record in self._nested.items()
            for mount in record["mounts"]
            if (location / mount).is_relative_to(self._location)
        ]
        return {*self._record["mounts"], *inherited}

    def _choose_name(self, entries: Sequence[File]) -> str:
        # An own record precedes a parent's, unless the directory has been renamed since.
        records = dict(self._records)
        if self._previous_location == self._location:
            records[self._location] = self._record
        paths = [file.path for file in self._scan.files]
        if name := _find_server_name(self._location, paths, records, entries):
            return name
        base = self._scan.name
        names = (base if n == 1 else f"{base} ({n})" for n in itertools.count(1))
        return next(
            name
            for name in names
            if self._can_share_name([entry for entry in entries if is_below(entry["path"], name)])
        )

    def _can_share_name(self, entries: Sequence[File]) -> bool:
        if not entries or _select_known_entries(self._record, entries):
            return True
        # It may have been uploaded in the browser, or from another computer.
        others = [record["paths"] for key, record in self._records.items() if key.is_dir()]
        is_claimed = any(_is_recorded(other, entry) for other in others for entry in entries)
        return not is_claimed and disks.contains_majority(self._hashes, entries)


def resolve_file_path(source: Path, name: str, entries: Sequence[File], collection_id: str) -> str:
    """Return the server path of a single file: `name`, under its directory if that is known."""
    if is_ignored(source.name):
        return name
    records = _load_records(collection_id, entries)
    parent = _find_server_name(source.parent.resolve(), [name], records, entries)
    return f"{parent}/{name}" if parent else name


def _is_same_directory(location: Path, record: _Record) -> bool:
    identity = get_directory_identity(location)
    if "root_identities" not in record:  # Release 0.1.0 recorded only the inode.
        return identity.partition(" ")[0] == str(record["inode"]) and not os.path.ismount(location)
    return bool(identity) and identity == record["root_identities"].get("")


def _find_server_name(
    location: Path, paths: Sequence[str], records: dict[Path, _Record], entries: Sequence[File]
) -> str | None:
    """Return the server's name for the directory `location`, whose files include `paths`."""
    for ancestor, relative_parts in _list_ancestors(location):
        if ancestor in records and (name := _get_recorded_name(records[ancestor], entries)):
            return "/".join([name, *relative_parts])
    # Without a record, lab/week1/exam.txt from the browser still matches ~/lab/week1/exam.txt.
    unclaimed = {
        entry["path"]
        for entry in entries
        if not any(_is_recorded(record["paths"], entry) for record in records.values())
    }
    for _, parts in reversed(list(_list_ancestors(location))):
        name = "/".join(parts)
        if len(parts) > 1 and any(f"{name}/{path}" in unclaimed for path in paths):
            return name
    return None


def _list_ancestors(location: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yield `location` and each parent whose scan would reach it, with the relative path."""
    for ancestor in (location, *location.parents):
        yield ancestor, _sanitize_parts(location.relative_to(ancestor).parts)
        if is_ignored(ancestor.name):
            return


def _get_recorded_name(record: _Record, entries: Sequence[File]) -> str | None:
    paths = [entry["path"] for entry in _select_known_entries(record, entries)]
    name = record.get("name")
    if name and any(is_below(path, name) for path in paths):
        return name
    return paths[0].partition("/")[0] if paths and not name else None


def _sanitize_parts(parts: Iterable[str]) -> list[str]:
    return [sanitize_filename(part) for part in parts]


def _is_nested(first: Path, second: Path) -> bool:
    return first.is_relative_to(second) or second.is_relative_to(first)


def _is_recorded(paths: dict[str, str], entry: File) -> bool:
    return paths.get(entry["id"]) == entry["path"]


def _select_known_entries(record: _Record, entries: Sequence[File]) -> list[File]:
    """Return the entries of `record`, and the versions that have replaced one elsewhere."""
    document_ids = set(record.get("document_ids", []))
    return [
        entry
        for entry in entries
        if _is_recorded(record["paths"], entry)
        or (entry["id"] not in record["paths"] and entry["document_id"] in document_ids)
    ]


def _select_live_contents(
    contents: set[tuple[str, str]], entries: Sequence[File]
) -> set[tuple[str, str]]:
    """While a replacement is pending, the server can still move a version to a copy's path."""
    stored = {(entry["sha256"], entry["path"]) for entry in entries}
    documents = group_versions(entries).values()
    movable = {entry["sha256"] for versions in documents if versions[1:] for entry in versions}
    return {pair for pair in contents if pair in stored or pair[0] in movable}


def _load_records(collection_id: str, entries: Sequence[File]) -> dict[Path, _Record]:
    # Release 0.1.0 had one state file for all collections. It is read, and never written.
    paths = (config_store.get_config_directory() / _STATE_FILE, _get_state_path(collection_id))
    records: dict[Path, _Record] = {
        Path(key): record
        for path in paths
        for key, record in (config_store.load_json(path) or {}).items()
    }
    for record in records.values():
        if "contents" not in record:
            recorded = [entry for entry in entries if _is_recorded(record["paths"], entry)]
            record["contents"] = [[entry["sha256"], entry["path"]] for entry in recorded]
            record["document_ids"] = [*record["paths"], *(e["document_id"] for e in recorded)]
        contents = set(map(tuple, record["contents"]))
        for entry in entries:
            if (entry["sha256"], entry["path"]) in contents:
                record["paths"][entry["id"]] = entry["path"]
    return records


def _get_state_path(collection_id: str) -> Path:
    return (
        config_store.get_config_directory() / get_state_directory_name(collection_id) / _STATE_FILE
    )


def get_state_directory_name(collection_id: str) -> str:
    """`collection_id` comes from the server, so it is escaped."""
    return f"collection-{quote(collection_id, safe='')}"
