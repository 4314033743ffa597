"""Prints aligned columns."""

from collections.abc import Iterable, Sequence

from pkb.cli.terminal import print_line


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.cells import cell_len, set_cell_size

    lines = [header, *rows]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print_line("  ".join(map(set_cell_size, line, widths, strict=True)).rstrip())
