"""Escapes CSV cells that a spreadsheet would evaluate as formulas."""

import csv
import io
import re
from collections.abc import Iterable

# A spreadsheet evaluates such a cell as a formula unless it starts with an apostrophe. A cell with
# leading apostrophes also gets one more, so that an import can always remove exactly one.
_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]")


def escape_formula(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unescape_formula(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def encode_csv(header: Iterable[str], rows: Iterable[Iterable[str]]) -> bytes:
    """Return CSV with escaped cells, in UTF-8 with the byte order mark that Excel needs."""
    output = io.StringIO()
    csv.writer(output).writerows([header, *(map(escape_formula, cells) for cells in rows)])
    return output.getvalue().encode("utf-8-sig")
