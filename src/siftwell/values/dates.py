"""Reads the types date, datetime, time and month.

A machine's timestamp is tried first (timestamps.py). From any other text the times of day are cut out
(clock.py), and the rest is read as a relative date (relative.py) or as a day (days.py).
"""

import re
from calendar import monthrange
from collections.abc import Callable
from datetime import date, datetime, time
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, TypeVar

from siftwell.errors import Reason
from siftwell.values.calendars import UNKNOWN, Calendar, Calendars
from siftwell.values.clock import Clock, cut_clock, read_clock
from siftwell.values.context import Context, Converter, Raw
from siftwell.values.date_limits import limit_around
from siftwell.values.days import (
    BUDDHIST_YEARS,
    LONGEST,
    NUMBERS,
    OTHER_ERA,
    DayReader,
    PartialDate,
    not_a_date,
    prepare,
)
from siftwell.values.page_languages import Languages
from siftwell.values.phrases import ANY_DASH, words_in
from siftwell.values.ranges import End
from siftwell.values.refusals import Refusal, ambiguous, as_phrase, not_longer_than, quoting_refusals
from siftwell.values.relative import find_span, shift
from siftwell.values.settings import Settings
from siftwell.values.timestamps import read_timestamp
from siftwell.values.zones import in_zone, zone_named

T = TypeVar("T")

_NUMERIC_DATE = re.compile(r"[0-9]([./-])[0-9]+\1[0-9]+[^0-9]*$")
_NAMED_HOUR = re.compile(r"(?<![0-9] )\b(?:noon|midnight)\b")
# What sets a byline's parts off from one another. After a year, a count needs nothing: "2022 4 min read".
_BETWEEN_PARTS = re.compile(
    rf"[•·|]|\((?=[0-9]+ ?[^\W\d])|(?<=[0-9]{{4}})(?=[ ,.(/{ANY_DASH}]* [^0-9]*[0-9]+ ?-?[^\W\d])"
)
_DOTTED_TIME = re.compile(
    r"(?<![0-9.])([0-9]{1,2})(?:\.([0-5][0-9])(?![0-9]|\.[0-9])|(?<![0-9:]{2}[0-9]) ?h\b(?! ?[0-9]))"
)
_AROUND_DIGITS = re.compile(r"(\D*+)(?:.*\d)(\D*)", re.S)
# The day, the calendar whose words read it, and the very moment where the text is "2 hours ago".
_Day = tuple[date, Calendar, datetime | None]


