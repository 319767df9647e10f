"""Collects the words of dates in each language: months, weekdays, parts of the day, and "3 days ago"."""

import re
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cached_property, lru_cache
from importlib import import_module
from itertools import chain
from typing import Any, NamedTuple

from siftwell.values import cldr
from siftwell.values.folding import fold, tidy
from siftwell.values.locales import known_locales
from siftwell.values.page_languages import Languages
from siftwell.values.phrases import TOKEN, first_phrase, key
from siftwell.values.words import TIME_UNITS, Words

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_TRANSLATIONS = "dateparser.data.date_translation_data"
# A private-use character stands for a month whose name has digits in it, as "tháng 3" has.
_FIRST_STAND_IN = 0xE000


class Period(Enum):
    AM = "am"
    PM = "pm"
    NIGHT = "night"
    NOON = "noon"
    MIDNIGHT = "midnight"


_PERIODS = {period.value: period for period in Period}
_PERIODS |= {"morning": Period.AM, "afternoon": Period.PM, "evening": Period.PM}


class Meaning(NamedTuple):
    """Everything that one word of a date may mean. "mar" is both a month and a weekday in Spanish."""

    months: frozenset[int] = frozenset()
    filler: bool = False
    periods: frozenset[Period] = frozenset()


UNKNOWN = Meaning()
_FILLER = Meaning(filler=True)
Entry = tuple[str, Meaning]


def stand_in(month: int) -> str:
    """The private-use character that stands for a month, with spaces around it."""
    return f" {chr(_FIRST_STAND_IN + month)} "


def _month(number: int) -> Meaning:
    return Meaning(months=frozenset([number]))


def _period(period: Period) -> Meaning:
    return Meaning(periods=frozenset([period]))


def _merge(entries: Iterable[Entry]) -> dict[str, Meaning]:
    merged: dict[str, Meaning] = {}
    for name, new in entries:
        if name := key(tidy(name)):
            old = merged.get(name, UNKNOWN)
            merged[name] = Meaning(
                old.months | new.months, old.filler or new.filler, old.periods | new.periods
            )
    return merged


class Calendar:
    """The date words of one or more languages."""

    def __init__(self, entries: Iterable[Entry], english: Words) -> None:
        entries = list(entries)
        # English months and am/pm turn up on pages in every language. A language's own words come first.
        self._meanings = _merge([*_neutral(), *_from_words(english)]) | _merge(entries)
        numbered = {
            fold(tidy(name)) for name, _ in entries if re.search(r"\d", name) and not name.isdecimal()
        }
        patterns = [re.sub(r"(?<![0-9])(?=[0-9])", "0?", re.escape(name)) for name in numbered]
        patterns = [pattern.replace(r"\ ", " ?") for pattern in sorted(patterns, key=len, reverse=True)]
        self._numbered = re.compile(rf"(?<![0-9])(?:{'|'.join(patterns)})(?![0-9])") if numbered else None
        self.read_gap = lru_cache(maxsize=2048)(self._read_gap)

    def hide_digits_of_names(self, text: str) -> str:
        """Replace month names that have digits, as "tháng 3" has, so that those are not taken for a day."""
        return self._numbered.sub(self._stand_in, text) if self._numbered else text

    def _stand_in(self, name: re.Match[str]) -> str:
        unpadded = re.sub("(?<![0-9])0", "", key(name[0]))
        months = (self._meanings.get(key(name[0])) or self._meanings.get(unpadded, UNKNOWN)).months
        return stand_in(min(months)) if len(months) == 1 else " "

    def _read_gap(self, gap: str) -> tuple[Meaning, ...]:
        """What each word between two numbers means. Punctuation means nothing."""
        meanings = []
        while token := TOKEN.search(gap):
            if found := first_phrase(gap[token.start() :], lambda phrase: self._meanings.get(key(phrase))):
                meanings.append(found.value)
                gap = found.rest
            else:
                if token[0][0].isalpha():
                    meanings.append(UNKNOWN)
                gap = gap[token.end() :]
        return tuple(meanings)


def _neutral() -> Iterator[Entry]:
    yield from ((name, _period(Period(name))) for name in ("am", "pm", "noon", "midnight"))
    yield from ((stand_in(number), _month(number)) for number in range(1, 13))
    yield from ((weekday, _FILLER) for weekday in "日月火水木金土曜t")


def _from_words(words: Words) -> Iterator[Entry]:
    yield from ((name, _month(number)) for name, number in words["months"].items())
    yield from ((name, _FILLER) for name in (*words["weekdays"], *words["date_fillers"]))


