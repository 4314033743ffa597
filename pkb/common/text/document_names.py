"""The words by which a query can name a document."""

import re

_EXTENSION = re.compile(r"\.\w+$")
# A hash or UUID would otherwise become a dozen short numbers and words.
_GENERATED_ID = re.compile(r"(?=[a-f-]*\d)(?=[\d-]*[a-f])[\da-f][\da-f-]{23,}", re.IGNORECASE)
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")


def format_document_name(path: str) -> str:
    """Return the directories and file name of `path`, without the extension."""
    return _CAMEL_CASE_BOUNDARY.sub(" ", _GENERATED_ID.sub(" ", _EXTENSION.sub("", path)))
