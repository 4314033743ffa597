"""Extracts the members from the sheets of a class list."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from pkb.errors import PkbError, Reason
from pkb.identity.v1.roster_pb2 import (
    PreviewRosterRequest,
    RosterColumn,
    RosterEntry,
    RosterPreview,
)
from pkb.ingest.v1.sheets_pb2 import Sheet, SheetRow
from pkb_identity.accounts import names
from pkb_identity.roster import columns
from pkb_identity.roster.columns import Group

MAX_MEMBERS = 2000
# The statuses that follow from the file alone.
INVALID, ROUNDED_NUMBER = "invalid", "rounded_number"

_MAX_LISTED_COLUMNS = 100
_DOUBLE_DIGITS = 15
_SCIENTIFIC_NOTATION = re.compile(r"\d([.,]\d+)?e\+\d+")
# A whole number with thousands separators, or with a fraction of zeros.
_FORMATTED_INTEGER = re.compile(r"(\d{1,3}(?:[, ]\d{3})+|\d+)(?:[.,]00?)?")
_TYPED_SEPARATOR = re.compile(r"[\s，、；]+")
_HAN = r"\u3400-\u9fff\U00020000-\U0003ffff"
_HAN_NAME = re.compile(f"[{_HAN} ]+")
_ORDINAL = re.compile(rf"^(\d{{1,3}}[.)、])(?=[{_HAN}])")
# As in `张三(0071)` and `Ada King <ada@example.edu>`.
_BRACKETED_IDENTIFIER = re.compile(r"[(（<](?=[\w.+-]{0,64}[\d@])([\w.@+-]{3,64})[)）>]", re.ASCII)
_NUMBER, _NAME = r"[A-Za-z]{0,4}[0-9]{3,20}[A-Za-z]?", f"[{_HAN}·]{{2,20}}"
# As in `0071张三` and `张三-0071`.
_JOINED_CELLS = re.compile(f"({_NUMBER})[-_:：+]?({_NAME})|({_NAME})[-_:：+]?({_NUMBER})")


def parse_roster(request: PreviewRosterRequest) -> RosterPreview:
    """Return the preview, in which only the entries with an error have a status."""
    sheet = _select_sheet(request)
    rows = columns.align_tables(_split_typed_lines(sheet.rows))
    header, groups, is_name_ambiguous = columns.detect_layout(rows)
    values = columns.collect_values(rows, header)
    if not values:
        raise _create_empty_error()
    for column in (request.username_column, request.name_column):
        if column and column not in values:
            raise PkbError(
                Reason.INVALID, "roster_column_empty", t"Column {column} of the roster is empty."
            )
    groups = _apply_overrides(request, groups)
    labels = header.cells if header else {}
    is_name_ambiguous = is_name_ambiguous and not request.HasField("name_column")
    entries = [] if is_name_ambiguous else list(_iter_entries(rows, header, groups))
    check_member_count(len(entries))
    _mark_footers(entries)
    _mark_rounded_numbers(entries)
    return RosterPreview(
        sheets=[item.name for item in request.sheets.items],
        sheet=sheet.name,
        columns=[
            RosterColumn(number=column, label=(labels.get(column) or cells[0])[: names.MAX_LENGTH])
            for column, cells in list(values.items())[:_MAX_LISTED_COLUMNS]
        ],
        username_column=groups[0].username if groups else 0,
        name_column=groups[0].names[0] if groups and groups[0].names else 0,
        is_name_ambiguous=is_name_ambiguous,
        entries=entries,
    )


def check_member_count(member_count: int) -> None:
    if member_count > MAX_MEMBERS:
        raise PkbError(
            Reason.TOO_LARGE,
            "roster_too_many_members",
            t"The roster has {member_count:,} members; the limit is {MAX_MEMBERS:,}. Split it.",
        )


def _create_empty_error() -> PkbError:
    return PkbError(Reason.INVALID, "roster_empty", t"The roster has no members.")


def _select_sheet(request: PreviewRosterRequest) -> Sheet:
    sheets = request.sheets.items
    if not sheets:
        raise _create_empty_error()
    if not request.HasField("sheet"):
        return next((sheet for sheet in sheets if columns.find_header(sheet.rows)), sheets[0])
    for sheet in sheets:
        if sheet.name == request.sheet:
            return sheet
    raise PkbError(
        Reason.INVALID,
        "roster_sheet_not_found",
        t"The roster has no sheet named {request.sheet}, or it is empty.",
    )


def _split_typed_lines(rows: Sequence[SheetRow]) -> Sequence[SheetRow]:
    """Split single-column lines such as `007 Ada Lovelace` where a word with a digit meets text."""
    if any(len(row.cells) > 1 for row in rows):
        return rows
    split_rows = []
    lines = [line for row in rows for line in row.cells.values()]
    for row, words in zip(rows, _split_words(lines), strict=True):
        cells: list[str] = []
        for word in words:
            is_latin_text = bool(cells) and all(map(_is_latin_word, (cells[-1], word)))
            if is_latin_text or (cells and len(cells[-1]) == len(word) == 1 and word.isalpha()):
                cells[-1] += f" {word}"
            else:
                cells.append(word)
        split_rows.append(SheetRow(number=row.number, cells=dict(enumerate(cells, 1))))
    # A header in English has no such boundary, and would describe the wrong columns.
    return [row for row in split_rows if not _is_typed_header(row)] or rows


def _split_words(lines: list[str]) -> list[list[str]]:
    lines = [_BRACKETED_IDENTIFIER.sub(r" \1 ", _ORDINAL.sub(r"\1 ", line)) for line in lines]
    word_lists = [list(filter(None, _TYPED_SEPARATOR.split(line))) for line in lines]
    # Beside a separate student number, a word such as `2027级一班` is not a member.
    matches = [
        _JOINED_CELLS.fullmatch(words[-1])
        if words and all(re.fullmatch(r"\d{1,3}[.)]?", word) for word in words[:-1])
        else None
        for words in word_lists
    ]
    if len({match[0] for match in matches if match}) <= len(lines) / 2:
        return word_lists
    return [
        [*words[:-1], *filter(None, match.groups())] if match else words
        for words, match in zip(word_lists, matches, strict=True)
    ]


def _is_latin_word(text: str) -> bool:
    return not any(c.isdigit() or c == "@" or _HAN_NAME.fullmatch(c.strip()) for c in text)


def _is_typed_header(row: SheetRow) -> bool:
    line = row.cells.get(1, "")
    return len(row.cells) == 1 and any(
        columns.classify_header(line[: space.start()])
        and columns.classify_header(line[space.end() :])
        and not columns.classify_header(line)
        for space in re.finditer(" ", line[:100])
    )


def _apply_overrides(request: PreviewRosterRequest, groups: list[Group]) -> list[Group]:
    username, name_columns = groups[0] if groups else (0, ())
    if request.username_column and request.username_column != username:
        username, groups = request.username_column, []
    if request.HasField("name_column") and (request.name_column,) != (name_columns or (0,))[:1]:
        name_columns, groups = (request.name_column,) if request.name_column else (), []
    return groups or ([Group(username, name_columns)] if username else [])


def _iter_entries(
    rows: Sequence[SheetRow], header: SheetRow | None, groups: list[Group]
) -> Iterator[RosterEntry]:
    for group in (group for group in groups if group.username):
        for row in rows:
            cell = row.cells.get(group.username, "")
            # A printed list repeats its header on each page.
            if header and (row.number <= header.number or cell == header.cells.get(group.username)):
                continue
            display_name = _join_name([row.cells.get(column, "") for column in group.names])
            if any(map(str.isalnum, cell + display_name)):
                username = _normalize_identifier(cell)
                yield RosterEntry(
                    row=row.number,
                    username=username[: names.MAX_LENGTH + 1],
                    display_name=display_name,
                )


def _normalize_identifier(cell: str) -> str:
    # A leading apostrophe marks a number as text in a spreadsheet.
    username = names.normalize_username(_remove_format_characters(cell)).lstrip("'‘’`")
    if match := _FORMATTED_INTEGER.fullmatch(username):
        return re.sub("[, ]", "", match[1])
    return _join_name([username], is_truncated=False)


def _join_name(parts: list[str], *, is_truncated: bool = True) -> str:
    """Join a first and a last name. A Chinese name has the last one first, and no padding."""
    name = " ".join(_remove_format_characters(" ".join(parts)).split())
    if _HAN_NAME.fullmatch(name):
        name = _remove_format_characters("".join(reversed(parts))).replace(" ", "")
    return name[: names.MAX_LENGTH] if is_truncated else name


def _remove_format_characters(text: str) -> str:
    """Text that is copied from a web page or a chat can contain zero-width characters."""
    return "".join(c for c in text[:1000] if unicodedata.category(c) not in ("Cf", "Cc"))


def _mark_rounded_numbers(entries: list[RosterEntry]) -> None:
    """A spreadsheet shortens a long number, or replaces its digits after the 15th with zeros."""
    tails = {entry.username[_DOUBLE_DIGITS:] for entry in entries if entry.username.isdecimal()}
    has_zeroed_tails = not "".join(tails).strip("0")
    for entry in entries:
        is_long = entry.username.isdecimal() and len(entry.username) > _DOUBLE_DIGITS
        if _SCIENTIFIC_NOTATION.fullmatch(entry.username) or (is_long and has_zeroed_tails):
            entry.status = ROUNDED_NUMBER


def _mark_footers(entries: list[RosterEntry]) -> None:
    """Among student numbers, a title, a total or a signature line is not a member."""

    def is_identifier(entry: RosterEntry) -> bool:
        return columns.IDENTIFIER.fullmatch(entry.username) is not None

    def has_digit(entry: RosterEntry) -> bool:
        return any(map(str.isdigit, entry.username))

    identifiers = list(filter(is_identifier, entries))
    if len(identifiers) <= len(entries) / 2:
        return
    requires_digit = sum(map(has_digit, identifiers)) > len(identifiers) / 2
    for entry in entries:
        # "Total" has no name beside it, unlike a member whose login name has no digit.
        has_name = any(map(str.isalpha, entry.display_name))
        if not is_identifier(entry) or (requires_digit and not has_digit(entry) and not has_name):
            entry.status = INVALID
