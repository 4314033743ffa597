"""Turns stored names into file names that a file system accepts."""

import itertools
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

# What Windows rejects in a filename, or interprets as a drive or a device.
_INVALID_ON_WINDOWS = re.compile(
    r'[<>:"|?*]|[. ]\Z|\A(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|\Z))', re.IGNORECASE
)
_INVALID = re.compile(r"[/\\\x00-\x1f\x7f]|\A\.\.?\Z")
_MAX_NAME_BYTES = 240


def sanitize_component(part: str, *, for_windows: bool) -> str:
    part = _INVALID.sub("_", part)
    if for_windows:
        part = _INVALID_ON_WINDOWS.sub("_", part)
    if len(part.encode()) <= 255:
        return part
    return _truncate_name(part, "")


def iterate_alternative_names(name: str) -> Iterator[str]:
    """Yield `name`, then `name (2)`, `name (3)` and so on, before any extension."""
    yield name
    for number in itertools.count(2):
        yield _truncate_name(name, f" ({number})")


def _truncate_name(name: str, stem_suffix: str) -> str:
    suffix = PurePosixPath(name).suffix[:8]
    stem = name.removesuffix(suffix).encode()[: _MAX_NAME_BYTES - len(suffix.encode())]
    return f"{stem.decode(errors='ignore')}{stem_suffix}{suffix}"
