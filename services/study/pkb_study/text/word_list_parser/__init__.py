"""Parses word lists and dictionaries: CSV, Anki exports, Markdown tables or free-form lines."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pkb_study.text.word_list_parser import columns, entries, markup
from pkb_study.text.word_list_parser.rows import SAMPLE_SIZE, Row, Table, read_table

PREVIEW_ROW_COUNT = 10

_SECTION_HEADING = re.compile(
    r"(?:unit|lesson|chapter|module|day|week|(?:word ?)?list|part) ?\d+", re.IGNORECASE
)
_ANKI_METADATA = ("guid column", "notetype column", "deck column", "tags column")
# A file of one row with at least this many English cells lists words side by side.
_MIN_INLINE_WORDS = 5


class Record(NamedTuple):
    row: int
    # Empty if the row is a heading.
    word: str = ""
    meaning: str = ""
    phonetic: str = ""
    definition: str = ""
    status: str = ""
    sentence: str = ""


def parse_records(data: bytes) -> Iterator[Record]:
    table = read_table(data, columns.is_table_header)
    records = _parse_table(table) if table.delimiter else _parse_lines(table.rows)
    sample = list(itertools.islice(records, SAMPLE_SIZE))
    has_meanings = sum(bool(record.meaning) for record in sample) > len(sample) / 2
    for record in itertools.chain(sample, records):
        is_index_letter = has_meanings and len(record.word) == 1 and record.word.isupper()
        is_heading = is_index_letter or _SECTION_HEADING.fullmatch(record.word)
        yield Record(record.row) if is_heading and not any(record[2:]) else record


def _parse_table(table: Table) -> Iterator[Record]:
    rows = _remove_anki_metadata(table)
    sample = list(itertools.islice(rows, SAMPLE_SIZE))
    if len(sample) == 1 and _is_inline_list(sample[0]):
        yield from (Record(sample[0].number, c.strip()) for c in sample[0].cells if c.strip())
        return
    # A vocabulary export has a status column. Tags in its cells are text that the learner wrote.
    header = columns.find_header(sample)
    html = table.directives.get("html", "false" if header and "status" in header.indexes else "")

    def convert_row(row: Row) -> Row:
        if html == "true" or (html != "false" and any(map(markup.has_markup, row.cells))):
            return Row(row.number, list(map(markup.extract_text, row.cells)))
        return row

    sample = list(map(convert_row, sample))
    layout = columns.detect_columns(sample)
    for row in itertools.chain(sample[layout.skip_count :], map(convert_row, rows)):
        yield _parse_row(row, layout, table.delimiter or "")


def _remove_anki_metadata(table: Table) -> Iterator[Row]:
    numbers = {table.directives[name] for name in _ANKI_METADATA if name in table.directives}
    if not numbers:
        return table.rows
    return (
        Row(number, [cell for n, cell in enumerate(cells, 1) if str(n) not in numbers] or [""])
        for number, cells in table.rows
    )


def _is_inline_list(row: Row) -> bool:
    word_count = sum(bool(cell.strip()) for cell in row.cells)
    is_english = not any(map(entries.FOREIGN_LETTER.search, row.cells))
    return word_count >= _MIN_INLINE_WORDS and is_english and not columns.find_header([row])


def _parse_row(row: Row, layout: columns.Columns, delimiter: str) -> Record:
    cells = row.cells
    fields = {name: cells[i].strip() for name, i in layout.indexes.items() if i < len(cells)}
    if layout.has_split_meaning and delimiter in ",;":
        parts = cells[layout.indexes["meaning"] :]
        fields["meaning"] = delimiter.join(filter(str.strip, parts)).strip()
    word, meaning = fields.get("word", ""), fields.get("meaning", "")
    if "phonetic" in layout.indexes:
        phonetic, remainder = entries.split_phonetic(fields.get("phonetic", ""))
        entry = entries.Entry(entries.strip_list_marker(word), "", phonetic or remainder)
    elif layout.has_header or (meaning and not entries.FOREIGN_LETTER.search(word)):
        entry = entries.split_word_cell(word)
    else:
        entry = entries.split_line(word)
    if not (entry.phonetic or layout.has_header):
        phonetic, meaning = entries.split_phonetic(meaning)
        entry = entry._replace(phonetic=phonetic)
    entry = entry._replace(meaning=f"{entry.meaning} {meaning}".strip())
    return Record(row.number, **fields | entry._asdict())


def _parse_lines(rows: Iterator[Row]) -> Iterator[Record]:
    sample = list(itertools.islice(rows, SAMPLE_SIZE))
    translation_count = sum(
        _is_translation(line) or entries.is_continuation(line) for _, (line,) in sample
    )
    is_alternating = translation_count > 1 and translation_count >= len(sample) * 0.4
    records = _merge_lines(itertools.chain(sample, rows), is_alternating)
    head = list(itertools.islice(records, SAMPLE_SIZE))
    head_rows = [Row(r.row, [r.word, r.meaning] if r.meaning else [r.word]) for r in head]
    header = columns.find_header(head_rows)
    yield from head[header.skip_count if header else columns.count_title_rows(head_rows) :]
    yield from records


def _is_translation(line: str) -> bool:
    return bool(entries.FOREIGN_LETTER.match(entries.split_line(line).word))


def _merge_lines(rows: Iterable[Row], is_alternating: bool) -> Iterator[Record]:
    """Yield a record for each headword line, with the meanings on the lines that follow it."""
    record: Record | None = None
    meanings: list[str] = []
    for number, (line,) in rows:
        if markup.has_markup(line):
            line = markup.extract_text(line)
        if record and (entries.is_continuation(line) or (is_alternating and _is_translation(line))):
            phonetic, meaning = entries.split_phonetic(line.strip())
            record = record._replace(phonetic=record.phonetic or phonetic)
            meanings.append(meaning)
            continue
        if record:
            yield record._replace(meaning="\n".join(filter(None, meanings)))
        record = Record(number, *entries.split_line(line))
        meanings = [record.meaning]
    if record:
        yield record._replace(meaning="\n".join(filter(None, meanings)))
