"""What a Record field's annotation says about how it is read and what it holds."""

from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin

from siftwell.base.columns import PYTHON_TYPES, Kind
from siftwell.values import Money, Range, Rate

TYPE_NAMES: dict[Any, str] = {
    str: "text",
    int: "integer",
    Decimal: "number",
    float: "number",
    bool: "boolean",
    date: "date",
    datetime: "datetime",
    time: "time",
    timedelta: "duration",
    Money: "money",
    Rate: "money",
}


class Annotation(NamedTuple):
    """`list[int] | None` taken apart."""

    base: Any
    optional: bool
    many: bool
    is_range: bool

    @classmethod
    def of(cls, hint: Any) -> "Annotation":
        base, optional = _without_none(hint)
        many = base is list or get_origin(base) is list
        if many:
            base, _ = _without_none(next(iter(get_args(base)), Any))
        if is_range := base is Range or get_origin(base) is Range:
            base = next(iter(get_args(base)), Any)
        while hasattr(base, "__supertype__"):  # a NewType
            base = base.__supertype__
        return cls(base, optional, many, is_range)

    @property
    def name(self) -> str:
        return getattr(self.base, "__name__", str(self.base))

    @property
    def is_enum(self) -> bool:
        return isinstance(self.base, type) and issubclass(self.base, Enum)

    def choices(self) -> dict[str, Any] | None:
        """The texts that a Literal or an Enum accepts. A member that is not text also goes by its name."""
        if get_origin(self.base) is Literal:
            return {str(value): value for value in get_args(self.base) if value is not None}
        if not self.is_enum:
            return None
        members = self.base.__members__.items()
        by_name = {name.replace("_", " "): m.value for name, m in members if not isinstance(m.value, str)}
        return by_name | {str(member.value): member.value for _, member in members}

    def holds(self, type_name: str, kind: Kind, choices: dict[str, Any] | None) -> bool:
        """Whether every value of such a field is what the annotation promises."""
        if self.base in (Any, object):
            return True
        if (allowed := self.choices()) is not None:
            known = [_exact(value) for value in allowed.values()]
            return choices is not None and all(value in known for value in choices.values())
        if self.base in (Money, Rate, timedelta):
            return type_name == TYPE_NAMES[self.base]
        if self.base is int and type_name == "duration":
            return True
        if self.base in (float, Decimal):
            return kind in (Kind.INTEGER, Kind.DECIMAL)
        if isinstance(self.base, UnionType) or get_origin(self.base) is Union:
            return kind is Kind.ANY or PYTHON_TYPES[kind] in get_args(self.base)
        return self.base is PYTHON_TYPES[kind]

    def cast(self, type_name: str) -> Callable[[Any], Any] | None:
        """What turns an extracted value into the annotated type, where they differ."""
        if self.is_enum:
            return {_exact(member.value): member for member in self.base}.__getitem__
        if self.base is timedelta:
            return lambda seconds: timedelta(microseconds=int(seconds * 10**6))
        if self.base is int and type_name == "duration":  # a fraction of a second is not dropped
            return lambda seconds: int(seconds) if seconds == int(seconds) else seconds
        return self.base if self.base in (float, Decimal) else None


def _without_none(hint: Any) -> tuple[Any, bool]:
    if get_origin(hint) not in (Union, UnionType):
        return hint, get_origin(hint) is Literal and None in get_args(hint)
    others = tuple(member for member in get_args(hint) if member is not NoneType)
    return Union[others], len(others) < len(get_args(hint))  # noqa: UP007 (made from a tuple)


def _exact(value: Any) -> Any:
    return Decimal(str(value)) if isinstance(value, float) else value