def _from_cldr(locale: str) -> Iterator[Entry]:
    yield from ((name, _month(number)) for name, number in cldr.month_names(locale))
    yield from ((name, _FILLER) for name in (*cldr.weekday_names(locale), *cldr.date_literals(locale)))
    yield from ((name, _period(_PERIODS[period.rstrip("12")])) for name, period in cldr.day_periods(locale))


def _translation(name: str) -> dict[str, Any]:
    try:
        return dict(import_module(f"{_TRANSLATIONS}.{name}").info)
    except ModuleNotFoundError:
        return {}


def _from_dateparser(name: str) -> Iterator[Entry]:
    """The date words that dateparser lists, some of which CLDR lacks. Its parser guesses, and is not used."""
    info = _translation(name)
    for number, month in enumerate(_MONTHS.split(), 1):
        yield from ((word, _month(number)) for word in info.get(month, ()))
    for section in (*_WEEKDAYS, "skip", "pertain", "year"):
        yield from ((word, _FILLER) for word in info.get(section, ()))
    for period in (Period.AM, Period.PM):
        yield from ((word, _period(period)) for word in info.get(period.value, ()))


@lru_cache(maxsize=8)
def _world(languages: tuple[Words, ...], english: Words) -> Calendar:
    """The calendar of every language. It is slow to build, so pages in all languages share it."""
    from dateparser.data import language_order

    listed = (entry for name in language_order for entry in _from_dateparser(name))
    # Among two hundred languages, nearly any two letters are a month or a weekday somewhere.
    distinct = (
        (name, meaning)
        for name, meaning in listed
        if not meaning.periods and not (meaning.months and len(name) < 3) and not re.search(r"\d", name)
    )
    return Calendar(chain(distinct, *map(_from_words, languages)), english)


class Calendars:
    """The calendars to try on a page, narrowest first. Each is built only when those before it fail."""

    def __init__(self, langs: Languages) -> None:
        self._langs = langs

    def __iter__(self) -> Iterator[Calendar]:
        yield self.first
        if self._langs.locale:
            yield self._widened
        # A site may well print another language's month. One that differs by language is still refused.
        yield _world(self._langs.every, self._langs.english)

    @cached_property
    def first(self) -> Calendar:
        """The calendar of the page's own language, with English."""
        return Calendar(self._own(), self._langs.english)

    @cached_property
    def _widened(self) -> Calendar:
        return Calendar(self._own_widened(), self._langs.english)

    def _own(self) -> Iterator[Entry]:
        langs = self._langs
        if langs.own and langs.own is not langs.english:
            yield from _from_words(langs.own)
            if langs.locale:
                yield from _from_cldr(langs.locale)

    def _own_widened(self) -> Iterator[Entry]:
        """The page's own language, with the further spellings that dateparser lists."""
        locale = self._langs.locale or ""
        own = [*self._own(), *_from_cldr(locale)]
        yield from own
        if locale.partition("_")[0] == "ar":  # the Levant and the Maghreb have month names of their own
            yield from (entry for region in ("ar_SY", "ar_DZ", "ar_MA") for entry in _from_cldr(region))
        # Where the two disagree on a month, CLDR is the newer.
        months = {key(name) for name, meaning in own if meaning.months}
        for name in dict.fromkeys(["-".join(locale.split("_")[:2]), locale.partition("_")[0]]):
            for entry in _from_dateparser({"fil": "tl", "no": "nb"}.get(name, name)):
                if not (entry[1].months and key(entry[0]) in months):
                    yield entry

    def relative(self, phrase: str) -> tuple[str, int] | None:
        """The unit and count of "yesterday" or "# days ago"."""
        return self._relative.get(key(phrase))

    @cached_property
    def _relative(self) -> dict[str, tuple[str, int] | None]:
        langs = self._langs
        others = _relative_table(() if langs.stated else langs.every, None)
        own = _relative_table((langs.own,), langs.locale) if langs.own else {}
        return others | _relative_table((langs.english,), None) | own


def _relative_table(languages: Iterable[Words], locale: str | None) -> dict[str, tuple[str, int] | None]:
    """The unit and count of each relative phrase, by its key. A phrase with two meanings gets None."""
    table: dict[str, tuple[str, int] | None] = {}
    for words in languages:
        name = locale or words.language
        phrases = cldr.relative_phrases(name, TIME_UNITS) if name in known_locales() else ()
        for phrase, span in [
            *((key(text), (unit, n)) for text, unit, n in phrases),
            *words["relative"].items(),
        ]:
            table[phrase] = span if table.get(phrase, span) == span else None
    return table
