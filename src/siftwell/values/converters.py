"""Makes the converter for a field's type and options, and offers `parse_value` for a single text."""

from collections.abc import Callable, Mapping
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from importlib import import_module
from typing import Any, TypedDict, Unpack

from siftwell.base.columns import Kind
from siftwell.errors import UsageError
from siftwell.values import plain
from siftwell.values.context import Context, Converter, Raw
from siftwell.values.locales import find_locale
from siftwell.values.settings import Settings

# Each type's kind of column, and the function that makes its converter from a field's Settings. Functions
# are given by name, so that a module is imported only when a field needs it.
_TYPES = {
    "text": (Kind.TEXT, "plain.text_reader"),
    "id": (Kind.TEXT, "plain.id_reader"),
    "integer": (Kind.INTEGER, "simple.integer_reader"),
    "number": (Kind.DECIMAL, "simple.number_reader"),
    "boolean": (Kind.BOOLEAN, "keywords.boolean_reader"),
    "choice": (Kind.ANY, "plain.choice_reader"),
    "url": (Kind.TEXT, "plain.url_reader"),
    "money": (Kind.DECIMAL, "simple.money_reader"),
    "date": (Kind.DATE, "dates.date_reader"),
    "datetime": (Kind.DATETIME, "dates.datetime_reader"),
    "time": (Kind.TIME, "dates.time_reader"),
    "month": (Kind.TEXT, "dates.month_reader"),
    "duration": (Kind.DECIMAL, "durations.duration_reader"),
    "quantity": (Kind.DECIMAL, "quantities.quantity_reader"),
    "phone": (Kind.TEXT, "contacts.phone_reader"),
    "email": (Kind.TEXT, "contacts.email_reader"),
    "area": (Kind.DECIMAL, "areas.area_reader"),
    "floor": (Kind.INTEGER, "floors_and_rooms.floor_reader"),
    "rooms": (Kind.DECIMAL, "floors_and_rooms.rooms_reader"),
    "orientation": (Kind.TEXT, "keywords.orientation_reader"),
    "status": (Kind.INTEGER, "keywords.status_reader"),
}
# The same for a field with `range = true`.
_RANGES = {
    "integer": "amount_ranges.integer_range_reader",
    "number": "amount_ranges.number_range_reader",
    "money": "amount_ranges.money_range_reader",
    "area": "amount_ranges.area_range_reader",
    "quantity": "amount_ranges.quantity_range_reader",
    "duration": "amount_ranges.duration_range_reader",
    "date": "date_ranges.date_range_reader",
    "datetime": "date_ranges.datetime_range_reader",
    "time": "date_ranges.time_range_reader",
}
KINDS: dict[str, Kind] = {name: kind for name, (kind, _) in _TYPES.items()}
_NO_PAGE = Context()
_OTHER_NAMES = {"int": "integer", "float": "number", "decimal": "number", "str": "text", "string": "text"}
_OTHER_NAMES |= {"price": "money", "currency": "money", "link": "url", "enum": "choice"}


class Options(TypedDict, total=False):
    """The keywords of `parse_value` that are a field's keys too."""

    decimal: str | None
    date_order: str | None
    choices: Mapping[str, Any] | list[str] | tuple[str, ...] | None
    words: Mapping[str, Any] | None
    range: bool
    per: str | bool
    unit: str | None
    timezone: str | None
    year: str | None


# The types that each option has an effect on.
_TYPES_OF_OPTION = {
    "range": tuple(_RANGES),
    "per": ("money",),
    "unit": ("quantity", "duration"),
    "timezone": ("date", "datetime", "time", "month"),
    "year": ("date", "datetime", "month"),
}


