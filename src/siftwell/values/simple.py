"""The first step of the types integer, number and money: "22", "4.5", "£51.77", "1 234,50 €".

Such values need no language. The full readers take longer to import than a small job takes to run, so they
are loaded for the first text that is less simple.
"""

import re
from decimal import Decimal
from functools import cache, partial
from typing import Any

from siftwell.values.context import Context, Converter, Raw
from siftwell.values.locales import find_locale, territory_of
from siftwell.values.money import DOLLARS, POUNDS, Money
from siftwell.values.refusals import Refusal
from siftwell.values.settings import Settings
from siftwell.values.shortcuts import PLAIN, ShortcutFinder, by_shape, plain_price

_GROUPED = r"[1-9]\d{0,2}(?P<group>[., ])\d{3}(?:(?P=group)\d{3}){0,5}(?!(?P=group))(?:[.,]\d\d?)?"
_SIGN = "[€£$]|EUR|USD|GBP|"
_PRICE = rf"({_SIGN}) ?(?:(?P<plain>{PLAIN})|(?P<grouped>{_GROUPED})) ?(?P<after>{_SIGN})"
_SPACES = str.maketrans("\xa0\u202f", "  ")


def _full_reader(type: str, settings: Settings) -> Converter:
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
    read_in_full, is_plain = _full_reader("number", settings), re.compile(PLAIN).fullmatch

    def read_number(raw: Raw, context: Context) -> Any:
        if isinstance(raw, str) and is_plain(raw):
            return Decimal(raw.replace(",", "."))
        return read_in_full(raw, context)

    return read_number


def _currency(sign: str, settings: Settings) -> str | None:
    """None where only CLDR can tell."""
    territory = territory_of(find_locale(settings.tag) or "") or ""
    if sign == "$":
        return sign if settings.tag in (None, "en") else DOLLARS.get(territory)
    return sign if len(sign) == 3 else {"€": "EUR", "£": POUNDS.get(territory, "GBP")}.get(sign)


def _simple_price(text: str, settings: Settings, read_in_full: Converter) -> Converter | None:
    if not (match := re.fullmatch(_PRICE, text.translate(_SPACES), re.ASCII)):
        return None
    sign = match[1] + match["after"]
    currency = _currency(sign, settings)
    if match["plain"] and (currency or not sign):
        return plain_price(slice(*match.span("plain")), currency)
    if not currency:
        return None
    start, end = match.span("grouped")
    group = match["group"]
    marks = str.maketrans({",": "."} | dict.fromkeys(group + "\xa0\u202f"))
    is_in_doubt = None
    if group != " " and match.end("group") + 3 == end:  # the comma of "1,234" may be a decimal one
        from siftwell.values.numerals import Usual, marks_decimals

        is_in_doubt = partial(marks_decimals, group, Usual.THOUSANDS, settings)

    def read_grouped(raw: Any, context: Context) -> Any:
        try:
            # "0,234" has the shape of "1,234", but no number is grouped so.
            if raw[start] != "0" and not (is_in_doubt and is_in_doubt(context)):
                return Money(Decimal(raw[start:end].translate(marks)), currency)
        except Refusal as refusal:
            raise refusal.of(raw) from None
        return read_in_full(raw, context)

    return read_grouped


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
