"""`--log FILE`: a line of JSON for each request and decision."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from siftwell.export.files import blaming
from siftwell.store.events import LOGGER


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        return json.dumps({"time": moment, **getattr(record, "siftwell", {})})


@contextmanager
def logging_to(path: str | None) -> Iterator[None]:
    """The file is added to, so that a resumed run's log is whole."""
    if path is None:
        yield
        return
    with blaming(path):
        handler = logging.FileHandler(path, encoding="utf-8")
    handler.setFormatter(_JsonLines())
    level = LOGGER.level
    LOGGER.addHandler(handler)
    LOGGER.setLevel(logging.INFO)
    try:
        yield
    finally:
        LOGGER.setLevel(level)
        LOGGER.removeHandler(handler)
        handler.close()
