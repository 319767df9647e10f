"""The one number reader under integer, number, money and area.

A text is cut into numerals and the gaps around them. The gaps alone say which numeral is meant, and with
what sign, scale and unit. They repeat down a column while the digits change, so that work is remembered.
"""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from siftwell.values import cldr
from siftwell.values.context import Context, Raw
from siftwell.values.folding import raise_squares
from siftwell.values.locales import language_of
from siftwell.values.machine import MachineText
from siftwell.values.money import Money
from siftwell.values.numerals import (
    EXACT,
    LONE,
    PLAIN,
    POINT,
    SUPERSCRIPTS,
    VULGAR,
    Usual,
    read_lone,
    read_numeral,
    split_numerals,
)
from siftwell.values.phrases import ANY_DASH, Found, first_phrase, key, last_phrase, words_in
from siftwell.values.refusals import MAX_DIGITS, Refusal, as_number, as_phrase, doubt, remembering
from siftwell.values.settings import Settings, Speech
from siftwell.values.spelled import read_spelled
from siftwell.values.words import Words, built_in_languages

# One numeral, and nothing around it that tidying would change.
_GAP = rf"[^\d\[{SUPERSCRIPTS}{VULGAR}\u061c\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe0e-\uffef]{{0,40}}+"
_SIMPLE = re.compile(
    rf"""({_GAP}) (?<![.,٫])
         (?: ({PLAIN})
           | ({LONE})
           | ([0-9]{{1,30}}+ (?:[.,'\ \xa0\u202f][0-9]{{1,30}}){{1,9}}) )
         ({_GAP} (?:(?<=[mм])[2²]{_GAP})?)""",
    re.VERBOSE,
)
_LONGEST_LABEL = 120
_MOST_NUMERALS = 12
_SIGN = re.compile(rf"[{ANY_DASH}]\s*$")
_OPEN_END = re.compile(rf"\+(?![^\W\d])|\s?\+\s*$|\s*[{ANY_DASH}~…]+\s*$|\s*\.\.\.?\s*$")
_ASIDE = re.compile(r"\([^()]*\)?")
_LETTER_SCALES = {"k": 10**3, "K": 10**3, "M": 10**6, "B": 10**9, "Cr": 10**7}
_MONEY_LETTER_SCALES = {"m": 10**6, "MM": 10**6, "b": 10**9, "T": 10**12, "cr": 10**7} | _LETTER_SCALES
# "к" also stands for rooms and kopecks, and "М" for metres.
_CYRILLIC_SCALE = re.compile(r"(?:[кК]| ?М)(?![\w²³/])")
_ROUBLES_OR_SIGN = re.compile(r" ?(?:[₽$€₴₸]|руб|грн|р\b)")
_MACHINE_POINT = re.compile(r"(?<=[0-9])(?<![.,][0-9]{3})\.(?=[0-9]{3}(?![0-9.,]))")
_SPACES = re.compile(r"\s+")
CENT = Decimal("0.01")


class Term(NamedTuple):
    """One numeral of an amount. 1億2000万 has two, and so has "12 руб. 50 коп."."""

    position: int
    factor: Decimal = Decimal(1)
    below: Decimal | None = None  # a later term is smaller than one unit of the term before


class Amount(NamedTuple):
    """Where in the text an amount stands, and what its surroundings say of it."""

    terms: tuple[Term, ...]
    negative: bool = False
    usual: Usual = Usual.UNKNOWN
    currency: str | None = None
    needs_cents: bool = False  # nothing but two decimals would show that it is a price


class Figures(NamedTuple):
    """The numbers of a text with their scale words taken in. Number i stands between gaps i and i + 1."""

    terms: list[tuple[Term, ...]]
    gaps: list[str]


class Grammar(NamedTuple):
    """What one type makes of a text."""

    # From the gaps to the amount. Where there are several, they must turn out equal.
    locate: Callable[[tuple[str, ...], Speech], tuple[Amount, ...]]
    # For a text with no digits: its value and currency.
    spell: Callable[[str, Speech], Money]
    prepare: Callable[[str], str] = str


