"""Fuzzes the Range header parser."""

import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.exceptions import HTTPException

from pkb_gateway.http.ranges import parse_byte_range

FRAGMENTS = st.sampled_from(["bytes=", "BYTES=", "-", ",", " ", "0", "9", "٣", "²", "\0", "+", "_"])
REPEATED_FRAGMENTS = st.builds(str.__mul__, FRAGMENTS, st.sampled_from([1, 1, 2, 100, 101, 20_000]))
OFFSETS = st.none() | st.integers(0, 30) | st.integers(0, 10**99)


@settings(max_examples=500)
@given(
    st.sampled_from(["bytes=", ""]), st.lists(REPEATED_FRAGMENTS, max_size=6), st.integers(0, 99)
)
def test_any_header_gives_a_valid_range_or_an_http_error_in_linear_memory(prefix, fragments, size):
    header = prefix + "".join(fragments)
    tracemalloc.start()
    try:
        result = parse_byte_range(header, size)
    except HTTPException as error:
        result = error.status_code
    finally:
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert result in (400, 416) or 0 <= result.start < result.stop <= size
    assert peak_bytes < 2 * len(header) + (64 << 10)


@settings(max_examples=300)
@given(OFFSETS, OFFSETS, st.integers(0, 20))
def test_range_selects_the_same_bytes_as_a_slice(first, last, size):
    header = f"bytes={first}-{last}".replace("None", "")
    if first is None:
        expected = range(size)[-last:] if last else range(0)
    else:
        expected = range(size)[first : None if last is None else last + 1]
    if expected:
        assert parse_byte_range(header, size) == expected
    else:
        is_malformed = first is None if last is None else first is not None and last < first
        with pytest.raises(HTTPException, match="400" if is_malformed else "416"):
            parse_byte_range(header, size)