class MomentReader:
    """Reads the days and times of one field."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._days = DayReader(settings)
        self._calendars_of = lru_cache(maxsize=32)(Calendars)
        self._end_of_gaps = lru_cache(maxsize=512)(self._find_end)

    def read_date(self, raw: Raw, context: Context) -> date:
        if moment := read_timestamp(raw, self.settings, needs_time=False):
            return moment.date()
        text, _ = cut_clock(self.prepared(raw))
        return self._day_and_calendar(text, context)[0]

    def read_datetime(self, raw: Raw, context: Context) -> datetime:
        if not (moment := read_timestamp(raw, self.settings, needs_time=True)):
            text, clocks = cut_clock(self.prepared(raw))
            day, calendar, exact = self._day_and_calendar(text, context)
            if exact and not clocks:
                moment = exact
            else:
                moment = datetime.combine(day, self.clock(clocks, text, calendar, context))
        return in_zone(moment, self.settings.zone)

    def read_time(self, raw: Raw, context: Context) -> time:
        if moment := read_timestamp(raw, self.settings, needs_time=True):
            return self.as_time_of_day(moment.timetz())
        text, clocks = self.cut_times(self.prepared(raw))
        self.check_is_date(text, context)
        return self.as_time_of_day(self.clock(clocks, text, self.calendars(context).first, context))

    def read_month(self, raw: Raw, context: Context) -> str:
        if moment := read_timestamp(raw, self.settings, needs_time=False):
            return moment.isoformat()[:7]
        text, _ = cut_clock(self.prepared(raw))
        try:
            year, month, day = self.read_partial(text, context)
        except Refusal:
            return self.read_date(raw, context).isoformat()[:7]
        if not month or month > 12 or (year is None and self.settings.year is None):
            raise Refusal('is not a month with its year; with no year, set year = "past" or "next"')
        if OTHER_ERA.search(text) or (year and (year < 1500 or year in BUDDHIST_YEARS)):
            raise ambiguous("has a year that may be of another calendar")
        return self.nearest(month, day, context).isoformat()[:7] if year is None else f"{year:04}-{month:02}"

    # The steps of a reading, which date_ranges.py also uses

    def prepared(self, raw: Raw) -> str:
        return prepare(not_longer_than(LONGEST, as_phrase(raw)))

    def calendars(self, context: Context) -> Calendars:
        return self._calendars_of(self.settings.languages(context.lang))

    def cut_times(self, text: str) -> tuple[str, list[Clock]]:
        """Cut the times out of a text that is known to give a time, so that "9.30" and "14h" count too."""
        rest, clocks = cut_clock(text)
        if clocks and _NAMED_HOUR.search(text):
            return cut_clock(
                _NAMED_HOUR.sub(lambda name: "12:00 pm" if name[0] == "noon" else "12:00 am", text)
            )
        if clocks and not re.search(r"[0-9]\.$", clocks[0].before):
            return rest, clocks
        return cut_clock(_DOTTED_TIME.sub(lambda match: f"{match[1]}:{match[2] or '00'}", text))

    def check_is_date(self, rest: str, context: Context) -> None:
        """Refuse numbers beside a time unless they are a date. The 9 of "9 - 5 pm" is not."""
        try:
            is_date = (
                not NUMBERS.search(rest)
                or _NUMERIC_DATE.search(rest)
                or self.read_partial(rest, context).month
            )
        except Refusal:
            is_date = bool(self._day_and_calendar(rest, context))
        if not is_date:
            raise ambiguous(
                "is a range or holds other numbers; set range = true, or pick the time with regex"
            )

    def clock(self, clocks: list[Clock], rest: str, calendar: Calendar, context: Context) -> time:
        locale = self.settings.languages(context.lang).stated_locale
        return read_clock(clocks, rest, calendar, partial(zone_named, home=self.settings.zone, locale=locale))

    def as_time_of_day(self, clock: time) -> time:
        """A time for a field with no date. The field's own zone is dropped, as its offset needs a date."""
        if clock.tzinfo is None:
            return clock
        if home := self.settings.zone:
            offsets = {datetime(2025, month, 1, tzinfo=home).utcoffset() for month in (1, 7)}
            if clock.tzinfo is home or clock.utcoffset() in offsets:
                return clock.replace(tzinfo=None)
        if clock.utcoffset() is None:
            raise ambiguous(f'names a zone whose offset depends on the date; set timezone = "{clock.tzinfo}"')
        return clock

    def _in_some_calendar(self, read: Callable[[Calendar], T], text: str, context: Context) -> T:
        """Try `read` with the page's own date words, and then with those of more and more languages."""
        refusal = not_a_date()
        for calendar in self.calendars(context):
            try:
                return read(calendar)
            except Refusal as error:
                if refusal.reason is Reason.INVALID:
                    refusal = error
                # More words can only help a text that has some.
                if not any(map(str.isalpha, text)):
                    break
        raise refusal

    def read_partial(self, text: str, context: Context) -> PartialDate:
        return self._in_some_calendar(
            lambda calendar: self._days.partial(text, calendar, context), text, context
        )

    def _day_and_calendar(self, text: str, context: Context) -> _Day:
        if OTHER_ERA.search(text):
            raise Refusal("counts its years in another era")
        if len(NUMBERS.findall(text)) < 2 and (relative := self._relative(text, context)):
            return relative

        def read(calendar: Calendar) -> _Day:
            try:
                return self._whole_day(text, calendar, context), calendar, None
            except Refusal:
                langs = self.settings.languages(None)
                parts = [part for part in _BETWEEN_PARTS.split(text) if not _is_byline(part, calendar, langs)]
                if len(parts) != 1 or parts[0] == text:
                    raise
            relative = self._relative(parts[0], context)
            return relative or (self._whole_day(parts[0], calendar, context), calendar, None)

        if not NUMBERS.search(text):
            raise not_a_date()
        return self._in_some_calendar(read, text, context)

    def _whole_day(self, text: str, calendar: Calendar, context: Context) -> date:
        """The day that a text names. If it has no year, the field's `year` option supplies one."""
        try:
            return self._days.day(text, calendar, context)
        except Refusal as refusal:
            try:
                year, month, day = self._days.partial(text, calendar, context)
            except Refusal as other:
                raise other if self.settings.year and refusal.reason is Reason.INVALID else refusal from None
            if year or not month or not day:
                raise
        if self.settings.year is None:
            raise Refusal('has no year; set year = "past" or "next" for the nearest such day')
        return self.nearest(month, day, context)

    def _now(self, context: Context) -> datetime:
        if context.fetched_at is None:
            raise ambiguous("counts from the day when the page was fetched, which is not known here")
        is_movable = self.settings.zone and context.fetched_at.tzinfo
        return context.fetched_at.astimezone(self.settings.zone) if is_movable else context.fetched_at

    def nearest(self, month: int, day: int | None, context: Context) -> date:
        """The nearest such day before or after the fetch, as `year` says. The day of the fetch counts too."""
        today, step = self._now(context).date(), 1 if self.settings.year == "next" else -1
        if day is None:
            today, day = today.replace(day=1), 1
        for year in range(today.year, today.year + 9 * step, step):  # a leap day may be eight years off
            if 0 < month < 13 and 0 < day <= monthrange(year, month)[1]:
                found = date(year, month, day)
                if (found - today).days * step >= 0:
                    return found
        raise Refusal("is not in the calendar")

    def _relative(self, text: str, context: Context) -> _Day | None:
        calendars = self.calendars(context)
        number = NUMBERS.search(text)
        if "#" in text or not (span := find_span(NUMBERS.sub("#", text), calendars)):
            return None
        unit, count = span
        try:
            moment = shift(self._now(context), unit, count * int(number[0]) if number else count)
        except (OverflowError, ValueError):
            raise Refusal("is beyond the calendar", Reason.OUT_OF_RANGE) from None
        return moment.date(), calendars.first, None if unit == "day" and not number else moment

    def end_of(self, raw: Raw, context: Context) -> End | None:
        """Whether the text says "before" or "after" its date. "Valid until" is a label, and does not."""
        if not isinstance(raw, str) or not (around := _AROUND_DIGITS.fullmatch(raw[:LONGEST])):
            return None
        end = self._end_of_gaps(context.lang, around[1], around[2]) if around[1] or around[2] else None
        # In many languages "ago" is the word for "before".
        if end and find_span(NUMBERS.sub("#", self.prepared(raw)), self.calendars(context)):
            return None
        return end

    def _find_end(self, lang: str | None, lead: str, tail: str) -> End | None:
        langs = self.settings.languages(lang)
        return limit_around(lead, tail, self._calendars_of(langs).first, langs)


