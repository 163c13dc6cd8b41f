"""One JSON object a line on standard error, carrying the request or audit it belongs to."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType

from wxaudit.physics.core.redaction import redact

_context: ContextVar[Mapping[str, object]] = ContextVar("log", default=MappingProxyType({}))
_logger = logging.getLogger("wxaudit")


@contextmanager
def context(**fields: object) -> Iterator[None]:
    """Adds fields to every line that is logged within the block."""
    token = _context.set({**_context.get(), **fields})
    try:
        yield
    finally:
        _context.reset(token)


def info(event: str, **fields: object) -> None:
    """Logs an event with its fields."""
    _logger.info(event, extra={"fields": fields})


def warning(event: str, **fields: object) -> None:
    """Logs an event with its fields, as a warning."""
    _logger.warning(event, extra={"fields": fields})


def exception(event: str, **fields: object) -> None:
    """Logs an event with its fields and the traceback of the current exception."""
    _logger.exception(event, extra={"fields": fields})


class _JsonFormatter(logging.Formatter):
    def __init__(self, role: str) -> None:
        super().__init__()
        self.role = role

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "role": self.role,
            "event": record.getMessage(),
            **_context.get(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(redact(line), default=str)


def configure(role: str, level: str) -> None:
    """Sends this process's log to standard error as JSON, labelled with its role."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter(role))
    libraries = logging.ERROR if level == "error" else logging.WARNING
    logging.basicConfig(handlers=[handler], level=libraries, force=True)
    logging.captureWarnings(True)
    _logger.setLevel(level.upper())
