"""A field's type, and whether it is optional, settled by reading every item.

The look of the texts proposes types, and the converter has the last word. For "£10" and "£12 - £15" that is
money, which refuses the second, and then money with `range`, which reads both. A refused type is also tried
with what the column itself shows: its decimal mark, its order of day and month, or a regex for the value.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from siftwell.errors import InvalidValue, UsageError
from siftwell.inference.cuts import pattern_of
from siftwell.inference.looks import NUMBER, PATTERNS, Look, has_digit, is_range, look_of, main_look
from siftwell.inference.names import is_identifying, is_quantity, meanings, unit_of, words_of
from siftwell.inference.trial import Trial
from siftwell.recipe.field import Field
from siftwell.values import converter, parse_value

_PLACEHOLDER = re.compile(r"[-–—−?.*]{1,3}|n/?a|tb[adc]|none|unknown", re.I)
_FREE = re.compile(r"free\b|gratis|gratuit|kostenlos|nemokamai|бесплатно", re.I)  # zero, not a lack
_FRACTION = re.compile(r"(?:\d|^)([.,])(?:\d{1,2}|\d{4,})(?![\d.,])")
_GROUPING = re.compile(r"\d([.,])\d{3}(?!\d)")
_DAY_AND_MONTH = re.compile(r"(?<![\d./-])(\d\d?)([-./]) ?(\d\d?)\2 ?\d\d")
_CODE = re.compile(r"0\d|\+|\d{10}")  # leading zeros and very long runs of digits
_MAY_HAVE_FRACTIONS = re.compile(
    r"rating|score|area|weight|height|length|width|size|rate|percent|average|price"
)
_DAY = r"(?:[^\W\d]+\.?,? )?(?:\d\d?(?:st|nd|rd|th|\.)? [^\W\d]{3,}\.?|[^\W\d]{3,}\.? \d\d?(?:st|nd|rd|th)?)"
_DAYS = re.compile(rf"(?:\d\d?\.? ?[-–] ?)?{_DAY}(?: ?[-–] ?(?:{_DAY}|\d\d?))?(?:,? \d{{4}})?")
# Other single letters are more often a scale or a size, as in "5K" and "3M".
_MEASURE = re.compile(rf"{NUMBER} ?([^\W\d]{{2,}}(?:/h)?|[glmVW]|°[CF])")
_BY_FORM = {
    "duration": re.compile(r"PT[\dHMS.]+|(?:\d+ ?(?:h|hrs?|hours?|mins?|minutes?)\b ?)+"),
    "email": re.compile(r"(?:mailto:)?[^@\s:/]+@[^@\s/]+\.\w+(?:\?.*)?"),
    "phone": re.compile(r"tel:.+|\+\d[\d ()./-]{7,}|\(\d{2,5}\) ?[\d -]{6,}|\d{3}[-.]\d{3}[-.]\d{4}"),
}
_MOST_NULLS = 3
_MOSTLY = 0.85
_HALF_A_YEAR = 180  # days


def settled(field: Field, trial: Trial, *, is_guess: bool = False) -> Field:
    """With the narrowest type that reads its values.

    With `is_guess` no user or header gave the name: "3 beds" is then a number, and a type may rename it.
    """
    if field.type == "text" and not field.many:
        # Only prices and dates may have a few unreadable values, since they are of little use as text.
        few = len(trial.texts(field).filled) / 10
        refused = {}
        for one in _typings(field, trial, is_guess):
            probe = trial.read(one)
            count = probe.unreadable - trial.read(field).unreadable
            if probe.filled and count <= few * (one.type in ("money", "date")):
                refused[one] = probe.unreadable
                if not probe.unreadable:
                    break
        field = min(refused, key=refused.__getitem__, default=field)
        if is_guess and field.name.startswith("text") and field.type in (*_BY_FORM, "date", "quantity"):
            field = replace(field, name=field.type)
    elif field.type == "url" and trial.read(field).unreadable and trial.read(field).several:
        field = replace(field, first=not field.many)
    probe = trial.read(field)
    is_required = field.many or len(probe.filled) + probe.unreadable >= len(probe.values)
    return replace(field, required=is_required, on_invalid="null" if probe.unreadable else "reject")


def _typings(field: Field, trial: Trial, is_guess: bool) -> Iterator[Field]:
    texts = trial.texts(field)
    values = list(filter(_is_value, texts.filled))
    wordings = tuple(dict.fromkeys(text for text in texts.filled if not _is_value(text)))
    for keys in _types(field, values, trial, is_guess):
        nulls = tuple(filter(_PLACEHOLDER.fullmatch, wordings))
        is_money = keys["type"] == "money"
        if is_money and len(wordings) <= _MOST_NULLS and 2 * len(values) >= len(texts.filled):
            nulls = tuple(text for text in wordings if not _FREE.match(text))  # such as "Call us"
        typed = replace(field, nulls=nulls, first=bool(texts.several) and not is_money, **keys)
        for one in (typed, *_widened(typed, values)):
            for other in _with_conventions(one, values, trial.recipe.locale):
                yield from (other, replace(other, first=True)) if texts.several else (other,)


def _is_value(text: str) -> bool:
    return has_digit(text) or "@" in text or "://" in text


def _types(field: Field, values: list[str], trial: Trial, is_guess: bool) -> Iterator[dict[str, Any]]:
    """Each type that the name or the texts point to, with the keys that it needs."""
    named, look = meanings(words_of(field.name)), main_look(values)
    yield from ({"type": name} for name in ("rooms", "floor", "phone") if field.name == name)
    if not values or sum(look_of(value) is look for value in values) < _MOSTLY * len(values):
        return
    yield from ({"type": name} for name, form in _BY_FORM.items() if all(map(form.fullmatch, values)))
    is_bare = bool(field.json or field.attr)  # its currency stands elsewhere
    if look is Look.URL and field.name in ("link", "url") and "://" in values[0]:
        yield {"type": "url"}
    elif is_identifying(field.name):
        yield from [{"type": "id"}] * (not any(" " in value for value in values))
    elif look is Look.PRICE or (
        "price" in named and not is_bare and (look is Look.NUMBER or unit_of(values))
    ):
        yield {"type": "money"}
    elif look is Look.AREA:
        yield {"type": "area"}
    elif look is Look.DATE:
        yield from [{"type": "datetime"}] * all(re.search(r"\d:\d\d", value) for value in values)
        yield {"type": "date"}
    elif is_quantity(field.name) and not any(map(_CODE.match, values)):
        if all(map(_DAYS.fullmatch, values)) and _is_day(values[0], trial.recipe.locale):
            is_named_by_month = is_guess and field.name == unit_of(values)
            name = "date" if is_named_by_month else field.name
            yield from ({**keys, "name": name} for keys in _of_days(field, values, trial))
            return
        yield from _of_measures(values, trial.recipe.locale)
        if look is Look.NUMBER or (is_guess and unit_of(values)):
            is_whole = not _MAY_HAVE_FRACTIONS.search(field.name) and not any(map(_FRACTION.search, values))
            yield from [{"type": "integer"}] * is_whole + [{"type": "number"}]


def _of_measures(values: list[str], locale: str | None) -> Iterator[dict[str, Any]]:
    units = Counter(found[1] for value in values if (found := _MEASURE.fullmatch(value)))
    for unit, _ in units.most_common(1) if units.total() == len(values) else ():
        with suppress(UsageError):  # it is no unit
            converter("quantity", unit=unit, locale=locale)
            yield {"type": "quantity", "unit": unit}


def _is_day(text: str, locale: str | None) -> bool:
    """Whether the word beside its number is a month: "3 May", and not "3 beds"."""
    with suppress(InvalidValue):
        return bool(
            parse_value(
                "date", text, locale=locale or "en", range=True, year="past", fetched_at=datetime.now(UTC)
            )
        )
    return False


def _of_days(field: Field, values: list[str], trial: Trial) -> Iterator[dict[str, Any]]:
    """Days with no year get one if all lie shortly before the fetch, or all shortly after it."""
    keys = {"type": "date", "range": any(re.search("[-–]", value) for value in values)}
    yield from [keys] * all(re.search(r"\d{4}$", value) for value in values)
    now = trial.samples[0].saved.fetched_at
    for year in ("past", "next") if now else ():
        spans = trial.read(replace(field, type="date", range=True, year=year)).filled
        days = (day for span in spans for day in span if day)
        if now and all(abs((day - now.date()).days) < _HALF_A_YEAR for day in days):
            yield {**keys, "year": year}
    yield {"type": "text"}


def _widened(field: Field, values: list[str]) -> Iterator[Field]:
    """For "900 € a month", "$10 - $20", and a value amid other words."""
    if field.type == "money":
        yield replace(field, per=True)
    if field.regex or field.type not in ("money", "area", "date"):
        return
    if field.type != "date" or any(map(is_range, values)):
        yield replace(field, range=True)
    if field.type == "money":
        yield replace(field, range=True, per=True)
    if pattern := PATTERNS.get(main_look(values)):
        found = [list(dict.fromkeys(one[0] for one in pattern.finditer(value))) for value in values]
        # Of two amounts in one text, a regex would take the first, which may be the old price.
        if all(len(own) == 1 or (own and field.type != "money") for own in found):
            yield replace(field, regex=Counter(pattern_of(own[0]) for own in found).most_common(1)[0][0])


def _with_conventions(field: Field, values: list[str], locale: str | None) -> Iterator[Field]:
    """The field as it is, and with the conventions that its column shows."""
    if field.type in ("date", "datetime"):
        pairs = [found for value in values if (found := _DAY_AND_MONTH.search(value))]
        if any(int(found[1]) > 12 for found in pairs):
            yield replace(field, date_order="DMY")
        elif any(int(found[3]) > 12 for found in pairs):
            yield replace(field, date_order="MDY")
        elif not pairs or locale != "en":  # plain English would put the month first, on a British site too
            yield field
        return
    yield field
    marks = {found[1] for value in values if (found := _FRACTION.search(value))}
    if not marks and field.type in ("money", "integer"):  # these have no three decimals
        marks = {",."[found[1] == ","] for value in values if (found := _GROUPING.search(value))}
    if len(marks) == 1 and field.type in ("money", "number", "integer", "area", "quantity"):
        yield replace(field, decimal=marks.pop())