def amount_reader(grammar: Grammar, settings: Settings) -> Callable[[Raw, Context], Money]:
    """Build a reader of amounts. For types other than money the currency is None."""

    @remembering
    def locate(lang: str | None, *gaps: str) -> tuple[Amount, ...]:
        return grammar.locate(
            tuple(_SPACES.sub(" ", raise_squares(gap)) for gap in gaps), settings.speech(lang)
        )

    @remembering
    def spell(lang: str | None, text: str) -> Money:
        return grammar.spell(text, settings.speech(lang))

    @lru_cache(maxsize=2048)
    def as_written(lang: str | None, before: str, after: str) -> Amount | None:
        """The amount between these gaps, if they leave its numeral as it stands."""
        amounts = locate(lang, before, after)
        if isinstance(amounts, Refusal) or amounts[0].negative or amounts[0].needs_cents:
            return None
        return amounts[0] if amounts[0].terms == (Term(0),) else None

    def read_in_full(raw: str, context: Context) -> Money:
        parts = split_numerals(grammar.prepare(as_phrase(raw)))
        numerals = parts[1::2]
        if len(numerals) > _MOST_NUMERALS:
            raise several_numbers()
        found = locate(context.lang, *parts[::2]) if numerals else spell(context.lang, parts[0])
        if isinstance(found, Refusal):
            raise found.of(raw)
        if isinstance(found, Money):
            return found
        values = [_evaluate(amount, numerals, settings, context) for amount in found]
        if values.count(values[0]) < len(values):
            raise doubt("holds more than one amount; pick one with regex or a narrower selector")
        return Money(values[0], found[0].currency)

    simple, new = _SIMPLE.fullmatch, tuple.__new__

    def read(raw: Raw, context: Context) -> Money:
        if not isinstance(raw, str):
            return Money(as_number(raw), None)
        try:
            if type(raw) is MachineText and not settings.decimal:
                return read_in_full(_MACHINE_POINT.sub(POINT, raw), context)
            if match := simple(raw):
                before, plain, lone, grouped, after = match.groups()
                if amount := as_written(context.lang, before, after):
                    if plain:
                        value = Decimal(plain.replace(",", "."))
                    elif lone:
                        value = read_lone(lone, amount.usual, settings, context)
                    else:
                        value = read_numeral(grouped, amount.usual, settings, context)
                    return new(Money, (value, amount.currency))  # a third of the cost of Money(...)
            return read_in_full(raw, context)
        except Refusal as refusal:
            raise refusal.of(raw) from None

    return read


def _evaluate(amount: Amount, numerals: list[str], settings: Settings, context: Context) -> Decimal:
    value = Decimal(0)
    for position, factor, below in amount.terms:
        part = EXACT.multiply(read_numeral(numerals[position], amount.usual, settings, context), factor)
        # In speech 1万5 is 15,000, so a lone last digit is not added as it stands.
        if below and (part >= below or (factor == 1 and len(numerals[position]) == 1)):
            raise doubt("has parts that do not add up to one amount")
        value = EXACT.add(value, part)
    factor = amount.terms[-1].factor
    if factor not in (1, CENT):
        # The decimals of "1,50 mln" say nothing about those of 1,500,000.
        value = as_number(Decimal(int(value)) if value == int(value) else value.normalize(EXACT))
    if amount.needs_cents and value.as_tuple().exponent != -2:
        raise Refusal("has a number, but no currency or other sign that it is a price")
    return value.copy_negate() if amount.negative and value else value


def several_numbers() -> Refusal:
    return doubt("is a range or holds several numbers; pick one with regex")


def spelled_number(text: str, speech: Speech, what: str) -> Decimal:
    """The number that a text spells in the recipe's or the page's language, or in English."""

    def read(words: Words) -> Decimal:
        # Other languages' number words are ordinary words here: "du", "to", "once".
        if words in (speech.own, speech.english) and (number := read_spelled(text, words)) is not None:
            return number
        raise Refusal(f"is not {what}")

    return speech.read(read)


