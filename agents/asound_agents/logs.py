"""A worker's log: one JSON object a line, on standard error."""

import json
import logging
from datetime import UTC, datetime

from asound_stream.errors import AsoundError

STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        } | {name: value for name, value in vars(record).items() if name not in STANDARD_FIELDS}
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


def is_news(record: logging.LogRecord) -> bool:
    """Faust logs a traceback for the errors that the worker itself reports as it exits."""
    return not (record.exc_info and isinstance(record.exc_info[1], AsoundError))


def log_json_lines() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    handler.addFilter(is_news)
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in ("asound_agents", "asound_stream"):
        logging.getLogger(name).setLevel(logging.INFO)
    logging.getLogger("asound_agents.transport").setLevel(logging.WARNING)  # Faust logs under its subclasses
