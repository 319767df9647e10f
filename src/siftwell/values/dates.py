"""The types date and datetime. A date needs its day, month and year; nothing is filled in from today."""

import re
from calendar import monthrange
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache, partial
from typing import NamedTuple

from siftwell.errors import Reason
from siftwell.values import cldr
from siftwell.values.calendars import UNKNOWN, Calendar, Calendars, Meaning, stand_in
from siftwell.values.clock import Clock, cut_clock, read_clock
from siftwell.values.context import Context, Converter, Raw
from siftwell.values.folding import fold, tidy
from siftwell.values.machine import MachineText
from siftwell.values.numerals import SUPERSCRIPTS
from siftwell.values.phrases import DASHES, TOKEN
from siftwell.values.refusals import Refusal, as_number, as_phrase, doubt, remembering
from siftwell.values.settings import DATE_ORDERS, Settings

_LONGEST = 300
_ISO = re.compile(
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
    r"([T ][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?Z?|T[0-9:.]{5,18}[+-][0-9:]{2,5})?"
    r"|(?:19|20)[0-9]{6}(T[0-9]{6}Z?)?"
)
_UNIX_TIME = re.compile(r"[0-9]{10}(?:[0-9]{3}|\.[0-9]{1,9})?")
_NUMBERS = re.compile("([0-9]+)")
_FOOTNOTE = re.compile(f"[{SUPERSCRIPTS}]+")
_EAST_ASIAN = re.compile(
    r"([0-9]{4}) ?[年년] ?([0-9]{1,2}) ?[月월] ?([0-9]{1,2}?)(?: ?[日일号號]|(?=[0-9]{2}:)|(?![0-9]))"
)
_ROMAN_MONTH = re.compile(r"(?<=[0-9])[. /-]+(i{1,3}|i?[vx]|vi{1,3}|xii?)[. /-]+(?=[0-9])")
_ROMAN_MONTHS = ["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii"]
_OTHER_ERA = re.compile(
    r"\b(?:b\.?c\.?e?|a\.?h|v\. ?chr|pr\. ?kr|p\.n\.e|до н)\b|av\. j|令和|平成|昭和|民國|民国"
)
_ORDINAL_MARK = re.compile(r"(?<=[0-9])(?:\.?[ºª]|(?::[ae]|de|ste|ro)(?= ))")
_COUNT = re.compile(r"\([0-9]{1,2}\)")
_SEPARATORS = ("", ".", "/", "·", *DASHES)


class _Layout(NamedTuple):
    """What the words of a text say about its numbers."""

    month: int | None  # None where the month is one of three numbers
    month_before: int  # how many numbers stand before the month's name
    needs_full_year: bool  # "12 May 10 comments" and "May 5 at 10" have no year
    needs_year_first: bool = False  # "2022 m. 03 mėn. 07 d." is a date, "5 to 20 2021" is not


def _not_a_date() -> Refusal:
    return Refusal("is not a whole date with its day, month and year")


def _lay_out(calendar: Calendar, *gaps: str) -> _Layout:
    words = [calendar.read_gap(gap) for gap in gaps]
    if re.search(r"(?<![a-z])[qw#]$", gaps[0]):
        raise _not_a_date()  # a quarter, a week, an issue
    named = [(place, word) for place, gap in enumerate(words) for word in gap if word.months]
    # A word that may also be a weekday or an "am" is the month only if no other word can be.
    certain = [(place, word) for place, word in named if not word.filler and not word.periods]
    trailed = UNKNOWN in words[-1]
    if len(gaps) == 4:
        if any(UNKNOWN in gap for gap in words[1:3]):
            raise _not_a_date()
        if certain or not (words[1] or words[2] or _are_separators(gaps[1].strip(), gaps[2].strip())):
            raise _not_a_date()
        if re.search("[a-z]$", gaps[1]):
            raise _not_a_date()  # 2021-W05-3
        return _Layout(None, 0, trailed, needs_year_first=bool(words[1] or words[2]))
    candidates = certain or [(place, word) for place, word in named if place == 1] or named
    if len(gaps) != 3 or not candidates:
        raise _not_a_date()
    months = {month for _, word in candidates for month in word.months}
    if len(months) > 1:
        if len(candidates) > 1:
            raise doubt("names more than one month; pick one date with regex")
        raise doubt("has a month name that differs by language; set locale")
    place, month = candidates[-1]
    if UNKNOWN in _between_the_parts(words, place, month):
        raise _not_a_date()
    before_last = words[1][words[1].index(month) + 1 :] if place == 1 else words[1]
    joined_by_word = bool(before_last) and not re.fullmatch(r"(st|nd|rd|th),? ", gaps[1])
    return _Layout(months.pop(), place, trailed or joined_by_word)


def _are_separators(first: str, second: str) -> bool:
    """They must match: "5-7.2021" is a range. Only Scandinavians change, in "25/12 2021" and "25/12-21"."""
    return (first == second and first in _SEPARATORS) or (first == "/" and second in ("", "-"))


