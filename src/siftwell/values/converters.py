"""The built-in types by name, and the making of a field's converter."""

import re
from decimal import Decimal
from typing import Any

from siftwell.columns import Kind
from siftwell.errors import UsageError
from siftwell.values import plain
from siftwell.values.context import Context, Converter
from siftwell.values.money import Money
from siftwell.values.refusals import as_number, empty, invalid

KINDS: dict[str, Kind] = {
    "text": Kind.TEXT, "id": Kind.TEXT, "integer": Kind.INTEGER, "number": Kind.DECIMAL,
    "boolean": Kind.BOOLEAN, "choice": Kind.ANY, "url": Kind.TEXT, "money": Kind.DECIMAL,
    "date": Kind.DATE, "datetime": Kind.DATETIME, "area": Kind.DECIMAL, "floor": Kind.INTEGER,
    "rooms": Kind.DECIMAL, "orientation": Kind.TEXT, "status": Kind.INTEGER,
}  # fmt: skip


def _number(raw: Any, context: Context) -> Decimal:
    if not isinstance(raw, str):
        return as_number(raw)
    if not raw.strip():
        raise empty()
    match = re.fullmatch(r"[^\d-]*(-?\d+(?:[.,]\d\d?)?)\D*", raw)
    if not match:
        raise invalid(raw, "is not a number")
    return as_number(Decimal(match[1].replace(",", ".")))


def _integer(raw: Any, context: Context) -> int:
    number = _number(raw, context)
    if number != int(number):
        raise invalid(str(raw), "is not a whole number")
    return int(number)


def _money(raw: Any, context: Context) -> Money:
    signs = {"£": "GBP", "€": "EUR", "$": "$"}
    return Money(_number(raw, context), next((signs[s] for s in signs if s in str(raw)), None))


def converter(type: Any, *, locale: Any = None, decimal: Any = None, date_order: Any = None,
              choices: Any = None, words: Any = None) -> Converter:
    if callable(type):
        return plain.own_reader(type)
    if type not in KINDS:
        raise UsageError(f'unknown type "{type}"')
    if type == "choice":
        return plain.choice_reader(choices)
    if type == "url":
        return plain.url_reader()
    readers: dict[str, Converter] = {"text": plain.read_text, "id": plain.read_id, "integer": _integer, "money": _money}
    return readers.get(type, _number)


def parse_value(type: Any, text: Any, *, base_url: Any = None, fetched_at: Any = None, **options: Any) -> Any:
    return converter(type, **options)(text, Context(None, fetched_at, base_url))
