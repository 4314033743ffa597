"""Find PERSONAL_KB_ variables that name no setting, which `Settings` would silently ignore."""

import difflib
import os
import sys

from dotenv import dotenv_values

from pkb.common.settings import ENV_PREFIX, Settings

_CLIENT_SETTINGS = ("URL", "TOKEN")


def describe_unknown_settings() -> list[str]:
    """Return a message, with the nearest match, for each unknown name in the environment or `.env`.

    Values are omitted, since they can be secrets.
    """
    known_names = [*map(str.upper, Settings.model_fields), *_CLIENT_SETTINGS]
    variables = {name.upper() for name in (*os.environ, *dotenv_values(".env"))}
    given_names = {
        name.removeprefix(ENV_PREFIX) for name in variables if name.startswith(ENV_PREFIX)
    }
    return [
        f"{ENV_PREFIX}{name} is not a setting, and is ignored. The nearest match is "
        f"{ENV_PREFIX}{difflib.get_close_matches(name, known_names, n=1, cutoff=0)[0]}."
        for name in sorted(given_names.difference(known_names))
    ]


def warn_of_unknown_settings() -> None:
    for message in describe_unknown_settings():
        print(f"pkb: {message}", file=sys.stderr, flush=True)
