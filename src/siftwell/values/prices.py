"""The full reader of the type money: it decides which number in a text is the price.

price_tags.py gives each number its currency. Numbers with a currency are preferred, and those that only
restate the price are dropped, as the second is in "5 € (2,50 €/kg)". Any that remain must be equal.
"""

import re
from decimal import Decimal
from functools import partial
from itertools import pairwise

from siftwell.values import cldr
from siftwell.values.amounts import Amount, AmountReader, Grammar, holds_only, spelled_number
from siftwell.values.context import Converter
from siftwell.values.currencies import (
    Certainty,
    currency_before,
    has_thousandths,
    is_finely_divided,
    is_sign,
)
from siftwell.values.lexicon import phrases_in
from siftwell.values.locales import territory_of
from siftwell.values.money import Money, Rate
from siftwell.values.numerals import Usual
from siftwell.values.page_languages import Languages
from siftwell.values.phrases import ANY_DASH, DASHES, first_phrase, last_phrase, words_in
from siftwell.values.price_tags import PriceTag, prepare_price, price_tags
from siftwell.values.rates import is_by_measure, of_one_rate, wanted_rate
from siftwell.values.refusals import Refusal, ambiguous
from siftwell.values.scales import gather
from siftwell.values.settings import Settings
from siftwell.values.shortcuts import ShortcutFinder
from siftwell.values.surroundings import (
    check_not_code,
    check_not_scaled,
    how_to_allow,
    read_surroundings,
    several_numbers,
)

_DINAR_LANDS = ("BH", "JO", "KW", "LY", "OM", "TN")
_FINELY_PRICED = ("l", "gal", "kWh", "m3", "therm")
# A scale's letter run into the currency: "30 MUSD", "450 tkr".
_SCALED_CODE = re.compile(
    r"^ ?(?:[kKMTtm]|[mM](?:d|n|io|rd))\.?(?=(?:EUR|USD|GBP|CHF|SEK|NOK|DKK|PLN|CZK|kr)\b)"
)
_SCALE_OR_SIGN = re.compile(r" [KMT]| ?(?:BN?|T)\$")
# Scale words of one language that are units or plain words in another.
_SHORT_LAST_WORD = re.compile(r" ?([A-Za-z]{2,3})\.?")
_RANGE_MARK = re.compile(rf"[{ANY_DASH}~〜…]\s*$")
_TIMES = re.compile(r" ?[x×](?![^\W\d])", re.I)
_PRICE_WORDS = ("price", "taxes", "per", "rates", "starts")
_JOINT = re.compile(rf"[\s{ANY_DASH}~〜…./+x×]*")


def _in_brackets(tag: PriceTag) -> bool:
    return tag.before.rfind("(") > tag.before.rfind(")")


def _check_neighbour(between: str, other: PriceTag, follows: bool, langs: Languages) -> None:
    """Refuse a number beside the price unless it is plainly something else: a count, a size or a share."""
    if other.after.lstrip().startswith("%") and (follows or "%" in between):
        return
    own_unit = other.after.lstrip(DASHES + " ")[:1].isalpha()
    if follows and own_unit and between.strip() and first_phrase(between, langs.finder("per")):
        return
    words = words_in(between)
    is_joined = not words and _JOINT.fullmatch(between)
    if is_joined or not own_unit or langs.finder("ranges", "or", "and")(between):
        raise several_numbers()
    # "4 x $25", "12 meses de $499"
    if _TIMES.match(between) or (not follows and last_phrase(between, partial(langs.find_near, "links"))):
        raise ambiguous("may be one of several instalments; narrow it with regex")
    # In a language that we do not know, the one word between them may be "to".
    is_noun = langs.finder("rooms", "floor", "area", "units", "measures", "price")
    if words == [between.strip()] and not (is_noun(words[0]) or (follows and langs.find("per", words[0]))):
        raise several_numbers()


