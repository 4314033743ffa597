import pytest

from pkb_ingest.chunking import chunker
from pkb_ingest.parsers import runner
from testkit.samples.sources import create_file_source


@pytest.fixture
def make_source(tmp_path):
    """`make_source(name, content, **options)` returns the `Source` of an uploaded file."""

    def create_source(name, content, **options):
        path = tmp_path / "original"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return create_file_source(path, name, **options)

    return create_source


@pytest.fixture
def parse_slices(make_source):
    return lambda *file, **options: list(runner.parse_source(make_source(*file, **options), b""))


@pytest.fixture
def parse_blocks(parse_slices):
    return lambda *file, **options: [
        block for parsed_slice in parse_slices(*file, **options) for block in parsed_slice.blocks
    ]


@pytest.fixture
def parse_warnings(parse_slices):
    return lambda *file, **options: [
        warning.text
        for parsed_slice in parse_slices(*file, **options)
        for warning in parsed_slice.warnings
    ]


@pytest.fixture
def parse_chunks(parse_blocks):
    return lambda *file, **options: list(chunker.chunk_blocks(parse_blocks(*file, **options)))


@pytest.fixture
def parse_chunk_contents(parse_chunks):
    return lambda *file, **options: [chunk.content for chunk in parse_chunks(*file, **options)]
