"""Logs on stderr, as text or JSON. Each line carries the run and task that its thread is working on."""

import json
import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from likewise.base.settings import Settings

_OURS = ("likewise", "likewise_graphs")
# These repeat what we report ourselves, with tracebacks or with addresses that hold passwords.
_SILENCED = ("apprise", "procrastinate", "psycopg")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")

_ids: ContextVar[tuple[str | None, str | None]] = ContextVar("log_ids", default=(None, None))


@contextmanager
def log_context(*, run: str | None = None, task: str | None = None) -> Iterator[None]:
    outer_run, outer_task = _ids.get()
    token = _ids.set((run or outer_run, task or outer_task))
    try:
        yield
    finally:
        _ids.reset(token)


def configure_logging(settings: Settings, *, service: bool = False) -> None:
    """Text is quiet, with only our warnings, unless this is a long-running `service`. Safe to call again."""
    as_json = settings.log_format == "json"
    handler = _Stderr()
    handler.setFormatter(_Json() if as_json else _Text())
    root = logging.getLogger()
    root.handlers = [*(other for other in root.handlers if not isinstance(other, _Stderr)), handler]
    root.setLevel(logging.ERROR)
    level = logging.INFO if service or as_json else logging.WARNING
    for name in _OURS:
        logging.getLogger(name).setLevel(level)
    for name in _SILENCED:
        logging.getLogger(name).setLevel(logging.WARNING)  # Apprise gives the reason for a failure only as a warning
        logging.getLogger(name).propagate = False
        logging.getLogger(name).handlers = [logging.NullHandler()]
    logging.captureWarnings(True)


class _Stderr(logging.Handler):
    """Looks stderr up for each line, because a live progress display replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            sys.stderr.write(self.format(record) + "\n")
            sys.stderr.flush()
        except Exception:
            self.handleError(record)


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        run, task = _ids.get()
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            "run": run,
            "task": task,
        }
        if record.exc_info:
            line["error"] = self.formatException(record.exc_info)
        return json.dumps({key: value for key, value in line.items() if value is not None})


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = f"{datetime.fromtimestamp(record.created, UTC):%Y-%m-%dT%H:%M:%SZ}"
        line = " ".join(filter(None, [time, record.levelname.lower(), *_ids.get(), super().format(record)]))
        # A harness's output can neither steer the terminal nor pass for a line of ours.
        return _CONTROLS.sub("\ufffd", line).replace("\n", "\n    ")
