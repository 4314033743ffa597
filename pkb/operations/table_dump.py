"""Tables as JSON lines that SQLite and PostgreSQL both load: a header, then a list for each row.

Binary values are Base64-encoded. Floats round-trip exactly through JSON.
"""

import base64
import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from pkb.common.database.schema import VERSION_TABLE

_ROW_BATCH_SIZE = 200


def reflect_tables(db: sa.Connection) -> list[sa.Table]:
    """Return the tables in dependency order: each follows those that it references."""
    metadata = sa.MetaData()
    metadata.reflect(db)
    return [table for table in metadata.sorted_tables if table.name != VERSION_TABLE]


def count_rows(db: sa.Connection, table: sa.Table) -> int:
    return db.execute(sa.select(sa.func.count()).select_from(table)).scalar_one()


def dump_table(db: sa.Connection, table: sa.Table) -> Iterator[bytes]:
    yield _encode_line(
        {"columns": table.columns.keys(), "last_number": _get_last_sequence_value(db, table)}
    )
    encode = _create_row_converter(
        list(table.columns), lambda data: base64.b64encode(data).decode()
    )
    for row in _stream_rows(db, table):
        yield _encode_line(encode(row))


def load_table(db: sa.Connection, table: sa.Table, lines: Iterator[bytes]) -> None:
    header = json.loads(next(lines))
    names = header["columns"]
    decode = _create_row_converter([table.columns[name] for name in names], base64.b64decode)
    rows = (dict(zip(names, decode(json.loads(line)), strict=True)) for line in lines)
    while batch := list(itertools.islice(rows, _ROW_BATCH_SIZE)):
        db.execute(table.insert(), batch)
    _set_last_sequence_value(db, table, header["last_number"])


def _encode_line(content: object) -> bytes:
    return json.dumps(content, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"


def _create_row_converter(
    columns: Sequence[sa.Column[Any]], convert: Callable[[Any], Any]
) -> Callable[[Sequence[Any]], list[Any]]:
    binary_flags = [isinstance(column.type, sa.LargeBinary) for column in columns]
    return lambda row: [
        convert(value) if is_binary and value is not None else value
        for value, is_binary in zip(row, binary_flags, strict=True)
    ]


def _stream_rows(db: sa.Connection, table: sa.Table) -> Iterator[Sequence[Any]]:
    query = table.select().order_by(*table.primary_key)
    if db.dialect.name == "sqlite":
        yield from db.execute(query)
        return
    # The driver would buffer the whole table, and its server-side cursors fail in autocommit mode.
    db.exec_driver_sql(f"DECLARE dump CURSOR FOR {query.compile(db)}")
    while rows := db.exec_driver_sql(f"FETCH {_ROW_BATCH_SIZE} FROM dump").all():
        yield from rows
    db.exec_driver_sql("CLOSE dump")


def _get_sequence_name(db: sa.Connection, table: sa.Table) -> str | None:
    """Return the name of the PostgreSQL sequence of the autoincrement column of `table`."""
    if (column := table.autoincrement_column) is None:
        return None
    sequence = db.scalar(sa.select(sa.func.pg_get_serial_sequence(f'"{table.name}"', column.name)))
    return str(sequence) if sequence else None


def _get_last_sequence_value(db: sa.Connection, table: sa.Table) -> int:
    """Return the highest autoincrement value issued, which is not reused if its row is deleted."""
    if (column := table.autoincrement_column) is None:
        return 0
    last_issued = None
    if db.dialect.name != "sqlite":
        if sequence := _get_sequence_name(db, table):
            last_issued = db.scalar(sa.text(f"SELECT last_value FROM {sequence} WHERE is_called"))
    elif sa.inspect(db).has_table("sqlite_sequence"):
        query = sa.text("SELECT seq FROM sqlite_sequence WHERE name = :name")
        last_issued = db.scalar(query, {"name": table.name})
    return max(last_issued or 0, db.scalar(sa.select(sa.func.max(column))) or 0)


def _set_last_sequence_value(db: sa.Connection, table: sa.Table, last: int) -> None:
    if not last:
        return
    if db.dialect.name != "sqlite":
        if sequence := _get_sequence_name(db, table):
            db.execute(sa.text("SELECT setval(:name, :last)"), {"name": sequence, "last": last})
    elif sa.inspect(db).has_table("sqlite_sequence"):
        values = {"name": table.name, "last": last}
        db.execute(sa.text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
        db.execute(sa.text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), values)
