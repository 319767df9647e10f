"""The value of a field with `range = true`, and the range that a limit such as "up to 5" stands for."""

from enum import Enum
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Range(NamedTuple, Generic[T]):
    """Two values of the field's type. An open end is None."""

    min: T | None
    max: T | None


class End(Enum):
    """Which end of a range a lone value is, by the words beside it."""

    START = "from"  # "from $5" also serves as the value itself
    LOW = "at least"
    HIGH = "at most"


def range_of_one(value: T, end: End | None) -> Range[T]:
    """The range that a lone value stands for: "up to 5" has no minimum, and a bare "5" is both ends."""
    return Range(None if end is End.HIGH else value, value if end in (None, End.HIGH) else None)
