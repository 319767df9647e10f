"""`[vars]`: lists, ranges and files of values, and the grid of their combinations."""

import re
from calendar import monthrange
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from siftwell.base.patterns import lazy_regex
from siftwell.recipe.part import Part

_PERIOD = r"(?P<count>-?\d{1,6}) *(?P<unit>day|week|month|year)s?"
_RELATIVE = lazy_regex(rf"(?:in )?{_PERIOD}(?P<ago> ago)?")
_NAMED_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}


class Variable(Part, frozen=True, kw_only=True):
    """A list of `values`, a `file` of them, or a range from `first` to `last`: exactly one of the three."""

    values: tuple[Any, ...] = ()  # text, numbers and booleans, or tables of them
    file: str | None = None
    # Numbers; or for dates, text such as "2026-01-31" or "30 days ago", and a step such as "1 month".
    first: Decimal | str | None = None
    last: Decimal | str | None = None
    step: Decimal | str | None = None
    split: bool = False  # the range is one value, with the columns `from` and `to`

    @property
    def has_columns(self) -> bool:
        return (
            self.split or self.file is not None or (bool(self.values) and isinstance(self.values[0], Mapping))
        )


class Axis:
    """A variable's values on one day, each as a mapping of keys to values. It can be iterated again."""

    def __init__(self, name: str, variable: Variable, today: date, columns: Sequence[str] = ()) -> None:
        """For a variable read from a file, `columns` are the ones that the recipe uses."""
        self.name = name
        self._variable = variable
        self._values: Iterable[Any]
        if variable.file:
            from siftwell.recipe.value_file import ValueFile

            self._values = file = ValueFile(name, variable.file, columns)
            self.count = file.count
        elif variable.split:
            whole = range_of(variable, today)
            self._values, self.count = [{"from": whole.first, "to": whole.last}], 1
        else:
            self._values = listed = variable.values if variable.first is None else range_of(variable, today)
            self.count = len(listed)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        name = self.name
        if self._variable.has_columns:
            return ({f"{name}.{column}": value for column, value in row.items()} for row in self._values)
        return ({name: value} for value in self._values)


def halves_of(variable: Variable, low: Any, high: Any) -> list[tuple[Any, Any]]:
    """Cut `low` to `high` in two at a whole step. Gives no halves if it is too narrow to cut."""
    if isinstance(low, date):
        step: Any = timedelta(period_of(str(variable.step or "1 day"))[0])
    else:
        step = Decimal(variable.step or 1)
        step = int(step) if isinstance(low, int) else step
    if (steps := (high - low) // step) < 1:
        return []
    above = low + (steps + 1) // 2 * step
    return [(low, above - step), (above, high)]


def grid(axes: Sequence[Axis]) -> Iterator[dict[str, Any]]:
    """Every combination, the first axis slowest. Unlike itertools.product it holds no axis in memory."""
    if not axes:
        yield {}
        return
    for slow in axes[0]:
        for rest in grid(axes[1:]):
            yield slow | rest


class Progression(Sequence[Any]):
    """The values of a range, each made when it is asked for."""

    def __init__(self, first: Any, last: Any, step: Any, months: int = 0) -> None:
        self.first, self.last, self._step, self._months = first, last, step, months
        if months:
            # The month or year of the last day counts, though the range may have begun on a later day of one.
            apart = 12 * (last.year - first.year) + (last.month - first.month) * (months % 12 != 0)
            self._count = max(0, apart // months + 1)
        else:
            is_rising = step > type(step)()  # zero, as a number or a timedelta
            self._count = int((last - first) // step) + 1 if (last >= first) == is_rising else 0
        self._count = self._count or first == last

    def __len__(self) -> int:
        return min(self._count, 2**62)

    def __getitem__(self, index: Any) -> Any:
        if not 0 <= index < self._count:
            raise IndexError(index)
        if self._months:
            return (min if self._months > 0 else max)(_months_on(self.first, index * self._months), self.last)
        return self.first + index * self._step


def range_of(variable: Variable, today: date) -> Progression:
    first, last, step = variable.first, variable.last, variable.step
    if isinstance(first, str):
        days, months = period_of(str(step or "1 day"))
        return Progression(day_of(first, today), day_of(str(last), today), timedelta(days), months)
    low, high, by = (Decimal(number or 0) for number in (first, last, step or 1))
    if all(number.as_tuple().exponent == 0 for number in (low, high, by)):
        return Progression(int(low), int(high), int(by))
    return Progression(low, high, by)


def period_of(written: str) -> tuple[int, int]:
    """Days and months, from text such as "2 weeks"."""
    found = re.fullmatch(_PERIOD, written.strip().lower())
    if found is None or not (count := int(found["count"])):
        raise ValueError(f'expected a step such as "1 day", "2 weeks" or "1 month", not "{written[:60]}"')
    return {"day": (count, 0), "week": (7 * count, 0), "month": (0, count), "year": (0, 12 * count)}[
        found["unit"]
    ]


def day_of(written: str, today: date) -> date:
    text = written.strip().lower()
    try:
        if text in _NAMED_DAYS:
            return today + timedelta(_NAMED_DAYS[text])
        if (found := _RELATIVE.fullmatch(text)) and bool(found["ago"]) != text.startswith("in"):
            sign = -1 if found["ago"] else 1
            days, months = period_of(f"{sign * int(found['count'])} {found['unit']}")
            return _months_on(today, months) + timedelta(days)
        return date.fromisoformat(text)
    except (ValueError, OverflowError):
        raise ValueError(
            'expected a date such as 2026-01-31, "today", "30 days ago" or "in 2 weeks", not '
            f'"{written[:60]}"'
        ) from None


def _months_on(day: date, months: int) -> date:
    year, month = divmod(12 * day.year + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))
