"""Distinguishes deleted files from files on a disk that is unmounted, or replaced by another."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict

from pkb.client.answers import File
from pkb.client.sync.planner import Directory, is_below


class FileStamp(TypedDict):
    # See `get_file_identity`.
    identity: str
    # Unlike the modification time, it is not preserved by a copy.
    ctime_ns: int


class AbsentDisk(TypedDict):
    # The local path at which the disk was.
    location: str
    # The entries whose files disappeared with it.
    entry_ids: list[str]


@dataclass(frozen=True)
class UnverifiedRoot:
    """A directory that may be on another disk than at the previous sync."""

    location: str
    # Its path on the server. Empty if it contains all entries of the synced directory.
    prefix: str


def find_absent_disks(
    directory: Directory,
    owned: Sequence[File],
    recorded_disks: Iterable[AbsentDisk],
    roots: Iterable[UnverifiedRoot],
    stamps: Mapping[str, FileStamp],
) -> list[AbsentDisk]:
    """Return the `recorded_disks` that have not returned, and those that have left `roots`.

    A disk is present if it has most of its entries' contents, or one file that matches `stamps`.
    The result is stored, since the next sync takes the other disk for the directory's own.
    """
    hashes = {file.sha256 for file in directory.files}
    unmodified_hashes = {
        file.sha256
        for file in directory.files
        if file.sha256 in stamps and stamps[file.sha256]["ctime_ns"] == file.ctime_ns
    }
    disks: list[AbsentDisk] = []
    remaining = {entry["id"]: entry for entry in owned}
    for disk in recorded_disks:
        entries = [remaining.pop(key) for key in disk["entry_ids"] if key in remaining]
        if not entries or not contains_majority(hashes, entries):
            disks.append(disk)
    for root in roots:
        below = [entry for entry in remaining.values() if is_below(entry["path"], root.prefix)]
        if contains_majority(hashes, below) or any(e["sha256"] in unmodified_hashes for e in below):
            continue
        if entry_ids := [entry["id"] for entry in select_absent_entries(directory, below)]:
            disks.append(AbsentDisk(location=root.location, entry_ids=entry_ids))
            for entry_id in entry_ids:
                del remaining[entry_id]
    return disks


def select_absent_entries(directory: Directory, entries: Iterable[File]) -> list[File]:
    """Return the `entries` of which `directory` has neither the content nor the path."""
    hashes = {file.sha256 for file in directory.files}
    paths = {file.path for file in directory.files}
    return [
        entry
        for entry in entries
        if entry["sha256"] not in hashes
        and entry["path"] not in paths
        and directory.is_scanned(entry["path"])
    ]


def contains_majority(hashes: Collection[str], entries: Sequence[File]) -> bool:
    return 2 * sum(entry["sha256"] in hashes for entry in entries) > len(entries)
