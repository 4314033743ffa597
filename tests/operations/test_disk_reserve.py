"""The disk reserve, without the mount that `test_full_disk` needs."""

import errno
import os

import pytest

from pkb.common.disk_reserve import RESERVE_BYTES, RESERVE_FILE, call_with_reserve, refill_reserve


@pytest.fixture
def reserve_path(tmp_path):
    refill_reserve(tmp_path)
    return tmp_path / RESERVE_FILE


def test_call_is_retried_until_enough_of_the_reserve_is_released(tmp_path, reserve_path):
    def write_one_mib():
        if RESERVE_BYTES - reserve_path.stat().st_size < 1 << 20:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return "written"

    assert call_with_reserve(tmp_path, write_one_mib) == "written"
    assert reserve_path.stat().st_size == RESERVE_BYTES - (1 << 20)
    refill_reserve(tmp_path)
    assert reserve_path.stat().st_size == RESERVE_BYTES


def test_other_errors_release_nothing(tmp_path, reserve_path):
    with pytest.raises(FileNotFoundError):
        call_with_reserve(tmp_path, (tmp_path / "missing").read_bytes)
    assert reserve_path.stat().st_size == RESERVE_BYTES
