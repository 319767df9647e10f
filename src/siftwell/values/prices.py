"""The type money: which number in a text is the price, and in what currency."""

import re
from decimal import Decimal
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from siftwell.values import cldr
from siftwell.values.amounts import CENT, Amount, AmountReader, Grammar, holds_only, spelled_number
from siftwell.values.context import Converter
from siftwell.values.currencies import (
    Certainty,
    Currency,
    currency_after,
    currency_before,
    has_thousandths,
    is_finely_divided,
    is_sign,
)
from siftwell.values.lexicon import phrases_in
from siftwell.values.locales import territory_of
from siftwell.values.machine import POINT
from siftwell.values.money import Money, Rate
from siftwell.values.numerals import HAS_SUPERSCRIPT, SUPERSCRIPTS, Usual
from siftwell.values.phrases import ANY_DASH, DASHES, Found, first_phrase, key, last_phrase, words_in
from siftwell.values.rates import basis_of, is_by_measure, of_one_rate, wanted_rate
from siftwell.values.refusals import Refusal, doubt
from siftwell.values.scales import Figures, Term, gather, scale_after
from siftwell.values.settings import Settings
from siftwell.values.shortcuts import ShortcutFinder
from siftwell.values.speech import Speech
from siftwell.values.surroundings import check_not_code, how_to_allow, read_surroundings, several_numbers
from siftwell.values.units import unit_at
from siftwell.values.words import cldr_words

_DINAR_LANDS = ("BH", "JO", "KW", "LY", "OM", "TN")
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
_FINELY_PRICED = ("l", "gal", "kWh", "m3", "therm")
# A scale's letter run into the currency: "30 MUSD", "450 tkr".
_SCALED_CODE = re.compile(
    r"^ ?(?:[kKMTtm]|[mM](?:d|n|io|rd))\.?(?=(?:EUR|USD|GBP|CHF|SEK|NOK|DKK|PLN|CZK|kr)\b)"
)
_SCALE_OR_SIGN = re.compile(r" [KMT]| ?(?:BN?|T)\$")
# Scale words of one language that are units or plain words in another.
_MAY_SCALE_AFTER = re.compile(r"\s?(?:%|[A-Z](?![\w.'-])|[kmb]$|(?:mm|mia?|bin?)\b)|(?:[кКМw]|'?s)(?![\w/])")
_MAY_SCALE_BEFORE = re.compile(r"\b[kKTMB]$")
_SHORT_LAST_WORD = re.compile(r" ?([A-Za-z]{2,3})\.?")
_RANGE_MARK = re.compile(rf"[{ANY_DASH}~〜…]\s*$")
_FROM_FREE = re.compile(rf"^(?:free|gratis|gratuit|kostenlos)(?= ?(?:[{ANY_DASH}]|to |bis |à ).*[0-9])", re.I)
_TIMES = re.compile(r" ?[x×](?![^\W\d])", re.I)
_PRICE_WORDS = ("price", "taxes", "per", "rates", "starts")
_JOINT = re.compile(rf"[\s{ANY_DASH}~〜…./+x×]*")


class _Tag(NamedTuple):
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


def _prepare(text: str) -> str:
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
        raise doubt("has raised digits that are neither cents nor a footnote; narrow it with regex")
    return f"{match['whole']}{POINT}{match['cents'].translate(_LOWERED)}{match['sign'] or ''}"


def _stronger(one: Currency | None, other: Currency) -> Currency:
    """The currency of "$5 CAD". Two that are each beyond doubt must be the same."""
    if one and one.certainty is other.certainty is Certainty.SURE and one.name != other.name:
        raise doubt(f"names two currencies, {one.name} and {other.name}")
    return one if one and one.certainty >= other.certainty else other


