"""The fast path of the types integer, number and money, for texts such as "22", "4.5" and "1 234,50 €".

Such values need no language. The full readers take longer to import than a small job takes to run, so they
are loaded for the first text that is less simple.
"""

import re
from decimal import Decimal
from functools import cache
from typing import Any

from siftwell.values.context import Context, Converter, Raw
from siftwell.values.locales import find_locale, territory_of
from siftwell.values.money import DOLLARS, POUNDS
from siftwell.values.settings import Settings
from siftwell.values.shortcuts import ShortcutFinder, by_shape, is_plain, price_shortcut

_SIGN = "[€£$]|EUR|USD|GBP|"
_PRICE = rf"({_SIGN})[ \xa0\u202f]?([0-9]+(?:[., \xa0\u202f][0-9]+)*)[ \xa0\u202f]?({_SIGN})"


def _full_reader(type: str, settings: Settings) -> Converter:
    """The full converter of integer or number, which is imported at its first call."""

    @cache
    def load() -> Converter:
        from siftwell.values import numbers

        return (numbers.integer_reader if type == "integer" else numbers.number_reader)(settings)

    return lambda raw, context: load()(raw, context)


def integer_reader(settings: Settings) -> Converter:
    read_in_full = _full_reader("integer", settings)

    def read_integer(raw: Raw, context: Context) -> Any:
        if isinstance(raw, str) and raw.isdecimal() and len(raw) < 20:
            return int(raw)
        return raw if type(raw) is int and raw.bit_length() < 64 else read_in_full(raw, context)

    return read_integer


def number_reader(settings: Settings) -> Converter:
    read_in_full = _full_reader("number", settings)

    def read_number(raw: Raw, context: Context) -> Any:
        if isinstance(raw, str) and is_plain(raw):
            return Decimal(raw.replace(",", "."))
        return read_in_full(raw, context)

    return read_number


def _currency(sign: str, settings: Settings) -> str | None:
    """The currency that a common sign means in the field's locale. None where only CLDR can tell."""
    territory = territory_of(find_locale(settings.tag) or "") or ""
    if sign == "$":
        return sign if settings.tag in (None, "en") else DOLLARS.get(territory)
    return sign if len(sign) == 3 else {"€": "EUR", "£": POUNDS.get(territory, "GBP")}.get(sign)


def _simple_price(text: str, settings: Settings, read_in_full: Converter) -> Converter | None:
    """The shortcut for a numeral with at most one common currency sign, which needs no language's words."""
    if not (match := re.fullmatch(_PRICE, text)):
        return None
    sign = match[1] + match[3]
    currency = _currency(sign, settings)
    if not currency and (sign or not is_plain(match[2])):
        return None
    return price_shortcut(text, slice(*match.span(2)), currency, settings, read_in_full)


def money_reader(settings: Settings) -> Converter:
    @cache
    def load() -> tuple[Converter, ShortcutFinder]:
        from siftwell.values.prices import price_reader

        return price_reader(settings)

    if settings.per is not False:
        return by_shape(*load())

    def read_in_full(raw: Raw, context: Context) -> Any:
        return load()[0](raw, context)

    return by_shape(
        read_in_full, lambda text, lang: _simple_price(text, settings, read_in_full) or load()[1](text, lang)
    )
