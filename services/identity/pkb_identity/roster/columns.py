"""Finds the username and name columns of a class list, by its header or else by its values."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from pkb.ingest.v1.sheets_pb2 import SheetRow

_MAX_HEADER_INDEX = 30
# Normalized headers. Among the kinds of identifier, the earlier takes precedence.
_IDENTIFIER_HEADERS = {
    "username": "username|login|loginid|loginname|sisloginid|netid|account|accountname|userid"
    "|用户名|用戶名|账号|帐号|帳號|账户|登录名|登录账号",
    "number": "(student|matric|matriculation|registration|roll|staff|employee)"
    "(id|idnumber|number|num|no|code)|idnumber|sisuserid|sid|stuid|stuno"
    "|(学生|學生)?(学号|學號)|学籍号|学工号|(教|职|员)?工号|工號|学生(编号|id)|学生证号|一卡通号",
    "id": "id|uid",
    "email": "(student)?e?mail(address)?|(电子)?邮箱(地址)?|电子邮件|(電子)?郵箱|電子郵件",
}
_NAME_HEADERS = {
    "name": "(student|students|full|display|chinese|real)?name|student"
    "|(学生|學生|中文|真实)?姓名|名字|中文名|学生|學生",
    "first": "(first|given|fore)names?|名",
    "last": "(last|family|sur)name|姓|姓氏",
}
_HEADERS = {
    kind: re.compile(pattern) for kind, pattern in (_IDENTIFIER_HEADERS | _NAME_HEADERS).items()
}
_GENDERS = frozenset(("男", "女", "m", "f", "male", "female"))
_PARENTHETICAL = re.compile(r"\([^()]*\)")
_WORD = re.compile(r"[a-z]+|[^\W\da-z_]+")
# A student number, login name or email address.
IDENTIFIER = re.compile(r"[A-Za-z0-9][\w.@+/'-]*", re.ASCII)


class Group(NamedTuple):
    """The columns of one member. A printed list can have several groups side by side."""

    # 0 if it is ambiguous.
    username: int
    # One column, or those of the first and the last name, or none.
    names: tuple[int, ...]


class Layout(NamedTuple):
    header: SheetRow | None
    # Empty if no column is recognized.
    groups: list[Group]
    # No header names the name column, and several columns could be it.
    is_name_ambiguous: bool = False


def detect_layout(rows: Sequence[SheetRow]) -> Layout:
    header = find_header(rows)
    values = collect_values(rows, header)
    groups = _group_by_header(header, values) if header else []
    return Layout(header, groups) if groups else _detect_by_values(header, values)


def find_header(rows: Sequence[SheetRow]) -> SheetRow | None:
    """Return the first of the leading rows that has the most known headers."""

    def count_headers(row: SheetRow) -> int:
        return len(set(map(classify_header, row.cells.values())) - {None})

    header = max(rows[:_MAX_HEADER_INDEX], key=count_headers)
    # Below other members, a cell such as "student" is a value.
    follows_member = any(
        _is_student_number(cell)
        for row in rows[:_MAX_HEADER_INDEX]
        if row.number <= header.number
        for cell in row.cells.values()
    )
    return header if count_headers(header) > follows_member else None


def align_tables(rows: Sequence[SheetRow]) -> Sequence[SheetRow]:
    """Merge the tables of a sheet, such as one for each class, whose columns may differ."""
    if (header := find_header(rows)) is None:
        return rows
    target_columns = _index_columns(header)
    aligned_rows: list[SheetRow] = []
    # From the current table's columns to those of `header`. None above the first table.
    mapping: dict[int, int] | None = None
    for row in rows:
        is_member = any(map(_is_student_number, row.cells.values()))
        keys = {} if is_member else _index_columns(row)
        shared_keys = keys.keys() & target_columns.keys()
        if row is header or len({label for label, _ in shared_keys} & _HEADERS.keys()) > 1:
            if mapping is None:
                aligned_rows.append(SheetRow(number=row.number, cells=header.cells))
            mapping = {keys[key]: target_columns[key] for key in shared_keys}
            if keys == target_columns or row is header:
                mapping = {}
        elif not mapping:
            aligned_rows.append(row)
        elif cells := {mapping[old]: cell for old, cell in row.cells.items() if old in mapping}:
            aligned_rows.append(SheetRow(number=row.number, cells=cells))
    return aligned_rows


def _index_columns(header: SheetRow) -> dict[tuple[str, int], int]:
    """Return the columns by their kind or else their text, and its occurrence from the left."""
    counts, columns = Counter[str](), {}
    for column, cell in sorted(header.cells.items()):
        label = classify_header(cell) or cell
        counts[label] += 1
        columns[label, counts[label]] = column
    return columns


def classify_header(cell: str) -> str | None:
    text = unicodedata.normalize("NFKC", cell[:100]).lower()
    if any(map(str.isdigit, text)):
        return None
    words = _WORD.findall(_PARENTHETICAL.sub("", text))
    # A bilingual header, such as "学号 Student ID", is tried in each script.
    candidates = (
        "".join(words),
        "".join(word for word in words if not word.isascii()),
        "".join(word for word in words if word.isascii()) if ":" not in text else "",
    )
    return next(
        (kind for name in candidates for kind, rule in _HEADERS.items() if rule.fullmatch(name)),
        None,
    )


def collect_values(rows: Sequence[SheetRow], header: SheetRow | None) -> dict[int, list[str]]:
    """Return the cells below `header`, by column from left to right."""
    values = defaultdict(list)
    for row in rows:
        if header is None or row.number > header.number:
            for column, cell in row.cells.items():
                values[column].append(cell)
    return dict(sorted(values.items()))


def _group_by_header(header: SheetRow, values: dict[int, list[str]]) -> list[Group]:
    columns = defaultdict(list)
    for column, cell in sorted(header.cells.items()):
        if column in values:
            columns[classify_header(cell)].append(column)
    columns["id"] = [column for column in columns["id"] if not _is_row_counter(values[column])]
    names: list[tuple[int, ...]] = [(column,) for column in columns["name"]]
    if columns["first"] and columns["last"]:
        names = list(zip(columns["first"], columns["last"], strict=False))
    names = names or [(column,) for column in columns["first"] or columns["last"]]
    usernames = next((columns[kind] for kind in _IDENTIFIER_HEADERS if columns[kind]), [])
    if not usernames:
        # Under an unknown header, numbers may as well be phone numbers or birthdays.
        if _list_number_columns(values):
            return [Group(0, names[0] if names else ())]
        return [Group(name[0], name) for name in names if len(name) == 1]
    labels = {header.cells[column] for column in usernames}
    if len(labels) == 1 and len(usernames) == len(names):
        return list(map(Group, usernames, names, strict=True))
    if len(labels) == 1 and not names:
        return [Group(column, ()) for column in usernames]
    return [Group(usernames[0], names[0] if names else ())]


def _detect_by_values(header: SheetRow | None, values: dict[int, list[str]]) -> Layout:
    # A column that is mostly empty, or repeats a value such as the class, identifies nobody.
    min_count = max(map(len, values.values()), default=0) * 0.6
    values = {
        column: cells
        for column, cells in values.items()
        if len(set(cells)) >= min_count and (len(values) == 1 or not _is_row_counter(cells))
    }
    usernames = (
        _list_number_columns(values)
        or [column for column, cells in values.items() if _has_mostly_addresses(cells)]
        or (list(values) if len(values) == 1 else [])
    )
    if len(usernames) != 1:
        return Layout(header, [])
    names = tuple(
        column
        for column, cells in values.items()
        if column != usernames[0] and _may_be_names(cells)
    )
    if len(names) > 1:
        return Layout(header, [Group(usernames[0], ())], is_name_ambiguous=True)
    return Layout(header, [Group(usernames[0], names)])


def _may_be_names(cells: list[str]) -> bool:
    """In a list of two or three members, even the genders are mostly distinct."""
    has_only_genders = _GENDERS.issuperset(map(str.lower, cells))
    return not (has_only_genders or _is_mostly_numbered(cells) or _has_mostly_addresses(cells))


def _list_number_columns(values: dict[int, list[str]]) -> list[int]:
    return [
        column
        for column, cells in values.items()
        if min(sum(map(_is_student_number, cells)), len(set(cells))) > len(cells) / 2
        and not _is_row_counter(cells)
    ]


def _is_student_number(cell: str) -> bool:
    cell = unicodedata.normalize("NFKC", cell).lstrip("'")
    return len(cell) >= 3 and bool(IDENTIFIER.fullmatch(cell)) and any(map(str.isdigit, cell))


def _has_mostly_addresses(cells: list[str]) -> bool:
    return sum("@" in cell for cell in cells) > len(cells) / 2


def _is_mostly_numbered(cells: list[str]) -> bool:
    return sum(any(map(str.isdigit, cell)) for cell in cells) > len(cells) / 2


def _is_row_counter(cells: list[str]) -> bool:
    numbers = [number for cell in cells if (number := cell.rstrip(".)、")).isdigit()]
    return bool(numbers) and numbers == [str(n) for n in range(1, len(numbers) + 1)]
