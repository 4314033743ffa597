"""The interface through which a transfer reports to its caller."""

import enum
from contextlib import AbstractContextManager
from typing import Protocol


class Outcome(enum.StrEnum):
    """What happened to one file, in the order of the summary."""

    ADDED = "added"
    REPLACED = "replaced"
    RESTORED = "restored"
    MOVED = "moved"
    REMOVED = "removed"
    UNCHANGED = "already there"
    SKIPPED = "skipped"
    # It had failed with the same error before this transfer.
    FAILED_BEFORE = "failed before"
    FAILED = "failed"
    CONFLICT = "in conflict"


class Progress(Protocol):
    def advance(self, amount: float) -> None: ...

    def show(self, in_flight: float, detail: str = "") -> None: ...


class HiddenProgress:
    def advance(self, amount: float) -> None:
        pass

    def show(self, in_flight: float, detail: str = "") -> None:
        pass


class Reporter(Protocol):
    def report_message(self, message: str) -> None: ...

    def track_progress(
        self, title: str, total: float | None
    ) -> AbstractContextManager[Progress]: ...
