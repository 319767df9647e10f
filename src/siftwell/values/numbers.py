"""The types integer, number and area."""

import re
from decimal import Decimal
from functools import partial
from typing import Any

from siftwell.errors import Reason
from siftwell.values import cldr
from siftwell.values.amounts import Amount, AmountReader, Grammar, as_amount_text, holds_only, spelled_number
from siftwell.values.context import Context, Converter, Raw
from siftwell.values.currencies import currency_before, sure_sign
from siftwell.values.machine import POINT
from siftwell.values.numerals import EXACT, LONE, NUMERAL, SUPERSCRIPTS, Usual, marks_decimals
from siftwell.values.phrases import DASHES, TOKEN, Found, first_phrase, key, last_phrase, words_in
from siftwell.values.refusals import Refusal, as_number, doubt
from siftwell.values.scales import gather
from siftwell.values.settings import Settings
from siftwell.values.shortcuts import PLAIN
from siftwell.values.speech import Speech
from siftwell.values.surroundings import check_not_code, read_surroundings, several_numbers

_SCIENTIFIC = re.compile(r"([+\-−]?[0-9]{1,20}(?:[.,][0-9]+)?) ?(?:[eE]|[×x] ?10\^)([+\-−]?[0-9]{1,4})")
_RAISED_PAIR = re.compile(f"[{SUPERSCRIPTS}]{{2}}")
_COORDINATE = re.compile(r"[0-9][.,][0-9]{2,} ?[SW]$|^[SW] [0-9]+[.,][0-9]{2}")  # unlike 60 W or 2.5 W
_SQUARE_FOOT = Decimal("0.09290304")
# Most cells of a column of numbers are bare, and need no look at what surrounds them.
_IS_LONE = re.compile(LONE).fullmatch
_IS_PLAIN = re.compile(PLAIN).fullmatch


def _is_money_sign(token: str) -> bool:
    return token == "$" or sure_sign(token) is not None


def _prepare_number(text: str) -> str:
    if _RAISED_PAIR.search(text) and any(map(_is_money_sign, TOKEN.findall(text))):
        raise doubt('has raised digits that may be cents; use type = "money"')
    if _COORDINATE.search(text):
        raise doubt("has a compass point that may stand for a minus; narrow it with regex")
    if match := _SCIENTIFIC.fullmatch(text):
        number = as_number(Decimal(f"{match[1]}e{match[2]}".replace(",", ".").replace("−", "-")))
        return format(number, "f").replace(".", POINT)
    return text


def _locate_number(gaps: tuple[str, ...], speech: Speech, whole: bool) -> tuple[Amount, ...]:
    figures = gather(gaps, speech, sure_sign, money=False)
    if len(figures.terms) > 1:
        raise several_numbers()
    (terms,), (before, after) = figures
    negative = False
    if currency := currency_before(before, speech, by_name=False):
        negative, before = currency.negative, currency.rest
    else:
        check_not_code(before)
    around = read_surroundings(
        before, after, speech, money=currency is not None, scaled=terms[-1].factor != 1
    )
    # A count in brackets is an aside, as in "Reviews (12)". Anything else may be an accountant's minus.
    if before.strip() == "(" and after.strip() == ")" and (currency or not whole):
        raise doubt("has brackets that may or may not mean a minus; narrow it with regex")
    usual = Usual.THOUSANDS if whole and terms[0].factor == 1 else Usual.UNKNOWN
    return (Amount(terms, negative or around.negative, usual, around.end),)


def _spell_number(text: str, speech: Speech) -> tuple[Decimal, Amount]:
    return spelled_number(text, speech, "a number"), Amount()


def _whole(number: Decimal, amount: Amount) -> int:
    if (whole := int(number)) != number:
        raise Refusal("is not a whole number")
    return whole


def number_amounts(settings: Settings) -> AmountReader:
    locate = partial(_locate_number, whole=False)
    return AmountReader(Grammar(locate, _spell_number, lambda number, _: number, _prepare_number), settings)


def integer_amounts(settings: Settings) -> AmountReader:
    locate = partial(_locate_number, whole=True)
    return AmountReader(Grammar(locate, _spell_number, _whole, _prepare_number), settings)


def _count_reader(amounts: AmountReader) -> Converter:
    """Also read "4.3 out of 5", where the field says that 5 is the most."""
    read, settings = amounts.converter(), amounts.settings
    if settings.out_of is None:
        return read

    def read_score(raw: Raw, context: Context) -> Any:
        parts = NUMERAL.split(as_amount_text(raw)) if isinstance(raw, str) else []
        if len(parts) == 5:
            before, score, joint, top, after = parts
            is_of = partial(settings.speech(context.lang).find, "of")
            # The score's unit may come first: "4 stars out of 5".
            of = joint.strip() == "/" or (last_phrase(joint, is_of) and len(words_in(joint)) < 4)
            if of and _IS_PLAIN(top) and Decimal(top.replace(",", ".")) == settings.out_of:
                return read(before + score + after, context)
        return read(raw, context)

    return read_score


