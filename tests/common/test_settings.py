import re
from pathlib import Path

import pytest

from pkb.common.settings import Settings

PROJECT = Path(__file__).parents[2]
# The supervisor sets it for its children.
SETTINGS = {name: field for name, field in Settings.model_fields.items() if name != "idle"}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max_file_bytes", "-1"),
        ("public_url", "example.org"),
        ("vision_enabled", "true"),
        ("chat_url", "http://127.0.0.1:port/v1"),
        ("chat_model", "qwen3"),
    ],
)
def test_invalid_setting_aborts_startup_and_is_named(new_server, name, value):
    server = new_server(**{name: value})
    result = server.run_command("serve", "--port", "0", check=False)
    assert result.returncode == 1 and f"PERSONAL_KB_{name.upper()}" in result.stderr
    assert not server.root.exists()


def test_dotenv_file_in_the_working_directory_is_loaded(new_server):
    server = new_server()
    (server.home / ".env").write_text("PERSONAL_KB_WORKERS=many\n")
    assert "PERSONAL_KB_WORKERS" in server.run_command("serve", check=False).stderr


def test_unknown_name_is_reported_with_the_nearest_match(new_server):
    server = new_server(max_user_file=3, token="for the client", peers='{"index": "x"}')
    (server.home / ".env").write_text("personal_kb_qdrant_apikey=hunter2\nEDITOR=vi\n")
    # PEERS stops the start early.
    started, doctor = (
        server.run_command("serve", check=False),
        server.run_command("doctor", check=False),
    )
    for output in (started.stderr, doctor.stdout):
        assert re.findall(r"KB_(\w+) is not a setting.* PERSONAL_KB_(\w+)", output) == [
            ("MAX_USER_FILE", "MAX_USER_FILES"),
            ("QDRANT_APIKEY", "QDRANT_API_KEY"),
        ]
        assert "hunter2" not in output


def test_command_that_creates_a_store_prints_its_root(new_server):
    server = new_server()
    first = server.run_command("user", "add", "ada", "--password-stdin", stdin="correct horse 7\n")
    assert f"Creating a new store at {server.root}." in first.stderr
    assert "Creating" not in server.run_command("user", "list").stderr


def get_static_default(field):
    return None if field.default_factory or field.default in (None, {}) else field.default


def parse_defaults(documented):
    """Parse the text values of `documented` as `Settings` would."""
    parsed = Settings(_env_file=None, **{name: text for name, text in documented.items() if text})
    return {name: getattr(parsed, name) if text else None for name, text in documented.items()}


@pytest.mark.parametrize(
    ("document_path", "row_pattern"),
    [
        ("docs/settings.md", r"^\| `([A-Z_]+)` \| (?:`([^`]+)`(?= \|))?"),
        (".env.example", r"^# PERSONAL_KB_([A-Z_]+)=(.*)"),
    ],
)
def test_every_setting_is_documented_with_its_default(document_path, row_pattern):
    rows = re.findall(row_pattern, (PROJECT / document_path).read_text(), re.MULTILINE)
    documented = parse_defaults({name.lower(): default for name, default in rows})
    assert documented == {name: get_static_default(field) for name, field in SETTINGS.items()}
