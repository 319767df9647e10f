"""Reads ranges of dates and times: "Jul 11 - 16, 2024", "9 - 5 pm", "until 30 June 2024".

The text is cut at each dash or word for "to", until both sides can be read. A side takes what it leaves out
from the other: the month, the year, the day, the half of the day or the zone.
"""

import re
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import Any, cast

from siftwell.errors import Reason
from siftwell.values.clock import Clock, cut_clock
from siftwell.values.context import Context, Converter, Raw
from siftwell.values.dates import MomentReader, ReadMoment
from siftwell.values.days import NUMBERS, PartialDate, not_a_date
from siftwell.values.lexicon import phrases_in, range_words
from siftwell.values.page_languages import Languages
from siftwell.values.phrases import ANY_DASH
from siftwell.values.ranges import Range, range_of_one
from siftwell.values.refusals import Refusal, ambiguous, quoting_refusals
from siftwell.values.settings import Settings
from siftwell.values.zones import in_zone

_MARK = re.compile(rf"(?<= )-+(?= )|(?!-)[{ANY_DASH}~〜]|\.\.\.?|(?<=[0-9z])/(?=[0-9]{{4}}-)")
_HYPHEN = re.compile("-")
# The hour of "7-9 pm" and "9 to 17 Uhr".
_BARE_HOUR = re.compile(r"(?<![0-9:.])([0-9]{1,2})\s*$")
_HALF_DAY = 12

Sides = Callable[[MomentReader, str, str, Context], Range[Any]]


def _cuts(text: str, langs: Languages) -> Iterator[tuple[str, str]]:
    """Each way to cut a text into two ends. A plain hyphen comes last, as it is mostly part of a date."""
    joints = [mark.span() for mark in _MARK.finditer(text)]
    phrases = phrases_in(text, langs, after=False)
    joints += range_words(phrases, phrases)
    for start, end in dict.fromkeys([*joints, *(hyphen.span() for hyphen in _HYPHEN.finditer(text))]):
        if text[:start].strip() and text[end:].strip():
            yield text[:start], text[end:]


def _parts(reader: MomentReader, text: str, context: Context) -> PartialDate:
    text = cut_clock(text)[0]
    try:
        return reader.read_partial(text, context)
    except Refusal:
        day = reader.read_date(text, context)
        return PartialDate(day.year, day.month, day.day)


def _day(year: int, month: int, day: int) -> date:
    try:
        return date(year, month, day)
    except ValueError:
        raise Refusal("is not in the calendar") from None


def _days(reader: MomentReader, left: str, right: str, context: Context) -> Range[Any]:
    first, second = _parts(reader, left, context), _parts(reader, right, context)
    month, last_month = first.month or second.month, second.month or first.month
    if not (first.day and second.day and month and last_month):
        raise not_a_date()
    wraps = (month, first.day) > (last_month, second.day) and month != last_month  # "Dec 28 - Jan 3"
    if first.year or second.year:
        year = first.year or (second.year or 0) - wraps
    elif reader.settings.year == "next":  # counted from its end, so that a range under way is this year's
        year = reader.nearest(last_month, second.day, context).year - wraps
    elif reader.settings.year == "past":
        year = reader.nearest(month, first.day, context).year
    else:
        raise ambiguous('has no year; set year = "past" or "next" for the nearest such days')
    return _in_order(_day(year, month, first.day), _day(second.year or year + wraps, last_month, second.day))


def _in_order(low: Any, high: Any) -> Range[Any]:
    if low > high:
        raise ambiguous("has a first end after its second, so it is no range")
    return Range(low, high)


def _is_in_either_half(found: list[Clock], read: time) -> bool:
    """Whether a time is an hour from 1 to 12 that no am, pm or other word has placed in the day."""
    hours = [clock.match["hour"] for clock in found if not clock.match["half"]]
    return str(read.hour) in hours and 0 < read.hour < 13