def says_no_price(text: str, locale: str | None = None, words: Mapping[str, Any] | None = None) -> bool:
    """Whether a text says that the price is to be asked for or agreed."""
    from siftwell.values.phrases import TOKEN, first_phrase

    langs = Settings(locale, words=words).languages(None)
    phrases = (
        first_phrase(text[token.start() :], langs.finder("unpriced")) for token in TOKEN.finditer(text[:200])
    )
    return any(phrases) and not any(map(str.isdecimal, text))


def home_currency(locale: str | None) -> str | None:
    """The ISO code of the currency in use where the locale is. None if the locale settles none."""
    from siftwell.values import cldr

    name = find_locale(locale)
    return next(iter(cldr.home_currencies(name)), None) if name else None


def takes(type: str, option: str) -> bool:
    """Whether an option such as `timezone` has an effect on a built-in type."""
    return type in _TYPES_OF_OPTION[option]


def converter(
    type: str | Callable[[str], Any],
    *,
    locale: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    choices: Mapping[str, Any] | list[str] | tuple[str, ...] | None = None,
    words: Mapping[str, Any] | None = None,
    range: bool = False,
    per: str | bool = False,
    unit: str | None = None,
    timezone: str | None = None,
    year: str | None = None,
    out_of: Decimal | None = None,
) -> Converter:
    """Build the function that reads one field. `type` is a type's name, or your own function of the text.

    `out_of` is the field's `max`, which makes a score of "4.3 out of 5".
    """
    settings = Settings(
        locale, decimal, date_order, words, per=per, unit=unit, timezone=timezone, year=year, out_of=out_of
    )
    if not callable(type) and (not isinstance(type, str) or type not in _TYPES):
        from difflib import get_close_matches

        name = str(type).lower()
        nearest = _OTHER_NAMES.get(name) or next(iter(get_close_matches(name, _TYPES, 1)), None)
        hint = f' (did you mean "{nearest}"?)' if nearest else f"; the types are {', '.join(_TYPES)}"
        raise UsageError(f'unknown type "{type}"{hint}')
    for (option, types), given in zip(
        _TYPES_OF_OPTION.items(), (range, per, unit, timezone, year), strict=True
    ):
        if given and type not in types:
            name = getattr(type, "__name__", str(type))
            raise UsageError(f'{option} has no effect on type "{name}"; it goes with {", ".join(types)}')
    if callable(type):
        return plain.own_reader(type)
    if type == "choice":
        return plain.choice_reader(choices)
    if choices is not None:
        raise UsageError(f'choices has no effect on type "{type}"; set type = "choice", or remove choices')
    module, _, function = (_RANGES[type] if range else _TYPES[type][1]).partition(".")
    reader: Converter = getattr(import_module(f"siftwell.values.{module}"), function)(settings)
    return reader


class _CacheKey:
    """Options as a cache's key. They may hold lists and dicts, so their repr is what is hashed."""

    def __init__(self, **options: Any) -> None:
        self.options = options
        self._written = repr(options)

    def __hash__(self) -> int:
        return hash(self._written)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _CacheKey) and vars(self) == vars(other)


@lru_cache(maxsize=128)
def _kept_converter(type: str, locale: str | None, more: _CacheKey | None = None) -> Converter:
    return converter(type, locale=locale, **(more.options if more else {}))


def parse_value(
    type: str | Callable[[str], Any],
    text: Raw,
    *,
    locale: str | None = None,
    base_url: str | None = None,
    fetched_at: datetime | None = None,
    **options: Unpack[Options],
) -> Any:
    """Read one value as a recipe's field would, or raise InvalidValue with the reason.

    >>> parse_value("money", "1,5 mln. €", locale="lt")
    Money(amount=Decimal('1500000'), currency='EUR')
    """
    if not isinstance(type, str):
        convert = converter(type, locale=locale, **options)
    elif options:
        convert = _kept_converter(type, locale, _CacheKey(**options))
    else:
        convert = _kept_converter(type, locale)
    if fetched_at is None and base_url is None:
        return convert(text, _NO_PAGE)
    return convert(text, Context(None, fetched_at, base_url))
