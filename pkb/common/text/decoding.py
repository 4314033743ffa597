"""Character encoding detection for users' text files."""

import re

# With every encoding as a candidate, chardet misdetects some short notes as a rare code page.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("gb18030", "big5hkscs", "cp932", "cp949", "cp1252"),
)
_NON_ASCII_RUN = re.compile(rb"(?:([\x80-\xff])(?!\1)){6}")
# Only ASCII and whole GB2312 characters, one of which ends a word. Windows-1252 has single
# non-ASCII bytes, and its rare pairs are inside words: "größe", "ação".
_GB2312_TEXT = re.compile(
    rb"(?=.*?[\xa1-\xfe](?![a-z\x80-\xff]))(?:[\x00-\x7f]++|[\xa1-\xf7][\xa1-\xfe])*+", re.DOTALL
)


def detect_encoding(data: bytes) -> str | None:
    """Return the encoding of `data`, or None if there is none. Decoding may leave a leading BOM.

    `data` may end within a character.
    """
    import chardet  # Imported lazily, since most processes never need it.

    encoding = chardet.detect(
        data, include_encodings=_ENCODINGS, max_bytes=len(data) or 1, no_match_encoding=None
    )["encoding"]
    if encoding != "Windows-1252":
        return encoding
    # chardet scores the language, so the English of a word list outweighs its Chinese meanings.
    if _GB2312_TEXT.fullmatch(data):
        return "gb18030"
    # Windows-1252 also accepts Chinese text with an invalid byte. No Western word looks like that.
    return None if _NON_ASCII_RUN.search(data) else encoding
