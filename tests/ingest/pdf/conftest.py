import pytest

from pkb.errors import PkbError
from tests.ingest.parsers.conftest import (  # noqa: F401
    make_source,
    parse_blocks,
    parse_slices,
    parse_warnings,
)
from tests.ingest.pdf.mocks import MockMineru, MockVision


@pytest.fixture
def parse_texts(parse_blocks):  # noqa: F811
    return lambda *file, **options: [block.text for block in parse_blocks(*file, **options)]


@pytest.fixture
def get_parse_error(parse_slices):  # noqa: F811
    def get_error(*file, **options):
        with pytest.raises(PkbError) as raised:
            parse_slices(*file, **options)
        return raised.value

    return get_error


@pytest.fixture
def mineru():
    with MockMineru() as mock:
        yield mock


@pytest.fixture
def vision():
    with MockVision() as mock:
        yield mock
