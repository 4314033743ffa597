from unittest.mock import Mock

import pytest

from pkb.common.database import schema
from pkb.common.settings import Settings
from pkb_ingest.container import IngestContainer


@pytest.fixture
def container(tmp_path, monkeypatch):
    monkeypatch.setattr("pkb_ingest.container.Peers", Mock())
    monkeypatch.setattr("pkb_ingest.container.JobRunner", Mock())  # Its metrics register only once.
    settings = Settings(_env_file=None, root=tmp_path, temp_root=tmp_path / "temp")
    container = IngestContainer(settings, lambda reason: None)
    monkeypatch.setattr(container.parser_pools.interactive, "warm_up", lambda: None)
    schema.migrate(container.catalog.database)
    yield container
    for process in container.parser_pools.bulk._budget.processes:
        process.kill()
