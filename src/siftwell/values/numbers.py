"""The full readers of the types integer and number, for the texts that simple.py does not take."""

import re
from decimal import Decimal
from functools import partial
from typing import Any

from siftwell.values.amounts import Amount, AmountReader, Grammar, as_amount_text, spelled_number
from siftwell.values.context import Context, Converter, Raw
from siftwell.values.currencies import currency_after, currency_before, sure_sign
from siftwell.values.machine import POINT
from siftwell.values.numerals import LONE, NUMERAL, SUPERSCRIPTS, Usual, marks_decimals
from siftwell.values.page_languages import Languages
from siftwell.values.phrases import TOKEN, last_phrase, words_in
from siftwell.values.refusals import Refusal, ambiguous, as_number
from siftwell.values.scales import gather
from siftwell.values.settings import Settings
from siftwell.values.shortcuts import is_plain
from siftwell.values.surroundings import check_not_code, check_not_scaled, read_surroundings, several_numbers

_SCIENTIFIC = re.compile(r"([+\-−]?[0-9]{1,20}(?:[.,][0-9]+)?) ?(?:[eE]|[×x] ?10\^)([+\-−]?[0-9]{1,4})")
_RAISED_PAIR = re.compile(f"[{SUPERSCRIPTS}]{{2}}")
_COORDINATE = re.compile(r"[0-9][.,][0-9]{2,} ?[SW]$|^[SW] [0-9]+[.,][0-9]{2}")  # unlike 60 W or 2.5 W
_is_lone = re.compile(LONE).fullmatch


def _is_money_sign(token: str) -> bool:
    return token == "$" or sure_sign(token) is not None


def _prepare_number(text: str) -> str:
    """Write scientific notation out in digits, and refuse what only looks like a plain number."""
    if _RAISED_PAIR.search(text) and any(map(_is_money_sign, TOKEN.findall(text))):
        raise ambiguous('has raised digits that may be cents; use type = "money"')
    if _COORDINATE.search(text):
        raise ambiguous("has a compass point that may stand for a minus; narrow it with regex")
    if match := _SCIENTIFIC.fullmatch(text):
        number = as_number(Decimal(f"{match[1]}e{match[2]}".replace(",", ".").replace("−", "-")))
        return format(number, "f").replace(".", POINT)
    return text


def _locate_number(gaps: tuple[str, ...], langs: Languages, whole: bool) -> tuple[Amount, ...]:
    figures = gather(gaps, langs, sure_sign, money=False)
    if len(figures.terms) > 1:
        raise several_numbers()
    (terms,), (before, after) = figures
    negative = False
    if currency := currency_before(before, langs, by_name=False):
        negative, before = currency.negative, currency.rest
        check_not_scaled(before, after)
    else:
        check_not_code(before)
    around = read_surroundings(before, after, langs, money=currency is not None, scaled=terms[-1].factor != 1)
    # A count in brackets is an aside, as in "Reviews (12)". Anything else may be an accountant's minus.
    if before.strip() == "(" and after.strip() == ")" and (currency or not whole):
        raise ambiguous("has brackets that may or may not mean a minus; narrow it with regex")
    usual = Usual.THOUSANDS if whole and terms[0].factor == 1 else Usual.UNKNOWN
    # As for money: in "iPhone 15 799 €", the name may end in 15.
    follows_name = around.follows_name and not currency and bool(currency_after(after, langs, by_name=False))
    return (Amount(terms, negative or around.negative, usual, around.end, follows_name=follows_name),)


def _spell_number(text: str, langs: Languages) -> tuple[Decimal, Amount]:
    return spelled_number(text, langs, "a number"), Amount()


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
    """A converter that also reads a score such as "4.3 out of 5", where the field's `max` is 5."""
    read, settings = amounts.converter(), amounts.settings
    if settings.out_of is None:
        return read

    def read_score(raw: Raw, context: Context) -> Any:
        parts = NUMERAL.split(as_amount_text(raw)) if isinstance(raw, str) else []
        if len(parts) == 5:
            before, score, joint, top, after = parts
            is_of = partial(settings.languages(context.lang).find, "of")
            # The score's unit may come first: "4 stars out of 5".
            of = joint.strip() == "/" or (last_phrase(joint, is_of) and len(words_in(joint)) < 4)
            if of and is_plain(top) and Decimal(top.replace(",", ".")) == settings.out_of:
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
            # A bare "1,234" is common in a column of counts, and has no surroundings to look at.
            if (
                type(raw) is str
                and _is_lone(raw)
                and not marks_decimals(raw[-4], thousands, settings, context)
            ):
                return int(raw[:-4] + raw[-3:])
        except Refusal as refusal:
            raise refusal.of(raw) from None
        return read(raw, context)

    return read_integer
