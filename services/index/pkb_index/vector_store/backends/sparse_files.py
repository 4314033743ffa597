"""Copies and archives Qdrant Edge's sparse files, which are preallocated and filled in order."""

import errno
import os
import tarfile
from collections.abc import Iterator
from pathlib import Path

_COPY_BUFFER_BYTES = 1 << 20


def copy_directory(source: Path, target: Path) -> None:
    target.mkdir()
    for path in sorted(source.rglob("*")):
        target_path = target / path.relative_to(source)
        if path.is_dir():
            target_path.mkdir()
            continue
        with path.open("rb", buffering=0) as original, target_path.open("wb") as file:
            for start, end in iterate_extents(original.fileno()):
                file.seek(start)
                for offset in range(start, end, _COPY_BUFFER_BYTES):
                    file.write(
                        os.pread(original.fileno(), min(_COPY_BUFFER_BYTES, end - offset), offset)
                    )
            file.truncate(path.stat().st_size)


def pack(directory: Path, archive: Path) -> None:
    """Archive `directory` in GNU's sparse tar format, which `tarfile` reads but does not write."""
    with tarfile.open(archive, "w", format=tarfile.PAX_FORMAT) as tar:
        for path in sorted(directory.rglob("*")):
            member = tarfile.TarInfo(path.relative_to(directory).as_posix())
            if path.is_dir():
                member.type, member.mode = tarfile.DIRTYPE, 0o700
                tar.addfile(member)
                continue
            with path.open("rb") as file:
                size = path.stat().st_size
                member.mode = 0o600
                member.size = max((end for _, end in iterate_extents(file.fileno())), default=0)
                if member.size < size:
                    member.pax_headers = {
                        "GNU.sparse.size": str(size),
                        "GNU.sparse.numblocks": "2",
                        "GNU.sparse.map": f"0,{member.size},{size},0",
                    }
                file.seek(0)
                tar.addfile(member, file)


def unpack(archive: Path, directory: Path) -> None:
    with tarfile.open(archive) as tar:
        tar.extractall(directory, filter="data")


def iterate_extents(descriptor: int) -> Iterator[tuple[int, int]]:
    """Yield the start and end offsets of each data extent of the file, skipping holes."""
    end = 0
    while True:
        try:
            start = os.lseek(descriptor, end, os.SEEK_DATA)
        except OSError as error:
            if error.errno == errno.ENXIO:
                return
            raise
        end = os.lseek(descriptor, start, os.SEEK_HOLE)
        yield start, end
