"""Detects a file's format by applying the registry's detection rules to its content."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from pkb.errors import PkbError, Reason
from pkb.messages import Message, create_message
from pkb_ingest.parsers.registry import CODE_EXTENSIONS, EXTENSIONS, FORMATS, DetectionRule

ZIP_SIGNATURE = b"PK\x03\x04"
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"

_WINDOW_BYTES = 1 << 18

# Descriptions of unsupported content, for the error message.
_ARCHIVE = create_message("content_archive", t"an archive")
_OTHER_OLE = create_message("content_other_ole", t"data of another program")
_BINARY = create_message("content_binary", t"binary data of an unknown kind")
_WEB_PAGE = create_message("content_web_page", t"a web page")
_PLAIN_TEXT = create_message("content_plain_text", t"plain text")
_UNSUPPORTED_SIGNATURES = {
    rb"\x7fELF|MZ.{0,62}\x00|\xcf\xfa\xed\xfe": create_message("content_executable", t"a program"),
    rb"\x00...ftyp": create_message("content_iso_media", t"a HEIC or AVIF image, or a video"),
    rb"GIF8[79]a|BM.{4}\x00{4}|II\*\x00|MM\x00\*": create_message(
        "content_other_image", t"a GIF, BMP or TIFF image"
    ),
    rb"Rar!\x1a|7z\xbc\xaf|\x1f\x8b|PK\x05\x06": _ARCHIVE,
}

_FORMAT_BY_ZIP_DIRECTORY = {
    spec.detect.zip_directory: spec.id for spec in FORMATS.values() if spec.detect.zip_directory
}
# A member's name follows the signature by 42 bytes in the central directory, and by 26 in its
# local header.
_ZIP_MEMBER_DIRECTORY = re.compile(
    rb"PK(?:\x01\x02.{42}|\x03\x04.{26})(%b)[/\\]"
    % b"|".join(map(re.escape, _FORMAT_BY_ZIP_DIRECTORY)),
    re.DOTALL,
)
# EPUB and OpenDocument start with this member, uncompressed. A template's type has a suffix.
_ZIP_MEDIA_TYPE = re.compile(rb"PK\x03\x04.{26}mimetype.{0,64}?(application/[a-z.+]+)", re.DOTALL)
_FORMAT_BY_ZIP_MEDIA_TYPE = {
    spec.media_type.encode(): spec.id for spec in FORMATS.values() if spec.detect.zip_member
}
_FORMAT_BY_OLE_ENTRY = {
    f"{name}\0".encode("utf-16-le"): spec.id
    for spec in FORMATS.values()
    for name in spec.detect.ole_streams
}
_OLE_ENTRY_BYTES = 128
_MARKUP = re.compile(
    rb"\W*(<[!?a-z]|(mime-version|message-id|date|from):.*multipart/)", re.I | re.S
)
_CONTROL_CHARACTER = re.compile(rb"[\x00-\x08\x0e-\x19]")


def validate_extension(filename: str) -> None:
    if _get_extension(filename) not in EXTENSIONS + CODE_EXTENSIONS:
        raise PkbError(
            Reason.UNSUPPORTED,
            "file_extension_unsupported",
            t"{filename} is not of a supported type: {EXTENSIONS}.",
        )


def detect_format(path: Path, filename: str) -> str:
    """Return the format id of the file at `path`, or raise UNSUPPORTED.

    The extension of `filename` decides only if the content is ambiguous.
    """
    validate_extension(filename)
    extension = _get_extension(filename)
    with path.open("rb") as file:
        head = file.read(_WINDOW_BYTES)
        if head.startswith(ZIP_SIGNATURE):
            result = _detect_zip_format(file, head, extension) or _ARCHIVE
        elif head.startswith(OLE_SIGNATURE):
            result = _detect_ole_format(file, extension) or _OTHER_OLE
        else:
            result = _detect_flat_format(head, extension)
    if isinstance(result, Message):
        raise _create_mismatch_error(filename, extension, result)
    return result


def _create_mismatch_error(filename: str, extension: str, content: Message) -> PkbError:
    return PkbError(
        Reason.UNSUPPORTED,
        "file_content_mismatch",
        t"{filename} is named .{extension}, but it is {content}. "
        t"Save it as a supported type and upload that.",
    )


def _get_extension(filename: str) -> str:
    _, dot, extension = filename.rpartition(".")
    return extension.lower() if dot else ""


def _find_format(predicate: Callable[[DetectionRule], object]) -> str | None:
    return next((spec.id for spec in FORMATS.values() if predicate(spec.detect)), None)


def _find_office_format(extension: str) -> str | None:
    """Trust `extension` for a corrupt or encrypted container, whose parser reports the cause."""
    specs = (spec for spec in FORMATS.values() if spec.family == "office")
    return next((spec.id for spec in specs if extension in spec.extensions), None)


def _detect_zip_format(file: BinaryIO, head: bytes, extension: str) -> str | None:
    if (media_type := _ZIP_MEDIA_TYPE.match(head)) and media_type[1] in _FORMAT_BY_ZIP_MEDIA_TYPE:
        return _FORMAT_BY_ZIP_MEDIA_TYPE[media_type[1]]
    file.seek(max(0, file.seek(0, 2) - _WINDOW_BYTES))
    tail = file.read()
    for spec in FORMATS.values():
        if extension in spec.extensions and (member := spec.detect.zip_member) and member in tail:
            return spec.id
    # Use the last match: a workbook that is embedded uncompressed has its own central directory.
    if (
        directories := _ZIP_MEMBER_DIRECTORY.findall(tail)
        or _ZIP_MEMBER_DIRECTORY.findall(head)[:1]
    ):
        return _FORMAT_BY_ZIP_DIRECTORY[directories[-1]]
    is_truncated = b"PK\x05\x06" not in tail
    return _find_office_format(extension) if is_truncated or b"[Content_Types]" in head else None


def _detect_ole_format(file: BinaryIO, extension: str) -> str | None:
    """Scan for stream names, because following a crafted file's sector chains is unbounded."""
    first_match = None
    file.seek(0)
    while window := file.read(_WINDOW_BYTES):
        for entry, format_id in _FORMAT_BY_OLE_ENTRY.items():
            offset = window.find(entry)
            if offset >= 0 and offset % _OLE_ENTRY_BYTES == 0:
                if extension in FORMATS[format_id].extensions:
                    return format_id
                first_match = first_match or format_id
    return first_match or _find_office_format(extension)


def _detect_flat_format(head: bytes, extension: str) -> str | Message:
    """Return the format id of a file that is not a container, or a description of its content."""
    if format_id := _find_format(lambda rule: rule.signature and re.match(rule.signature, head)):
        return format_id
    for spec in FORMATS.values():
        if (
            extension in spec.extensions
            and spec.detect.marker
            and spec.detect.marker in head[:1024]
        ):
            return spec.id
    for signature, description in _UNSUPPORTED_SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return description
    if not _is_text(head):
        return _BINARY
    if format_id := _find_format(lambda rule: extension in rule.text_extensions):
        return format_id
    if _MARKUP.match(head[:2048].replace(b"\0", b"")):
        return _find_format(lambda rule: extension in rule.markup_extensions) or _WEB_PAGE
    return _find_format(lambda rule: extension in rule.plain_text_extensions) or _PLAIN_TEXT


def _is_text(head: bytes) -> bool:
    if len(_CONTROL_CHARACTER.findall(head[:8192])) <= len(head[:8192]) // 100:
        return True
    from pkb_ingest.parsers.common.decoding import decode_text

    return decode_text(head, is_partial=True) is not None
