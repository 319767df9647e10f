"""Holds the values and problems that one field gave on one page, and shortens raw text for messages."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from siftwell.base.terminal import shortened
from siftwell.document import storable
from siftwell.errors import InvalidValue, Reason
from siftwell.extraction.items import Matches
from siftwell.extraction.reading import Raw, as_text
from siftwell.extraction.results import PriceRate, Problem

# What one item's matches hold: a single text, which is the usual case, or a list, or why there is none.
Read = str | list[Raw] | Problem

_LONGEST_RAW = 200
ABSENCES = (Reason.MISSING_ELEMENT, Reason.MISSING_ATTRIBUTE, Reason.EMPTY)


class FieldValues(Struct):
    """One field's values on one page, item by item."""

    found: Sequence[Matches]
    reads: list[Read]
    values: list[Any] = []
    problems: dict[int, Problem] = {}  # by index; each rejects its item
    blanked: dict[int, Problem] = {}  # by index; on_invalid made these null
    varied: list[int] = []  # the indexes at which the first of differing matches was taken
    rates: dict[PriceRate, list[int]] = {}  # for each rate, the indexes of its prices

    def note_rate(self, name: str, rate: str | None) -> None:
        """Record the rate of this page's prices, so that pages can be compared. Zero fits any rate."""
        self.rates[name, rate or ""] = [
            index for index, value in enumerate(self.values) if value and value[0] != 0
        ]

    def repeated(self, count: int) -> "FieldValues":
        """Give the one value that a page has for this field to each of its `count` items."""
        outcome = FieldValues([self.found[0]] * count, self.reads * count)
        value = self.values[0]
        outcome.values = [list(value) for _ in range(count)] if type(value) is list else [value] * count
        if self.problems:
            outcome.problems = dict.fromkeys(range(count), self.problems[0])
        if self.blanked:
            outcome.blanked = dict.fromkeys(range(count), self.blanked[0])
        if self.varied:
            outcome.varied = list(range(count))
        outcome.rates = {rate: list(range(count)) for rate, indexes in self.rates.items() if indexes}
        return outcome


class AbsentValue(InvalidValue):
    """There is no value, as opposed to one that cannot be read."""


class Unmatched(InvalidValue):
    """The regex finds nothing in one match. Another match may still hold the value."""


def problem_of(error: Exception, raw: str | None) -> Problem:
    if isinstance(error, InvalidValue):
        return Problem(error.reason, cut(error.detail, 1000), raw)
    return Problem(Reason.ERROR, cut(f"{type(error).__name__}: {error}", 1000), raw)


def cut(text: str, longest: int = _LONGEST_RAW) -> str:
    """Text that is short enough, and safe, to be stored in a rejection."""
    return storable(shortened(text, longest))


def is_absence(error: InvalidValue) -> bool:
    return isinstance(error, AbsentValue) or error.reason is Reason.EMPTY


def shown(read: Read | Sequence[Raw]) -> str | None:
    """The raw text of an item's matches, as a rejection shows it."""
    if isinstance(read, Problem):
        return None if read.raw is None else cut(read.raw)
    return cut(read if isinstance(read, str) else " | ".join(map(as_text, read[:_LONGEST_RAW])))


def quoted(raw: Raw) -> str:
    return f'"{cut(as_text(raw), 60)}"'
