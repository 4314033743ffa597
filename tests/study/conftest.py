import pytest

from testkit.learner import Learner
from tests.support.postgres import database, postgres, postgres_url, store_settings

__all__ = ["database", "postgres", "postgres_url", "store_settings"]


@pytest.fixture
def learner(ada):
    return Learner(ada)
