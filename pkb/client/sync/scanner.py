"""Lists the uploadable files under a path, and the reason for each omission."""

import os
import re
import stat
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from pkb.client.sync.exclusions import Exclusions
from pkb.client.sync.file_identity import get_directory_identity, get_file_identity
from pkb.client.sync.hash_cache import HashCache
from pkb.common.filesystem import compute_sha256

_IGNORED = re.compile(r"\.|~\$|(thumbs\.db|desktop\.ini|__macosx)\Z", re.IGNORECASE)
# What the server would remove or split at: backslashes, control and bidirectional formatting
# characters, and trailing whitespace. Also surrogate escapes of bytes that are not UTF-8.
_UNSAFE = re.compile(r"[\\\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\udc80-\udcff]|\s(?=\s*\Z)")

# Whether the file with this path and metadata is completely written.
IsSettled = Callable[[str, os.stat_result], bool]


@dataclass(frozen=True)
class LocalFile:
    source: Path
    # Relative to the scanned directory, with forward slashes. For a single file, its name.
    path: str
    size: int
    sha256: str
    # See `get_file_identity`.
    identity: str = field(default="", compare=False)
    ctime_ns: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Omission:
    source: Path
    # As `LocalFile.path`. Empty for the scanned directory itself.
    path: str
    reason: str
    # It is unreadable, or the user named it on the command line.
    is_error: bool
    # It may hold content of a supported type: it is unreadable or too large.
    may_have_content: bool


@dataclass
class Scan:
    source: Path
    is_directory: bool
    inode: int = 0
    files: list[LocalFile] = field(default_factory=list)
    omissions: list[Omission] = field(default_factory=list)
    # The mount points in the directory, as `LocalFile.path`, and those above it, as absolute paths.
    mounts: list[str] = field(default_factory=list)
    # By path, the identity of each directory at which a disk can change: the scanned one, and the
    # mount points and links in it.
    root_identities: dict[str, str] = field(default_factory=dict)
    # Paths of source code that was not requested, and of files that `Exclusions` names. They can
    # number thousands, so they are reported as counts.
    code_paths: list[str] = field(default_factory=list)
    excluded_paths: list[str] = field(default_factory=list)
    # Paths that are still being written, or that vanished during the scan.
    changing_paths: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        """The sanitized base name of `source`, after resolving `.` and `..`."""
        return sanitize_filename(Path(os.path.normpath(self.source.absolute())).name) or "files"


def scan_path(
    source: Path,
    extensions: Collection[str],
    max_file_bytes: int,
    code_extensions: Collection[str] = (),
    *,
    include_code: bool = False,
    hash_cache: HashCache | None = None,
    is_settled: IsSettled | None = None,
) -> Scan:
    """Hidden files and editors' lock files are ignored, unless `source` itself is one.

    Extensions are in lower case, without the dot. Files in a directory that have one of
    `code_extensions` need `include_code`.
    """
    scan = Scan(source, source.is_dir())
    # A link to a parent directory would include all siblings of `source`.
    visited = set(Path(os.path.realpath(source)).parents)
    scan.mounts = sorted(str(parent) for parent in visited if os.path.ismount(parent))
    exclusions, accepted_extensions = Exclusions(source), {*extensions, *code_extensions}
    seen_paths: set[str] = set()
    pending = [(source, "" if scan.is_directory else scan.name)]
    links: list[tuple[Path, str]] = []

    def enter_directory(directory: Path, path: str) -> None:
        if (real := directory.resolve()) in visited:
            raise _SkippedError("a link to a parent or already scanned directory")
        visited.add(real)
        if os.path.ismount(real):
            scan.mounts.append(path)
        if not path or path in scan.mounts or directory.is_symlink():
            scan.root_identities[path] = get_directory_identity(real)
        for child in sorted(directory.iterdir(), reverse=True):
            if not is_ignored(child.name):
                child_path = f"{path}/{sanitize_filename(child.name)}".lstrip("/")
                (links if child.is_symlink() else pending).append((child, child_path))

    # Links come last, so that a file keeps its real path.
    while pending or links:
        location, path = (pending or links).pop()
        try:
            metadata = location.stat()
            if location == source:
                scan.inode = metadata.st_ino
            if stat.S_ISDIR(metadata.st_mode):
                enter_directory(location, path)
                continue
            if scan.is_directory and exclusions.is_excluded(location):
                scan.excluded_paths.append(path)
                continue
            is_code = location.suffix[1:].lower() in code_extensions
            if scan.is_directory and is_code and not include_code:
                scan.code_paths.append(path)
                continue
            _validate_type(location, metadata, accepted_extensions)
            if is_settled and not is_settled(path, metadata):
                scan.changing_paths.append(path)
                continue
            _validate_size(metadata, max_file_bytes)
            if path in seen_paths:
                raise _SkippedError("another file's name differs only in its encoding")
            if hash_cache:
                sha256 = hash_cache.get_sha256(location, path, metadata)
            else:
                sha256 = compute_sha256(location)
            identity = get_file_identity(location, metadata.st_ino)
            scan.files.append(
                LocalFile(location, path, metadata.st_size, sha256, identity, metadata.st_ctime_ns)
            )
            seen_paths.add(path)
        except _SkippedError as error:
            is_too_large = isinstance(error, _TooLargeError)
            scan.omissions.append(
                Omission(location, path, str(error), location == source, is_too_large)
            )
        except OSError as error:
            if isinstance(error, FileNotFoundError) and not (
                location == source or location.is_symlink()
            ):
                scan.changing_paths.append(path)
                continue
            reason = f"cannot be read: {error.strerror}"
            scan.omissions.append(
                Omission(location, path, reason, is_error=True, may_have_content=True)
            )
    return scan


def is_ignored(name: str) -> bool:
    """Return whether a scan of its directory ignores the file or directory `name`."""
    return bool(_IGNORED.match(name))


def sanitize_filename(name: str) -> str:
    """Return a form of `name` that the server stores unchanged. Distinct names stay distinct."""
    escaped = _UNSAFE.sub(lambda match: quote(match[0], errors="surrogateescape"), name)
    return unicodedata.normalize("NFC", escaped)


class _SkippedError(Exception):
    pass


class _TooLargeError(_SkippedError):
    pass


def _validate_type(source: Path, metadata: os.stat_result, extensions: Collection[str]) -> None:
    if not stat.S_ISREG(metadata.st_mode):
        raise _SkippedError("not a regular file")
    if source.suffix[1:].lower() not in extensions:
        raise _SkippedError("unsupported type")


def _validate_size(metadata: os.stat_result, max_file_bytes: int) -> None:
    if not metadata.st_size:
        raise _SkippedError("empty")
    if metadata.st_size > max_file_bytes:
        raise _TooLargeError(
            f"too large: {metadata.st_size:,} bytes, and the limit is {max_file_bytes:,}"
        )