def _tag(figures: Figures, speech: Speech) -> list[_Tag]:
    gaps = [figures.gaps[0], *(_drop_no_cents(gap) for gap in figures.gaps[1:])]
    leading = [currency_before(gap, speech) for gap in gaps[:-1]]
    trailing = [currency_after(gap, speech) for gap in gaps[1:]]
    # A lone sign between two numbers belongs to the one that it touches, or that has no other.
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
                or _cents(gaps[index + 2], speech)
            ):
                leading[index + 1] = None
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
            if lead and (second := currency_before(before, speech, by_name=False)) and not second.negative:
                currency, before = _stronger(currency, second.currency), second.rest
            if trail and (second := currency_after(after, speech, by_name=False)):
                currency, after = _stronger(currency, second.currency), second.rest
            # Beside another currency, a letter or two may be a scale word: "37K €", "€37 Kr".
            written = gaps[1].removesuffix(trail.rest).strip(" .") if trail else ""
            is_second = trail and trail.currency != currency and (after != gaps[1] or not speech.own)
            if is_second and written and written in cldr_words()["*", "short"]:
                raise doubt(f'has "{written}" beside its currency, which may change its size')
        # "42 USD million"
        late = trail and scale_after(
            after, speech, partial(is_sign, speech=speech), money=True, letters=False
        )
        if late and terms == (Term(terms[0].position),) and len(late.written) > 3 and not words_in(late.rest):
            terms, after = (Term(terms[0].position, Decimal(late.value)),), late.rest
        negative, is_word = bool(lead and lead.negative), gaps[index + 1].lstrip()[:1].isalpha()
        tags.append(
            _Tag(index, terms, currency, before, after, negative, bool(lead), bool(trail and is_word))
        )
    return tags


def _drop_no_cents(gap: str) -> str:
    dash = _NO_CENTS.match(gap)
    return " " + gap[dash.end() :] if dash else gap


def _cents(gap: str, speech: Speech) -> Found[bool] | None:
    has_word = any(char.isalpha() or char == "¢" for char in gap)
    return first_phrase(gap, speech.finder("cents")) if has_word else None


def _add_cents(tags: list[_Tag], speech: Speech) -> list[_Tag]:
    """Make one amount of "12 руб. 50 коп." and of "15 dollars 50", and a whole-unit amount of "99¢"."""
    last = tags[-1]
    cents = None if last.currency else _cents(last.after, speech)
    term = Term(last.terms[0].position, CENT, below=Decimal(1))
    if last.currency or last.terms[0].factor != 1:
        return tags
    if len(tags) == 1:
        term = term._replace(below=None)
        # With a space or a full stop, "p" is as likely a rouble typed in Latin letters.
        if last.after.rstrip() == "p":
            return [last._replace(terms=(term,), currency=Currency("GBP", Certainty.SURE), after="")]
        if cents and (cents.written == "¢" or len(key(cents.written)) > 3 or key(cents.written) > "\u2e80"):
            dollar = currency_after("$", speech) if cents.written == "¢" else None
            return [last._replace(terms=(term,), currency=dollar and dollar.currency, after=cents.rest)]
    elif (whole := tags[-2]).currency:
        if cents and len(words_in(whole.after)) <= 1:
            return [*tags[:-2], whole._replace(terms=(*whole.terms, term), after=cents.rest)]
        is_joined = not whole.after.strip() or speech.find_near("and", whole.after)
        if whole.is_named_after and is_joined and not last.after and whole.terms[0].factor == 1:
            return [*tags[:-2], whole._replace(terms=(*whole.terms, term._replace(least_digits=2)), after="")]
    return tags


def _with_rates(tags: list[_Tag], speech: Speech) -> list[_Tag]:
    """Note what each price is for. The 100 of "2 €/100 g" is no number of its own."""
    rated: list[_Tag] = []
    remaining = iter(tags)
    for tag in remaining:
        is_last = tag is tags[-1]
        # Between two numbers, what opens a bracket or follows a comma is about the second.
        after = tag.after if is_last else re.split("[(,;|]", tag.after)[0]
        unit, is_open = basis_of(tag.before if tag is tags[0] else "", after, speech)
        count = tags[tags.index(tag) + 1] if is_open and not is_last else None
        if count and not count.currency and (counted := unit_at(count.after, speech)):
            next(remaining)
            rated.append(
                tag._replace(per=counted.value, count_at=count.terms[0].position, after=counted.rest)
            )
        else:
            rated.append(tag._replace(per=unit))
    return [tag._replace(position=position) for position, tag in enumerate(rated)]


def _in_brackets(tag: _Tag) -> bool:
    return tag.before.rfind("(") > tag.before.rfind(")")


