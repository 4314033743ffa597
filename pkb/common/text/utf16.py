"""Offsets in the API are in UTF-16 units, as in JavaScript."""


def count_utf16_units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
