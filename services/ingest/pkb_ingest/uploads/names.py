"""Normalizes and validates filenames and relative paths."""

import re
import unicodedata

from pkb.errors import PkbError, Reason

MAX_NAME_LENGTH, MAX_PATH_LENGTH = 255, 1024

# Control characters, including the bidirectional overrides.
_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def _split_path(text: str) -> list[str]:
    text = unicodedata.normalize("NFC", _CONTROL_CHARACTERS.sub("", text))
    return [part for part in re.split(r"[/\\]", text) if part.strip() not in ("", ".")]


def normalize_filename(raw_path: str) -> str:
    parts = _split_path(raw_path)
    if not parts:
        raise PkbError(Reason.INVALID, "upload_filename_missing", t"A file has no name.")
    if len(parts[-1]) > MAX_NAME_LENGTH:
        raise PkbError(
            Reason.INVALID,
            "upload_filename_too_long",
            t"A file's name may have {MAX_NAME_LENGTH} characters at most.",
        )
    return parts[-1].strip()


def normalize_path(raw_path: str) -> str:
    """Return the relative path with "/" as its separator, or "" if `raw_path` has no component."""
    parts = _split_path(raw_path)
    if ".." in parts:
        raise PkbError(
            Reason.INVALID, "upload_path_has_parent_reference", t"A path may not contain `..`."
        )
    path = "/".join(parts)
    if len(path) > MAX_PATH_LENGTH:
        raise PkbError(
            Reason.INVALID,
            "upload_path_too_long",
            t"A path may have {MAX_PATH_LENGTH} characters at most.",
        )
    return path
