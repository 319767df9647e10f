"""The built-in types by name, and the making of a field's converter."""

from collections.abc import Callable, Mapping
from datetime import datetime
from difflib import get_close_matches
from functools import lru_cache
from importlib import import_module
from typing import Any

from siftwell.base.columns import Kind
from siftwell.errors import UsageError
from siftwell.values import plain
from siftwell.values.context import Context, Converter, Raw
from siftwell.values.settings import Settings

# Each type's kind, and the module that has its NAME_reader. A module is imported when a field needs it.
_TYPES = {
    "text": (Kind.TEXT, "plain"),
    "id": (Kind.TEXT, "plain"),
    "integer": (Kind.INTEGER, "numbers"),
    "number": (Kind.DECIMAL, "numbers"),
    "boolean": (Kind.BOOLEAN, "terms"),
    "choice": (Kind.ANY, "plain"),
    "url": (Kind.TEXT, "plain"),
    "money": (Kind.DECIMAL, "prices"),
    "date": (Kind.DATE, "dates"),
    "datetime": (Kind.DATETIME, "dates"),
    "area": (Kind.DECIMAL, "numbers"),
    "floor": (Kind.INTEGER, "terms"),
    "rooms": (Kind.DECIMAL, "terms"),
    "orientation": (Kind.TEXT, "terms"),
    "status": (Kind.INTEGER, "terms"),
}
KINDS: dict[str, Kind] = {name: kind for name, (kind, _) in _TYPES.items()}
_NO_PAGE = Context()
_OTHER_NAMES = {"int": "integer", "float": "number", "decimal": "number", "str": "text", "string": "text"}
_OTHER_NAMES |= {"price": "money", "currency": "money", "link": "url", "enum": "choice"}


def converter(
    type: str | Callable[[str], Any],
    *,
    locale: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    choices: Mapping[str, Any] | list[str] | tuple[str, ...] | None = None,
    words: Mapping[str, Any] | None = None,
) -> Converter:
    """Build the function that reads one field. `type` is a type's name, or your own function of the text."""
    settings = Settings(locale, decimal, date_order, words)
    if callable(type):
        return plain.own_reader(type)
    if not isinstance(type, str) or type not in _TYPES:
        name = str(type).lower()
        nearest = _OTHER_NAMES.get(name) or next(iter(get_close_matches(name, _TYPES, 1)), None)
        hint = f' (did you mean "{nearest}"?)' if nearest else f"; the types are {', '.join(_TYPES)}"
        raise UsageError(f'unknown type "{type}"{hint}')
    if type == "choice":
        return plain.choice_reader(choices)
    if choices is not None:
        raise UsageError(f'choices has no effect on type "{type}"; set type = "choice", or remove choices')
    module = import_module(f"siftwell.values.{_TYPES[type][1]}")
    reader: Converter = getattr(module, f"{type}_reader")(settings)
    return reader


class _Options:
    """Tables of options, compared by how they are written, so that they can be a cache's key."""

    def __init__(self, **options: Any) -> None:
        self.options = options
        self._written = repr(options)

    def __hash__(self) -> int:
        return hash(self._written)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Options) and (self._written, self.options) == (
            other._written,
            other.options,
        )


@lru_cache(maxsize=128)
def _kept_converter(
    type: str, locale: str | None, decimal: str | None, date_order: str | None, tables: _Options | None
) -> Converter:
    options = tables.options if tables else {}
    return converter(type, locale=locale, decimal=decimal, date_order=date_order, **options)


def parse_value(
    type: str | Callable[[str], Any],
    text: Raw,
    *,
    locale: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    choices: Mapping[str, Any] | list[str] | tuple[str, ...] | None = None,
    words: Mapping[str, Any] | None = None,
    base_url: str | None = None,
    fetched_at: datetime | None = None,
) -> Any:
    """Read one value as a recipe's field would, or raise InvalidValue with the reason.

    >>> parse_value("money", "1,5 mln. €", locale="lt")
    Money(amount=Decimal('1500000'), currency='EUR')
    """
    if isinstance(type, str):
        tables = None if choices is None and words is None else _Options(choices=choices, words=words)
        convert = _kept_converter(type, locale, decimal, date_order, tables)
    else:
        convert = converter(type, locale=locale, decimal=decimal, date_order=date_order, words=words)
    alone = fetched_at is None and base_url is None
    return convert(text, _NO_PAGE if alone else Context(None, fetched_at, base_url))
