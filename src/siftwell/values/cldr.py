"""Looks up a locale's number marks, units, currencies and date words in CLDR, Unicode's locale data.

Babel holds that data. It is slow to load, so it is imported at the first look-up.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from itertools import product
from typing import TYPE_CHECKING, Any

from siftwell.values.locales import territory_of
from siftwell.values.phrases import key, words_in

if TYPE_CHECKING:
    from babel import Locale

_WIDTHS = ("wide", "abbreviated")
_FORMS = ("format", "stand-alone")
_per_locale = lru_cache(maxsize=64)


def _load(locale: str) -> "Locale":
    from babel import Locale

    return Locale.parse(locale)


def _global(name: Any) -> Mapping[str, Any]:
    from babel.core import get_global

    return get_global(name)


def _patterns(locale: str, name: str) -> Any:
    # Babel formats with these tables but has no public way to list them.
    return _load(locale)._data[name]


@_per_locale
def number_marks(locale: str) -> tuple[str, str]:
    """The decimal mark, and the marks that group digits."""
    if locale in ("en", "en_US", "en_GB"):  # most pages, which so need no Babel
        return ".", ","
    symbols = _load(locale).number_symbols["latn"]
    return symbols["decimal"], symbols["group"] + symbols.get("currencyGroup", "")


@_per_locale
def negative_money_patterns(locale: str) -> str:
    formats = _load(locale).currency_formats
    return " ".join(formats[style].pattern.partition(";")[2] for style in ("standard", "accounting"))


@_per_locale
def scale_words(locale: str) -> tuple[dict[str, int], dict[str, int]]:
    """The words for thousand, million and so on: those written before a number, and those after it."""
    before: dict[str, int] = {}
    after: dict[str, int] = {}
    data = _load(locale)
    for by_plural in (*data.compact_decimal_formats.values(), *data.compact_currency_formats.values()):
        for by_size in by_plural.values():
            for size, pattern in by_size.items():
                if match := re.fullmatch("([^0]*)(0+)([^0]*)", pattern.pattern.partition(";")[0]):
                    factor = int(size) // 10 ** (len(match[2]) - 1)
                    head, tail = (key(part.replace("¤", "")) for part in (match[1], match[3]))
                    table, word = (after, tail) if tail else (before, head)
                    if word:
                        # 0 marks a word that does not tell the size by itself.
                        is_telling = table.get(word, factor) == factor and not (head and tail)
                        table[word] = factor if is_telling else 0
    return before, after


@_per_locale
def unit_names(locale: str) -> dict[str, frozenset[str]]:
    """Each unit's names, with the ids of the units that go by it: "h" is "duration-hour"."""
    names: dict[str, frozenset[str]] = {}
    for unit, plural, name in _unit_patterns(locale):
        if plural != "per":
            names[name] = names.get(name, frozenset()) | {unit}
    return names


@_per_locale
def rate_phrases(locale: str) -> dict[str, str]:
    """Phrases such as "per hour", with the id of their unit."""
    return {name: unit for unit, plural, name in _unit_patterns(locale) if plural == "per" and name[0] != "/"}


def _unit_patterns(locale: str) -> Iterator[tuple[str, str, str]]:
    for unit, by_width in _patterns(locale, "unit_patterns").items():
        for by_plural in by_width.values():
            for plural, pattern in by_plural.items():
                if pattern.startswith("{0}") and (name := key(pattern[3:])):
                    yield unit, plural, name


def likely_territory(locale: str) -> str | None:
    """The locale's country, or the one where its language is mainly spoken."""
    likely = _global("likely_subtags")
    return territory_of(locale) or territory_of(
        likely.get(locale) or likely.get(locale.partition("_")[0], "")
    )


def zones_in(territory: str | None) -> list[str]:
    return list(_global("territory_zones").get(territory or "", ()))


def territory_of_zone(zone: str) -> str | None:
    return _global("zone_territories").get(_global("zone_aliases").get(zone, zone))


@cache
def currency_codes() -> frozenset[str]:
    return frozenset(_global("all_currencies"))


@_per_locale
def home_currencies(locale: str) -> tuple[str, ...]:
    """The currencies in use where the locale is. A language of many countries gives none."""
    territory = None if locale in ("en", "es", "fr", "ar", "pt") else likely_territory(locale)
    history = _global("territory_currencies").get(territory or "", ())
    return tuple(code for code, _, end, is_tender in history if is_tender and end is None)


