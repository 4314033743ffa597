"""The entry point of the client-only wheel, which has every module that this one imports."""

from pkb.cli import client, collections
from pkb.cli.program import run_program

CLIENT_SECTIONS = {"Your files": client.app, "Shared collections": collections.app}


def main() -> None:
    run_program("personal-kb-client", CLIENT_SECTIONS)
