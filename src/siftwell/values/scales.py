"""Joins numerals with their scale words into numbers: "1,5 mln", "3 hundred and 21", "1억 2천 5백만".

Each numeral is a term with a factor. A term joins the one before it where that has a scale word and
nothing else stands between them. A larger scale word then multiplies the smaller terms before it too, so
2천 5백만 is (2 × 1,000 + 5 × 100) × 10,000.
"""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

from siftwell.values import cldr
from siftwell.values.currencies import currency_after
from siftwell.values.lexicon import BREAK, phrases_in
from siftwell.values.page_languages import Languages
from siftwell.values.phrases import Found, first_phrase, is_unspaced, key, last_phrase
from siftwell.values.refusals import MAX_DIGITS, Refusal, ambiguous
from siftwell.values.surroundings import how_to_allow, several_numbers
from siftwell.values.words import cldr_words

_LETTER_SCALES = {"k": 10**3, "K": 10**3, "M": 10**6, "B": 10**9, "Cr": 10**7}
_MONEY_LETTER_SCALES = {"m": 10**6, "MM": 10**6, "b": 10**9, "T": 10**12, "cr": 10**7} | _LETTER_SCALES
# "к" also stands for rooms and kopecks, and "М" for metres.
_CYRILLIC_SCALE = re.compile(r"(?:[кК]| ?М)(?![\w²³/])")
_ROUBLES_OR_SIGN = re.compile(r" ?(?:[₽$€₴₸]|руб|грн|р\b)")
# A letter that goes on is part of something else: "k.k.", "B&W", "M/L", "K-pop", "M²".
_GOES_ON = re.compile(r"[²³]|[-.&'][^\W\d]|/[0-9X]*[A-Z]\b| (?:&|/|or|and) [A-Z]{1,3}\b")

_INITIALS = re.compile(r"[A-Za-z]\.[A-Za-z]\b")  # "M.N." is no "mn"

_AFTER_A_PRICE = frozenset(["price", "taxes", "per", "rates", "links", "ranges", "at_least", "at_most"])

IsUnit = Callable[[str], object]


class Term(NamedTuple):
    """One numeral of an amount. 1億2000万 has two, and so has "12 руб. 50 коп."."""

    position: int
    factor: Decimal = Decimal(1)
    below: Decimal | None = None  # a later term is smaller than one unit of the term before
    least_digits: int = 0  # in speech 1万5 is 15,000, so a lone last digit is not added as it stands


class Figures(NamedTuple):
    """The numbers of a text. Number i stands between gaps i and i + 1."""

    terms: list[tuple[Term, ...]]
    gaps: list[str]


def gather(gaps: tuple[str, ...], langs: Languages, is_unit: IsUnit, money: bool) -> Figures:
    """Group a text's numerals into numbers. `is_unit` knows the words that are units, and so no scales."""
    figures = Figures([], [gaps[0]])
    last_word = ""
    for position, gap in enumerate(gaps[1:]):
        scales: list[Found[int]] = []
        if leading := _scale_before(figures.gaps[-1], langs):
            scales.append(leading)
            figures.gaps[-1] = leading.rest
        while scale := scale_after(gap, langs, is_unit, money, letters=not scales):
            scales.append(scale)
            gap = scale.rest
            if len(scales) > 3 or scale.value > 10**MAX_DIGITS:
                raise several_numbers()
        first = scales[0].value if scales else 1
        factors: dict[int, Decimal] = {}
        if figures.terms and _joins(last_word, figures.gaps[-1], figures.terms[-1][-1].factor, first, langs):
            factors = {term.position: term.factor for term in figures.terms.pop()}
            figures.gaps.pop()
        factors[position] = Decimal(1)
        for scale in scales:
            for at in factors:
                if at == position or factors[at] < scale.value:
                    factors[at] *= scale.value
        limits = [None, *factors.values()]
        figures.terms.append(
            tuple(
                Term(at, factor, below, 2 if below and factor == 1 else 0)
                for (at, factor), below in zip(factors.items(), limits, strict=False)
            )
        )
        figures.gaps.append(gap)
        last_word = scales[-1].written if scales else ""
        # 2700K is a colour of light. Counts that large are written with the next scale.
        if last_word == "K" and not money:
            figures.terms[-1] = (figures.terms[-1][0]._replace(below=Decimal(10**6)), *figures.terms[-1][1:])
    return figures


def _joins(word: str, between: str, factor: Decimal, next_scale: int, langs: Languages) -> bool:
    """Whether a number goes on after its scale word, as "1 mln 200 tys." does."""
    if factor == 1 or not word or factor == next_scale:
        return False
    if is_unspaced(word):
        return between.strip() in ("", "零") and (next_scale < factor or factor < 10**4)
    if factor == 100:
        return not between.strip() or bool(langs.find_near("and", between))
    return not between.strip() and len(word) > 1 and 1 < next_scale < factor


def _scale_before(gap: str, langs: Languages) -> Found[int] | None:
    """A scale word that is written before its number, as in Swahili. CLDR says which languages do that."""
    if not any(map(str.isalpha, gap)) or not langs.locale or not langs.lacks_words:
        return None
    before = cldr.scale_words(langs.locale)[0]
    return last_phrase(gap, lambda phrase: before.get(key(phrase)) or None) if before else None


