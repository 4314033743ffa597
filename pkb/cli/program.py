"""Runs a set of commands as the program `pkb`."""

import inspect
import sys
from collections.abc import Mapping
from typing import Any

import click

from pkb.cli.terminal import sanitize_text
from pkb.errors import PkbError


class _SectionedGroup(click.Group):
    def __init__(self, sections: Mapping[str, click.Group]) -> None:
        super().__init__(
            commands=[
                command for group in sections.values() for command in group.commands.values()
            ],
            help="A private knowledge base for each member of a class, lab or team.",
            context_settings={"max_content_width": 120},
        )
        self._sections = sections

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, group in self._sections.items():
            helps = ((name, command.help or "") for name, command in group.commands.items())
            with formatter.section(title):
                formatter.write_dl([(name, inspect.cleandoc(text)) for name, text in helps])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(130)
        except PkbError as error:
            sys.exit(f"pkb: {sanitize_text(str(error))}")


def run_program(distribution_name: str, sections: Mapping[str, click.Group]) -> None:
    """`sections` maps each heading of the help text to its commands."""
    add_version_option = click.version_option(
        package_name=distribution_name, message="%(package)s %(version)s"
    )
    add_version_option(_SectionedGroup(sections))(prog_name="pkb")
