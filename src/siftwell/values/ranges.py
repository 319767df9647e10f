"""The value of a field with `range = true`."""

from typing import Any, NamedTuple


class Range(NamedTuple):
    """Two values of the field's type. An open end is None."""

    min: Any
    max: Any