def _between_the_parts(words: list[tuple[Meaning, ...]], place: int, month: Meaning) -> tuple[Meaning, ...]:
    """Labels may stand around a date, but "10 comments, March 2021" is not one."""
    if place == 0:
        return words[0][words[0].index(month) :] + words[1]
    return words[1] + words[2][: words[2].index(month)] if place == 2 else words[1]


def _year(digits: str) -> int:
    year = int(digits)
    if len(digits) == 2:
        if 50 <= year < 69:
            raise doubt("has a two-digit year that may be in either century")
        return year + (2000 if year < 50 else 1900)
    return year


def _date(year: str, month: str | int, day: str) -> date | None:
    if not (len(year) == 2 or (len(year) == 4 and year[0] != "0")) or len(day) > 2 or len(str(month)) > 2:
        return None
    try:
        return date(_year(year), int(month), int(day))
    except ValueError:
        return None


def _readings(numbers: list[str]) -> dict[str, date]:
    """The dates that three numbers can be, by order."""
    first, second, third = numbers
    readings = {}
    for order, parts in zip(
        DATE_ORDERS, ((third, second, first), (third, first, second), (first, second, third)), strict=True
    ):
        if found := _date(*parts):
            readings[order] = found
    return readings


def _prepare(text: str) -> str:
    text = fold(_ORDINAL_MARK.sub("", text))
    if not text.isascii():
        text = _EAST_ASIAN.sub(r"\1-\2-\3 ", _FOOTNOTE.sub("", text))
    return text


def _orders_ruled_out(text: str) -> Iterator[str]:
    """The orders in which another value of the field would be no date at all."""
    numbers = _NUMBERS.findall(cut_clock(_prepare(tidy(text[:_LONGEST])))[0])
    # A year in front is ISO's way, and says nothing of how the page writes other dates.
    if len(numbers) == 3 and len(numbers[0]) < 3:
        try:
            readings = _readings(numbers)
        except Refusal:
            return
        if readings:
            yield from (order for order in DATE_ORDERS if order not in readings)


