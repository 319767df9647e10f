"""Reads ranges of numbers, prices and measures: "$10 - $20", "1-2 mln €", "from 45 m²", "10+".

The text is cut at a dash or a word for "to". What is written once is lent to the other end: the unit and
scale to the first, the currency sign to the second. Each end is then read as one amount.
"""

import re
from collections.abc import Iterator
from typing import Any

from siftwell.values.amounts import AmountReader, as_amount_text
from siftwell.values.areas import area_amounts
from siftwell.values.context import Context, Converter, Raw
from siftwell.values.currencies import currency_after, currency_before
from siftwell.values.durations import duration_amounts, duration_reader, is_one_duration
from siftwell.values.lexicon import BREAK, Phrase, phrases_in, range_words
from siftwell.values.money import Money, Rate
from siftwell.values.numbers import integer_amounts, number_amounts
from siftwell.values.numerals import split_numerals
from siftwell.values.page_languages import Languages
from siftwell.values.phrases import ANY_DASH, key, words_in
from siftwell.values.prices import money_amounts
from siftwell.values.quantities import quantity_amounts
from siftwell.values.ranges import End, Range, range_of_one
from siftwell.values.rates import of_one_rate
from siftwell.values.refusals import Refusal, ambiguous, quoting_refusals, remembering
from siftwell.values.settings import Settings
from siftwell.values.units import unit_named

_DASH = re.compile(rf"(?<![.,:/])(?:--(?= )|[{ANY_DASH}~〜…]|\.\.\.?)|(?<=\w\.)[{ANY_DASH}]")
_OF_AN_AMOUNT = frozenset(
    ["scales", "per", "rates", "area", "taxes", "minus", "at_least", "at_most", "starts"]
)
_LONGEST_JOINT = 60
_MOST_NUMERALS = 6


def _cuts(lead: str, gap: str, langs: Languages) -> Iterator[tuple[str, str]]:
    """Each way to cut the gap between two numbers at a dash or a "to": the text left and right of the cut."""
    words = range_words(phrases_in(lead, langs, after=False), phrases_in(gap, langs, after=False))
    for start, end in (*(dash.span() for dash in _DASH.finditer(gap)), *words):
        yield gap[:start], gap[end:]


def _names_another_thing(phrase: Phrase, shared: set[str], langs: Languages) -> bool:
    """Whether a phrase between two numbers shows that they are not the two ends of one range."""
    if phrase.roles is BREAK:
        return phrase.written in ";:|("
    is_of_an_amount = (
        phrase.roles & _OF_AN_AMOUNT or len(phrase.written) == 1 or unit_named(phrase.written, langs)
    )
    return not (is_of_an_amount or {key(word) for word in words_in(phrase.written)} <= shared)


def _lent(lead: str, gap: str, tail: str, langs: Languages) -> tuple[str, str] | None:
    """The text after the first number and before the second, each completed with what the other end has.

    `lead` precedes the first number and `tail` follows the second. None if the gap joins no range.
    """
    if len(gap) > _LONGEST_JOINT:
        return None
    for left, right in _cuts(lead, gap, langs):
        shared = {key(word) for word in words_in(f"{lead} {tail}")}
        sign, closing = currency_before(right, langs), currency_after(left, langs)
        own = f"{closing.rest if closing else left} {sign.rest if sign else right}"
        # In "2 rooms - 500 €" and "Was $20 - Now $25" the two numbers are different things.
        if any(_names_another_thing(one, shared, langs) for one in phrases_in(own, langs, after=True)):
            continue
        if not sign and (opening := currency_before(lead, langs)) and not left.strip():
            right = lead[len(opening.rest) :].rstrip("-−+") + right.strip()
        return left if left.strip() else tail, right
    return None


def _number(value: Any) -> Any:
    return value.amount if isinstance(value, Money | Rate) else value


def _matched(low: Any, high: Any) -> tuple[Any, Any]:
    """Give both prices of a range the currency and the rate that either of them names."""
    if not isinstance(low, Money | Rate):
        return low, high
    currencies = {low.currency, high.currency} - {None}
    if any(str(one).endswith("D") for one in currencies):
        currencies.discard("$")  # "$10 - $20 CAD"
    rates = {getattr(end, "per", None) for end in (low, high)} - {None}
    if len(currencies) > 1 or len(rates) > 1:
        raise ambiguous("has ends in different currencies or at different rates")
    currency = next(iter(currencies), None)
    if Rate in (type(low), type(high)):
        per = next(iter(rates), None)
        return Rate(low.amount, currency, per), Rate(high.amount, currency, per)
    return Money(low.amount, currency), Money(high.amount, currency)


def _range_reader(amounts: AmountReader) -> Converter:
    finish, settings = amounts.grammar.finish, amounts.settings
    lent = remembering(lambda lang, *gaps: _lent(gaps[0], gaps[1], gaps[2], settings.languages(lang)))

    def read_two(parts: list[str], context: Context) -> Range[Any] | None:
        refusal = None
        for at in range(2, len(parts) - 1, 2):
            texts = lent(context.lang, parts[0], parts[at], parts[at + 2])
            if not texts or isinstance(texts, Refusal):
                continue
            try:
                first = amounts.measure("".join(parts[:at]) + texts[0], context)
                second = amounts.measure(texts[1] + "".join(parts[at + 1 :]), context)
                low, high = _matched(finish(*first), finish(*second))
                if _number(low) > _number(high):
                    raise ambiguous("has a first end above its second, so it is no range")
            except Refusal as error:
                refusal = refusal or error
                continue
            return Range(low, None if second[1].end is End.LOW else high)  # "$50k - $70k+" has no top
        if refusal and len(parts) == 5 and "%" not in parts[4]:
            raise refusal
        return None

    def read_range(raw: Raw, context: Context) -> Range[Any]:
        parts = split_numerals(amounts.grammar.prepare(as_amount_text(raw))) if isinstance(raw, str) else []
        if 3 < len(parts) <= 2 * _MOST_NUMERALS + 1 and (both := read_two(parts, context)):
            return both
        number, amount = amounts.measure(raw, context)
        return range_of_one(finish(number, amount), amount.end)

    return quoting_refusals(read_range)


def integer_range_reader(settings: Settings) -> Converter:
    return _range_reader(integer_amounts(settings))


def number_range_reader(settings: Settings) -> Converter:
    return _range_reader(number_amounts(settings))


def area_range_reader(settings: Settings) -> Converter:
    return _range_reader(area_amounts(settings))


def quantity_range_reader(settings: Settings) -> Converter:
    return _range_reader(quantity_amounts(settings))


def money_range_reader(settings: Settings) -> Converter:
    return of_one_rate(_range_reader(money_amounts(settings)), settings)


def duration_range_reader(settings: Settings) -> Converter:
    read_one, read_ends = duration_reader(settings), _range_reader(duration_amounts(settings))

    def read(raw: Raw, context: Context) -> object:
        if isinstance(raw, str) and is_one_duration(raw):
            return Range(*[read_one(raw, context)] * 2)
        return read_ends(raw, context)

    return read
