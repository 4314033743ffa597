"""Runs `pkb` in the test process, which saves the interpreter's startup time."""

import contextlib
import io
import os
import signal
from dataclasses import dataclass
from unittest import mock

from pkb.cli.main import main


@dataclass
class CommandResult:
    status: int
    # Standard output, followed by the error message, if any.
    text: str

    @property
    def last_line(self):
        return self.text.splitlines()[-1]


def run_cli(env, *arguments, stdin="", status=0):
    """Run with `env` as the entire environment, and assert that the exit status is `status`."""
    stdout = io.TextIOWrapper(io.BytesIO(), "utf-8")
    sigterm_handler, exit_code = signal.getsignal(signal.SIGTERM), 0
    with (
        mock.patch.dict(os.environ, env, clear=True),
        mock.patch("sys.argv", ["pkb", *map(str, arguments)]),
        mock.patch("sys.stdin", io.StringIO(stdin)),
        contextlib.redirect_stdout(stdout),
    ):
        try:
            main()
        except SystemExit as exit_request:
            exit_code = exit_request.code or 0
        finally:
            signal.signal(signal.SIGTERM, sigterm_handler)
    stdout.seek(0)
    result = (
        CommandResult(1, f"{stdout.read()}{exit_code}\n")
        if isinstance(exit_code, str)
        else CommandResult(exit_code, stdout.read())
    )
    assert result.status == status, result.text
    return result