class _Reader:
    def __init__(self, settings: Settings, with_time: bool) -> None:
        self._settings = settings
        self._with_time = with_time
        self._calendars = lru_cache(maxsize=32)(Calendars)
        self._lay_out = remembering(_lay_out)

    def read(self, raw: Raw, context: Context) -> date:
        if type(raw) is MachineText and _UNIX_TIME.fullmatch(raw):
            raw = Decimal(raw)
        try:
            moment = self._from_iso(raw) if isinstance(raw, str) else _from_timestamp(raw)
            if moment is None:
                text = as_phrase(raw)
                if (moment := self._from_iso(text)) is None:
                    return self._from_words(text, context)
            return moment if self._with_time else moment.date()
        except Refusal as refusal:
            raise refusal.of(raw) from None

    def _from_iso(self, text: str) -> datetime | None:
        if not _ISO.fullmatch(text) or (self._with_time and len(text) <= 10):
            return None
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            raise Refusal("is not in the calendar") from None

    def _from_words(self, text: str, context: Context) -> date:
        if len(text) > _LONGEST:
            raise Refusal(f"is longer than {_LONGEST} characters; narrow it with regex")
        text, clocks = cut_clock(_prepare(text))
        calendars = self._calendars(self._settings.speech(context.lang))
        if len(_NUMBERS.findall(text)) < 2:
            return self._relative(text, clocks, calendars, context)
        if _OTHER_ERA.search(text):
            raise Refusal("counts its years in another era")
        refusal = _not_a_date()
        if _COUNT.search(text):  # "May 2021 (5)" counts a month's posts
            raise refusal
        for calendar in calendars:
            try:
                day = self._day(text, calendar, context)
                return datetime.combine(day, read_clock(clocks, text, calendar)) if self._with_time else day
            except Refusal as error:
                if refusal.reason is Reason.INVALID:
                    refusal = error
                # More words can only help a text that has some.
                if not any(map(str.isalpha, text)):
                    break
        raise refusal

    def _day(self, text: str, calendar: Calendar, context: Context) -> date:
        parts = _NUMBERS.split(calendar.hide_digits_of_names(text))
        layout = self._lay_out(calendar, *parts[::2])
        if isinstance(layout, Refusal):
            if roman := _ROMAN_MONTH.search(text):
                month = stand_in(_ROMAN_MONTHS.index(roman[1]) + 1)
                return self._day(text[: roman.start()] + month + text[roman.end() :], calendar, context)
            raise Refusal(layout.why, layout.reason)
        numbers = parts[1::2]
        if layout.needs_full_year and all(len(number) < 4 for number in numbers):
            raise _not_a_date()
        if layout.needs_year_first and len(numbers[0]) < 4:
            raise _not_a_date()
        if layout.month:
            day = self._named_month(numbers, layout.month, layout.month_before, context)
        else:
            day = self._settle(_readings(numbers), "." in parts[2], context)
            if 1300 <= day.year < 1500:
                raise doubt("has a year that may be of the Persian or Islamic calendar")
        if 2400 <= day.year < 2700:
            raise doubt("has a year that may be of the Buddhist calendar")
        return day

    def _named_month(self, numbers: list[str], month: int, numbers_before: int, context: Context) -> date:
        first, second = numbers
        year_last = _date(second, month, first)
        if len(first) == 4 or (len(second) == 2 == len(first) and numbers_before == 1):
            year_first = (
                _date(first, month, second) if not year_last or self._leads_with_year(context) else None
            )
            if year_first and year_last and not self._settings.date_order and year_first != year_last:
                raise doubt('may start with its day or its year; set date_order = "DMY" or "YMD"')
            # "32 May 13" is a slip, not 2032, unless years come first here.
            if year_first and (len(first) == 4 or self._leads_with_year(context)):
                return year_first
        if not year_last:
            raise Refusal("is not in the calendar")
        return year_last

    def _leads_with_year(self, context: Context) -> bool:
        speech = self._settings.speech(context.lang)
        if self._settings.date_order or not speech.locale or speech.own is speech.english:
            return self._settings.date_order == "YMD"
        return cldr.date_order(speech.locale) == "YMD"

    def _settle(self, readings: dict[str, date], dotted: bool, context: Context) -> date:
        """Choose among the orders of an all-numeric date, as a decimal mark is chosen."""
        if not readings:
            raise Refusal("is not in the calendar")
        if len(set(readings.values())) == 1:
            return next(iter(readings.values()))
        if (stated := self._settings.date_order) in readings:
            return readings[stated]
        ruled_out = context.shown_by_peers(_orders_ruled_out)
        left = {order: day for order, day in readings.items() if order not in ruled_out}
        speech = self._settings.speech(context.lang)
        # lang="en" is written on both sides of the Atlantic.
        usual = (
            cldr.date_order(speech.locale)
            if speech.locale and (speech.stated or speech.locale != "en")
            else None
        )
        # Those who put the month first do not write dots, so their locale says nothing of 03.04.2021.
        if usual not in readings or (usual == "MDY" and dotted):
            usual = None
        if not stated:
            if speech.stated and usual in left:
                return left[usual]
            if len(set(left.values())) == 1 and (usual is None or usual in left):
                return next(iter(left.values()))
        days = " or ".join(sorted({day.isoformat() for day in readings.values()}))
        orders = " or ".join(f'"{order}"' for order in readings)
        raise doubt(f"may be {days}; set date_order = {orders}")

    def _relative(self, text: str, clocks: list[Clock], calendars: Calendars, context: Context) -> date:
        calendar = next(iter(calendars))
        number = _NUMBERS.search(text)
        span = _find_span(_NUMBERS.sub("#", text), calendar, calendars)
        if not span or "#" in text:
            raise _not_a_date()
        if context.fetched_at is None:
            raise doubt("counts from the day when the page was fetched, which is not known here")
        unit, count = span
        try:
            moment = _shift(context.fetched_at, unit, count * int(number[0]) if number else count)
        except (OverflowError, ValueError):
            raise Refusal("is beyond the calendar", Reason.OUT_OF_RANGE) from None
        if not self._with_time:
            return moment.date()
        if clocks or (unit == "day" and not number):
            return datetime.combine(moment.date(), read_clock(clocks, text, calendar))
        return moment


@lru_cache(maxsize=512)
def _find_span(text: str, calendar: Calendar, calendars: Calendars) -> tuple[str, int] | None:
    """Look the phrase up, leaving out only known words around it: "Posted yesterday at"."""
    tokens = list(TOKEN.finditer(text))
    if len(tokens) > 16:
        return None
    for start in (token.start() for token in tokens):
        for end in (token.end() for token in reversed(tokens) if token.end() > start):
            if span := calendars.relative(text[start:end]):
                around = f"{text[:start]} , {text[end:]}"
                unread = any(word is UNKNOWN or word.months for word in calendar.read_gap(around))
                return None if unread or re.search("[#<>+]", around) else span
    return None


def _shift(moment: datetime, unit: str, count: int) -> datetime:
    if unit not in ("year", "month"):
        return moment + timedelta(**{f"{unit}s": count})
    year, month = divmod(moment.year * 12 + moment.month - 1 + count * (12 if unit == "year" else 1), 12)
    return moment.replace(year, month + 1, min(moment.day, monthrange(year, month + 1)[1]))


def _from_timestamp(raw: Raw) -> datetime | None:
    """A JSON number of seconds or milliseconds since 1970, where its size leaves no doubt."""
    number = as_number(raw)
    for per_second in (1, 1000):
        if 10**9 * per_second <= number < 4 * 10**9 * per_second:
            return datetime.fromtimestamp(0, UTC) + timedelta(microseconds=int(number * 10**6 / per_second))
    return None


def _reader(settings: Settings, with_time: bool) -> Converter:
    return _Reader(settings, with_time).read


date_reader = partial(_reader, with_time=False)
datetime_reader = partial(_reader, with_time=True)
