from functools import partial

import pytest

from tests.support.commands import run_cli


@pytest.fixture
def client_env(server, tmp_path):
    """The environment variables of a client with an empty home directory."""
    home = tmp_path / "home"
    return {"HOME": str(home), "PERSONAL_KB_URL": server.url}


@pytest.fixture
def pkb(client_env, ada):
    return partial(run_cli, client_env | {"PERSONAL_KB_TOKEN": ada.token})


@pytest.fixture
def create_directory(tmp_path):
    def create(name, files):
        for path, content in files.items():
            file = tmp_path / name / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return create