def _is_aside(tag: PriceTag, first: PriceTag, langs: Languages) -> bool:
    """Whether a tag only restates the first price: per unit, in another currency, or with tax."""
    if is_by_measure(tag.per) or not _in_brackets(tag):
        return is_by_measure(tag.per) and tag.currency is not None
    if tag.per or tag is first:
        return bool(tag.per)
    label = f"{tag.before.rpartition('(')[2]} {tag.after.partition(')')[0]}"
    if tag.currency and first.currency and tag.currency.name != first.currency.name:
        return holds_only(label, langs.finder("price", "taxes", "or"))
    return any(langs.find("taxes", word) for word in (*words_in(label), label))


def _pick(tags: list[PriceTag], langs: Languages, wanted: str | None) -> list[PriceTag]:
    """The numbers that may be the price. If there are several, they must turn out equal."""
    if len(tags) == 1:
        return tags
    marked = [(tag, tag.currency.certainty) for tag in tags if tag.currency]
    priced = [tag for tag, certainty in marked if certainty > Certainty.LOCAL or _in_brackets(tag)]
    priced = priced or [tag for tag, _ in marked]
    priced = priced or [tag for tag in tags if not tag.after.lstrip().startswith("%")] or tags
    for one, following in pairwise(priced):
        between = following.before
        is_joint = _RANGE_MARK.search(between) or last_phrase(between, langs.finder("ranges", "or", "and"))
        is_unread = following.position == one.position + 1 and langs.lacks_words and words_in(between)
        if (is_joint and not _in_brackets(following)) or is_unread:
            raise several_numbers()
    chosen = [tag for tag in priced if wanted and tag.per == wanted]
    chosen = chosen or [tag for tag in priced if not _is_aside(tag, priced[0], langs)]
    chosen = chosen or [tag for tag in priced if "(" not in tag.before] or priced
    for tag in chosen:
        for other in tags:
            if abs(other.position - tag.position) == 1 and other not in priced:
                follows = other.position > tag.position
                _check_neighbour(tag.after if follows else tag.before, other, follows, langs)
    if len({tag.currency.name for tag in chosen if tag.currency}) > 1:
        raise ambiguous("holds prices in two currencies; pick one with regex or a narrower selector")
    return chosen


def _usual(tag: PriceTag, langs: Languages) -> Usual:
    """What three digits after a lone mark usually mean in this currency: dinars have thousandths."""
    name = tag.currency.name if tag.currency else ""
    if not name and territory_of(langs.stated_locale or "") in _DINAR_LANDS:
        return Usual.THOUSANDTHS
    if tag.terms[0].factor != 1 or is_finely_divided(name) or tag.per in _FINELY_PRICED:
        return Usual.UNKNOWN
    return Usual.THOUSANDTHS if has_thousandths(name) else Usual.THOUSANDS


def _writes_negatives(langs: Languages, ending: str) -> bool:
    """Whether the recipe's locale writes a negative price with this ending, as in "(5.00)" or "5.00-"."""
    locale = langs.stated_locale
    return bool(locale and re.search(rf"{ending}( |$)", cldr.negative_money_patterns(locale)))


def _check_no_other_unit(after: str, langs: Languages) -> None:
    unit = after.lstrip(" .,*")
    is_word = unit[:1].isalpha() and not first_phrase(unit, langs.finder(*_PRICE_WORDS, "or", "and"))
    if is_word or unit[:1] in ("%", "‰", "°", '"'):
        raise Refusal("is not a price: its number has no currency, or another unit")
    if re.match(rf"[{ANY_DASH}]\w", unit):
        raise Refusal("is a code or a name, not an amount")


