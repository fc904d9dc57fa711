"""Logs on stderr, a line each, with whatever a record was given in `extra`."""

import json
import logging
from datetime import UTC, datetime

from duelrank.errors import printable

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "color_message"}


def _fields(record: logging.LogRecord) -> dict[str, object]:
    return {name: value for name, value in vars(record).items() if name not in _STANDARD}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **_fields(record),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)


class TextFormatter(logging.Formatter):
    """For a terminal, which no name in a record may send commands to."""

    def format(self, record: logging.LogRecord) -> str:
        words = [self.formatTime(record, "%H:%M:%S"), f"{record.levelname.lower():7}"]
        words += [record.getMessage(), *(f" {k}={v}" for k, v in _fields(record).items())]
        trace = self.formatException(record.exc_info).split("\n") if record.exc_info else []
        return "\n    ".join(map(printable, [" ".join(words), *trace]))


def start(level: str, readable: bool = False) -> None:
    """`level` applies to duelrank. Libraries only warn, since their debug logs may hold secrets."""
    handler = logging.StreamHandler()
    handler.setFormatter(TextFormatter() if readable else JsonFormatter())
    logging.basicConfig(level="ERROR" if level == "error" else "WARNING", handlers=[handler])
    logging.captureWarnings(True)
    for package in ("duelrank", "duelrank_consumers", "duelrank_service"):
        logging.getLogger(package).setLevel(level.upper())
