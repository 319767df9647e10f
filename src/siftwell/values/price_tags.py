"""Cuts a price text into tags: each number with its currency, its cents and what it is for.

"2 kamb. 99 € 50 ct/mėn." has two tags: 2, with no currency, and 99.50 EUR per month.
prices.py picks among them.
"""

import re
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from siftwell.values.amounts import CENT
from siftwell.values.currencies import (
    Certainty,
    Currency,
    Marked,
    currency_after,
    currency_before,
    is_sign,
)
from siftwell.values.machine import POINT
from siftwell.values.numerals import HAS_SUPERSCRIPT, SUPERSCRIPTS
from siftwell.values.page_languages import Languages
from siftwell.values.phrases import ANY_DASH, Found, first_phrase, key, words_in
from siftwell.values.rates import basis_of
from siftwell.values.refusals import ambiguous
from siftwell.values.scales import Figures, Term, scale_after
from siftwell.values.units import unit_at
from siftwell.values.words import cldr_words

_LOWERED = str.maketrans(SUPERSCRIPTS, "0123456789")
_WHOLE = r"(?<![0-9.,])(?P<whole>[0-9]+(?:[., ][0-9]{3})*)"
# Cents set apart from the whole: 12⁹⁹ €, 12€⁹⁹, 35€ 99, $119. 95.
_RAISED_CENTS = re.compile(rf"{_WHOLE}[.,]?(?P<sign> ?[€$£])? ?(?P<cents>[{SUPERSCRIPTS}]{{2,}})")
_CENTS_AFTER_SIGN = re.compile(
    r"(?P<label>[^0-9€$£]*)" + _WHOLE + r"(?P<sign>[€$£]| €(?= )) ?(?P<cents>[0-9]{2})(?P<tail>[^0-9€$£%]*)"
)
_SPACED_MARK = re.compile("[.,] | [.,]")
_SPACED_CENTS = re.compile(r"(?<=[0-9])(?:([.,]) | ([.,]) ?)(?=[0-9]{2}(?![0-9%]|[.,][0-9]| ?%| [0-9]{3}))")
# What may stand between a number and its currency: a dash for no cents (50,- 199:- 500/-), or an asterisk.
_NO_CENTS = re.compile(rf"(?:[.,] ?|[:/])(?:[{ANY_DASH}]{{1,2}}|=)|\*+")
_GARBLED = re.compile("[0-9](?:[ÂВ] |â€¯)[0-9]{3}")  # a no-break space in UTF-8, read as a Windows code page
_FROM_FREE = re.compile(rf"^(?:free|gratis|gratuit|kostenlos)(?= ?(?:[{ANY_DASH}]|to |bis |à ).*[0-9])", re.I)


class PriceTag(NamedTuple):
    """A number with the currency that stands beside it, and the text beyond on either side."""

    position: int
    terms: tuple[Term, ...]
    currency: Currency | None
    before: str
    after: str
    negative: bool
    is_named_before: bool
    is_named_after: bool  # by a word or a code, as in "15 dollars"
    per: str | None = None
    count_at: int | None = None


def prepare_price(text: str) -> str:
    """Join cents that are set apart from their amount, as in "12⁹⁹ €", and write "free - $5" as "0 - $5"."""
    if _GARBLED.search(text):
        raise ambiguous("was decoded wrongly, which parts its digits; set the page's encoding")
    text = _FROM_FREE.sub("0", text)
    if HAS_SUPERSCRIPT.search(text):
        text = _RAISED_CENTS.sub(_lower_cents, text)
    if (match := _CENTS_AFTER_SIGN.fullmatch(text)) and key(match["tail"]).strip("*") in ("", "ttc", "ht"):
        return f"{match['label']}{match['whole']}{POINT}{match['cents']}{match['sign']}"
    if not _SPACED_MARK.search(text):
        return text
    return _SPACED_CENTS.sub(lambda match: match[1] or match[2], text)


def _lower_cents(match: re.Match[str]) -> str:
    if len(match["cents"]) > 2:
        raise ambiguous("has raised digits that are neither cents nor a footnote; narrow it with regex")
    return f"{match['whole']}{POINT}{match['cents'].translate(_LOWERED)}{match['sign'] or ''}"


def _stronger(one: Currency | None, other: Currency) -> Currency:
    """The surer of two currencies beside one number, as in "$5 CAD". Two sure ones must be the same."""
    if one and one.certainty is other.certainty is Certainty.SURE and one.name != other.name:
        raise ambiguous(f"names two currencies, {one.name} and {other.name}")
    return one if one and one.certainty >= other.certainty else other


def _currencies(gaps: list[str], langs: Languages) -> tuple[list[Marked | None], list[Marked | None]]:
    """The currency before each number, and the currency after each."""
    leading = [currency_before(gap, langs) for gap in gaps[:-1]]
    trailing = [currency_after(gap, langs) for gap in gaps[1:]]
    # A lone sign between two numbers belongs to the number that it touches, or that has no other sign.
    for index in range(len(leading) - 1):
        left, right = trailing[index], leading[index + 1]
        if left and right and not right.rest.strip():
            is_word = not leading[index] and gaps[index + 1].strip()[-1].isalpha() and not gaps[index + 2]
            if gaps[index + 2].lstrip().startswith("%"):
                leading[index + 1] = None
            elif right.glued and not left.glued:
                trailing[index] = None
            elif (
                (left.glued and not right.glued)
                or is_word
                or trailing[index + 1]
                or _cents(gaps[index + 2], langs)
            ):
                leading[index + 1] = None
    return leading, trailing


