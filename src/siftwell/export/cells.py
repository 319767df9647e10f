"""How a value is spelled, once for every format."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from typing import Any

import msgspec

from siftwell.base.columns import Column, Kind
from siftwell.base.patterns import lazy_regex
from siftwell.errors import OutputError

MAX_EXPONENT = 10_000

_SURROGATES = lazy_regex("[\ud800-\udfff]")


def is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def number_text(value: int | float | Decimal) -> str:
    """A number with all of its digits and no exponent."""
    number = Decimal(str(value)) if isinstance(value, float) else Decimal(value)
    if abs(number.adjusted()) > MAX_EXPONENT:
        raise OutputError(f"cannot write a number of over {MAX_EXPONENT:,} digits; read that field as text")
    return format(number, "f")


def encodable(text: str) -> str:
    """Replace lone surrogates, which JSON sources and file names can hold and UTF-8 cannot."""
    return text if text.isascii() else _SURROGATES.sub("\ufffd", text)


def text_of(value: object) -> str:
    if isinstance(value, Decimal):
        return _decimal_text(value)
    plain = json_value(value)
    return plain if isinstance(plain, str) else msgspec.json.encode(plain).decode()


def json_value(value: object) -> object:
    """The value as msgspec must be given it to write it exactly, and the same each time."""
    match value:
        case None | bool():
            return value
        case Enum():
            return json_value(value.value)
        case str():
            return encodable(str(value))
        case int() | float() | Decimal():
            text = number_text(value)
            return msgspec.Raw(text) if text[-1].isdigit() else text  # JSON has no NaN
        case date() | time():
            return value.isoformat()
        case Mapping():
            return {text_of(key): json_value(member) for key, member in value.items()}
        case list() | tuple():
            return [json_value(member) for member in value]
        case set() | frozenset():
            return [json_value(member) for member in sorted(value, key=text_of)]
        case _:
            return json_value(msgspec.to_builtins(value, builtin_types=[Decimal, datetime], enc_hook=str))


def _decimal_text(value: Decimal) -> str:
    text = str(value)
    return number_text(value) if "E" in text else text


_SPELLINGS: dict[Kind, Callable[[Any], str]] = {
    Kind.INTEGER: str,
    Kind.DECIMAL: _decimal_text,
    Kind.BOOLEAN: lambda value: "true" if value else "false",
    Kind.DATE: lambda value: value.isoformat(),
    Kind.TIME: lambda value: value.isoformat(),
    Kind.DATETIME: lambda value: value.isoformat(),
}


def texts_of(column: Column, values: Sequence[Any]) -> Sequence[str | None]:
    """`text_of` for a column at a time, which is several times as fast. None stays None."""
    if column.kind is Kind.TEXT and not column.many:
        try:
            "".join(filter(None, values)).encode()
        except UnicodeEncodeError:
            pass
        else:
            return values
    spell = text_of if column.many else _SPELLINGS.get(column.kind, text_of)
    return [None if value is None else spell(value) for value in values]


def json_values_of(column: Column, values: Sequence[Any]) -> Sequence[object]:
    """`json_value` for a column at a time."""
    if column.many or column.kind is Kind.ANY:
        return [json_value(value) for value in values]
    if column.kind in (Kind.INTEGER, Kind.BOOLEAN):
        return values
    texts = texts_of(column, values)
    if column.kind is Kind.DECIMAL:
        return [msgspec.Raw(text) if text and text[-1].isdigit() else text for text in texts]
    return texts
