"""Describes a table of records by its columns and key, which is all that an output needs to know."""

from datetime import date, datetime, time
from decimal import Decimal
from enum import StrEnum
from typing import Any, NamedTuple, TypedDict

# Values in column order. Each is None or of its column's kind, or a list of those when `many`.
Row = tuple[Any, ...]


class Kind(StrEnum):
    TEXT = "text"
    INTEGER = "integer"
    DECIMAL = "decimal"
    BOOLEAN = "boolean"
    DATE = "date"
    DATETIME = "datetime"
    TIME = "time"
    ANY = "any"  # mixed choices, a user's own type, a WebScraper's values


PYTHON_TYPES: dict[Kind, Any] = {
    Kind.TEXT: str,
    Kind.INTEGER: int,
    Kind.DECIMAL: Decimal,
    Kind.BOOLEAN: bool,
    Kind.DATE: date,
    Kind.DATETIME: datetime,
    Kind.TIME: time,
    Kind.ANY: Any,
}


class Column(NamedTuple):
    name: str
    kind: Kind = Kind.TEXT
    many: bool = False
    part: str | None = None  # such as "min" or "currency", if the field fills several; it ends the name
    members: tuple[Any, ...] = ()  # the Columns of nested records, each of which is a dict by their names

    @property
    def field(self) -> str:
        """The name of the field that fills this column."""
        return self.name.removesuffix(f"_{self.part}") if self.part else self.name

    @property
    def is_unit(self) -> bool:
        """Whether this column only qualifies another's value, as a price's currency does."""
        return self.part in ("currency", "per")


def python_type(column: Column) -> Any:
    """The type of the column's cells, which is what restores them from JSON."""
    single = PYTHON_TYPES[column.kind]
    if column.members:
        make: Any = TypedDict  # mypy allows a call of TypedDict only with a literal dict
        single = make("Nested", {member.name: python_type(member) for member in column.members})
    return list[single | None] | None if column.many else single | None  # type: ignore[valid-type]


class Table(NamedTuple):
    name: str
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()


# Every row that is written out ends with where it came from.
PROVENANCE = (Column("_source"), Column("_item", Kind.INTEGER))

REJECTIONS = Table(
    "rejected",
    (
        Column("set"),
        Column("source"),
        Column("item", Kind.INTEGER),
        Column("line", Kind.INTEGER),
        Column("field"),
        Column("reason"),
        Column("raw"),
        Column("detail"),
    ),
)
