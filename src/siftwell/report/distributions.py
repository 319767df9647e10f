"""Samples a table's rows, and sums a column up for the report as a histogram or as its commonest values."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from math import exp, floor, log
from random import Random
from typing import Any, NamedTuple

from siftwell.base.columns import Row
from siftwell.export.cells import is_number, text_of
from siftwell.extraction.tally import is_empty

SAMPLE_SIZE = 10_000
_BINS = 24
_COMMONEST = 4
_FEW = 6  # so few different numbers are better listed than binned
_FENCE = 3  # interquartile ranges; a value further out would squeeze all others into one bin


class Reservoir:
    """A uniform sample of any number of rows, the same one each time. It uses Li's algorithm L."""

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self._seen = 0
        self._random = Random(0)
        self._weight = 1.0
        self._next = SAMPLE_SIZE - 1
        self._advance()

    def add(self, rows: list[Row]) -> None:
        self.rows += rows[: SAMPLE_SIZE - len(self.rows)]
        while self._next < self._seen + len(rows):
            self.rows[self._random.randrange(SAMPLE_SIZE)] = rows[self._next - self._seen]
            self._advance()
        self._seen += len(rows)

    def _advance(self) -> None:
        self._weight *= exp(log(1 - self._random.random()) / SAMPLE_SIZE)
        self._next += floor(log(1 - self._random.random()) / log(1 - self._weight)) + 1


class Histogram(NamedTuple):
    bins: list[int]  # values far out are counted in the end bins
    least: Any
    median: Any
    most: Any


class Commonest(NamedTuple):
    values: list[tuple[str, int]]
    distinct: int
    of: int  # how many values were counted


def distribution(cells: Sequence[Any]) -> Histogram | Commonest | None:
    """A histogram of numbers or dates that vary, or else the commonest values. None for an empty column."""
    members = (member for cell in cells for member in (cell if isinstance(cell, list) else [cell]))
    values = [value for value in members if not is_empty(value)]
    if not values:
        return None
    is_ordered = all(map(is_number, values)) or all(isinstance(value, date) for value in values)
    if is_ordered and len(set(values)) > _FEW:
        return _histogram(sorted(values, key=_place))
    counts = Counter(value if type(value) is str else text_of(value) for value in values)
    return Commonest(counts.most_common(_COMMONEST), len(counts), len(values))


def _place(value: Any) -> Decimal:
    """A value's position on the histogram's axis. For a date that is in seconds."""
    if not isinstance(value, date):
        return Decimal(value)
    seconds = sum(
        getattr(value, unit, 0) * size for unit, size in (("hour", 3600), ("minute", 60), ("second", 1))
    )
    return Decimal(value.toordinal() * 86_400 + seconds)


def _histogram(values: list[Any]) -> Histogram:
    places = list(map(_place, values))
    low, high = places[0], places[-1]
    first, third = places[len(places) // 4], places[3 * len(places) // 4]
    if third > first:
        low, high = max(low, first - _FENCE * (third - first)), min(high, third + _FENCE * (third - first))
    count = min(_BINS, int(high - low) + 1) if all(type(value) is int for value in values) else _BINS
    bins = [0] * count
    for place in places:
        bins[max(0, min(count - 1, int((place - low) * count / (high - low or 1))))] += 1
    return Histogram(bins, values[0], values[len(values) // 2], values[-1])