ReadMoment = Callable[[MomentReader, Raw, Context], Any]


def _is_byline(part: str, calendar: Calendar, langs: Languages) -> bool:
    """Whether a part of a text has nothing of a date: "4 min read", "By Ann Lee"."""
    gaps = [calendar.read_gap(gap) for gap in re.split("[0-9]+(?:[.,][0-9]+)?", part)]
    if any(word.months for gap in gaps for word in gap) or _NUMERIC_DATE.search(part):
        return False
    if any(langs.find_near("ranges", word) for word in words_in(part)[:1]) or words_in(part)[-1:] == ["ago"]:
        return False
    return all(UNKNOWN in before + after for before, after in pairwise(gaps))


def _reader(settings: Settings, type: str, read_moment: ReadMoment) -> Converter:
    reader = MomentReader(settings)

    def read(raw: Raw, context: Context) -> Any:
        value = read_moment(reader, raw, context)
        if reader.end_of(raw, context) in (End.LOW, End.HIGH):
            raise ambiguous(
                f"gives a limit, not the {type} itself; set range = true, or narrow it with regex"
            )
        return value

    return quoting_refusals(read)


date_reader = partial(_reader, type="date", read_moment=MomentReader.read_date)
datetime_reader = partial(_reader, type="datetime", read_moment=MomentReader.read_datetime)
time_reader = partial(_reader, type="time", read_moment=MomentReader.read_time)
month_reader = partial(_reader, type="month", read_moment=MomentReader.read_month)