def _amount(tag: PriceTag, alone: bool, last: bool, langs: Languages) -> Amount:
    """Check the words around a chosen tag. `alone` and `last` give its place among the text's numbers."""
    before, after, negative = tag.before, tag.after, tag.negative
    if bracketed := alone and before.strip() == "(" and after.strip() == ")":
        if langs.stated and not _writes_negatives(langs, r"\)"):
            raise ambiguous("has brackets that may or may not mean a minus; narrow it with regex")
        before, after, negative = "", "", True
    elif alone and after.rstrip() == "-" and _writes_negatives(langs, "-"):
        after, negative = "", True
    # After another number, a spaced dash only parts the two: "2 rooms - 500 €".
    if tag.position:
        before = re.sub(rf"[{ANY_DASH}]\s+$", ", ", before)
    if tag.currency and tag.currency.name in ("JPY", "KRW", "元"):
        before = before.replace("~", "〜")
    needs_cents = bracketed and tag.currency is None
    if tag.currency is None or tag.currency.certainty is Certainty.LOCAL:
        # With no sure sign of money, every word around the number must be one that prices have.
        check_not_code(before)
        _check_no_other_unit(after, langs)
        needs_cents |= not holds_only(before, langs.finder(*_PRICE_WORDS, "minus", "at_least", "at_most"))
    else:
        check_not_scaled(before, after)
    around = read_surroundings(before, after, langs, money=True, last=last)
    # No list has every abbreviation of a scale, such as the "mdp" of "$45 mdp".
    short = _SHORT_LAST_WORD.fullmatch(after) if tag.is_named_before and not tag.per else None
    if short and not phrases_in(after, langs, after=True)[0].roles:
        raise ambiguous(
            f'has "{short[1]}", which may be a scale word; if not, {how_to_allow(short[1], langs)}'
        )
    return Amount(
        tag.terms,
        negative or around.negative,
        _usual(tag, langs),
        around.end,
        currency=tag.currency.name if tag.currency else None,
        unit=tag.per,
        count_at=tag.count_at,
        needs_cents=needs_cents,
        follows_name=around.follows_name and not tag.is_named_before,
    )


def _locate(gaps: tuple[str, ...], langs: Languages, wanted: str | None) -> tuple[Amount, ...]:
    if len(gaps) == 2 and not gaps[0] and _SCALE_OR_SIGN.fullmatch(gaps[1]) and not langs.stated:
        raise ambiguous(f'has "{gaps[1].strip()}", which may be a currency or a scale word; set locale')
    gaps = (gaps[0], *(_SCALED_CODE.sub(r"\g<0> ", gap) for gap in gaps[1:]))
    figures = gather(gaps, langs, partial(is_sign, langs=langs), money=True)
    tags = price_tags(figures, langs)
    chosen = _pick(tags, langs, wanted)
    if not chosen[0].currency and re.match(r"\s?[mb]\b", gaps[chosen[0].terms[0].position + 1]):
        raise ambiguous("has no currency, so its letter may be a unit or a scale word")
    if len(chosen) > 1 and any(_JOINT.fullmatch(tag.after) and tag.after.strip() for tag in chosen[:-1]):
        raise several_numbers()
    return tuple(_amount(tag, len(tags) == 1, tag is tags[-1], langs) for tag in chosen)


def _spell(text: str, langs: Languages) -> tuple[Decimal, Amount]:
    if langs.find("free", text.strip("!*")):
        return Decimal(0), Amount()
    if not (marked := currency_before(text, langs)) or not marked.rest.strip():
        raise Refusal("is not a price; if it means that there is none, add it to nulls")
    return spelled_number(marked.rest, langs, "a price"), Amount(currency=marked.currency.name)


def money_amounts(settings: Settings) -> AmountReader:
    def finish(value: Decimal, amount: Amount) -> Money | Rate:
        if amount.unit or settings.per is True:
            return Rate(value, amount.currency, amount.unit)
        return Money(value, amount.currency)

    locate = partial(_locate, wanted=wanted_rate(settings))
    return AmountReader(Grammar(locate, _spell, finish, prepare_price), settings)


def price_reader(settings: Settings) -> tuple[Converter, ShortcutFinder]:
    """The converter that reads any price in full, and the function that finds a shortcut for a text."""
    amounts = money_amounts(settings)
    if settings.per is True:
        return amounts.read, amounts.shortcut
    return of_one_rate(amounts.converter(), settings), partial(amounts.shortcut, as_money=True)
