"""The audit log of logins and operations. No column stores text that a user entered."""

import time
from typing import Any

import sqlalchemy as sa

from pkb.common.ids import generate_id
from pkb.common.timestamps import format_timestamp
from pkb.identity.v1.accounts_pb2 import AuditQuery, Logins, Operations
from pkb.identity.v1.identity_pb2 import FileChange
from pkb_identity.accounts import names
from pkb_identity.tables import accounts, logins, operations

SUCCESS, FAILURE = "success", "failure"
HTTP, COMMAND_LINE = "http", "command_line"


def record_login(
    db: sa.Connection, account_id: str, address: str, failure_reason: str = ""
) -> None:
    _insert_row(
        db, logins, failure_reason, account_id=_select_existing_id(account_id), address=address[:64]
    )


def record_operation(
    db: sa.Connection,
    action: str,
    actor_id: str,
    target_id: str,
    failure_reason: str = "",
    collection_id: str | None = None,
) -> None:
    """An empty `actor_id` denotes the operator."""
    account_ids = {
        "actor_id": _select_existing_id(actor_id),
        "target_id": _select_existing_id(target_id),
    }
    _insert_row(
        db,
        operations,
        failure_reason,
        action=action,
        collection_id=collection_id,
        via=HTTP if actor_id else COMMAND_LINE,
        **account_ids,
    )


def record_file_change(db: sa.Connection, change: FileChange) -> None:
    for action in change.actions:
        record_operation(db, action, change.user_id, "", collection_id=change.collection_id)


def _insert_row(db: sa.Connection, table: sa.Table, failure_reason: str, **fields: Any) -> None:
    outcome = {"result": FAILURE if failure_reason else SUCCESS, "reason": failure_reason}
    db.execute(table.insert().values(id=generate_id(), created_at=time.time(), **outcome, **fields))


def _select_existing_id(account_id: str) -> sa.ScalarSelect[str]:
    return (
        sa.select(accounts.c.id)
        .where(names.match_exactly(accounts.c.id, account_id))
        .scalar_subquery()
    )


def get_last_operation_id(db: sa.Connection) -> str:
    query = sa.select(operations.c.id).where(operations.c.result == SUCCESS)
    return db.scalar(query.order_by(operations.c.created_at.desc()).limit(1)) or ""


def list_logins(db: sa.Connection, query: AuditQuery) -> Logins:
    account_columns = {"username": logins.c.account_id}
    return Logins(**_fetch_page(db, logins, query, account_columns))


def list_operations(db: sa.Connection, query: AuditQuery) -> Operations:
    account_columns = {"actor": operations.c.actor_id, "target": operations.c.target_id}
    conditions = [operations.c.action == query.action] if query.HasField("action") else []
    return Operations(**_fetch_page(db, operations, query, account_columns, *conditions))


def _fetch_page(
    db: sa.Connection,
    table: sa.Table,
    query: AuditQuery,
    account_columns: dict[str, sa.Column[str]],
    *extra_conditions: sa.ColumnElement[bool],
) -> dict[str, Any]:
    """`account_columns` maps each username field of a row to the column with the account id."""
    conditions = list(extra_conditions)
    if query.HasField("username"):
        username_condition = names.match_substring(
            accounts.c.username, names.normalize_username(query.username)
        )
        account_ids = sa.select(accounts.c.id).where(username_condition)
        conditions.append(sa.or_(*(column.in_(account_ids) for column in account_columns.values())))
    if query.HasField("result"):
        conditions.append(table.c.result == query.result)
    if query.HasField("since"):
        conditions.append(table.c.created_at >= query.since)
    if query.HasField("until"):
        conditions.append(table.c.created_at < query.until)
    usernames = [
        sa.select(accounts.c.username).where(accounts.c.id == column).label(field)
        for field, column in account_columns.items()
    ]
    rows = db.execute(
        sa.select(*(column for column in table.c if not column.foreign_keys), *usernames)
        .where(*conditions)
        .order_by(table.c.created_at.desc(), table.c.id)
        .limit(query.page_size)
        .offset((query.page - 1) * query.page_size)
    )
    return {
        "items": [row._asdict() | {"created_at": format_timestamp(row.created_at)} for row in rows],
        "total": db.scalar(sa.select(sa.func.count()).select_from(table).where(*conditions)),
    }
