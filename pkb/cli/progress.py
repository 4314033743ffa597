"""A progress bar, shown only on a terminal."""

import contextlib
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pkb.cli.terminal import sanitize_line
from pkb.client.sync import reporting

if TYPE_CHECKING:
    from rich.progress import Progress


class ProgressBar:
    def __init__(self, progress: Progress, title: str, total: float | None) -> None:
        self._progress = progress
        self._task = progress.add_task(title, total=total, detail="")
        self._done = 0.0

    def advance(self, amount: float) -> None:
        self._done += amount
        self.show(0)

    def show(self, in_flight: float, detail: str = "") -> None:
        """`in_flight` is work not yet passed to `advance`, which a retry may repeat."""
        self._progress.update(
            self._task, completed=self._done + in_flight, detail=sanitize_line(detail)
        )


@contextlib.contextmanager
def show_progress_bar(title: str, total: float | None) -> Iterator[reporting.Progress]:
    if not sys.stdout.isatty():
        yield reporting.HiddenProgress()
        return
    # Slow to import.
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
    from rich.table import Column

    detail = Column(no_wrap=True, overflow="ellipsis", ratio=1)
    with Progress(
        TextColumn("{task.description}"),
        BarColumn(bar_width=24),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[detail]}", markup=False, table_column=detail),
        expand=True,
        transient=True,
    ) as progress:
        yield ProgressBar(progress, title, total)
