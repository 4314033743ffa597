"""Runs the parser of a source and enforces the limits on its output."""

from collections.abc import Iterator
from importlib import import_module

from pkb.errors import PkbError, Reason
from pkb.ingest.v1.artifacts_pb2 import Slice
from pkb_ingest.chunking.chunker import estimate_min_chunk_count
from pkb_ingest.parsers.common.decoding import list_encoding_warnings
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.parsers.registry import FORMATS, select_parser

# Up to this size, a parser's output may have any ratio to the size of its file.
_UNCHECKED_BYTES = 256 << 20


def parse_source(source: Source, resume: bytes = b"") -> Iterator[Slice]:
    """Import the parser of `source` and yield its slices. Call this in a parser process."""
    module = import_module(select_parser(source.format, source.options).module)
    chunk_count, output_bytes = 0.0, 0
    for parsed_slice in module.parse(source, resume):
        chunk_count += estimate_min_chunk_count(parsed_slice.blocks)
        output_bytes += parsed_slice.ByteSize()
        check_output_size(source, chunk_count, output_bytes)
        if not parsed_slice.resume and FORMATS[source.format].family == "text":
            parsed_slice.warnings.extend(list_encoding_warnings(source))
        yield parsed_slice


def can_resume_cheaply(source: Source) -> bool:
    """Return whether the parser seeks to a checkpoint. The others parse up to it again."""
    return select_parser(source.format, source.options).is_seekable


def check_output_size(source: Source, chunk_count: float, output_bytes: int) -> None:
    """Raise TOO_LARGE if `chunk_count` or `output_bytes` exceeds the limits for `source`.

    Every block repeats its header and locator, so a small file can have a huge output.
    """
    if chunk_count > (max_count := source.options.max_chunks_per_file):
        raise PkbError(
            Reason.TOO_LARGE,
            "file_too_many_chunks",
            t"{source.filename} has more than {max_count:,} passages. Split it into parts.",
        )
    max_ratio = source.options.max_archive_ratio
    if output_bytes > _UNCHECKED_BYTES and output_bytes > max_ratio * source.path.stat().st_size:
        raise PkbError(
            Reason.TOO_LARGE,
            "parser_output_too_large",
            t"{source.filename} expands to more than {max_ratio} times its size. "
            t"Shorten its headers, or split it into parts.",
        )
