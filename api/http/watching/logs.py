"""The log: JSON lines, or plain ones on a terminal. Either way nothing that a user sent can start a line of its own."""

import json
import logging
import sys
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from instances.errors import printable

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}


def start_logging(form: str = "auto", level: str = "info") -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(TextLines() if form == "text" or (form == "auto" and sys.stderr.isatty()) else JsonLines())
    handler.setLevel(level.upper())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for name in ("berth", "api"):  # libraries are heard only when something is wrong
        logging.getLogger(name).setLevel(level.upper())


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname.lower(), "logger": record.name, "message": record.getMessage()}
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line | {key: value for key, value in _fields(record).items() if key not in line}, default=str)


class TextLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = (f"{key}={_word(str(value))}" for key, value in _fields(record).items())
        head = f"{self.formatTime(record, '%H:%M:%S')} {record.levelname.lower():7} {printable(record.getMessage())}"
        trace = self.formatException(record.exc_info).split("\n") if record.exc_info else []
        return "\n    ".join(["  ".join([head, *fields]), *map(printable, trace)])


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    extra = {key: value for key, value in vars(record).items() if key not in _STANDARD}
    return {key: value for key, value in (extra | {"request": request_id.get()}).items() if value is not None}


def _word(text: str) -> str:
    return text if text.isprintable() and text and {" ", '"'}.isdisjoint(text) else json.dumps(text)
