"""Reads what a price is for, as in "/mo", "per night" or "Monthly rent:", and keeps a column to one rate."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from siftwell.errors import InvalidValue, UsageError
from siftwell.values import cldr
from siftwell.values.context import Context, Converter, Raw
from siftwell.values.lexicon import phrases_in
from siftwell.values.money import Rate
from siftwell.values.page_languages import Languages
from siftwell.values.phrases import Found, first_phrase, is_unspaced, key, words_in
from siftwell.values.ranges import Range
from siftwell.values.refusals import Refusal, ambiguous
from siftwell.values.settings import Settings
from siftwell.values.units import UNITS, name_of_id, unit_at, unit_named

# A price for one piece is a total like any other.
PIECE = "piece"
_MAY_START = frozenset(["per", "rates", "ranges"])
_NOT_A_UNIT = frozenset(["price", "taxes", "money", "currencies", "harmless", "and", "or"])


class Basis(NamedTuple):
    """The rate that a gap states. It is open where the unit follows a count, as in "/100 g"."""

    unit: str | None = None
    is_open: bool = False


def _whole_rate(phrase: str, langs: Languages) -> str | None:
    """The rate of a phrase that needs no "per" before it, such as "pcm" or "monthly"."""
    if langs.locale and (unit := cldr.rate_phrases(langs.locale).get(key(phrase))):
        return name_of_id(unit)
    name: str | None = langs.find("rates", phrase)
    return name


def _rate_at(text: str, langs: Languages, names_any: bool) -> Found[str] | None:
    """The rate at the start of a text. With `names_any`, any word after "per" or "/" is taken for a unit."""
    per = first_phrase(text, langs.finder("per"))
    found = [
        first_phrase(text, lambda phrase: _whole_rate(phrase, langs)),
        per and unit_at(per.rest, langs),
    ]
    if any(found):
        return min(filter(None, found), key=lambda one: len(one.rest))
    # "$5 per widget" is a rate, but the "a" of "$5 a bargain" starts none.
    if names_any and per and per.written in ("/", "per", "pro", "par") and per.rest.lstrip()[:1].isalpha():
        word = phrases_in(per.rest, langs, after=True)[0]
        written = words_in(word.written)[0]
        if not (per.written == "/" and per.rest[0] == " " and word.roles & _NOT_A_UNIT):
            return Found(key(written), written, per.rest[word.start + len(written) :])
    return None


def _rates_in(text: str, langs: Languages, after: bool) -> Iterator[str]:
    end = 0
    for phrase in phrases_in(text, langs, after=after):
        if phrase.start < end or (phrase.roles and not phrase.roles & _MAY_START):
            continue
        # Before a price "PM" and "pa" are more likely something else.
        is_telling = (
            after or "per" in phrase.roles or len(key(phrase.written)) > 2 or is_unspaced(phrase.written)
        )
        if is_telling and (
            found := _rate_at(text[phrase.start :], langs, names_any=after and phrase.start < 2)
        ):
            end = len(text) - len(found.rest)
            yield found.value


def basis_of(before: str, after: str, langs: Languages) -> Basis:
    """Read a rate from the words around a price."""
    names: list[str] = []
    if words_in(after):
        bare = unit_at(after, langs) if after.lstrip()[0].isalpha() else None  # "£1,200 month", "5 € kg"
        if bare and not words_in(bare.rest) and len(key(bare.written)) > 1:
            names.append(bare.value)
        names = list(_rates_in(after[:80], langs, after=True)) or names
    if not names and words_in(before):
        names = list(_rates_in(before[-80:], langs, after=False))[-1:]
    per = first_phrase(after, langs.finder("per")) if after.strip() else None
    unit = "/".join(dict.fromkeys(name for name in names if name != PIECE)) or next(iter(names), None)
    return Basis(unit, is_open=bool(per and not per.rest.strip()))


def wanted_rate(settings: Settings) -> str | None:
    """The name of the rate that `per` asks for: "m²" and "sqm" are both "m2"."""
    written = settings.per
    if isinstance(written, bool):
        return None
    if not isinstance(written, str) or not (match := re.fullmatch(r"([0-9]*) ?(\S.*)", written.strip())):
        raise UsageError(f'per must be true, or a unit such as "month" or "m2", not {written!r}')
    langs = settings.languages(None)
    name = unit_named(match[2], langs) or langs.find("rates", match[2]) or key(match[2])
    return f"{match[1]}{name}"


def is_by_measure(unit: str | None) -> bool:
    """Whether a rate is by area, weight or the like, which shops print beside the price itself."""
    found = UNITS.get(unit or "")
    return found is not None and found.dimension != "duration"


def _ends(value: Any) -> list[Any]:
    return [end for end in value if end is not None] if type(value) is Range else [value]


def rate_of(value: Any) -> str | None:
    return getattr(_ends(value)[0], "per", None)


def of_one_rate(read: Converter, settings: Settings) -> Converter:
    """Wrap a price reader, so that it refuses a rate that differs from `per` or from the page's other prices.

    Unless `per` is true, the wrapper gives Money where `read` gives a Rate.
    """
    if settings.per is True:
        return read
    wanted = wanted_rate(settings)

    def shown(text: str, context: Context) -> list[str]:
        try:
            return [rate_of(read(text, context)) or PIECE] if any(map(str.isdecimal, text)) else []
        except InvalidValue:
            return []

    def read_one(raw: Raw, context: Context) -> Any:
        value = read(raw, context)
        if (rate := rate_of(value)) is None:
            return value
        if wanted and rate != wanted:
            raise Refusal(f"is a price per {rate}, not per {wanted}; per = true keeps every rate").of(raw)
        if not wanted and rate != PIECE:
            mend = f'set per = true for a column that says which, or per = "{rate}"'
            rates = context.shown_by_peers("rates", lambda text: shown(text, context))
            if others := sorted(rates - {rate}):
                among = " and ".join(
                    "totals" if other == PIECE else f"prices per {other}" for other in others
                )
                raise ambiguous(f"is a price per {rate} among {among}; {mend}").of(raw)
            context.rate = rate
        if type(value) is Range:
            return Range(*(end and end.money for end in value))
        return value.money if type(value) is Rate else value

    return read_one
