"""Rows set aside until their columns' types are certain.

A typed format must know a decimal's places, whether times have zones and what an ANY column holds before
it takes the first row, and only the last row settles those.
"""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

import msgspec

from siftwell.base.columns import Column, Kind, Row, Table, python_type
from siftwell.export.cells import encodable, text_of, texts_of

INT64 = range(-(2**63), 2**63)
DOUBLE_DIGITS = 15

_KIND_OF_TYPE: dict[type, Kind] = {
    bool: Kind.BOOLEAN,
    int: Kind.INTEGER,
    float: Kind.DECIMAL,
    Decimal: Kind.DECIMAL,
    datetime: Kind.DATETIME,
    date: Kind.DATE,
    time: Kind.TIME,
}
_NUMBERS = {Kind.INTEGER, Kind.DECIMAL}


def kind_of(types: Iterable[type]) -> Kind:
    """The one kind that holds values of all these types; text holds anything."""
    kinds = {
        next((kind for base, kind in _KIND_OF_TYPE.items() if issubclass(found, base)), Kind.TEXT)
        for found in types
    }
    if kinds == _NUMBERS:
        return Kind.DECIMAL
    return kinds.pop() if len(kinds) == 1 else Kind.TEXT


def machine_number(text: str) -> int | float | None:
    """The 64-bit integer, or the float that prints as the same number, if there is one."""
    if len(text) <= DOUBLE_DIGITS:
        return float(text) if "." in text else int(text)
    exact = Decimal(text)
    if exact == exact.to_integral_value():
        return int(exact) if int(exact) in INT64 else None
    return float(text) if Decimal(repr(float(text))) == exact else None


class Survey:
    """The types and sizes of the values seen in one column, from which its type is chosen."""

    def __init__(self, column: Column, has_structs: bool = False) -> None:
        self.is_json = bool(column.members) and not has_structs  # nested records are then one JSON text
        self.column = column = Column(column.name) if self.is_json else column
        self.members = [Survey(member, has_structs) for member in column.members]
        self.cells: Any = column.members and list[python_type(column)]  # type: ignore[misc]
        self.whole_digits = 0
        self.places = 0
        self.fits_machine = True  # `machine_number` holds every value
        self._types: set[type] = set()
        self._zoned: set[bool] = set()
        self._finite = True

    @property
    def is_unsettled(self) -> bool:
        """Whether no value has yet shown which type this column needs."""
        return not self._types and self.column.kind in (Kind.ANY, Kind.DATETIME)

    @property
    def zoned(self) -> bool:
        return True in self._zoned

    @property
    def kind(self) -> Kind:
        if len(self._zoned) > 1 or not self._finite:
            return Kind.TEXT  # no zone is made up for the times that have none
        return kind_of(self._types) if self.column.kind is Kind.ANY else self.column.kind

    def add(self, values: Sequence[Any], texts: Sequence[str | None]) -> None:
        self._types |= set(map(type, values)) - {type(None)}
        kind = self.kind
        if kind is Kind.DATETIME:
            self._zoned |= {value.utcoffset() is not None for value in values if value is not None}
        elif kind is Kind.TIME and any(value.tzinfo for value in values if value is not None):
            self._zoned = {True, False}  # no typed format holds a time of day with its offset
        elif kind in _NUMBERS:
            for text in set(filter(None, texts)):
                self._add_number(text)

    def _add_number(self, text: str) -> None:
        whole, _, fraction = text.lstrip("-").partition(".")
        if len(whole) > self.whole_digits:
            self.whole_digits = len(whole)
        if len(fraction) > self.places:
            self.places = len(fraction)
        if not whole.isdigit():
            self._finite = False
        elif len(text) > DOUBLE_DIGITS and machine_number(text) is None:
            self.fits_machine = False


class Spool:
    """One table's cells as text, in a file with no name."""

    def __init__(
        self,
        table: Table,
        folder: Path | None = None,
        *,
        lists_as_json: bool = False,
        has_structs: bool = False,
    ) -> None:
        self.table = table
        self.surveys = [Survey(column, has_structs) for column in table.columns]
        self._lists_as_json = lists_as_json
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115

    def add(self, rows: Sequence[Row]) -> None:
        columns = list(map(self._spelled, self.surveys, zip(*rows, strict=True)))
        self._file.write(msgspec.json.encode(columns) + b"\n")

    def _spelled(self, survey: Survey, values: Sequence[Any]) -> Sequence[Any]:
        column = survey.column
        texts: Sequence[Any]
        if survey.is_json:
            values = [value if value is None else text_of(value) for value in values]
        if not column.many:
            texts = texts_of(column, values)
            survey.add(values, texts)
            return texts
        if self._lists_as_json:
            return texts_of(column, values)
        if survey.members:  # those that come from JSON may still have their dates as text
            values = msgspec.convert(values, survey.cells)
        members = [member for value in values for member in value or ()]
        if survey.members:
            names = [inner.column.name for inner in survey.members]
            cells = [
                self._spelled(inner, [one and one[inner.column.name] for one in members])
                for inner in survey.members
            ]
            texts = [
                one and dict(zip(map(encodable, names), row, strict=True))
                for one, *row in zip(members, *cells, strict=True)
            ]
        else:
            texts = texts_of(column._replace(many=False), members)
            survey.add(members, texts)
        remaining = iter(texts)
        return [None if value is None else [next(remaining) for _ in value] for value in values]

    def batches(self) -> Iterator[list[list[Any]]]:
        """Each batch as a list of columns."""
        self._file.seek(0)
        return map(msgspec.json.decode, self._file)

    def close(self) -> None:
        with suppress(OSError):  # a full disk has been reported already
            self._file.close()
