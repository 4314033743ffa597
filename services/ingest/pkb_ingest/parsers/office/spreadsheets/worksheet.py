"""The worksheet model that the xls and xlsx parsers share."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from pkb.messages import Message
from pkb_ingest.parsers.common.tables.grid import Merge, Row, normalize_cells
from pkb_ingest.parsers.common.unreadable_objects import UNREADABLE_OBJECT

# WPS stores a picture in a cell as this formula, which is also its result.
_PICTURE_FORMULA = re.compile(r'=?(_xlfn\.)?DISPIMG\("')


class Annotation(NamedTuple):
    """A cell comment, or a text box, which has no `row`."""

    text: str
    row: Row | None = None

    @classmethod
    def from_cell(cls, row: int, column: int, text: str) -> Annotation:
        return cls(text, Row(row, {column: text}))


class Control(NamedTuple):
    """A check box or embedded object, at the cell that it covers."""

    row: int
    column: int
    text: str


@dataclass
class Worksheet:
    name: str
    # Used only to report progress.
    row_count: int
    rows: Iterator[Row]
    merges: list[Merge]
    annotations: list[Annotation]
    has_images: bool
    warnings: list[Message] = field(default_factory=list)
    controls: list[Control] = field(default_factory=list)

    def iter_displayed_rows(self) -> Iterator[Row]:
        """Yield the rows with the text of their controls, and without the formulas of pictures."""
        pending_controls = sorted(self.controls, reverse=True)
        self.has_images |= any(control.text == UNREADABLE_OBJECT for control in self.controls)
        for row in self.rows:
            while pending_controls and pending_controls[-1].row < row.number:
                yield _add_controls(Row(pending_controls[-1].row, {}), pending_controls)
            if "DISPIMG" in "".join(row.cells.values()):
                cells = {
                    k: text for k, text in row.cells.items() if not _PICTURE_FORMULA.match(text)
                }
                self.has_images |= cells != row.cells
                row.cells = cells
            yield _add_controls(row, pending_controls) if pending_controls else row
        while pending_controls:
            yield _add_controls(Row(pending_controls[-1].row, {}), pending_controls)


def _add_controls(row: Row, pending_controls: list[Control]) -> Row:
    """Move the controls of `row` from the end of `pending_controls` into its cells."""
    while pending_controls and pending_controls[-1].row == row.number:
        _, column, text = pending_controls.pop()
        row.cells[column] = f"{row.cells.get(column, '')} {text}"
    row.cells = normalize_cells(sorted(row.cells.items()))
    return row
