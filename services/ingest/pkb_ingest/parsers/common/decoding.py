"""Decodes text files."""

import contextlib
import re

from pkb.common.text.decoding import detect_encoding
from pkb.errors import PkbError, Reason
from pkb.messages import Message, create_message
from pkb_ingest.parsers.common.source import Source

# With fewer non-ASCII characters, several legacy encodings give plausible text.
_MIN_DECISIVE_CHARACTERS = 10
_SURROGATE = re.compile("[\ud800-\udfff]")


def decode_text(data: bytes, *, is_partial: bool = False) -> str | None:
    """Return the text of `data` with LF line endings, or None if it is binary or corrupt.

    If `is_partial`, `data` is the start of a file, and may end within a character.
    """
    return _decode_bytes(data, detect_encoding(data), "ignore" if is_partial else "strict")


def _decode_bytes(data: bytes, encoding: str | None, errors: str) -> str | None:
    if encoding:
        with contextlib.suppress(UnicodeError):
            text = data.decode(encoding, errors)
            text = text.replace("\ufeff", "").replace("\0", "")
            return text.replace("\r\n", "\n").replace("\r", "\n")
    return None


def remove_surrogates(text: str) -> str:
    """Remove unpaired surrogates, which a JSON escape sequence can encode but UTF-8 cannot."""
    return _SURROGATE.sub("", text)


def read_text(source: Source) -> str:
    encoding = source.encoding  # Read first, so that only one copy of the file is in memory.
    text = _decode_bytes(source.path.read_bytes(), encoding, "strict")
    if text is None:
        raise create_encoding_error(source)
    return text


def create_encoding_error(source: Source) -> PkbError:
    return PkbError(
        Reason.UNREADABLE,
        "text_encoding_unknown",
        t"{source.filename} has invalid bytes, or is not text in a known encoding. "
        t"Save it as UTF-8.",
    )


def list_encoding_warnings(source: Source) -> list[Message]:
    """Return a warning if the legacy encoding of `source` is only an assumption."""
    encoding = source.encoding
    if encoding is None or encoding.lower().startswith(("ascii", "utf")):
        return []
    text = source.path.read_bytes().decode(encoding, "ignore")
    non_ascii_count = len(text) - len(text.encode("ascii", "ignore"))
    if not 0 < non_ascii_count < _MIN_DECISIVE_CHARACTERS:
        return []
    return [
        create_message(
            "encoding_assumed",
            t"Too few characters show the encoding, so {encoding} was assumed. "
            t"If the text looks wrong, save the file as UTF-8.",
        )
    ]
