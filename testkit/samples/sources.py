"""Parser input for tests and benchmarks that parse without a server."""

import dataclasses
from pathlib import Path

from pkb.common.settings import Settings
from pkb_ingest.parsers import detection
from pkb_ingest.parsers.common.source import ParserOptions, Source

_DEFAULTS = ParserOptions.from_settings(Settings.model_construct())


def create_file_source(path: Path, name: str = "", **options) -> Source:
    """Return the source for `path`, with the default settings overridden by `options`."""
    name = name or path.name
    parser_options = dataclasses.replace(_DEFAULTS, **options)
    return Source(path, name, detection.detect_format(path, name), parser_options)