def _check_neighbour(between: str, other: _Tag, follows: bool, speech: Speech) -> None:
    """A number beside the price must plainly be something else: a count, a size, a share."""
    if other.after.lstrip().startswith("%") and (follows or "%" in between):
        return
    own_unit = other.after.lstrip(DASHES + " ")[:1].isalpha()
    if follows and own_unit and between.strip() and first_phrase(between, speech.finder("per")):
        return
    words = words_in(between)
    if (
        (not words and _JOINT.fullmatch(between))
        or not own_unit
        or speech.finder("ranges", "or", "and")(between)
    ):
        raise several_numbers()
    # "4 x $25", "12 meses de $499"
    if _TIMES.match(between) or (not follows and last_phrase(between, partial(speech.find_near, "links"))):
        raise doubt("may be one of several instalments; narrow it with regex")
    # In a language that we do not know, the one word between them may be "to".
    is_noun = speech.finder("rooms", "floor", "area", "units", "measures", "price")
    if words == [between.strip()] and not (is_noun(words[0]) or (follows and speech.find("per", words[0]))):
        raise several_numbers()


def _is_aside(tag: _Tag, first: _Tag, speech: Speech) -> bool:
    """A price that shops print beside the price itself: a rate, or the same in other money or with tax."""
    if is_by_measure(tag.per) or not _in_brackets(tag):
        return is_by_measure(tag.per) and tag.currency is not None
    if tag.per or tag is first:
        return bool(tag.per)
    label = f"{tag.before.rpartition('(')[2]} {tag.after.partition(')')[0]}"
    if tag.currency and first.currency and tag.currency.name != first.currency.name:
        return holds_only(label, speech.finder("price", "taxes", "or"))
    return any(speech.find("taxes", word) for word in (*words_in(label), label))


def _pick(tags: list[_Tag], speech: Speech, wanted: str | None) -> list[_Tag]:
    """The numbers that claim to be the price."""
    if len(tags) == 1:
        return tags
    marked = [(tag, tag.currency.certainty) for tag in tags if tag.currency]
    priced = [tag for tag, certainty in marked if certainty > Certainty.LOCAL or _in_brackets(tag)] or [
        tag for tag, _ in marked
    ]
    if not priced:
        priced = [tag for tag in tags if not tag.after.lstrip().startswith("%")] or tags
    for one, following in pairwise(priced):
        between = following.before
        is_joint = _RANGE_MARK.search(between) or last_phrase(between, speech.finder("ranges", "or", "and"))
        is_unread = following.position == one.position + 1 and speech.is_unheld and words_in(between)
        if (is_joint and not _in_brackets(following)) or is_unread:
            raise several_numbers()
    chosen = [tag for tag in priced if wanted and tag.per == wanted]
    chosen = chosen or [tag for tag in priced if not _is_aside(tag, priced[0], speech)]
    chosen = chosen or [tag for tag in priced if "(" not in tag.before] or priced
    for tag in chosen:
        for other in tags:
            if abs(other.position - tag.position) == 1 and other not in priced:
                follows = other.position > tag.position
                _check_neighbour(tag.after if follows else tag.before, other, follows, speech)
    if len({tag.currency.name for tag in chosen if tag.currency}) > 1:
        raise doubt("holds prices in two currencies; pick one with regex or a narrower selector")
    return chosen


def _usual(tag: _Tag, speech: Speech) -> Usual:
    name = tag.currency.name if tag.currency else ""
    if not name and speech.stated and speech.locale and territory_of(speech.locale) in _DINAR_LANDS:
        return Usual.THOUSANDTHS
    if tag.terms[0].factor != 1 or is_finely_divided(name) or tag.per in _FINELY_PRICED:
        return Usual.UNKNOWN
    return Usual.THOUSANDTHS if has_thousandths(name) else Usual.THOUSANDS


def _writes_negatives(speech: Speech, ending: str) -> bool:
    return bool(speech.locale and re.search(rf"{ending}( |$)", cldr.negative_money_patterns(speech.locale)))


def _check_no_other_unit(after: str, speech: Speech) -> None:
    unit = after.lstrip(" .,*")
    is_word = unit[:1].isalpha() and not first_phrase(unit, speech.finder(*_PRICE_WORDS, "or", "and"))
    if is_word or unit[:1] in ("%", "‰", "°", '"'):
        raise Refusal("is not a price: its number has no currency, or another unit")
    if re.match(rf"[{ANY_DASH}]\w", unit):
        raise Refusal("is a code or a name, not an amount")


