"""The one number reader under integer, number, money, area, quantity and duration.

A text is cut into numerals and the gaps around them. The gaps alone say which numeral is meant, and with
what sign, scale and unit. They repeat down a column while the digits change, so that work is remembered.
"""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple, TypeVar

from siftwell.values.context import Context, Converter, Raw
from siftwell.values.folding import raise_squares
from siftwell.values.machine import POINT, MachineText
from siftwell.values.numerals import (
    EXACT,
    LONE,
    SUPERSCRIPTS,
    VULGAR,
    Usual,
    read_numeral,
    split_numerals,
)
from siftwell.values.page_languages import Languages
from siftwell.values.phrases import first_phrase, words_in
from siftwell.values.ranges import End
from siftwell.values.refusals import Refusal, ambiguous, as_number, as_phrase, remembering
from siftwell.values.scales import Term
from siftwell.values.settings import Settings
from siftwell.values.shortcuts import PLAIN, by_shape, price_shortcut
from siftwell.values.spelled import read_spelled
from siftwell.values.surroundings import several_numbers
from siftwell.values.words import Words

T = TypeVar("T")

# One numeral, and nothing around it that tidying would change.
_GAP = rf"[^\d\[{SUPERSCRIPTS}{VULGAR}\u061c\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe0e-\uffef]{{0,40}}+"
_SIMPLE = re.compile(
    rf"""({_GAP}) (?<![.,٫])
         (?: ({PLAIN})
           | ([0-9]{{1,30}}+ (?:[.,'\ \xa0\u202f][0-9]{{1,30}}){{1,9}}) )
         ({_GAP} (?:(?<=[mм])[2²]{_GAP})?)""",
    re.VERBOSE,
)
_LINE_BREAK = re.compile(r"(?<=\d)[^\S\n\r\t\v\f\x85\u2028\u2029]*+\s\s*+(?=\d)")
_MACHINE_NUMERAL = re.compile(rf"([^\d$¢-¥₠-₿]*)({LONE})([^\d$¢-¥₠-₿]*)")
_MAY_PART = re.compile("[0-9]{1,3} [1-9]")
_LONGEST_LABEL = 120
_MOST_NUMERALS = 12
_ASIDE = re.compile(r"\([^()]*\)?")
_SPACES = re.compile(r"\s+")
CENT = Decimal("0.01")


class Amount(NamedTuple):
    """Where in the text an amount stands, and what its surroundings say of it."""

    terms: tuple[Term, ...] = ()
    negative: bool = False
    usual: Usual = Usual.UNKNOWN
    end: End | None = None
    currency: str | None = None
    unit: str | None = None  # a quantity's unit, or what a price is for, such as "month"
    count_at: int | None = None  # the numeral that counts a rate's units, as in "/100 g"
    needs_cents: bool = False  # the number counts as a price only if it has two decimals
    follows_name: bool = False  # in "iPhone 15 799 €" the name may take the first digits


class Grammar(NamedTuple):
    """The steps in which the numeric types differ from one another."""

    # Finds the amount, by the gaps alone. If it finds several, their values must turn out equal.
    locate: Callable[[tuple[str, ...], Languages], tuple[Amount, ...]]
    # Reads a text with no digits, such as "twelve" or "free".
    spell: Callable[[str, Languages], tuple[Decimal, Amount]]
    # Makes the type's value from the number.
    finish: Callable[[Decimal, Amount], Any]
    # Rewrites the text before it is cut.
    prepare: Callable[[str], str] = str


_BARE = Amount()


def as_amount_text(raw: str) -> str:
    """Tidy text, in which a line break between digits still parts them."""
    return as_phrase(raw if raw.isprintable() else _LINE_BREAK.sub(" | ", raw))


