from pkb.cli import accounts, library, operations, quarantine, server
from pkb.cli.client_main import CLIENT_SECTIONS
from pkb.cli.program import run_program

operations.app.add_command(quarantine.quarantine)

_SECTIONS = CLIENT_SECTIONS | {
    "Server": server.app,
    "Accounts": accounts.app,
    "The shared library": library.app,
    "Operations": operations.app,
}


def main() -> None:
    run_program("personal-kb", _SECTIONS)
