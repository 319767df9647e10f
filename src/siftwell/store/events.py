"""What a run did: each request and decision for the logger "siftwell", and their sums for the summary."""

import logging
from typing import Protocol

from msgspec import Struct

from siftwell.base.terminal import printable

LOGGER = logging.getLogger("siftwell")


class Effort(Struct):
    """Over all the calls that have worked on a run."""

    duration: float = 0.0  # seconds
    requests: int = 0
    bytes: int = 0  # of bodies, as they came over the wire
    retries: int = 0


class Redacting(Protocol):
    def text(self, text: str) -> str: ...

    def note_cookie(self, header: str) -> None: ...


class EventLog:
    """A record has its facts as a dict in the attribute `siftwell`."""

    def __init__(self, recipe: str | None, run: int | None, redactor: Redacting | None = None) -> None:
        self._common = {name: value for name, value in (("recipe", recipe), ("run", run)) if value}
        self.redactor = redactor

    def __call__(self, event: str, **given: str | float | None) -> None:
        facts = {
            name: self.redactor.text(value) if self.redactor and isinstance(value, str) else value
            for name, value in given.items()
            if value is not None
        }
        told = printable(" ".join(f"{name}={value}" for name, value in facts.items()))
        LOGGER.info("%s %s", event, told, extra={"siftwell": {**self._common, "event": event, **facts}})