def gather(gaps: tuple[str, ...], speech: Speech, is_unit: Callable[[str], object], money: bool) -> Figures:
    """Take the scale words into their numbers. `is_unit` knows the words that are never one."""
    figures = Figures([], [gaps[0]])
    for position, gap in enumerate(gaps[1:]):
        factor, written = 1, ""
        if leading := _scale_before(figures.gaps[-1], speech):
            factor, figures.gaps[-1] = leading.value, leading.rest
        while scale := _scale_after(gap, speech, is_unit, money, letters=not written):
            factor, written, gap = factor * scale.value, scale.written, scale.rest
            if factor > 10**MAX_DIGITS:
                raise several_numbers()
        term = Term(position, Decimal(factor))
        previous = figures.terms[-1][-1] if figures.terms else None
        # "1 mln 200 tys." and 1万2000 are one number each.
        if (
            previous
            and not figures.gaps[-1].strip()
            and previous.factor > factor
            and _joins(gaps[position], factor)
        ):
            figures.terms[-1] += (term._replace(below=previous.factor),)
            figures.gaps[-1] = gap
        else:
            figures.terms.append((term,))
            figures.gaps.append(gap)
    return figures


def _joins(scale_word: str, next_factor: int) -> bool:
    word = scale_word.strip()
    return word[:1] >= "\u2e80" or (len(word) > 1 and next_factor > 1)


def _scale_before(gap: str, speech: Speech) -> Found[int] | None:
    if (
        not any(map(str.isalpha, gap))
        or not speech.locale
        or language_of(speech.locale) in built_in_languages()
    ):
        return None
    before = cldr.scale_words(speech.locale)[0]
    return last_phrase(gap, lambda phrase: before.get(key(phrase)) or None) if before else None


def _scale_after(
    gap: str, speech: Speech, is_unit: Callable[[str], object], money: bool, letters: bool
) -> Found[int] | None:
    gap = gap.lstrip("*")  # a footnote mark
    if not gap.lstrip()[:1].isalpha() or is_unit(gap.strip()):
        return None
    if letters and (cyrillic := _CYRILLIC_SCALE.match(gap)):
        if money and _ROUBLES_OR_SIGN.match(gap, cyrillic.end()):
            return Found(10**6 if "М" in cyrillic[0] else 10**3, cyrillic[0], gap[cyrillic.end() :])
        if not money:
            raise _unit_or_scale(cyrillic[0].strip())

    def size(phrase: str) -> int | None:
        if is_unit(phrase):
            return 1
        if len(key(phrase)) == 1 and phrase.isascii():
            return _letter_scale(phrase, speech, money, glued=not gap[0].isspace()) if letters else None
        return _scale_word(phrase, speech, money)

    found = first_phrase(gap, size)
    # "5 M²" is a unit, and "4 K-pop bands" a word.
    if not found or found.value == 1 or re.match(r"[²³]|-[^\W\d]", found.rest):
        return None
    return found


def _locale_scale(phrase: str, speech: Speech) -> int | None:
    locale = speech.locale
    # A data file has its language's full words, so CLDR is asked only for a region's abbreviations.
    if not locale or (re.sub("_[A-Z0-9]+$", "", locale) in built_in_languages() and len(key(phrase)) > 3):
        return None
    size = cldr.scale_words(locale)[1].get(key(phrase))
    if size == 0:
        raise doubt(f'has "{phrase}", which stands for more than one size in this locale')
    return size


def _scale_word(phrase: str, speech: Speech, money: bool) -> int | None:
    if not money and key(phrase) in ("mm", "mi", "mg", "ml", "md") and phrase.islower():
        if _locale_scale(phrase, speech):
            raise _unit_or_scale(phrase)
        return None
    letter_scales = _MONEY_LETTER_SCALES if money else _LETTER_SCALES
    size = _locale_scale(phrase, speech) or speech.find("scales", phrase) or letter_scales.get(phrase)
    if not size and key(phrase) == "mil":
        raise doubt('has "mil", a thousand in Spanish but a million in English; set locale')
    return size or (1 if speech.find("units", phrase) else None)


