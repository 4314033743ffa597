"""The error type that crosses process boundaries."""

import errno
from string.templatelib import Template
from typing import Any, overload

from pkb.messages import Message, create_message, message_to_dict
from pkb.reason.v1.reason_pb2 import Reason

__all__ = ["PkbError", "Reason", "to_pkb_error"]

TRANSIENT_REASONS = frozenset(
    {Reason.INTERNAL, Reason.DISK_FULL, Reason.UNAVAILABLE, Reason.TIMED_OUT}
)


class PkbError(Exception):
    """An error whose message can be shown to a user: it names the cause, and no path or secret.

    Raise it as `PkbError(Reason.NOT_FOUND, "book_not_found", t"There is no book {title}.")`, or
    with an existing `Message`. `create_message` describes the template. `retry_after` is
    in seconds.
    """

    @overload
    def __init__(
        self, reason: Reason.ValueType, code: str, template: Template, *, retry_after: float = 0
    ) -> None: ...
    @overload
    def __init__(
        self, reason: Reason.ValueType, code: Message, *, retry_after: float = 0
    ) -> None: ...
    def __init__(
        self,
        reason: Reason.ValueType,
        code: str | Message,
        template: Template | None = None,
        *,
        retry_after: float = 0,
    ) -> None:
        if isinstance(code, Message):
            detail = code
        else:
            assert template is not None
            detail = create_message(code, template)
        super().__init__(reason, detail)
        self.reason, self.detail, self.retry_after = reason, detail, retry_after

    def __str__(self) -> str:
        return self.message

    @property
    def message(self) -> str:
        return self.detail.text

    @property
    def error_code(self) -> str:
        return self.detail.code

    @property
    def params(self) -> dict[str, Any]:
        return dict(message_to_dict(self.detail)["params"])

    @property
    def transient(self) -> bool:
        return self.reason in TRANSIENT_REASONS


def to_pkb_error(error: BaseException) -> PkbError:
    """Return `error` if it is a `PkbError`, and otherwise one that reveals nothing of it."""
    if isinstance(error, PkbError):
        return error
    cause = getattr(error, "orig", error)  # SQLAlchemy wraps the driver's error.
    if (
        getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(cause, "sqlite_errorname", None) == "SQLITE_FULL"
    ):
        return PkbError(
            Reason.DISK_FULL, "disk_full", t"The server's disk is full. Tell its operator."
        )
    return PkbError(
        Reason.INTERNAL,
        "internal_error",
        t"Internal server error. The server's log has the stack trace.",
    )