def _clocks(reader: MomentReader, left: str, right: str, context: Context) -> tuple[time, time, str, str]:
    """The times at the two ends of a range, and the text that is left of each end without its time."""
    calendar = reader.calendars(context).first
    right_rest, right_clocks = reader.cut_times(right.replace("24:00", "00:00"))
    left_rest, left_clocks = reader.cut_times(left)
    if not left_clocks and right_clocks:
        left_rest, left_clocks = reader.cut_times(_BARE_HOUR.sub(r"\1:00", left))
    low = reader.clock(left_clocks, left_rest, calendar, context)
    high = reader.clock(right_clocks, right_rest, calendar, context)
    low_is_open, high_is_open = _is_in_either_half(left_clocks, low), _is_in_either_half(right_clocks, high)
    is_same_day = not (NUMBERS.search(left_rest) and NUMBERS.search(right_rest))
    says_half = bool(right_clocks) and (
        right_clocks[0].match["half"] or int(right_clocks[0].match["hour"]) != high.hour
    )
    if low_is_open and says_half and is_same_day:  # the latest reading that is not after the end
        readings = [low.replace(hour=low.hour % _HALF_DAY + half, tzinfo=None) for half in (0, _HALF_DAY)]
        earlier = [one for one in readings if one < high.replace(tzinfo=None)]
        low = (earlier or readings)[-1].replace(tzinfo=low.tzinfo)
    elif high_is_open and is_same_day:
        goes_back = low.hour < 13 and low.replace(tzinfo=None) > high.replace(tzinfo=None)
        if goes_back or (left_clocks and left_clocks[0].match["half"] == "p"):
            raise ambiguous("may end in the afternoon or the next morning")
    zone = high.tzinfo or low.tzinfo
    return low.replace(tzinfo=low.tzinfo or zone), high.replace(tzinfo=zone), left_rest, right_rest


def _times(reader: MomentReader, left: str, right: str, context: Context) -> Range[Any]:
    """A range of times of day. It may run past midnight, as 22:00 - 02:00 does."""
    low, high, left_rest, right_rest = _clocks(reader, left, right, context)
    for rest in (left_rest, right_rest):
        reader.check_is_date(rest, context)
    return Range(reader.as_time_of_day(low), reader.as_time_of_day(high))


def _moments(reader: MomentReader, left: str, right: str, context: Context) -> Range[Any]:
    low, high, left_rest, right_rest = _clocks(reader, left, right, context)
    if NUMBERS.search(left_rest) and NUMBERS.search(right_rest):
        first, last = cast(tuple[date, date], _days(reader, left_rest, right_rest, context))
    else:
        first = reader.read_date(right_rest if NUMBERS.search(right_rest) else left_rest, context)
        is_overnight = high.replace(tzinfo=None) < low.replace(tzinfo=None) and first < date.max
        last = first + timedelta(days=is_overnight)
    zone = reader.settings.zone
    return _in_order(in_zone(datetime.combine(first, low), zone), in_zone(datetime.combine(last, high), zone))


def _range_reader(settings: Settings, read_one: ReadMoment, read_sides: Sides) -> Converter:
    reader = MomentReader(settings)

    def read(raw: Raw, context: Context) -> Range[Any]:
        try:
            value = read_one(reader, raw, context)
        except Refusal as single:
            refusal = single
        else:
            return range_of_one(value, reader.end_of(raw, context))
        ambiguities = []
        for left, right in _cuts(reader.prepared(raw), settings.languages(context.lang)):
            try:
                return read_sides(reader, left, right, context)
            except Refusal as error:
                ambiguities += [error] if error.reason is not Reason.INVALID else []
        raise next(iter(ambiguities), refusal)

    return quoting_refusals(read)


date_range_reader = partial(_range_reader, read_one=MomentReader.read_date, read_sides=_days)
time_range_reader = partial(_range_reader, read_one=MomentReader.read_time, read_sides=_times)
datetime_range_reader = partial(_range_reader, read_one=MomentReader.read_datetime, read_sides=_moments)
