"""Logs as JSON, one object a line on stderr, with whatever a record was given in `extra`."""

import json
import logging
from datetime import UTC, datetime

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "color_message"}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{name: value for name, value in vars(record).items() if name not in _STANDARD},
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)


def start(level: str) -> None:
    """`level` applies to duelrank. Libraries only warn, since their debug logs may hold secrets."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level="ERROR" if level == "error" else "WARNING", handlers=[handler])
    logging.captureWarnings(True)
    for package in ("duelrank", "duelrank_consumers", "duelrank_service"):
        logging.getLogger(package).setLevel(level.upper())
