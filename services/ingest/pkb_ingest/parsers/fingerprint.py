"""The parser fingerprint, which decides whether a file's stored chunks can be reused."""

import hashlib
from functools import cache
from importlib import metadata

from pkb_ingest.chunking import chunker
from pkb_ingest.parsers.common import locators
from pkb_ingest.parsers.common.source import ParserOptions
from pkb_ingest.parsers.registry import FORMATS, RemoteParserSpec, select_parser

# Ends the fingerprint of chunks that an optional service contributed to.
_SERVICE_SUFFIX = "-service"


def compute_parser_fingerprint(format_id: str, options: ParserOptions) -> str:
    """Return a hash that changes whenever the same bytes could produce different chunks."""
    spec, parser = FORMATS[format_id], select_parser(format_id, options)
    version = parser.version if isinstance(parser, RemoteParserSpec) else spec.version
    inputs = [spec.id, parser.id, version, locators.SCHEMA_VERSION, chunker.VERSION]
    inputs += map(_get_installed_version, parser.libraries)
    if _uses_vision(format_id, options):
        inputs.append(options.vision_model)
    digest = hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]
    return digest + _SERVICE_SUFFIX if uses_service(format_id, options) else digest


def uses_service(format_id: str, options: ParserOptions) -> bool:
    """Return whether parsing a file of `format_id` may send its content to an optional service."""
    is_remote = isinstance(select_parser(format_id, options), RemoteParserSpec)
    return is_remote or _uses_vision(format_id, options)


def is_outdated(parser_fingerprint: str, format_id: str, options: ParserOptions) -> bool:
    """Return whether chunks with `parser_fingerprint` should be replaced without being asked to.

    That must neither send a file to a service, nor discard what a service added. An empty
    fingerprint is that of a provisional result, to which a service was to contribute.
    """
    was_local = bool(parser_fingerprint) and not parser_fingerprint.endswith(_SERVICE_SUFFIX)
    return (
        was_local
        and not uses_service(format_id, options)
        and parser_fingerprint != compute_parser_fingerprint(format_id, options)
    )


def _uses_vision(format_id: str, options: ParserOptions) -> bool:
    return options.vision_enabled and FORMATS[format_id].family in ("pdf", "image")


@cache
def _get_installed_version(library: str) -> str:
    return metadata.version(library)
