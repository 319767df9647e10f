"""A field's type, and whether it is optional, settled by reading every item.

The look of the texts proposes types, and the converter has the last word. For "£10" and "£12 - £15" that is
money, which refuses the second, and then money with `range`, which reads both. A refused type is also tried
with what the column itself shows: its decimal mark, its order of day and month, or a regex for the value.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import filterfalse, product
from typing import Any

from msgspec.structs import replace

from siftwell.errors import InvalidValue, UsageError
from siftwell.inference.looks import NUMBER, PATTERNS, URL, Look, is_range, look_of, main_look
from siftwell.inference.names import is_identifying, is_quantity, meanings, unit_of, words_of
from siftwell.inference.routes import pattern_of
from siftwell.inference.scoring import FEW, commonest, mean
from siftwell.inference.trial import Trial
from siftwell.recipe.field import Field
from siftwell.values import parse_value

_VALUE = re.compile(r"\d|@|^/|://")
_PLACEHOLDER = re.compile(r"[-–—−?.*]{1,3}|n/?a|tb[adc]|none|unknown", re.I)
_FREE = re.compile(r"free\b|gratis|gratuit|kostenlos|nemokamai|бесплатно", re.I)  # zero, not a lack
_FRACTION = re.compile(r"(?:\d|^)([.,])(?:\d{1,2}|\d{4,})(?![\d.,])")
_GROUPING = re.compile(r"\d([.,])\d{3}(?!\d)")
_DAY_AND_MONTH = re.compile(r"(?<![\d./-])(\d\d?)[-./] ?(\d\d?)[-./] ?\d\d")
_DASH = re.compile("[-–]")
_CODE = re.compile(r"0\d|\+|\d{10}")  # leading zeros and very long runs of digits
_MAY_HAVE_FRACTIONS = re.compile(r"rating|score|area|[wh]eight|length|width|size|rate|percent|average|price")
_DAY = r"(?:[^\W\d]+\.?,? )?(?:\d\d?(?:st|nd|rd|th|\.)? [^\W\d]{3,}\.?|[^\W\d]{3,}\.? \d\d?(?:st|nd|rd|th)?)"
_DAYS = re.compile(rf"(?:\d\d?\.? ?[-–] ?)?{_DAY}(?: ?[-–] ?(?:{_DAY}|\d\d?))?(?:,? \d{{4}})?")
# Other single letters are more often a scale or a size, as in "5K" and "3M".
_MEASURE = re.compile(rf"{NUMBER} ?([^\W\d]{{2,}}(?:/h)?|[glmVW]|°[CF])")
_BY_FORM = {
    "duration": re.compile(r"PT[\dHMS.]+|(?:\d+ ?(?:h|hrs?|hours?|mins?|minutes?)\b ?)+"),
    "email": re.compile(r"(?:mailto:)?[^@\s:/]+@[^@\s/]+\.\w+(?:\?.*)?"),
    "phone": re.compile(r"tel:.+|\+\d[\d ()./-]{7,}|\(\d{2,5}\) ?[\d -]{6,}|\d{3}[-.]\d{3}[-.]\d{4}"),
}
_MOST_ODD = 0.15  # the share of a column's values that may be unlike the rest
_MONTHS = 12
_HALF_A_YEAR = 180  # days

Keys = dict[str, Any]  # of a field


def settled(field: Field, trial: Trial, *, is_guess: bool = False) -> Field:
    """With the narrowest type that reads its values.

    With `is_guess` no user or header gave the name: "3 beds" is then a number, and a type may rename it.
    """
    best, fewest = field, trial.read(field).unreadable + _MOST_ODD * len(trial.texts(field).filled)
    for one in _typings(field, trial, is_guess) if field.type == "text" and not field.many else ():
        probe = trial.read(one)
        if probe.filled and probe.unreadable <= trial.read(field).unreadable:
            best = one
            break
        # Only prices and dates may have a few unreadable values, since they are of little use as text.
        if probe.filled and probe.unreadable < fewest and one.type in ("money", "date"):
            best, fewest = one, probe.unreadable
    if is_guess and best.name.startswith("text") and best.type in (*_BY_FORM, "date", "quantity"):
        best = replace(best, name=best.type)
    elif best.type == "url" and trial.read(best).unreadable and trial.read(best).several:
        best = replace(best, first=not best.many)
    probe = trial.read(best)
    is_required = best.many or len(probe.filled) + probe.unreadable >= len(probe.values)
    return replace(best, required=is_required, on_invalid="null" if probe.unreadable else "reject")


def _typings(field: Field, trial: Trial, is_guess: bool) -> Iterator[Field]:
    texts = trial.texts(field)
    values = list(filter(_VALUE.search, texts.filled))
    wordings = list(dict.fromkeys(filterfalse(_VALUE.search, texts.filled)))
    for keys in _types(field, values, trial, is_guess):
        # Among prices, a few wordings such as "Call us" stand for no price.
        is_money = keys["type"] == "money"
        nulls = tuple(filter(_PLACEHOLDER.fullmatch, wordings))
        if is_money and len(wordings) < FEW and 2 * len(values) >= len(texts.filled):
            nulls = tuple(filterfalse(_FREE.match, wordings))
        firsts = [False] * (is_money or not texts.several) + [True] * texts.several
        conventions = _conventions(keys["type"], values, trial.recipe.locale)
        for wider, convention, first in product(_widenings(keys["type"], field, values), conventions, firsts):
            yield replace(field, nulls=nulls, first=first, **keys | wider | convention)


def _types(field: Field, values: list[str], trial: Trial, is_guess: bool) -> Iterator[Keys]:
    """Each type that the name or the texts point to, with the keys that it needs."""
    name, look, locale = field.name, main_look(values), trial.recipe.locale
    yield from [{"type": name}] * (name in ("rooms", "floor", "phone"))
    if not values or mean(look_of(value) is not look for value in values) > _MOST_ODD:
        return
    yield from ({"type": kind} for kind, form in _BY_FORM.items() if all(map(form.fullmatch, values)))
    # In JSON or an attribute, a price's currency stands elsewhere.
    is_price = "price" in meanings(words_of(name)) and not (field.json or field.attr)
    if look is Look.URL:
        is_link = (field.json or "://" in values[0]) and "schema.org" not in values[0]
        yield from [{"type": "url"}] * bool(is_link and all(map(URL.fullmatch, trial.texts(field).filled)))
    elif is_identifying(name):
        yield from [{"type": "id"}] * (" " not in "".join(values))
    elif look is Look.PRICE or (is_price and (look is Look.NUMBER or unit_of(values))):
        yield {"type": "money"}
    elif look in PATTERNS:
        yield from [{"type": "datetime"}] * all(re.search(r"\d:\d\d", value) for value in values)
        yield {"type": "area" if look is Look.AREA else "date"}
    elif all(map(_DAYS.fullmatch, values)) and _converts("date", values[0], locale, range=True, year="past"):
        name = "date" if is_guess and name == unit_of(values) else name  # else it is named after its month
        yield from (keys | {"name": name} for keys in _of_days(field, values, trial))
    elif is_quantity(name) and not any(map(_CODE.match, values)):
        units = [found[1] for value in values if (found := _MEASURE.fullmatch(value))]
        if len(units) == len(values) and _converts("quantity", values[0], locale, unit=commonest(units)):
            yield {"type": "quantity", "unit": commonest(units)}
        if look is Look.NUMBER or (is_guess and unit_of(values)):
            is_whole = not _MAY_HAVE_FRACTIONS.search(name) and not any(map(_FRACTION.search, values))
            yield from [{"type": "integer"}] * is_whole + [{"type": "number"}]


def _converts(kind: str, text: str, locale: str | None, **keys: Any) -> bool:
    """Whether the word beside a number is a month or a unit: "3 May" or "3 kg", and not "3 beds"."""
    with suppress(InvalidValue, UsageError):
        parse_value(kind, text, locale=locale or "en", fetched_at=datetime.now(UTC), **keys)
        return True
    return False


def _of_days(field: Field, values: list[str], trial: Trial) -> Iterator[Keys]:
    """Days with no year get one if all lie shortly before the fetch, or all shortly after it."""
    keys, now = {"type": "date", "range": any(map(_DASH.search, values))}, trial.samples[0].saved.fetched_at
    yield from [keys] * all(re.search(r"\d{4}$", value) for value in values)
    for year in ("past", "next"):
        spans = trial.read(replace(field, type="date", range=True, year=year)).filled
        if now and all(abs((day - now.date()).days) < _HALF_A_YEAR for span in spans for day in span if day):
            yield keys | {"year": year}
    yield {"type": "text"}


def _widenings(kind: str, field: Field, values: list[str]) -> Iterator[Keys]:
    """Nothing, and then the keys for "900 € a month", "$10 - $20", and a value amid other words."""
    rates: list[Keys] = [{}, {"per": True}] if kind == "money" else [{}]
    yield from rates
    if not field.regex and kind in ("money", "area", "date") and (pattern := PATTERNS.get(main_look(values))):
        yield from (rate | {"range": True} for rate in rates if kind != "date" or any(map(is_range, values)))
        found = [list(dict.fromkeys(one[0] for one in pattern.finditer(value))) for value in values]
        # Of two amounts in one text, a regex would take the first, which may be the old price.
        if all(len(own) == 1 or (own and kind != "money") for own in found):
            yield {"regex": commonest(pattern_of(own[0]) for own in found)}


def _conventions(kind: str, values: list[str], locale: str | None) -> list[Keys]:
    """The order of day and month, or the decimal mark, where the column shows it."""
    if kind in ("date", "datetime"):
        pairs = [found for value in values if (found := _DAY_AND_MONTH.search(value))]
        orders = [
            order for at, order in ((1, "DMY"), (2, "MDY")) if any(int(one[at]) > _MONTHS for one in pairs)
        ]
        # Plain English would put the month first, on a British site too.
        return [{"date_order": order} for order in orders] or [{}] * (not pairs or locale != "en")
    marks = {found[1] for value in values if (found := _FRACTION.search(value))}
    if not marks and kind in ("money", "integer"):  # these have no three decimals
        marks = {",."[found[1] == ","] for value in values if (found := _GROUPING.search(value))}
    is_numeric = kind in ("money", "number", "integer", "area", "quantity")
    return [{}, *({"decimal": mark} for mark in marks if len(marks) == 1 and is_numeric)]
