"""Structured logging: JSON lines on standard error. User content must never be logged."""

import json
import logging
import traceback
from contextvars import ContextVar
from pathlib import PurePath

from pkb.common.timestamps import format_timestamp

request_id: ContextVar[str] = ContextVar("request_id", default="")

_STANDARD_RECORD_FIELDS = frozenset(vars(logging.makeLogRecord({}))) | {"message", "color_message"}


class JsonFormatter(logging.Formatter):
    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        is_own_logger = record.name.startswith("pkb")
        entry: dict[str, object] = {
            "time": format_timestamp(record.created),
            "level": record.levelname.lower(),
            "service": self._service,
            # A third-party message can quote user content, so only its location is logged.
            "event": record.getMessage() if is_own_logger else f"{record.name}:{record.lineno}",
        }
        if request_id.get():
            entry["request_id"] = request_id.get()
        if is_own_logger:
            entry |= {
                name: value
                for name, value in vars(record).items()
                if name not in _STANDARD_RECORD_FIELDS
            }
        if record.exc_info and record.exc_info[1]:
            # An exception's message can quote user content too, so it is omitted.
            error = record.exc_info[1]
            frames = traceback.extract_tb(error.__traceback__)
            entry["error"] = type(error).__name__
            entry["stack"] = [f"{PurePath(f.filename).name}:{f.lineno} {f.name}" for f in frames]
        return json.dumps(entry, default=str)


def configure_logging(service: str, level: str) -> None:
    """Set up JSON logging. Log with `log.info("event", extra={"field": value})`."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter(service))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for package in ("pkb", f"pkb_{service}"):
        logging.getLogger(package).setLevel(level)
