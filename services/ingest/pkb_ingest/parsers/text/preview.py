"""The plain-text preview of a file in the text family."""

from pkb_ingest.parsers.common.source import Source


def read_text_preview(source: Source, max_bytes: int) -> str:
    """Return the decoded start of `source`, at most `max_bytes` long in UTF-8."""
    # The service imports this module; only a parser process needs the encoding detector.
    from pkb_ingest.parsers.common.decoding import decode_text

    with source.path.open("rb") as file:
        # UTF-16 takes twice the bytes of UTF-8. The margin lets the truncation below remove a
        # character that this read splits.
        text = decode_text(file.read(2 * max_bytes + 8), is_partial=True) or ""
    return text.encode()[:max_bytes].decode(errors="ignore")