class AmountReader:
    """Reads the numbers of one field, by its type's Grammar."""

    def __init__(self, grammar: Grammar, settings: Settings) -> None:
        self.grammar = grammar
        self.settings = settings
        self._locate = remembering(self._locate_anew)
        self._spell = remembering(lambda lang, text: grammar.spell(text, settings.languages(lang)))

    def _locate_anew(self, lang: str | None, *gaps: str) -> tuple[Amount, ...]:
        tidy_gaps = tuple(_SPACES.sub(" ", raise_squares(gap)) for gap in gaps)
        return self.grammar.locate(tidy_gaps, self.settings.languages(lang))

    def measure(self, raw: Raw, context: Context) -> tuple[Decimal, Amount]:
        """The number in a text, and what its surroundings say of it, such as that it is a limit."""
        if not isinstance(raw, str):
            return as_number(raw), _BARE
        is_for_machines = type(raw) is MachineText and not self.settings.decimal
        if is_for_machines and (match := _MACHINE_NUMERAL.fullmatch(raw)):
            value, amount = self.measure(match[1] + match[2].replace(".", POINT) + match[3], context)
            if "," in match[2] and value.as_tuple().exponent == -3:
                mend = 'set decimal = ","'
                raise ambiguous(f"is written for machines, but has a decimal comma by its locale; {mend}")
            return value, amount
        parts = split_numerals(self.grammar.prepare(as_amount_text(raw)))
        numerals = parts[1::2]
        if len(numerals) > _MOST_NUMERALS:
            raise several_numbers()
        if not numerals:
            return _unless_refused(self._spell(context.lang, parts[0]))
        found = _unless_refused(self._locate(context.lang, *parts[::2]))
        amount = found[0]
        value = _evaluate(amount, numerals, self.settings, context)
        for other in found[1:]:
            if _evaluate(other, numerals, self.settings, context) != value:
                raise ambiguous("holds more than one amount; pick one with regex or a narrower selector")
        if amount.count_at is not None and numerals[amount.count_at] != "1":
            amount = amount._replace(unit=f"{numerals[amount.count_at]}{amount.unit}")
        return value, amount

    def finish_single(self, value: Decimal, amount: Amount) -> Any:
        """The type's value for a field that is no range, and so refuses a limit such as "up to 5"."""
        if amount.end and amount.end is not End.START:
            raise ambiguous("gives a limit, not the amount; set range = true, or narrow it with regex")
        return self.grammar.finish(value, amount)

    def read(self, raw: Raw, context: Context) -> Any:
        try:
            return self.finish_single(*self.measure(raw, context))
        except Refusal as refusal:
            raise refusal.of(raw) from None

    def shortcut(self, text: str, lang: str | None, *, as_money: bool = False) -> Converter | None:
        """A reader for texts of this shape, if it has one numeral that the gaps leave as it is."""
        if not (match := _SIMPLE.fullmatch(text)):
            return None
        before, plain, _, after = match.groups()
        try:
            if self.grammar.prepare(text) != text:
                return None
        except Refusal:
            return None
        found = self._locate(lang, before, after)
        if isinstance(found, Refusal) or (amount := found[0]).end not in (None, End.START):
            return None
        if amount.negative or amount.needs_cents or amount.follows_name or amount.terms != (Term(0),):
            return None
        span, is_squared = slice(*match.span(2 if plain else 3)), "2" in after
        if as_money and (amount.unit or is_squared):
            return None
        settings, finish = self.settings, self.grammar.finish
        if as_money and (
            price := price_shortcut(text, span, amount.currency, settings, self.read, amount.usual)
        ):
            return price

        def read(raw: Any, context: Context) -> Any:
            if is_squared and "2" not in raw[span.stop :]:  # "m3" has the shape of "m2"
                return self.read(raw, context)
            try:
                if plain:
                    return finish(Decimal(raw[span].replace(",", ".")), amount)
                numeral = " ".join(raw[span].split())
                return finish(read_numeral(numeral, amount.usual, settings, context), amount)
            except Refusal as refusal:
                raise refusal.of(raw) from None

        return read

    def converter(self) -> Converter:
        return by_shape(self.read, self.shortcut)


def _unless_refused(result: T | Refusal) -> T:
    if isinstance(result, Refusal):
        raise Refusal(result.why, result.reason)  # a copy, so that the remembered one gathers no traceback
    return result


def _evaluate(amount: Amount, numerals: list[str], settings: Settings, context: Context) -> Decimal:
    """Add up an amount's terms, now that its digits are at hand, and make the checks that depend on them."""
    if amount.follows_name and _MAY_PART.match(numerals[amount.terms[0].position]):
        raise ambiguous("has a word before it that may take its first digits; narrow it with regex")
    value = Decimal(0)
    for position, factor, below, least_digits in amount.terms:
        part = EXACT.multiply(read_numeral(numerals[position], amount.usual, settings, context), factor)
        if below and part >= below and position == amount.terms[0].position:
            raise ambiguous('has a "K" that after so large a number may be a unit; narrow it with regex')
        if (below and part >= below) or len(numerals[position]) < least_digits:
            raise ambiguous("has parts that do not add up to one amount; narrow it with regex")
        value = EXACT.add(value, part)
    if amount.terms[-1].factor not in (1, CENT):
        value = without_end_zeros(value)  # the decimals of "1,50 mln" say nothing about those of 1,500,000
    if amount.needs_cents and value.as_tuple().exponent != -2:
        raise Refusal("has a number, but no currency or other sign that it is a price")
    return value.copy_negate() if amount.negative and value else value


def without_end_zeros(value: Decimal) -> Decimal:
    return as_number(Decimal(int(value)) if value == int(value) else value.normalize(EXACT))


def spelled_number(text: str, langs: Languages, what: str) -> Decimal:
    """The number that a text spells in the recipe's or the page's language, or in English."""

    def read(words: Words) -> Decimal:
        # Other languages' number words are ordinary words here: "du", "to", "once".
        if words in langs.near and (number := read_spelled(text, words)) is not None:
            return number
        raise Refusal(f"is not {what}")

    return langs.read(read)


def holds_only(text: str, is_known: Callable[[str], object]) -> bool:
    """Whether every word of a label is known, leaving aside what stands in brackets."""
    text = _ASIDE.sub(" ", text)
    if len(text) > _LONGEST_LABEL:
        return False
    while words := words_in(text):
        if not (found := first_phrase(text[text.index(words[0]) :], is_known)):
            return False
        text = found.rest
    return True
