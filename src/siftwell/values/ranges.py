"""The value of a field with `range = true`."""

from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Range(NamedTuple, Generic[T]):
    """Two values of the field's type. An open end is None."""

    min: T | None
    max: T | None