def number_reader(settings: Settings) -> Converter:
    return _count_reader(number_amounts(settings))


def integer_reader(settings: Settings) -> Converter:
    read = _count_reader(integer_amounts(settings))
    thousands = Usual.THOUSANDS

    def read_integer(raw: Raw, context: Context) -> Any:
        try:
            if (
                type(raw) is str
                and _IS_LONE(raw)
                and not marks_decimals(raw[-4], thousands, settings, context)
            ):
                return int(raw[:-4] + raw[-3:])
        except Refusal as refusal:
            raise refusal.of(raw) from None
        return read(raw, context)

    return read_integer


def _area_size(phrase: str, speech: Speech) -> Decimal | None:
    wanted = key(phrase)
    # One letter is a unit only in its own language: "6 a" is 600 m² in Lithuanian.
    size: Decimal | None = speech.own["area"].get(wanted) if speech.own else None
    if size is None and (len(wanted) > 1 or not wanted.isascii()):
        size = speech.find("area", phrase)
    return size


def _area_unit(gap: str, speech: Speech) -> Found[Decimal] | None:
    gap = gap.lstrip("*")  # a footnote mark
    found = first_phrase(gap, partial(_area_size, speech=speech))
    if speech.locale and words_in(found.rest if found else gap):
        units = cldr.area_units(speech.locale)
        local = first_phrase(gap, lambda phrase: units.get(key(phrase)))
        if local and (not found or len(local.written) > len(found.written)):
            return local
    return found


def _locate_area(gaps: tuple[str, ...], speech: Speech) -> tuple[Amount, ...]:
    figures = gather(gaps, speech, partial(_area_size, speech=speech), money=False)
    units = [_area_unit(gap, speech) for gap in figures.gaps[1:]]
    index = _pick_area(units, figures.gaps, speech)
    before, after = figures.gaps[index], figures.gaps[index + 1]
    if currency_before(before, speech, by_name=False):
        raise Refusal("is a price, not an area")
    if unit := units[index]:
        size, after = unit.value, unit.rest
    elif after.strip(" .,*)"):
        raise Refusal("has no unit of area")
    else:
        # The unit may stand in the label: "Plotas, a: 6".
        label = last_phrase(before.rstrip(" :)]"), partial(_area_size, speech=speech))
        size = label.value if label else Decimal(1)
        before = label.rest if label else before
        if not label and not holds_only(
            before, speech.finder("area_labels", "starts", "at_least", "at_most")
        ):
            raise Refusal("has no unit of area, nor a label that says it is one")
    check_not_code(before)
    around = read_surroundings(before, after, speech, money=False, last=index + 1 == len(units))
    terms = figures.terms[index]
    # Nobody measures to a thousandth of a square foot.
    usual = Usual.THOUSANDS if size == _SQUARE_FOOT and terms[0].factor == 1 else Usual.UNKNOWN
    if size != 1:
        terms = tuple(term._replace(factor=EXACT.multiply(term.factor, size), below=None) for term in terms)
    return (Amount(terms, around.negative, usual, around.end),)


def _pick_area(units: list[Found[Decimal] | None], gaps: list[str], speech: Speech) -> int:
    """Which of the numbers is the area. The others must plainly be something else."""
    if len(units) == 1:
        return 0
    measured = [(index, unit) for index, unit in enumerate(units) if unit]
    if len(measured) == 2 == len(units):
        (_, first), (_, second) = measured
        # "50 m² (538 sq ft)" says the same thing twice.
        if first.rest.strip() == "(" and (first.value == _SQUARE_FOOT) != (second.value == _SQUARE_FOOT):
            return 0
    if len(measured) != 1:
        raise several_numbers()
    is_other_thing = speech.finder("rooms", "floor")
    for index, gap in enumerate(gaps[1:]):
        if not units[index] and not first_phrase(gap.lstrip(DASHES), is_other_thing):
            raise several_numbers()
    return measured[0][0]


def _spell_area(text: str, speech: Speech) -> tuple[Decimal, Amount]:
    if not (unit := last_phrase(text, partial(_area_size, speech=speech))):
        raise Refusal("is not an area")
    return EXACT.multiply(spelled_number(unit.rest, speech, "an area"), unit.value), Amount()


def _not_negative(area: Decimal, amount: Amount) -> Decimal:
    if area < 0:
        raise Refusal("is a negative area", Reason.OUT_OF_RANGE)
    return area


def area_amounts(settings: Settings) -> AmountReader:
    return AmountReader(Grammar(_locate_area, _spell_area, _not_negative), settings)


def area_reader(settings: Settings) -> Converter:
    amounts = area_amounts(settings)
    return amounts.converter()
