"""The log on standard error, as lines of text or of JSON."""

import json
import logging
import sys
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from burstwatch import terminal

if TYPE_CHECKING:
    from burstwatch.settings import Settings

log = logging.getLogger(__name__)


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return terminal.plain(super().formatMessage(record))


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)


def log_to_stderr(settings: "Settings") -> None:
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Text("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    # Below that, libraries log addresses and headers, which hold secrets.
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler])
    for package in "burstwatch", "agents", "streams", "state":
        logging.getLogger(package).setLevel(level)
    # It logs each of its retries, ten a second. The agents say once what they are waiting for.
    logging.getLogger("aiokafka").setLevel(logging.INFO if level == logging.DEBUG else logging.CRITICAL)
    # They log a crash with its traceback, which the command reports itself, and each timer that is late.
    for library in "faust", "mode":
        logging.getLogger(library).setLevel(logging.WARNING if level == logging.DEBUG else logging.CRITICAL)
    if settings.log_format == "json":
        handler.setFormatter(_Json())
        terminal.notes.addHandler(logging.NullHandler())
        logging.captureWarnings(True)
        sys.excepthook = lambda *error: log.critical("stopped by an unforeseen error", exc_info=error)
