"""A field's type, and whether it is optional, settled by reading every item."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from siftwell.inference.names import is_identifying, is_quantity, meanings
from siftwell.inference.shapes import NUMBER, is_price
from siftwell.inference.trial import Trial
from siftwell.recipe.field import Field

FEW = 5  # so few items do not show what the site's other items hold

_NUMERIC = re.compile(rf"[-+−]?{NUMBER}")
_SCALED = re.compile(rf"{NUMBER} ?(?:tūkst|tys|тыс|mln|млн|mio|thousand|million|billion)\.?", re.I)
_AREA = re.compile(rf"{NUMBER} ?(?:[mм][²2]|kv\.? ?m\.?|кв\.? ?м\.?)")
_FLOOR = re.compile(r"-?\d{1,2}(?: ?/ ?\d{1,3})?(?: ?[^\W\d]+\.?)?")
_DATE = re.compile(
    r"(?:[^\W\d]+\.?,? )?(?:\d{4}([-./])\d\d?\1\d\d?|\d\d?([-./])\d\d?\2\d{4}"
    r"|\d\d?(?:st|nd|rd|th|\.)?[ -](?:de )?[^\W\d]{3,}\.?,?[ -](?:de )?\d{4}"
    r"|[^\W\d]{3,}\.? \d\d?(?:st|nd|rd|th)?,? \d{4})(?P<time>(?:T|,? (?:at )?)\d\d?:\d\d.{0,16})?"
)
_PLACEHOLDER = re.compile(r"[-–—−?.*]{1,3}|n/?a|tb[adc]|none|unknown", re.I)
_FRACTION = re.compile(r"\d([.,])(?:\d{1,2}|\d{4,})(?![\d.,])")
_MAY_HAVE_FRACTIONS = re.compile(r"rating|score|area|weight|height|length|width|size|rate|percent|average")
_MOST_NULLS = 3
_MOSTLY = 0.9


def settled(field: Field, trial: Trial, *, dates: bool = True) -> Field:
    """The field with the narrowest type that reads all of its values, and optional if some item lacks it."""
    if field.type not in ("url", "boolean") and not field.many:
        as_text = replace(field, type="text")
        texts: list[str] = trial.read(as_text).filled
        typed = (_checked(one, texts, trial) for one in _typings(field, texts, dates))
        field = next(filter(None, typed), as_text)
    reading = trial.read(field)
    if reading.unreadable:
        field = replace(field, on_invalid="null")
    is_lacking = len(reading.filled) + reading.unreadable < len(reading.values)
    return replace(field, required=field.many or not is_lacking)


def amount_of(value: Any) -> Any:
    """A typed value, less its currency."""
    return getattr(value, "amount", value)


def _checked(field: Field, texts: list[str], trial: Trial) -> Field | None:
    """Only a price may have a few unreadable values, since it is of little use as text."""
    allowed = (1 - _MOSTLY) * len(texts) if field.type == "money" else 0
    if field.type == "money" and trial.read(field).several:
        allowed = len(texts)  # as text it would be the first of an old price and a new one
    marks = {found[1] for text in texts if (found := _FRACTION.search(text))}
    attempts = [field]
    if len(marks) == 1 and field.type in ("money", "number", "area"):
        attempts.append(replace(field, decimal=marks.pop()))  # the site does not follow its own locale
    for attempt in attempts:
        reading = trial.read(attempt)
        if reading.filled and reading.unreadable <= allowed:
            is_cut = field.type == "integer" and any(isinstance(one, Decimal) for one in reading.filled)
            return None if is_cut else attempt
    return None


def _typings(field: Field, texts: list[str], dates: bool) -> Iterator[Field]:
    """The types that the texts look like. A converter alone would also find a number in "Apollo 13"."""
    numberless = [text for text in texts if not any(map(str.isdigit, text))]
    values = [text for text in dict.fromkeys(texts) if any(map(str.isdigit, text))]
    nulls = tuple(dict.fromkeys(numberless))
    if not values or len(nulls) > _MOST_NULLS:
        return
    named = meanings(field.name)
    are_numeric = all(map(_NUMERIC.fullmatch, values))
    are_prices = sum(map(is_price, values)) >= _MOSTLY * len(values)
    says_no_price = len(numberless) * 2 <= len(texts) and not any(map(_means_free, nulls))
    only_placeholders = all(map(_PLACEHOLDER.fullmatch, nulls))
    is_priced = are_prices or (are_numeric and "price" in named and field.json is None and not field.attr)
    if field.type != "text":
        yield replace(field, nulls=nulls if only_placeholders or says_no_price else ())
    elif is_priced and not only_placeholders:
        yield replace(field, type="money", nulls=tuple(one for one in nulls if not _means_free(one)))
    elif only_placeholders:
        kinds = ["money"] if is_priced else _kinds(field.name, values, dates)
        yield from (replace(field, type=kind, nulls=nulls) for kind in kinds)


def _kinds(name: str, values: list[str], dates: bool) -> Iterator[str]:
    if is_identifying(name):
        if not any(" " in value for value in values):
            yield "id"
    elif "floor" in meanings(name) and all(map(_FLOOR.fullmatch, values)):
        yield "floor"
    elif all(map(_AREA.fullmatch, values)):
        yield "area"
    elif all(matches := [_DATE.fullmatch(value) for value in values]):
        timed = {bool(match and match["time"]) for match in matches}
        if dates and len(timed) == 1:
            yield "datetime" if timed.pop() else "date"
    elif is_quantity(name) and all(map(_is_quantity, values)):
        if not (_MAY_HAVE_FRACTIONS.search(name) or "price" in name or any(map(_FRACTION.search, values))):
            yield "integer"
        yield "number"


def _is_quantity(text: str) -> bool:
    """Leading zeros and very long runs of digits belong to codes."""
    return bool(_NUMERIC.fullmatch(text) or _SCALED.fullmatch(text)) and not re.match(r"0\d|\+|\d{10}", text)


def _means_free(text: str) -> bool:
    """Such a price is zero, not absent."""
    return bool(re.match(r"(?i)free\b|gratis|gratuit|kostenlos|nemokamai|бесплатно", text))