@_per_locale
def currency_symbols(locale: str) -> dict[str, str]:
    """The code of each currency symbol. Where two currencies share a symbol, the locale's own wins."""
    symbols = _load(locale).currency_symbols
    codes = [*symbols, *(code for code in home_currencies(locale) if code in symbols)]
    return {key(symbols[code]): code for code in codes}


def _currency_names(locale: str) -> Iterator[tuple[str, str]]:
    yield from _load(locale).currencies.items()
    for code, by_plural in _patterns(locale, "currency_names_plural").items():
        yield from ((code, name) for name in by_plural.values())


@_per_locale
def currency_names(locale: str) -> dict[str, str]:
    return {key(name): code for code, name in _currency_names(locale)}


@_per_locale
def currency_nouns(locale: str) -> set[str]:
    """The nouns of currency names, such as the "tugrik" of "Mongolian tugrik".

    A language puts them first or last. It is taken to be the end of the name at which words repeat most.
    """
    names = [name.split() for code, name in _currency_names(locale) if code[0] != "X"]
    ends = (Counter(key(words[end]) for words in names if len(words) == 2) for end in (0, -1))
    return set(max(ends, key=lambda counts: max(counts.values(), default=0)))


@_per_locale
def date_order(locale: str) -> str:
    pattern = re.sub("'[^']*'", "", _load(locale).date_formats["short"].pattern)
    return "".join(dict.fromkeys(re.findall("[DMY]", pattern.upper())))


def _date_patterns(locale: str) -> Iterator[list[tuple[str, Any]]]:
    """Each date and time pattern as a list of ("chars", text) and ("field", (letter, width))."""
    from babel.dates import tokenize_pattern

    data = _load(locale)
    for formats in (data.date_formats, data.time_formats, data.datetime_formats):
        for pattern in formats.values():
            text = re.sub(r"\{[01]\}", " ", getattr(pattern, "pattern", pattern))
            yield [("chars", " "), *tokenize_pattern(text), ("chars", " ")]


def month_names(locale: str) -> Iterator[tuple[str, int]]:
    """Each month's names and number, also with the letters that date patterns attach: Basque "maiatzaren"."""
    affixes = {("", "")}
    for tokens in _date_patterns(locale):
        for (_, before), (kind, field), (_, after) in zip(tokens, tokens[1:], tokens[2:], strict=False):
            if kind == "field" and field[0] == "M" and isinstance(before, str) and isinstance(after, str):
                affixes.add((re.split(r"[\s.,/-]", before)[-1], re.split(r"[\s.,/-]", after)[0]))
    months = _load(locale).months
    for form, width, (prefix, suffix) in product(_FORMS, _WIDTHS, affixes):
        yield from ((prefix + name + suffix, number) for number, name in months[form][width].items())


def weekday_names(locale: str) -> Iterator[str]:
    days = _load(locale).days
    for form in _FORMS:
        for width in _WIDTHS:
            yield from days[form][width].values()


def day_periods(locale: str) -> Iterator[tuple[str, str]]:
    """Each name for a part of the day, with CLDR's id for it: am, pm, noon, evening1 and so on."""
    periods = _load(locale).day_periods
    for form in _FORMS:
        for width in (*_WIDTHS, "narrow"):
            yield from ((name, period) for period, name in periods[form][width].items())


def date_literals(locale: str) -> Iterator[str]:
    """The words that the locale's patterns put between the parts of a date: "de", "m.", "г."."""
    for tokens in _date_patterns(locale):
        for text in (text for kind, text in tokens if kind == "chars"):
            yield from (text.strip(" ,"), *words_in(text)) if words_in(text) else ()
    yield from (_load(locale).eras[width].get(1, "") for width in _WIDTHS)


def relative_phrases(locale: str, units: tuple[str, ...]) -> Iterator[tuple[str, str, int]]:
    """Each phrase such as "# days ago", with its unit and count. The number at # multiplies the count, -1."""
    fields = _patterns(locale, "date_fields")
    for unit in units:
        for width in ("", "-short", "-narrow"):
            field = fields.get(unit + width, {})
            for direction, sign in (("past", -1), ("future", 1)):
                for pattern in field.get(direction, {}).values():
                    if "{0}" in pattern and pattern[0] not in "+-−–":
                        yield pattern.replace("{0}", "#"), unit, sign
            # "Last month" names no day.
            if unit in ("day", "second"):
                yield from ((phrase, unit, count) for count, phrase in field.get("relative", {}).items())
