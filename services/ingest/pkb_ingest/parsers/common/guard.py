"""The checks that parsers share: archive limits, encryption and corruption."""

import mmap
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from pkb.errors import PkbError, Reason
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.parsers.detection import OLE_SIGNATURE, ZIP_SIGNATURE

_MIB = 1 << 20
# Up to this unpacked size any compression ratio is safe. A worksheet of empty, formatted cells
# has a high one.
_UNCHECKED_BYTES = 32 * _MIB
_DIRECTORY_ENTRY = re.compile(rb"PK\x01\x02")


@contextmanager
def guard_source(source: Source) -> Iterator[None]:
    """Check the limits on `source`, and convert a library's exception to a `PkbError`."""
    try:
        _check_container(source)
        yield
    except PkbError, MemoryError, ImportError:
        raise
    except Exception as error:
        if re.search(r"encrypt|password", str(error), re.IGNORECASE):
            raise create_password_error(source.filename) from error
        raise create_corrupt_file_error(source.filename) from error


def create_corrupt_file_error(filename: str) -> PkbError:
    return PkbError(
        Reason.UNREADABLE,
        "file_corrupt",
        t"{filename} is corrupt or incomplete. Export or download it again.",
    )


def create_password_error(filename: str) -> PkbError:
    return PkbError(
        Reason.UNREADABLE,
        "file_password_protected",
        t"{filename} needs a password. Save a copy without one and upload that.",
    )


def _check_container(source: Source) -> None:
    with source.path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        if data[:8] == OLE_SIGNATURE and source.format in ("docx", "pptx", "xlsx"):
            if data.find("EncryptedPackage".encode("utf-16-le")) >= 0:
                raise create_password_error(source.filename)
        elif data[:4] == ZIP_SIGNATURE:
            _check_member_count(source, data)
            _check_unpacked_size(source, len(data))


def _check_member_count(source: Source, data: mmap.mmap) -> None:
    """Count entries in the raw `data`, because `ZipFile` loads the whole central directory."""
    max_count = source.options.max_archive_members
    if sum(1 for _ in islice(_DIRECTORY_ENTRY.finditer(data), max_count + 1)) > max_count:
        raise PkbError(
            Reason.TOO_LARGE,
            "office_file_too_many_parts",
            t"{source.filename} has more than {max_count:,} parts. Split it into smaller files.",
        )


def _check_unpacked_size(source: Source, packed_bytes: int) -> None:
    options = source.options
    with zipfile.ZipFile(source.path) as archive:
        unpacked_bytes = sum(member.file_size for member in archive.infolist())
    if unpacked_bytes > options.max_unpacked_bytes:
        max_mib = round(options.max_unpacked_bytes / _MIB)
        raise PkbError(
            Reason.TOO_LARGE,
            "office_file_unpacked_too_large",
            t"{source.filename} unpacks to more than {max_mib:,} MiB. Split it into smaller files.",
        )
    if unpacked_bytes > max(_UNCHECKED_BYTES, packed_bytes * options.max_archive_ratio):
        raise PkbError(
            Reason.TOO_LARGE,
            "office_file_ratio_too_high",
            t"{source.filename} unpacks to more than {options.max_archive_ratio} times its size. "
            t"Split it into smaller files.",
        )
