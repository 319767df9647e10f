"""What a field's plan says of its values: how they are converted, their default, and their bounds."""

import re
from datetime import date, datetime, time
from decimal import Decimal, localcontext
from typing import Any

import msgspec

from siftwell import values
from siftwell.base.columns import Kind
from siftwell.errors import InvalidValue
from siftwell.recipe.field import Field, OwnTypes
from siftwell.recipe.section import Reader, Section, number, shown
from siftwell.recipe.shape import kind_of
from siftwell.values import Context, MachineText, Money, Range, Rate


def converter_of(
    field: Field, locale: str | None, words: dict[str, Any], timezone: str | None = None
) -> values.Converter:
    """The reader of a field of a built-in type, under the recipe's settings."""
    if field.factor is not None:
        unscaled = msgspec.structs.replace(field, factor=None)
        is_whole = field.type == "integer"
        fields = [unscaled, msgspec.structs.replace(unscaled, type="number")] if is_whole else [unscaled]
        return _multiplying([converter_of(one, locale, words) for one in fields], field.factor, is_whole)
    return values.converter(
        field.type,
        locale=field.locale or locale,
        decimal=field.decimal,
        date_order=field.date_order,
        choices=field.choices,
        words=words,
        range=field.range,
        per=field.per,
        unit=field.unit,
        timezone=field.timezone or (timezone if values.takes(field.type, "timezone") else None),
        year=field.year,
        out_of=field.max if isinstance(field.max, Decimal) else None,
    )


def _multiplying(readers: list[values.Converter], factor: Decimal, is_whole: bool) -> values.Converter:
    """Apply `factor`. An integer field also gets a reader of fractions, since 1.5 times 1000 is whole."""

    def multiplied(value: Any) -> Any:
        if value is None:
            return None
        if type(value) is Range:
            return Range(*map(multiplied, value if factor > 0 else value[::-1]))
        if type(value) in (Money, Rate):
            return value._replace(amount=multiplied(value.amount))
        with localcontext(prec=400):
            product = value * factor
            if is_whole and product != int(product):
                raise InvalidValue(f"{value} times the factor is {product:f}, which is not a whole number")
            # The decimals of 1.50 say nothing about those of 1500.
            is_round = product == int(product) and (is_whole or abs(factor) > 1)
            return (int if is_whole else Decimal)(int(product)) if is_round else product

    def read(raw: Any, context: Context) -> Any:
        try:
            value = readers[0](raw, context)
        except InvalidValue:
            if len(readers) == 1:
                raise
            value = readers[1](raw, context)
        return multiplied(value)

    return read


def default_of(field: Field, convert: values.Converter | None) -> Any:
    """The field's default as a value of its type. No locale or factor applies to it."""
    if field.default is None or convert is None:
        return field.default
    if field.factor is not None:
        convert = converter_of(msgspec.structs.replace(field, factor=None), None, {})

    def converted(written: Any) -> Any:
        if field.type in ("text", "id", "url"):
            return str(written)
        if field.type == "status" and written in (0, 1, 2):
            return written
        meant = [one for one in (field.choices or {}).values() if one == written or str(one) == written]
        if meant:
            return meant[0]
        return convert(MachineText(written) if isinstance(written, str) else written, Context())

    if not field.many:
        return converted(field.default)
    return list(map(converted, field.default if isinstance(field.default, list) else [field.default]))


def with_bounds(section: Section, field: Field, types: OwnTypes) -> Field:
    if not (given := section.given("min", "max")):
        return field
    kind = kind_of(field, types)
    readers: dict[str, Reader[Any]]
    if kind in (Kind.INTEGER, Kind.DECIMAL) or field.type in types:
        readers = {"min": number, "max": number}
    elif kind is Kind.DATE:
        readers = {"min": _day, "max": _day}
    elif kind is Kind.TIME:
        readers = {"min": _time, "max": _time}
    elif field.type == "month":
        readers = {"min": _month, "max": _month}
    elif kind is Kind.DATETIME:
        readers = {
            "min": lambda value: _moment(value, time.min),
            "max": lambda value: _moment(value, time.max),
        }
    else:
        section.fail(
            given[0], f'needs a type of numbers or dates, such as type = "number", not "{field.type}"'
        )
    bounds = section.read(readers)
    if len(bounds) == 2:
        low, high = bounds.values()
        if kind is Kind.DATETIME and (low.tzinfo is None) != (high.tzinfo is None):
            section.fail(None, "give both min and max a time zone, or neither")
        if low > high:
            section.fail(None, f"min ({low}) is above max ({high}), so no value could pass")
    return msgspec.structs.replace(field, **bounds)


def _day(value: object) -> date:
    try:
        return date.fromisoformat(str(value))
    except ValueError:
        raise ValueError(f"expected a date such as 2024-01-31, not {shown(value)}") from None


def _time(value: object) -> time:
    try:
        return time.fromisoformat(str(value)).replace(tzinfo=None)
    except ValueError:
        raise ValueError(f"expected a time of day such as 09:00:00, not {shown(value)}") from None


def _month(value: object) -> str:
    if not re.fullmatch("[0-9]{4}-(0[1-9]|1[0-2])", str(value)):
        raise ValueError(f'expected a month such as "2024-01", not {shown(value)}')
    return str(value)


def _moment(value: object, time_of_day: time) -> datetime:
    """A bound of a `datetime` field. A date with no time gets `time_of_day`, its first or last moment."""
    written = str(value)
    if len(written) <= len("2024-01-31"):
        return datetime.combine(_day(value), time_of_day)
    try:
        return datetime.fromisoformat(written)
    except ValueError:
        raise ValueError(f"expected a time such as 2024-01-31T09:00:00, not {shown(value)}") from None
