"""Reads the type quantity: numbers with units, as in "1 lb 4 oz", converted exactly to the field's unit.

durations.py reads "1 hr 20 min" in the same way.
"""

import re
from decimal import Context as Arithmetic
from decimal import Decimal
from fractions import Fraction
from functools import partial
from itertools import pairwise

from siftwell.errors import UsageError
from siftwell.values import cldr
from siftwell.values.amounts import (
    Amount,
    AmountReader,
    Grammar,
    holds_only,
    spelled_number,
    without_end_zeros,
)
from siftwell.values.context import Converter
from siftwell.values.currencies import currency_before
from siftwell.values.numerals import EXACT, Usual
from siftwell.values.page_languages import Languages
from siftwell.values.phrases import DASHES, Found, key, last_phrase, words_in
from siftwell.values.refusals import Refusal, ambiguous
from siftwell.values.scales import Term, gather
from siftwell.values.settings import Settings
from siftwell.values.surroundings import check_not_code, read_surroundings, several_numbers
from siftwell.values.units import UNITS, Unit, local_unit, unit_at, unit_named, wanted_unit
from siftwell.values.words import TIME_UNITS

# A kilogram is no finite decimal number of pounds.
_WHERE_ENDLESS = Arithmetic(prec=20)
# What a last number with no unit counts, after a unit: "1h30", "5 ft 2".
_NEXT_SMALLER = {"hour": "minute", "minute": "second", "ft": "in", "st": "lb"}
_FEET_AND_INCHES = re.compile(r"(?<=[0-9])'(?=[0-9]{1,2}(?![0-9]))")  # not the 1'250 of Switzerland


def _unit_of(found: Found[str], dimension: str, langs: Languages) -> Unit:
    if found.value not in UNITS or UNITS[found.value].dimension != dimension:
        raise Refusal(f'has "{found.written}", which is no unit of {dimension}')
    if not UNITS[found.value].size:
        raise ambiguous(f"counts {found.value}s, which have no fixed length")
    if re.match(r"\s*/\s*[^\W\d]|[²³]", found.rest):
        raise Refusal(f'has more after "{found.written}", which makes it no unit of {dimension}')
    return local_unit(found.value, langs)


def _unit_of_label(before: str, after: str, dimension: str, bare: Unit | None, langs: Languages) -> Unit:
    """The unit of a number with none after it: its label's, as in "Weight (kg): 5", or else `bare`."""
    if after.strip(" .,*)+"):
        raise Refusal(f"has no unit of {dimension}")
    if label := last_phrase(before.rstrip(" :)]"), partial(unit_named, langs=langs, dimension=dimension)):
        return _unit_of(label._replace(rest=""), dimension, langs)
    if bare is None:
        raise ambiguous('has no unit; say what it counts, as in unit = "minute"')
    if not holds_only(before, langs.finder("starts", "at_least", "at_most", "minus")):
        raise Refusal(f"has no unit of {dimension}")
    return bare


def _locate(gaps: tuple[str, ...], langs: Languages, dimension: str, bare: Unit | None) -> tuple[Amount, ...]:
    def is_unit(phrase: str) -> bool:
        return unit_named(phrase, langs, dimension) in UNITS and phrase not in ("k", "M", "mil")

    gaps = tuple(gap.replace("-", " ", 1) if _is_hyphenated(gap) else gap for gap in gaps)
    terms, between = gather(gaps, langs, is_unit, money=False)
    before = between[0]
    if currency_before(before, langs, by_name=False):
        raise Refusal(f"is a price, not a {dimension}")
    check_not_code(before)
    parts: list[tuple[tuple[Term, ...], Unit]] = []
    for figure, gap in zip(terms, between[1:], strict=True):
        is_last = len(parts) + 1 == len(terms)
        if found := unit_at(gap, langs, dimension):
            unit, after = _unit_of(found, dimension, langs), found.rest
        elif not parts and is_last:
            unit, after = _unit_of_label(before, gap, dimension, bare, langs), gap
        elif parts and parts[-1][1].name in _NEXT_SMALLER and not words_in(gap) and is_last:
            unit, after = UNITS[_NEXT_SMALLER[parts[-1][1].name]], gap
            figure = (figure[0]._replace(least_digits=2 if dimension == "duration" else 0),)
        else:
            raise several_numbers()
        parts.append((figure, unit))
        if not is_last and after.strip() == "(" and _is_restated(unit, between[len(parts) + 1 :], langs):
            after = ""
            break
        if not is_last and after.strip(" ,") and not langs.find("and", after):
            raise several_numbers()
    added = [
        term._replace(factor=EXACT.multiply(term.factor, parts[0][1].size), below=None)
        for term in parts[0][0]
    ]
    for (_, larger), (figure, unit) in pairwise(parts):
        if unit.size >= larger.size or len(figure) > 1:
            raise several_numbers()
        added.append(
            figure[0]._replace(factor=EXACT.multiply(figure[0].factor, unit.size), below=larger.size)
        )
    around = read_surroundings(before, after, langs, money=False)
    if dimension == "duration":
        _check_is_span(before, between[-1], after, langs)
    return (Amount(tuple(added), around.negative, Usual.UNKNOWN, around.end, unit=parts[0][1].name),)


