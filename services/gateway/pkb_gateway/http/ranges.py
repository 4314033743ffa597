"""Parses a Range header with a single byte range."""

import re

from pkb_gateway.http.error_handlers import HttpError

_RANGE = re.compile(r"bytes=(?:([0-9]{1,100})-([0-9]{0,100})|-([0-9]{1,100}))", re.IGNORECASE)


def parse_byte_range(header: str, size: int) -> range:
    match = _RANGE.fullmatch(header.strip())
    if not match or (match[2] and int(match[2]) < int(match[1])):
        raise HttpError(400, "range_header_invalid", t"Ask for one range, such as `bytes=0-1023`.")
    first, last, suffix = match.groups()
    start = max(size - int(suffix), 0) if suffix else int(first)
    if start >= size:
        headers = {"Content-Range": f"bytes */{size}"}
        raise HttpError(
            416, "range_not_satisfiable", t"The range lies past the end of the file.", headers
        )
    return range(start, min(int(last) + 1, size) if last else size)
