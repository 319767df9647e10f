"""A field's type, and whether it is optional, settled by reading every item.

The look of the texts proposes a type, and its converter has the last word. Where it refuses some values, the
same type is tried with what the column itself shows: its decimal mark, its order of day and month, or a regex
for the value amid other words.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from siftwell.inference.cuts import pattern_of
from siftwell.inference.looks import PATTERNS, Look, has_digit, look_of
from siftwell.inference.names import is_identifying, is_quantity, meanings, unit_of, words_of
from siftwell.inference.trial import Trial
from siftwell.recipe.field import Field

_PLACEHOLDER = re.compile(r"[-–—−?.*]{1,3}|n/?a|tb[adc]|none|unknown", re.I)
_FREE = re.compile(
    r"free\b|gratis|gratuit|kostenlos|nemokamai|бесплатно", re.I
)  # a price of zero, not a lack
_FRACTION = re.compile(r"(?:\d|^)([.,])(?:\d{1,2}|\d{4,})(?![\d.,])")
_GROUPING = re.compile(r"\d([.,])\d{3}(?!\d)")
_DAY_AND_MONTH = re.compile(r"(?<![\d./-])(\d\d?)([-./]) ?(\d\d?)\2 ?\d\d")
_CODE = re.compile(r"0\d|\+|\d{10}")  # leading zeros and very long runs of digits
_MAY_HAVE_FRACTIONS = re.compile(
    r"rating|score|area|weight|height|length|width|size|rate|percent|average|price"
)
_DURATION = re.compile(r"PT[\dHMS.]+|(?:\d+ ?(?:h|hrs?|hours?|mins?|minutes?)\b ?)+")
_MOST_NULLS = 3
_MOSTLY = 0.9
_MIXED = 0.15  # the share of a column that a second kind of value must have to count


def settled(field: Field, trial: Trial, *, by_unit: bool = False) -> Field:
    """With the narrowest type that reads its values. With `by_unit`, "3 beds" is a number too."""
    if (
        field.type == "text"
        and not field.many
        and all(re.match(r"https?://\S+$", one) for one in trial.texts(field).filled or ["-"])
        and field.name in ("link", "url")
    ):
        field = replace(field, type="url")
    elif field.type == "text" and not field.many:
        texts: list[str] = trial.texts(field).filled
        tried = [trial.read(one) for one in _typings(field, texts, trial, by_unit)]
        best = max(tried, key=lambda probe: -probe.unreadable, default=None)
        # Only prices and dates may have a few unreadable values, since they are of little use as text.
        allowed = (1 - _MOSTLY) * len(texts) if best and best.field.type in ("money", "date") else 0
        if best and best.filled and best.unreadable - trial.read(field).unreadable <= allowed:
            field = best.field
    elif field.type == "url" and trial.read(field).unreadable and trial.read(field).several:
        field = replace(field, first=not field.many)
    probe = trial.read(field)
    is_lacking = len(probe.filled) + probe.unreadable < len(probe.values)
    return replace(
        field, required=field.many or not is_lacking, on_invalid="null" if probe.unreadable else "reject"
    )


def mixed_looks(texts: Sequence[str]) -> list[Look]:
    """The kinds of value in a column, if it has several: prices in some rows and areas in others."""
    counts = Counter(map(look_of, texts))
    found = [look for look in PATTERNS if counts[look] >= max(1, _MIXED * len(texts))]
    return found if len(found) > 1 else []


def main_look(texts: Sequence[str]) -> Look:
    return max(Look, key=Counter(map(look_of, texts)).__getitem__) if texts else Look.WORDS


def _typings(field: Field, texts: list[str], trial: Trial, by_unit: bool) -> Iterator[Field]:
    values = [text for text in texts if has_digit(text)]
    wordings = tuple(dict.fromkeys(text for text in texts if not has_digit(text)))
    placeholders = tuple(filter(_PLACEHOLDER.fullmatch, wordings))
    for kind in _types(field, values, by_unit):
        nulls = placeholders
        if kind == "money" and len(wordings) <= _MOST_NULLS and 2 * len(values) >= len(texts):
            nulls = tuple(text for text in wordings if not _FREE.match(text))  # such as "Call us"
        typed = replace(
            field, type=kind, nulls=nulls, first=bool(trial.texts(field).several) and kind != "money"
        )
        for one in [typed, *_widened(typed), *_with_regex(typed, values)]:
            for other in _with_conventions(one, values, trial.recipe.locale):
                yield other
                if not trial.read(other).unreadable:
                    return
                if trial.read(other).several:
                    yield replace(other, first=True)


def _types(field: Field, values: list[str], by_unit: bool) -> Iterator[str]:
    named = meanings(words_of(field.name))
    if field.name in ("rooms", "floor"):
        yield field.name
    if values and all(map(_DURATION.fullmatch, values)):
        yield "duration"
    look = main_look(values)
    if not values or sum(look_of(value) is look for value in values) < (1 - _MIXED) * len(values):
        return
    is_bare = bool(field.json or field.attr)  # its currency stands elsewhere
    is_counted = look is Look.NUMBER or (by_unit and unit_of(values))
    if is_identifying(field.name):
        yield from ["id"] * (not any(" " in value for value in values))
    elif look is Look.PRICE or (
        "price" in named and not is_bare and (look is Look.NUMBER or unit_of(values))
    ):
        yield "money"
    elif look is Look.AREA:
        yield "area"
    elif look is Look.DATE:
        yield from ["datetime"] * all(re.search(r"\d:\d\d", value) for value in values)
        yield "date"
    elif is_counted and is_quantity(field.name) and not any(map(_CODE.match, values)):
        if not _MAY_HAVE_FRACTIONS.search(field.name) and not any(map(_FRACTION.search, values)):
            yield "integer"
        yield "number"


def _widened(field: Field) -> Iterator[Field]:
    """For "$10 - $20" and "900 € a month"."""
    if field.type == "money":
        yield replace(field, per=True)
    if field.type in ("money", "area") and field.regex is None:
        yield replace(field, range=True)
    if field.type == "money" and field.regex is None:
        yield replace(field, range=True, per=True)


def _with_regex(field: Field, values: list[str]) -> Iterator[Field]:
    pattern = PATTERNS.get(main_look(values))
    if pattern and field.regex is None and field.type != "datetime":
        found = (
            pattern.findall(value) and [match[0] for match in pattern.finditer(value)] for value in values
        )
        # Of two amounts in one text, a regex would take the first, which may be the old price.
        regexes = Counter(
            pattern_of(one[0]) for one in found if one and (len(set(one)) == 1 or field.type != "money")
        )
        if regexes.total() == len(values):
            yield replace(field, regex=regexes.most_common(1)[0][0])


def _with_conventions(field: Field, values: list[str], locale: str | None) -> Iterator[Field]:
    """The field as it is, and with the conventions that its column shows."""
    if field.type in ("date", "datetime"):
        pairs = [
            (int(found[1]), int(found[3])) for value in values if (found := _DAY_AND_MONTH.search(value))
        ]
        if pairs and any(day > 12 for day, _ in pairs):
            yield replace(field, date_order="DMY")
        elif pairs and any(day > 12 for _, day in pairs):
            yield replace(field, date_order="MDY")
        elif not pairs or locale != "en":  # plain English would put the month first, on a British site too
            yield field
        return
    yield field
    marks = {found[1] for value in values if (found := _FRACTION.search(value))}
    if not marks and field.type in ("money", "integer"):  # these have no three decimals
        marks = {",."[found[1] == ","] for value in values if (found := _GROUPING.search(value))}
    if len(marks) == 1 and field.type in ("money", "number", "integer", "area"):
        yield replace(field, decimal=marks.pop())