def scale_after(gap: str, langs: Languages, is_unit: IsUnit, money: bool, letters: bool) -> Found[int] | None:
    """The scale word at the start of the text after a number. With `letters`, one letter may be a scale."""
    gap = gap.lstrip("*")  # a footnote mark
    if not gap.lstrip()[:1].isalpha() or is_unit(gap.strip()):
        return None
    if letters and (cyrillic := _CYRILLIC_SCALE.match(gap)):
        if money and _ROUBLES_OR_SIGN.match(gap, cyrillic.end()):
            return Found(10**6 if "М" in cyrillic[0] else 10**3, cyrillic[0], gap[cyrillic.end() :])
        if not money:
            raise _unit_or_scale(cyrillic[0].strip())
    glued = not gap[0].isspace()

    def size(phrase: str) -> int | None:
        if is_unit(phrase):
            return 1
        if len(key(phrase)) == 1 and phrase.isascii():
            return _letter_scale(phrase, langs, money, glued) if letters else None
        return _scale_word(phrase, langs, money)

    found = first_phrase(gap, size)
    if not found or found.value == 1 or re.match(r"[²³]|-[^\W\d]", found.rest):
        return None
    if _INITIALS.match(found.written):
        return None
    if len(key(found.written)) == 1 and found.written.isascii():
        if _GOES_ON.match(gap.lstrip()[1:]):
            return None
        # "3M views" is three million, but "18K gold" and "$20 M size" are not thousands or millions.
        following = [one for one in phrases_in(found.rest[:40], langs, after=True) if one.roles is not BREAK]
        if money:
            is_scale = (
                glued
                or currency_after(found.rest, langs)
                or (following and following[0].roles & _AFTER_A_PRICE)
            )
        else:
            is_scale = found.rest.lstrip()[:1] in "(,|·•" or (
                following and following[0].roles - {"area_labels"}
            )
        if following and not is_scale and not _names_unit(found.rest, is_unit):
            raise ambiguous(
                f'has "{found.written}", which before "{following[0].written}" may or may not be a scale; '
                f"if it is one, {how_to_allow(following[0].written, langs)}"
            )
    return found


def _names_unit(text: str, is_unit: IsUnit) -> bool:
    return first_phrase(text, lambda phrase: is_unit(phrase) or None) is not None


def _locale_scale(phrase: str, langs: Languages) -> int | None:
    """The factor that CLDR gives a word or a letter in the page's locale."""
    wanted = key(phrase)
    if not langs.locale:
        return None
    # Babel is slow to load, so it is asked only about a letter, or a word that it is known to have.
    if len(wanted) > 1 and wanted not in cldr_words().get((langs.near[0].language, "scales"), ()):
        return None
    size = cldr.scale_words(langs.locale)[1].get(wanted)
    if size == 0:
        raise ambiguous(f'has "{phrase}", which stands for more than one size in this locale')
    return size


def _scale_word(phrase: str, langs: Languages, money: bool) -> int | None:
    """The factor of a scale word. It is 1 for a word that is known to be no scale, and None if unknown."""
    wanted = key(phrase)
    if not money and wanted in ("mm", "mi", "mg", "ml", "md") and phrase.islower():
        if _locale_scale(phrase, langs):
            raise _unit_or_scale(phrase)
        return None
    letter_scales = _MONEY_LETTER_SCALES if money else _LETTER_SCALES
    size = _locale_scale(phrase, langs) or langs.find_near("scales", phrase) or letter_scales.get(phrase)
    if size:
        return size
    # Keys have no spaces, but the Portuguese "mil e" is no English mile.
    languages = langs.near[:1] if " " in phrase else langs.near
    if any(wanted in words[section] for words in languages for section in ("units", "harmless")):
        return 1
    # "22 available)" starts no scale word of another language, and loading them all is slow.
    if (first := re.match(r"[A-Za-z]{4,}\b", phrase.lstrip())) and langs.find_near("harmless", first[0]):
        return None
    if wanted == "mil":
        raise ambiguous('has "mil", a thousand in Spanish but a million in English; set locale')
    # A short word of another language may be anything. It is left for the surroundings to refuse.
    size = langs.find("scales", phrase) if len(wanted) > 4 or not phrase.isascii() else None
    # So is a long-scale word, which may be a slip for an English one: "billon".
    return None if size and size >= 10**12 and wanted.isascii() else size


def _letter_scale(letter: str, langs: Languages, money: bool, glued: bool) -> int | None:
    """The factor of a letter such as "k" or "M". `glued` says that no space parts it from the digits."""
    local = _locale_scale(letter, langs)
    if money:
        # "250 T€" is German for thousands, and "$2T" English for trillions.
        local = local or (langs.find_near("scales", letter) if letter in "tT" else None)
        if letter == "T" and not local and not glued:
            raise ambiguous('has "T", a thousand in German but a trillion in English; set locale')
        return local or _MONEY_LETTER_SCALES.get(letter)
    if letter == "m" and not glued and (not local or langs.own is langs.english):
        return None
    if (
        letter in "mb"
        or (letter in "GT" and glued and not local)
        or (letter == "B" and not glued and local in (None, 10**9))
        or (local and letter in "tgl")
    ):
        raise _unit_or_scale(letter)
    return local or _LETTER_SCALES.get(letter)


def _unit_or_scale(word: str) -> Refusal:
    return ambiguous(f'has "{word}", which may be a unit or a scale word; narrow it with regex')
