"""Parses CSV and TSV files, detecting the separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import dropwhile
from typing import Any

from pkb.ingest.v1.artifacts_pb2 import Slice
from pkb_ingest.parsers.common import locators
from pkb_ingest.parsers.common.decoding import read_text
from pkb_ingest.parsers.common.slicing import Step, build_slices
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.parsers.common.tables.grid import MAX_COLUMNS, Row, normalize_cells
from pkb_ingest.parsers.common.tables.lines import iter_table_lines

# The earlier wins a tie, because commas also occur inside numbers and sentences.
_SEPARATORS = "\t;,|"
_SINGLE_COLUMN_SEPARATOR = "\x1f"
_SAMPLE_LENGTH = 100_000
# Every chunk's locator lists the columns, so thousands of them would be larger than the text.
_MAX_LOCATOR_COLUMNS = 100
# Excel takes the separator from this first line, and does not display it.
_SEPARATOR_DIRECTIVE = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
# Exporters write ="007" so that Excel keeps the leading zeros.
_TEXT_FORMULA = re.compile(r'="([^"]*)"')

csv.field_size_limit(1 << 30)


def parse(source: Source, resume: bytes) -> Iterator[Slice]:
    text, separator = _read_text_and_separator(source)
    total = sum(1 for _ in _parse_records(text, separator))
    return build_slices(_iter_steps(text, separator), total, "rows", resume)


def read_rows(source: Source) -> Iterator[Row]:
    return _parse_rows(*_read_text_and_separator(source))


def _read_text_and_separator(source: Source) -> tuple[str, str]:
    text = read_text(source)
    if directive := _SEPARATOR_DIRECTIVE.match(text):
        text, separator = text[directive.end() :], directive[1]
    elif source.format == "tsv" and "\t" in text[:_SAMPLE_LENGTH]:
        separator = "\t"
    else:
        separator = _detect_separator(text[:_SAMPLE_LENGTH])
    return text, separator


def _create_reader(lines: Iterable[str], separator: str, **dialect: Any) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", **dialect)


def _parse_records(text: str, separator: str) -> Iterator[list[str]]:
    """Yield the records of `text`. An unbalanced quotation mark affects only its own line."""
    lines = io.StringIO(text)
    while (start := lines.tell()) < len(text):
        try:
            for record in _create_reader(lines, separator, strict=True):
                start = lines.tell()
                yield record
        except csv.Error:
            # A quoted field that reaches past any of the scanned lines would fail at the same
            # offset, so each is parsed alone. Scanning again from each takes quadratic time.
            last_line_start = text.rfind("\n", 0, lines.tell() - 1) + 1
            lines.seek(start)
            yield _parse_line(lines.readline(), separator)
            while lines.tell() < last_line_start:
                yield _parse_line(lines.readline(), separator)


def _parse_line(line: str, separator: str) -> list[str]:
    try:
        return next(_create_reader([line], separator, strict=True))
    except csv.Error:
        quoting = csv.QUOTE_NONE if line.count('"') % 2 else csv.QUOTE_MINIMAL
        return next(_create_reader([line], separator, quoting=quoting))


def _detect_separator(sample: str) -> str:
    """Return the separator that gives the most rows an equal width.

    `csv.Sniffer` misdetects files with titles or prose.
    """

    def score_separator(separator: str) -> tuple[int, int]:
        widths = [
            len(record) for record in _create_reader(io.StringIO(sample), separator) if record
        ]
        table_widths = list(dropwhile(lambda width: width == 1, widths))
        if not table_widths:
            return 0, 0
        [(width, row_count)] = Counter(width for width in table_widths if width > 1).most_common(1)
        # In a single column of sentences, the header and many later rows have no comma.
        return (
            (0, 0) if widths[0] == 1 and table_widths.count(1) >= row_count else (row_count, width)
        )

    best = max(_SEPARATORS, key=score_separator)
    return best if any(score_separator(best)) else _SINGLE_COLUMN_SEPARATOR


def _iter_steps(text: str, separator: str) -> Iterator[Step]:
    for line in iter_table_lines(_parse_rows(text, separator)):
        row_number = line.row.number
        columns = line.columns[:_MAX_LOCATOR_COLUMNS]
        locator = locators.create_csv_locator(row_number, row_number, columns)
        block = line.to_block([line.title] if line.title else [], locator)
        yield block, row_number


def _parse_rows(text: str, separator: str) -> Iterator[Row]:
    has_formulas = '="' in text
    for number, record in enumerate(_parse_records(text, separator), 1):
        if len(record) > MAX_COLUMNS:
            record[MAX_COLUMNS - 1 :] = [" | ".join(filter(None, record[MAX_COLUMNS - 1 :]))]
        if has_formulas:
            record = [
                match[1] if (match := _TEXT_FORMULA.fullmatch(cell)) else cell for cell in record
            ]
        if cells := normalize_cells(enumerate(record, 1)):
            yield Row(number, cells)
