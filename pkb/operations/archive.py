"""The backup directory: data files, their checksums, and a manifest that is written last."""

import contextlib
import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from pkb.common import filesystem
from pkb.errors import PkbError, Reason
from pkb.messages import Message, create_message

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
CHECKSUMS = "SHA256SUMS"
TABLES, ORIGINALS, ARTIFACTS = "tables", "files", "artifacts"
EMBEDDING_PROBES = "embedding-probes"
# The directories that are copied from and to the root.
ROOT_DIRECTORIES = (ORIGINALS, ARTIFACTS, EMBEDDING_PROBES)

# A `sha256sum` line. No path component starts with a dot, which prevents path traversal.
_CHECKSUM_LINE = re.compile(
    rf"([0-9a-f]{{64}})  ((?:{TABLES}|{'|'.join(ROOT_DIRECTORIES)})(?:/[^./][^/]*)+)"
)
_CHUNK_BYTES = 1 << 20
_MAX_CONCURRENT_COPIES = 8


@dataclass(frozen=True)
class Manifest:
    format: int
    schema_version: str
    created_at: str
    file_count: int
    row_count: int
    size_bytes: int
    checksums_sha256: str


def read_byte_chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, _CHUNK_BYTES), b"")


def map_concurrently[T, R](function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map `function` over `items` in threads, since copying small files mostly waits for fsync.

    No call is still running when this returns or raises.
    """
    pool = ThreadPoolExecutor(_MAX_CONCURRENT_COPIES)
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)


class BackupWriter:
    """Writes a backup to `directory`. `add_file` is thread-safe."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._entries: dict[str, tuple[str, int]] = {}

    def add_file(self, name: str, byte_chunks: Iterable[bytes]) -> str:
        """Write `byte_chunks` to the relative path `name`, and return their SHA-256."""
        digest = hashlib.sha256()
        with filesystem.open_atomic(self._directory / name) as file:
            for data in byte_chunks:
                digest.update(data)
                file.write(data)
            size = file.tell()
        self._entries[name] = digest.hexdigest(), size
        return digest.hexdigest()

    def finish(
        self, schema_version: str, created_at: str, file_count: int, row_count: int
    ) -> Manifest:
        entries = sorted(self._entries.items())
        checksums = "".join(f"{sha256}  {name}\n" for name, (sha256, _) in entries).encode()
        total_bytes = sum(size for _, size in self._entries.values())
        filesystem.write_atomic(self._directory / CHECKSUMS, checksums)
        digest = hashlib.sha256(checksums).hexdigest()
        manifest = Manifest(
            FORMAT_VERSION, schema_version, created_at, file_count, row_count, total_bytes, digest
        )
        filesystem.write_atomic(
            self._directory / MANIFEST, json.dumps(asdict(manifest), indent=1).encode()
        )
        return manifest


class BackupReader:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self.manifest = _read_manifest(directory)
        listing = b"".join(self._read_verified(CHECKSUMS, self.manifest.checksums_sha256))
        self._checksums = {}
        for line in listing.decode(errors="replace").splitlines():
            if not (match := _CHECKSUM_LINE.fullmatch(line)):
                raise create_corruption_error(
                    create_message(
                        "backup_path_invalid", t"{CHECKSUMS} lists a file that no backup has"
                    )
                )
            self._checksums[match[2]] = match[1]

    def list_files(self, subdirectory: str) -> list[str]:
        return [name for name in self._checksums if name.startswith(f"{subdirectory}/")]

    def read(self, name: str) -> Iterator[bytes]:
        """Yield the content of `name`. It is verified only once the iterator is exhausted."""
        return self._read_verified(name, self._checksums[name])

    def read_lines(self, name: str) -> Iterator[bytes]:
        """Verify the checksum of `name`, then yield its lines."""
        for _ in self.read(name):
            pass
        with (self._directory / name).open("rb") as file:
            yield from file

    def _read_verified(self, name: str, sha256: str) -> Iterator[bytes]:
        digest = hashlib.sha256()
        try:
            for data in read_byte_chunks(self._directory / name):
                digest.update(data)
                yield data
        except OSError as error:
            raise create_corruption_error(
                create_message(
                    "backup_file_unreadable", t"{name} cannot be read ({error.strerror})"
                )
            ) from None
        if digest.hexdigest() != sha256:
            raise create_corruption_error(
                create_message("backup_checksum_mismatch", t"{name} does not match its checksum")
            )


def create_corruption_error(cause: Message) -> PkbError:
    return PkbError(
        Reason.UNREADABLE, "backup_corrupt", t"The backup is corrupt: {cause}. Restore another one."
    )


def _read_manifest(directory: Path) -> Manifest:
    if not filesystem.path_exists(directory / MANIFEST):
        raise PkbError(
            Reason.INVALID,
            "backup_manifest_missing",
            t"{directory} has no {MANIFEST}: it is not a backup, or one that did not finish.",
        )
    with contextlib.suppress(ValueError, TypeError, KeyError):
        fields = json.loads((directory / MANIFEST).read_bytes())
        if fields["format"] > FORMAT_VERSION:
            raise PkbError(
                Reason.CONFLICT,
                "backup_format_newer",
                t"The backup is of a newer format. Upgrade personal-kb.",
            )
        if str.isdecimal(fields["schema_version"]):
            return Manifest(**fields)
    raise create_corruption_error(
        create_message("backup_manifest_malformed", t"{MANIFEST} cannot be parsed")
    )
