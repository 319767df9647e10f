"""Rows as a pandas DataFrame."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from siftwell.base.columns import Column, Kind, Row, Table
from siftwell.errors import import_extra
from siftwell.export.cells import encodable
from siftwell.export.spool import INT64, kind_of

if TYPE_CHECKING:
    import pandas


def to_pandas(table: Table, rows: Iterable[Row]) -> "pandas.DataFrame":
    """A frame with nullable dtypes, whatever the number of rows.

    Decimals become Float64 where each float prints as the very same number. Otherwise they stay
    Decimal objects.
    """
    pandas = import_extra("pandas", "pandas")
    columns: list[list[Any]] = [[] for _ in table.columns]
    for row in rows:
        for values, value in zip(columns, row, strict=True):
            values.append(value)
    series = {}
    for column, values in zip(table.columns, columns, strict=True):
        cells, dtype = _typed(column, values)
        series[column.name] = pandas.Series(cells, dtype=dtype)
    return pandas.DataFrame(series)


def _typed(column: Column, values: Sequence[Any]) -> tuple[Sequence[Any], str]:
    """The values and the dtype that holds them unchanged."""
    if column.many:
        return values, "object"
    present = [value for value in values if value is not None]
    kind = column.kind
    if kind is Kind.ANY:
        kind = kind_of(set(map(type, present)))
    match kind:
        case Kind.TEXT if all(isinstance(value, str) for value in present):
            return [value and encodable(value) for value in values], "string"
        case Kind.INTEGER if all(int(value) in INT64 for value in present):
            return values, "Int64"
        case Kind.DECIMAL if all(map(_survives_float, set(present))):
            return [None if value is None else float(value) for value in values], "Float64"
        case Kind.BOOLEAN:
            return values, "boolean"
        case Kind.DATE:
            return values, "datetime64[s]"
        case Kind.DATETIME:
            zoned = {value.utcoffset() is not None for value in present}
            if len(zoned) < 2:
                return values, "datetime64[us, UTC]" if True in zoned else "datetime64[us]"
    return values, "object"


def _survives_float(number: Decimal | int | float) -> bool:
    return isinstance(number, float) or Decimal(repr(float(Decimal(number)))) == number
