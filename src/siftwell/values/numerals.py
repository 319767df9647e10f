"""Finds numerals such as "1.234,5" in a text, and decides which of their marks is the decimal one.

The shape usually tells. For "1.234" it does not, so the locale, the type and the field's other values on the
page each get a vote, and all votes must agree.
"""

import re
import unicodedata
from collections.abc import Iterator
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Decimal
from decimal import Context as Arithmetic
from enum import StrEnum
from fractions import Fraction
from functools import lru_cache

from siftwell.errors import Reason
from siftwell.values import cldr
from siftwell.values.context import Context
from siftwell.values.folding import raise_squares, tidy
from siftwell.values.machine import POINT
from siftwell.values.refusals import MAX_DIGITS, MAX_LENGTH, TOO_MANY_DIGITS, Refusal, ambiguous
from siftwell.values.settings import Settings

# Sums and products under this context are never rounded.
EXACT = Arithmetic(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
RAISED_DIGITS = re.compile(f"[{SUPERSCRIPTS}]+")
VULGAR = "¼-¾⅐-⅞"
_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
ROMAN = {"x" * (number // 10) + _ROMAN_UNITS[number % 10]: number for number in range(1, 40)}

# A leading mark is a decimal point in "$.75", but a full stop in "Rs.500".
NUMERAL = re.compile(rf"((?:[0-9]+|(?<![^\s$€£(+\-−:~])[.,{POINT}][0-9]+)(?:[.,' {POINT}][0-9]+)*)")
_OTHER_GROUP_MARK = re.compile("[٬،⹁](?=[0-9])(?<=[0-9].)")
LONE = r"[1-9][0-9]{0,2}[.,][0-9]{3}"  # a numeral whose one mark may part decimals or thousands
_SHOWS_NOTHING = re.compile(rf"[^\d.,]*+(?:{LONE}|[0-9]*+)[^\d.,]*+")
_SHAPE = re.compile(
    rf"""(?P<lone>{LONE})  # 1.234, where the mark may be either
       | (?: [1-9][0-9]{{0,2}} (?P<group>[.,'\ \xa0\u202f]) [0-9]{{3}}
             (?:(?P=group)[0-9]{{3}})* (?!(?P=group))
           | [1-9][0-9]? (?P<lakh>[,']) (?:[0-9]{{2}}(?P=lakh))+ [0-9]{{3}} (?!(?P=lakh))
           | [0-9]* )
         (?: (?P<point>[.,{POINT}]) [0-9]+ )?""",
    re.VERBOSE,
)
_OTHER_MARK = {".": ",", ",": "."}
_FRACTION = re.compile(
    rf"""(?<![0-9.,/]) (?: (?P<whole>[0-9]+(?:,[0-9]{{3}})*) [ -]? )??
         (?: (?P<vulgar>[{VULGAR}])
           | (?P<above>(?<![0-9])[0-9]{{1,2}}|[{SUPERSCRIPTS}]{{1,2}}) (?P<bar>[/⁄])
             (?P<below>[0-9]{{1,2}}|[₀-₉]{{1,2}}) (?![0-9/]|[.,][0-9]) )""",
    re.VERBOSE,
)
_HAS_FRACTION = re.compile(f"[{VULGAR}/⁄]")
HAS_SUPERSCRIPT = re.compile(f"[⁻{SUPERSCRIPTS}]")
_POWER_OF_TEN = re.compile(f"(?<![0-9.,])10[⁻{SUPERSCRIPTS}]")
_FOOTNOTE = re.compile(f"(?:(?<![^\\W\\d{SUPERSCRIPTS}])(?<![{SUPERSCRIPTS}])|(?<=²))[{SUPERSCRIPTS}]+[)⁾]?")


class Usual(StrEnum):
    """What a type usually means by the three digits after the only mark of a numeral, as in "1.234"."""

    UNKNOWN = "unknown"
    THOUSANDS = "thousands"  # it has fewer than three decimals
    THOUSANDTHS = "thousandths"  # a currency such as the dinar


def split_numerals(text: str) -> list[str]:
    """Cut tidy text into gap, numeral, gap, ..., gap."""
    text = raise_squares(text)
    if _HAS_FRACTION.search(text):
        text = _FRACTION.sub(_as_decimal, text)
    if HAS_SUPERSCRIPT.search(text):
        if _POWER_OF_TEN.search(text):
            raise ambiguous("has a raised digit that may be a power or a footnote; narrow it with regex")
        text = _FOOTNOTE.sub("*", text)
    if not text.isascii():
        text = _OTHER_GROUP_MARK.sub("'", text)
    return NUMERAL.split(text)


def _as_decimal(match: re.Match[str]) -> str:
    """Write a fraction such as "1 ½" in decimals. A pair of numbers that is no fraction is left as it is."""
    if match["vulgar"]:
        fraction = Fraction(unicodedata.numeric(match["vulgar"])).limit_denominator(10)
    else:
        above, below = (int(unicodedata.normalize("NFKC", match[part])) for part in ("above", "below"))
        # With a plain slash, only what a ruler shows: 4/5 is a rating and 4/9 a floor.
        on_a_ruler = above % 2 == 1 and below in (2, 4, 8, 16, 32, 64)
        if not 0 < above < below or (match["bar"] == "/" and not on_a_ruler):
            return match[0]
        fraction = Fraction(above, below)
    millionths = fraction * 10**6
    if millionths.denominator != 1:
        raise Refusal("has a fraction with no exact decimal value")
    return f"{match['whole'] or 0}{POINT}{f'{millionths.numerator:06}'.rstrip('0')}"


def read_numeral(numeral: str, usual: Usual, settings: Settings, context: Context) -> Decimal:
    if not (shape := _SHAPE.fullmatch(numeral)):
        raise Refusal("has digits grouped as no number is")
    lone, group, lakh, point = shape.groups()
    if lone:
        mark = numeral[-4]
        return Decimal(numeral.replace(mark, "." if marks_decimals(mark, usual, settings, context) else ""))
    if group or lakh:
        numeral = numeral.replace(group or lakh, "")
    if point:
        numeral = numeral.replace(point, ".")
    if len(numeral) > MAX_DIGITS and len(numeral.lstrip("0").replace(".", "")) > MAX_DIGITS:
        raise Refusal(TOO_MANY_DIGITS, Reason.OUT_OF_RANGE)
    return Decimal(numeral)


def marks_decimals(mark: str, usual: Usual, settings: Settings, context: Context) -> bool:
    """Whether the only mark of a numeral such as "1.234" is a decimal mark. Refuses if that is not known."""
    if settings.decimal:
        return mark == settings.decimal
    shown = context.shown_by_peers("decimal marks", _decimal_marks_shown, _SHOWS_NOTHING)
    return _weigh(mark, usual, shown, settings, context.lang)


def _decimal_marks_shown(text: str) -> Iterator[str]:
    """The decimal marks that a text's numerals prove: "1,5" and "1.234.567" both prove the comma."""
    for shape in filter(None, map(_SHAPE.fullmatch, NUMERAL.findall(tidy(text[:MAX_LENGTH])))):
        _, group, lakh, point = shape.groups()
        if shown := point if point in _OTHER_MARK else _OTHER_MARK.get(group or lakh):
            yield shown


def _locale_says(locale: str | None, mark: str) -> bool | None:
    """Whether the mark is the locale's decimal one. None if the locale does not use it."""
    if locale is None:
        return None
    decimal, groups = cldr.number_marks(locale)
    return mark == decimal if mark in decimal + groups else None


@lru_cache(maxsize=256)
def _weigh(
    mark: str, usual: Usual, shown_by_peers: frozenset[str], settings: Settings, lang: str | None
) -> bool:
    """Whether a lone mark is the decimal one. There must be evidence, and all of it must agree."""
    langs = settings.languages(lang)
    votes: dict[bool, str] = {}
    if usual is Usual.THOUSANDS:
        votes[False] = "the type's usual decimals"
    elif usual is Usual.THOUSANDTHS and mark == ".":
        votes[True] = "the currency's three decimals"
    for shown in sorted(shown_by_peers):
        votes[shown == mark] = "other values on the page"
    if (votes or langs.stated) and (says := _locale_says(langs.locale, mark)) is not None:
        votes.setdefault(says, "the locale" if langs.stated else "the page's lang")
    if len(votes) == 1:
        return True in votes
    question = f'has a "{mark}" that may mark decimals or thousands'
    if votes:
        question = f'has a "{mark}" that marks decimals by {votes[True]} but thousands by {votes[False]}'
    raise ambiguous(f'{question}; set decimal = "{mark}" for decimals or "{_OTHER_MARK[mark]}" for thousands')