def _tag(figures: Figures, langs: Languages) -> list[PriceTag]:
    """Make a tag of each number, with its currency taken out of the text on either side."""
    gaps = [figures.gaps[0], *(_drop_no_cents(gap) for gap in figures.gaps[1:])]
    leading, trailing = _currencies(gaps, langs)
    tags = []
    for index, (terms, lead, trail) in enumerate(zip(figures.terms, leading, trailing, strict=True)):
        before, after = lead.rest if lead else gaps[index], trail.rest if trail else gaps[index + 1]
        currency = lead.currency if lead else None
        if lead and trail and trail.currency.certainty is Certainty.LOCAL:
            after = gaps[index + 1]  # "₹45 L" is no second currency
        elif trail:
            currency = _stronger(currency, trail.currency)
        if currency and len(leading) == 1:
            # A code may repeat a sign: "$ SGD4.90", "4,90 $ CAD".
            if lead and (second := currency_before(before, langs, by_name=False)) and not second.negative:
                currency, before = _stronger(currency, second.currency), second.rest
            if trail and (second := currency_after(after, langs, by_name=False)):
                currency, after = _stronger(currency, second.currency), second.rest
            # Beside another currency, a letter or two may be a scale word: "37K €", "€37 Kr".
            written = gaps[1].removesuffix(trail.rest).strip(" .") if trail else ""
            is_second = trail and trail.currency != currency and (after != gaps[1] or not langs.own)
            if is_second and written and written in cldr_words()["*", "short"]:
                raise ambiguous(f'has "{written}" beside its currency, which may change its size')
        # "42 USD million"
        late = trail and scale_after(after, langs, partial(is_sign, langs=langs), money=True, letters=False)
        if late and terms == (Term(terms[0].position),) and len(late.written) > 3 and not words_in(late.rest):
            terms, after = (Term(terms[0].position, Decimal(late.value)),), late.rest
        negative, is_word = bool(lead and lead.negative), gaps[index + 1].lstrip()[:1].isalpha()
        tags.append(
            PriceTag(index, terms, currency, before, after, negative, bool(lead), bool(trail and is_word))
        )
    return tags


def _drop_no_cents(gap: str) -> str:
    dash = _NO_CENTS.match(gap)
    return " " + gap[dash.end() :] if dash else gap


def _cents(gap: str, langs: Languages) -> Found[bool] | None:
    has_word = any(char.isalpha() or char == "¢" for char in gap)
    return first_phrase(gap, langs.finder("cents")) if has_word else None


def _add_cents(tags: list[PriceTag], langs: Languages) -> list[PriceTag]:
    """Make one amount of "12 руб. 50 коп." and of "15 dollars 50", and a whole-unit amount of "99¢"."""
    last = tags[-1]
    if last.currency or last.terms[0].factor != 1:
        return tags
    cents = _cents(last.after, langs)
    term = Term(last.terms[0].position, CENT, below=Decimal(1))
    if len(tags) == 1:
        term = term._replace(below=None)
        # With a space or a full stop, "p" is as likely a rouble typed in Latin letters.
        if last.after.rstrip() == "p":
            return [last._replace(terms=(term,), currency=Currency("GBP", Certainty.SURE), after="")]
        if cents and (cents.written == "¢" or len(key(cents.written)) > 3 or key(cents.written) > "\u2e80"):
            dollar = currency_after("$", langs) if cents.written == "¢" else None
            return [last._replace(terms=(term,), currency=dollar and dollar.currency, after=cents.rest)]
    elif (whole := tags[-2]).currency:
        if cents and len(words_in(whole.after)) <= 1:
            return [*tags[:-2], whole._replace(terms=(*whole.terms, term), after=cents.rest)]
        is_joined = not whole.after.strip() or langs.find_near("and", whole.after)
        if whole.is_named_after and is_joined and not last.after and whole.terms[0].factor == 1:
            return [*tags[:-2], whole._replace(terms=(*whole.terms, term._replace(least_digits=2)), after="")]
    return tags


def _with_rates(tags: list[PriceTag], langs: Languages) -> list[PriceTag]:
    """Note what each price is for. The 100 of "2 €/100 g" is no number of its own."""
    rated: list[PriceTag] = []
    remaining = iter(tags)
    for tag in remaining:
        is_last = tag is tags[-1]
        # Between two numbers, what opens a bracket or follows a comma is about the second.
        after = tag.after if is_last else re.split("[(,;|]", tag.after)[0]
        unit, is_open = basis_of(tag.before if tag is tags[0] else "", after, langs)
        count = tags[tags.index(tag) + 1] if is_open and not is_last else None
        if count and not count.currency and (counted := unit_at(count.after, langs)):
            next(remaining)
            rated.append(
                tag._replace(per=counted.value, count_at=count.terms[0].position, after=counted.rest)
            )
        else:
            rated.append(tag._replace(per=unit))
    return [tag._replace(position=position) for position, tag in enumerate(rated)]


def price_tags(figures: Figures, langs: Languages) -> list[PriceTag]:
    return _with_rates(_add_cents(_tag(figures, langs), langs), langs)
