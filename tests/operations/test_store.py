import pytest

from pkb.common.settings import Settings
from pkb.errors import PkbError
from pkb.operations import store


def test_unreachable_database_is_distinguished_from_a_missing_one(tmp_path):
    settings = Settings(root=tmp_path)
    with pytest.raises(PkbError, match="no store"):
        store.require_store(settings)
    assert list(tmp_path.iterdir()) == []
    (tmp_path / "pkb.db").symlink_to("pkb.db")
    with pytest.raises(PkbError, match="cannot be reached"):
        store.require_store(settings)