def _is_hyphenated(gap: str) -> bool:
    return len(gap) > 2 and gap[0] == "-" and gap[1:3].isalpha()  # "a 30-minute walk"


def _is_restated(unit: Unit, gaps: list[str], langs: Languages) -> bool:
    """Whether the bracket gives the same in other units, as in "2 kg (4.4 lb)"."""
    others = [unit_at(gap, langs, unit.dimension) for gap in gaps]
    if not all(one and one.value in UNITS and UNITS[one.value].dimension == unit.dimension for one in others):
        return False
    return all(one and one.value != unit.name and one.rest.strip() in ("", ")") for one in others)


def _check_is_span(before: str, last_gap: str, after: str, langs: Languages) -> None:
    """Refuse "3 days ago", and the time of day in "5h pm"."""
    if not words_in(before) and not words_in(after):
        return
    written = key(f"{before}#{last_gap}")
    for locale in dict.fromkeys(filter(None, (langs.locale, "en"))):
        for phrase, _, count in cldr.relative_phrases(locale, TIME_UNITS):
            lead = key(phrase).partition("#")[0]
            if count < 0 and "#" in phrase and (key(phrase) in written or (lead and lead == key(before))):
                raise Refusal('says how long ago, not how long; use type = "datetime"')
    if words_in(after)[:1] in (["ago"], ["am"], ["pm"]):
        raise Refusal('is a time, not a duration; use type = "time" or "datetime"')


def _part_feet(text: str) -> str:
    return _FEET_AND_INCHES.sub("′", text)


def _spell(text: str, langs: Languages, dimension: str) -> tuple[Decimal, Amount]:
    what = f"a {dimension}"
    if not (found := last_phrase(text, partial(unit_named, langs=langs, dimension=dimension))):
        raise Refusal(f"is not {what}")
    unit = _unit_of(found._replace(rest=""), dimension, langs)
    number = spelled_number(found.rest.rstrip(DASHES + " "), langs, what)
    return EXACT.multiply(number, unit.size), Amount(unit=unit.name)


def measure_amounts(settings: Settings, wanted: Unit, bare: Unit | None) -> AmountReader:
    """The reader of measures in the unit `wanted`. `bare` is the unit of a number that names none."""

    def finish(value: Decimal, amount: Amount) -> Decimal:
        if amount.unit is None:  # it was a number already
            if bare is None:
                raise ambiguous('has no unit; say what it counts, as in unit = "minute"')
            value, amount = EXACT.multiply(value, bare.size), Amount(unit=bare.name)
        value = EXACT.add(value, EXACT.subtract(UNITS[amount.unit or ""].zero, wanted.zero))
        if value < 0 and wanted.dimension == "duration":
            raise Refusal("is a negative duration")
        return without_end_zeros(value if wanted.size == 1 else _divided(value, wanted.size))

    locate = partial(_locate, dimension=wanted.dimension, bare=bare)
    return AmountReader(
        Grammar(locate, partial(_spell, dimension=wanted.dimension), finish, _part_feet), settings
    )


def _divided(value: Decimal, size: Decimal) -> Decimal:
    """The exact quotient if it has a finite number of decimals, and otherwise 20 digits of it."""
    denominator = (Fraction(value) / Fraction(size)).denominator
    ends = 10 ** denominator.bit_length() % denominator == 0
    return Arithmetic(prec=1000).divide(value, size) if ends else _WHERE_ENDLESS.divide(value, size)


def quantity_amounts(settings: Settings) -> AmountReader:
    if settings.unit is None:
        raise UsageError('type "quantity" needs the unit to convert to, such as unit = "kg"')
    wanted = wanted_unit(settings.unit, settings.languages(None))
    return measure_amounts(settings, wanted, wanted)


def quantity_reader(settings: Settings) -> Converter:
    return quantity_amounts(settings).converter()