def _letter_scale(letter: str, speech: Speech, money: bool, glued: bool) -> int | None:
    local = _locale_scale(letter, speech)
    if money:
        if letter == "T" and not local:
            # "250 T€" is German for thousands, and "$2T" English for trillions.
            local = speech.own["scales"].get("t") if speech.own else None
            if not local and not glued:
                raise doubt('has "T", a thousand in German but a trillion in English; set locale')
        return local or _MONEY_LETTER_SCALES.get(letter)
    if letter == "m" and not glued and (not local or speech.own is speech.english):
        return None
    if (
        letter in "mb"
        or (letter == "B" and not glued and local in (None, 10**9))
        or (local and letter in "tgl")
    ):
        raise _unit_or_scale(letter)
    return local or _LETTER_SCALES.get(letter)


def _unit_or_scale(word: str) -> Refusal:
    return doubt(f'has "{word}", which may be a unit or a scale word; narrow it with regex')


def is_negative(before: str, speech: Speech) -> bool:
    """Whether the text before an amount ends with a minus. A bound there is refused."""
    if not before.strip():
        return False
    if before.rstrip().endswith(("<", ">", "≤", "≥", "±", "<=", ">=", "+/-", "+-")):
        raise _bound()
    if sign := _SIGN.search(before):
        lead = before[: sign.start()]
        if lead[-1:].isalpha():
            raise Refusal("is a code or a name, not an amount")
        if (sign[0][0] == "−" or len(sign[0]) == 1) and not _SIGN.search(lead[-1:]):
            return True
        if lead.rstrip()[-1:].isalpha():
            return False  # "Price - 5"
        raise doubt("has a dash that may or may not be a minus; narrow it with regex")
    before = before.rstrip(": ")
    if not any(map(str.isalpha, before)):
        return False
    if last_phrase(before, speech.finder("bounds")):
        raise _bound()
    if (scale := last_phrase(before.rstrip("€$£)] "), speech.finder("scales"))) and _is_large(scale):
        raise doubt(f'has "{scale.written}" before its number, which may change its size')
    if (joint := last_phrase(before, speech.finder("ranges"))) and _is_number_word(
        words_in(joint.rest)[-1:], speech
    ):
        raise several_numbers()  # "one or 2"
    return last_phrase(before, speech.finder("minus")) is not None


def _is_large(scale: Found[int]) -> bool:
    return scale.value >= 1000 and len(scale.written) > 1


def _is_number_word(words: list[str], speech: Speech) -> bool:
    languages = filter(None, (speech.own, speech.english))
    return any(key(word) in language["cardinals"] for language in languages for word in words)


def check_ending(after: str, speech: Speech) -> None:
    """Refuse what is only one end of a range: "10+", "50 -", "5 or more"."""
    if not after.strip():
        return
    if _OPEN_END.match(after):
        raise _bound()
    if after.lstrip()[0].isalpha():
        bound = first_phrase(after, speech.finder("bounds"))
        # A lone word here begins something else: "€5 until Friday".
        if bound and (" " in bound.written or not bound.rest.strip(" .…")):
            raise _bound()
        joint = first_phrase(after, speech.finder("ranges", "of"))
        if joint and len(rest := words_in(joint.rest)) == 1 and _is_number_word(rest, speech):
            raise several_numbers()  # "2 to three"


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


def check_not_code(before: str) -> None:
    if re.search(r"(?:[A-WYZa-wyz]|[A-Za-z][Xx]|_)$", before):
        raise Refusal("is a code or a name, not an amount")


def _bound() -> Refusal:
    return doubt("gives a limit or a part, not the amount; narrow it with regex")
