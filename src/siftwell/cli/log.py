"""`--log FILE`: a line of JSON for each request and decision."""

import json
import logging
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from siftwell.base.paths import StrPath
from siftwell.cli.ledger import YELLOW, check_summary_path, say
from siftwell.errors import UsageError
from siftwell.export.files import blaming
from siftwell.jobs.roster import RECIPE
from siftwell.jobs.run import Member
from siftwell.store.events import LOGGER


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        return json.dumps({"time": moment, **getattr(record, "siftwell", {})})


class _LogFile(logging.FileHandler):
    """A log that cannot be written must not cost the crawl, so that is said once and the run goes on."""

    _has_failed = False

    def handleError(self, record: logging.LogRecord) -> None:
        if not self._has_failed:
            say(f"Note: the log {self.baseFilename} is incomplete: {sys.exception()}", YELLOW)
        self._has_failed = True


def check_own_files(arguments: Namespace, recipes: Iterable[Path], members: Iterable[Member]) -> None:
    """Refuse a `--summary` or a `--log` that would land on a file which the run reads or writes."""
    for option, path in (("--summary", arguments.summary), ("--log", arguments.log)):
        if path and RECIPE in path:
            raise UsageError(
                f"{option} writes one file for the whole command, so leave {RECIPE} out of its name"
            )
    used: list[StrPath | None] = list(recipes)
    for recipe, options in members:
        used += [options.state, options.output, options.rejected, *recipe.files]
    check_summary_path(arguments.summary, used)
    check_summary_path(arguments.log, [*used, arguments.summary], option="--log")


@contextmanager
def logging_to(path: str | None) -> Iterator[None]:
    """Append the events of the block to a file, so that a resumed run adds to its earlier log."""
    if path is None:
        yield
        return
    with blaming(path):
        handler = _LogFile(path, encoding="utf-8")
    handler.setFormatter(_JsonLines())
    level = LOGGER.level
    LOGGER.addHandler(handler)
    LOGGER.setLevel(logging.INFO)
    try:
        yield
    finally:
        LOGGER.setLevel(level)
        LOGGER.removeHandler(handler)
        with suppress(OSError):
            handler.close()
