"""Decodes a file and splits it into rows of bounded size."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from pkb.common.text.decoding import detect_encoding
from pkb.errors import PkbError, Reason
from pkb_study.text.word_list_parser import entries

SAMPLE_SIZE = 50
MAX_HEADER_INDEX = 5
MAX_ROW_LENGTH = 100_000
# Later cells remain joined in the last one.
_MAX_COLUMNS = 1000

# Anki's directives, Markdown headings, Excel's separator hint and code fences.
_COMMENT_PREFIXES = ("#", "sep=", "```")
_DIRECTIVE = re.compile(r"#([a-z ]{1,20}):(.*)")
_ANKI_SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "colon": ":"}
_BRACKET_PAIRS = (("[", "]"), ("(", ")"))
_ALPHANUMERIC = re.compile(r"[^\W_]")
_ENGLISH_CELL = re.compile(r"[,;|] ?[A-Za-z][A-Za-z .'-]*+(?:[,;|]|$)")
_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"|\s*\[\s*"')


class Row(NamedTuple):
    # 1-based, as in a spreadsheet.
    number: int
    cells: list[str]


class Table(NamedTuple):
    rows: Iterator[Row]
    # None for free-form lines, each of which is one cell.
    delimiter: str | None
    # Anki's `#name:value` lines.
    directives: dict[str, str]


def read_table(data: bytes, is_header: Callable[[list[str]], bool]) -> Table:
    """The delimiter is the one that Anki declares, that a header has, or that most lines have."""
    lines = _read_lines(data)
    sample = list(itertools.islice(lines, SAMPLE_SIZE))
    if _JSON_START.match("".join(sample[:3])):
        raise PkbError(
            Reason.UNSUPPORTED,
            "word_list_is_json",
            t"This is a JSON file. Save it as CSV in UTF-8.",
        )
    directives = {m[1]: m[2].strip() for line in sample if (m := _DIRECTIVE.match(line))}
    separator_name = directives.get("separator", "").lower()
    header_delimiters = (
        delimiter
        for line in sample[:MAX_HEADER_INDEX]
        for delimiter in "\t,;|"
        if is_header(line.split(delimiter, _MAX_COLUMNS))
    )
    delimiter = (
        _ANKI_SEPARATORS.get(separator_name)
        or next(header_delimiters, None)
        or _detect_delimiter(sample)
    )
    lines = itertools.chain(sample, lines)
    if delimiter:
        return Table(_parse_csv(lines, delimiter), delimiter, directives)
    numbered = enumerate(lines, 1)
    return Table((Row(n, [line]) for n, line in numbered if _has_content(line)), None, directives)


def _has_content(text: str) -> bool:
    return _ALPHANUMERIC.search(text) is not None and not text.startswith(_COMMENT_PREFIXES)


def _create_not_text_error() -> PkbError:
    return PkbError(
        Reason.UNSUPPORTED,
        "word_list_not_text",
        t"This is not a text file. Save it as CSV in UTF-8.",
    )


def _read_lines(data: bytes) -> Iterator[str]:
    encoding = detect_encoding(data)
    if encoding is None:
        raise _create_not_text_error()
    file = io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
    try:
        for line_number, line in enumerate(iter(lambda: file.readline(MAX_ROW_LENGTH + 1), ""), 1):
            if "\0" in line:
                raise _create_not_text_error()
            if len(line) > MAX_ROW_LENGTH:
                raise PkbError(
                    Reason.TOO_LARGE,
                    "word_list_line_too_long",
                    t"Line {line_number} has over {MAX_ROW_LENGTH:,} characters. "
                    t"Put each word on a line of its own.",
                )
            yield line.lstrip("\ufeff").replace("\xa0", " ")
    except UnicodeError:
        raise _create_not_text_error() from None


def _detect_delimiter(lines: Sequence[str]) -> str | None:
    """Return the delimiter that most lines have first, or None if most are free-form entries."""
    votes: Counter[str | None] = Counter()
    content = re.sub(r'"[^"]*"', '""', "".join(lines))
    for line in filter(_has_content, content.replace('""', "x").splitlines()):
        match = re.search(r"[,;|]", line)
        first_cell = line[: match.start()] if match else line
        if "\t" in line.strip():
            votes["\t"] += 1
        elif entries.is_continuation(line) or entries.FOREIGN_LETTER.match(line):
            # A meaning on a line of its own has delimiters too, but no English cell follows it.
            if match and _ENGLISH_CELL.search(line):
                votes[match[0]] += 1
        elif _is_entry_start(first_cell):
            votes[None] += 1
        elif match:
            votes[match[0]] += 1
    # A single column is CSV too: its cells may be quoted.
    default = "," if any(line.startswith('"') for line in lines) else None
    return votes.most_common(1)[0][0] if votes else default


def _is_entry_start(first_cell: str) -> bool:
    """Whether the text before a line's first delimiter is more than a cell of a word column."""
    if any(first_cell.count(left) > first_cell.count(right) for left, right in _BRACKET_PAIRS):
        return True
    meaning = entries.split_line(first_cell).meaning
    return bool(meaning) and not entries.PART_OF_SPEECH.fullmatch(meaning)


def _parse_csv(lines: Iterator[str], delimiter: str) -> Iterator[Row]:
    row_number, row_length, last_line = 1, 0, ""

    def create_quote_error() -> PkbError:
        return PkbError(
            Reason.INVALID,
            "word_list_unpaired_quote",
            t"Row {row_number} has a quotation mark that is unpaired or out of place.",
        )

    def feed_lines() -> Iterator[str]:
        nonlocal row_length, last_line
        for last_line in lines:
            row_length += len(last_line)
            if row_length > MAX_ROW_LENGTH:
                raise create_quote_error()
            yield last_line
        last_line = ""

    reader = csv.reader(feed_lines(), delimiter=delimiter, strict=True)
    while True:
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            if row_length != len(last_line):
                raise create_quote_error() from None
            # The quotation marks pair within one line, so they are text: `"Hi," she said`.
            cells = last_line.rstrip("\r\n").split(delimiter)
        if _has_content("".join(cells)):
            if len(cells) > _MAX_COLUMNS:
                cells[_MAX_COLUMNS:] = [delimiter.join(cells[_MAX_COLUMNS:])]
            yield Row(row_number, cells)
        row_number, row_length = row_number + 1, 0