def _amount(tag: _Tag, alone: bool, last: bool, speech: Speech) -> Amount:
    before, after, negative = tag.before, tag.after, tag.negative
    if bracketed := alone and before.strip() == "(" and after.strip() == ")":
        if speech.stated and not _writes_negatives(speech, r"\)"):
            raise doubt("has brackets that may or may not mean a minus; narrow it with regex")
        before, after, negative = "", "", True
    elif alone and after.rstrip() == "-" and speech.stated and _writes_negatives(speech, "-"):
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
        _check_no_other_unit(after, speech)
        needs_cents |= not holds_only(before, speech.finder(*_PRICE_WORDS, "minus", "at_least", "at_most"))
    elif mark := _MAY_SCALE_AFTER.match(after):
        raise doubt(f'has "{mark[0].strip()}" after its amount, which may change its size')
    elif mark := _MAY_SCALE_BEFORE.search(before):
        raise doubt(f'has "{mark[0]}" before its currency, which may change its size')
    around = read_surroundings(before, after, speech, money=True, last=last)
    # No list has every abbreviation of a scale, such as the "mdp" of "$45 mdp".
    short = _SHORT_LAST_WORD.fullmatch(after) if tag.is_named_before and not tag.per else None
    if short and not phrases_in(after, speech, after=True)[0].roles:
        raise doubt(f'has "{short[1]}", which may be a scale word; if not, {how_to_allow(short[1], speech)}')
    return Amount(
        tag.terms,
        negative or around.negative,
        _usual(tag, speech),
        around.end,
        currency=tag.currency.name if tag.currency else None,
        unit=tag.per,
        count_at=tag.count_at,
        needs_cents=needs_cents,
        follows_name=around.follows_name and not tag.is_named_before,
    )


def _locate(gaps: tuple[str, ...], speech: Speech, wanted: str | None) -> tuple[Amount, ...]:
    if len(gaps) == 2 and not gaps[0] and _SCALE_OR_SIGN.fullmatch(gaps[1]) and not speech.stated:
        raise doubt(f'has "{gaps[1].strip()}", which may be a currency or a scale word; set locale')
    gaps = (gaps[0], *(_SCALED_CODE.sub(r"\g<0> ", gap) for gap in gaps[1:]))
    figures = gather(gaps, speech, partial(is_sign, speech=speech), money=True)
    tags = _with_rates(_add_cents(_tag(figures, speech), speech), speech)
    chosen = _pick(tags, speech, wanted)
    if not chosen[0].currency and re.match(r"\s?[mb]\b", gaps[chosen[0].terms[0].position + 1]):
        raise doubt("has no currency, so its letter may be a unit or a scale word")
    if len(chosen) > 1 and any(_JOINT.fullmatch(tag.after) and tag.after.strip() for tag in chosen[:-1]):
        raise several_numbers()
    return tuple(_amount(tag, len(tags) == 1, tag is tags[-1], speech) for tag in chosen)


def _spell(text: str, speech: Speech) -> tuple[Decimal, Amount]:
    if speech.find("free", text.strip("!*")):
        return Decimal(0), Amount()
    if not (marked := currency_before(text, speech)) or not marked.rest.strip():
        raise Refusal("is not a price; if it means that there is none, add it to nulls")
    return spelled_number(marked.rest, speech, "a price"), Amount(currency=marked.currency.name)


def money_amounts(settings: Settings) -> AmountReader:
    def finish(value: Decimal, amount: Amount) -> Money | Rate:
        if amount.unit or settings.per is True:
            return Rate(value, amount.currency, amount.unit)
        return Money(value, amount.currency)

    locate = partial(_locate, wanted=wanted_rate(settings))
    return AmountReader(Grammar(locate, _spell, finish, _prepare), settings)


def price_reader(settings: Settings) -> tuple[Converter, ShortcutFinder]:
    """The full reading of a price, and what finds its shortcuts."""
    amounts = money_amounts(settings)
    if settings.per is True:
        return amounts.read, amounts.shortcut
    return of_one_rate(amounts.converter(), settings), partial(amounts.shortcut, as_money=True)
