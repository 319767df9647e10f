"""Finds the times of day in a text, and reads one with its am or pm and its zone."""

import re
from collections.abc import Callable
from datetime import UTC, time, timedelta, timezone, tzinfo
from typing import NamedTuple

from siftwell.values.calendars import UNKNOWN, Calendar, Meaning, Period
from siftwell.values.refusals import Refusal, ambiguous
from siftwell.values.zones import ABBREVIATIONS

_ZONE = rf"""(?: (?:\ (?:uhr|uur|hrs|hs|h)\.?)? ,?\ ?\(? (?P<zone>{"|".join(ABBREVIATIONS)}) (?![^\W\d]) )?
             (?: \ ? (?P<sign>[+\-−])
                 (?P<offset>(?(zone)[0-9]{{1,2}}(?::?[0-9]{{2}})?|[0-9]{{2}}:?[0-9]{{2}})) (?![0-9]) )?"""
_HALF = r"(?:\ ?(?P<half>[ap])\.?\ ?m(?![^\W\d])\.?)?"
_CLOCK = re.compile(
    rf"""(?<![0-9:]) (?P<hour>[0-9]{{1,2}})
         (?: (?: : | \ ?h\ ?(?=[0-9]{{2}}(?![0-9./])) | [時时点點시]\ ? )
             (?P<minute>[0-9]{{2}}|[0-9](?=[分분])) (?![0-9]) (?:\ ?min|[分분])?
             (?: (?: : | \ ?(?=[0-9]+(?:[秒초]|\ s\b)) ) (?P<second>[0-9]{{1,2}}) (?:[秒초]|\ s\b)?
                 (?:[.,](?P<fraction>[0-9]{{1,9}}))? )?
           | (?=\ ?[ap]\.?\ ?m(?![^\W\d])) (?<![./-][0-9]) (?<![./-][0-9]{{2}})
           | [時时点點](?![间間]) | \ uhr(?<![.][0-9]{{2}}\ uhr) )
         {_HALF} {_ZONE}""",
    re.VERBOSE,
)
# 13.45 looks like a part of a date, so it is tried only where there are too many numbers for one.
_DOTTED = re.compile(
    rf"""(?<![0-9./-]) (?P<hour>[0-9]{{1,2}}) \. (?P<minute>[0-9]{{2}}) (?:\.(?P<second>[0-9]{{2}}))?
         (?P<fraction>) (?![0-9]|\.\ ?[0-9]) {_HALF} {_ZONE}""",
    re.VERBOSE,
)
_NUMBER_FOLLOWS = re.compile(" [^0-9]*[0-9]")
_WHOLE_HOUR = re.compile(r"(?:(?<= [0-9])|(?<= [0-9]{2})) ?h\b(?! ?[0-9])")
_NAMED_ZONE = re.compile(
    r"\b(eastern|central|mountain|pacific)(?: (s|d)(?:tandard|aylight))?(?: time\b|(?=\)?$))"
)
_NUMBER = re.compile("[0-9]+")


class Clock(NamedTuple):
    """A time as it was found, with the text on either side of it."""

    match: re.Match[str]
    before: str
    after: str


def cut_clock(text: str) -> tuple[str, list[Clock]]:
    """The folded text without its times, and those times."""
    clocks = []
    if "h" in text and len(_NUMBER.findall(text)) > 2:  # with fewer numbers "5h" is how long ago
        text = _WHOLE_HOUR.sub(":00", text)
    text = _NAMED_ZONE.sub(lambda name: f"{name[1][0]}{name[2] or ''}t", text)
    while match := _CLOCK.search(text):
        clocks.append(clock := Clock(match, text[: match.start()], text[match.end() :]))
        text = f"{clock.before} , {clock.after}"
    if not clocks and "." in text and len(_NUMBER.findall(text)) > 3:
        dotted = list(_DOTTED.finditer(text))
        if dotted and not _may_be_day(last := dotted[-1]):
            clocks.append(clock := Clock(last, text[: last.start()], text[last.end() :]))
            text = f"{clock.before} , {clock.after}"
    return text, clocks


def _may_be_day(dotted: re.Match[str]) -> bool:
    """Whether "16.07" may be an end of a range of days: "01.07. - 16.07.2024", "2024.07.01 - 07.16"."""
    before, after = dotted.string[: dotted.start()], dotted.string[dotted.end() :]
    low, high = sorted((int(dotted["hour"]), int(dotted["minute"])))
    is_marked_as_time = dotted["half"] or dotted["zone"] or re.match(r" ?(?:uhr|h\b|,)", after)
    if is_marked_as_time or not (0 < low <= 12 and high <= 31):
        return False
    opens_range = re.match(r"\.|[^0-9]+[0-9]", after) and re.search("[0-9.-]", before[-2:] + after[1:])
    return bool(opens_range or re.search(r"[0-9]{4}\.[0-9. ]+[-–~] ?$", before))


def read_clock(
    clocks: list[Clock], rest: str, calendar: Calendar, zone_named: Callable[[str], tzinfo]
) -> time:
    """Read the one time that was cut from a text. If there was none, `rest` may say noon or midnight."""
    if not clocks:
        return _named_time(rest, calendar)
    if len(clocks) > 1:
        raise ambiguous("holds more than one time; pick one with regex")
    match, before, after = clocks[0]
    hour = int(match["hour"])
    if re.search(r"\b(?:half|quarter|halb|viertel)\b", before):
        raise ambiguous("gives a part of an hour in words")
    leading = calendar.read_gap(_NUMBER.split(before)[-1])[::-1]
    trailing = calendar.read_gap(_NUMBER.split(after)[0])
    zone = _zone(match, zone_named)
    if zone is None and UNKNOWN in trailing[: 2 if trailing and trailing[0].periods else 1]:
        raise ambiguous(
            "has a word after its time that may be a zone or a part of the day; narrow it with regex"
        )
    # In German "am" before a date is "on".
    is_on = match["half"] == "a" and _NUMBER_FOLLOWS.match(after) and calendar.read_gap("am")[0].filler
    if match["half"] and not is_on:
        periods = frozenset([Period.AM if match["half"] == "a" else Period.PM])
    else:
        periods = _periods(trailing) or _periods(leading)
        if not periods and hour <= 12 and UNKNOWN in leading[:1] and not before.isascii():
            raise ambiguous("has a word before its time that may be a part of the day; set locale")
    hours = {_on_a_day_clock(hour, period) for period in periods} or {hour}
    if len(hours) > 1:
        raise ambiguous("may be before or after noon")
    microsecond = int((match["fraction"] or "").ljust(6, "0")[:6])
    try:
        return time(hours.pop(), int(match["minute"] or 0), int(match["second"] or 0), microsecond, zone)
    except ValueError:
        raise Refusal("has a time that no clock shows") from None


def _periods(meanings: tuple[Meaning, ...]) -> frozenset[Period]:
    """The part of the day that the nearest word names, past fillers: "3:00 Uhr nachmittags"."""
    nearest = next((word for word in meanings if word.periods or not word.filler), UNKNOWN)
    is_other_word = nearest.months or (nearest.filler and Period.AM in nearest.periods)  # the German "am"
    return frozenset() if is_other_word else nearest.periods


def _named_time(text: str, calendar: Calendar) -> time:
    named = {
        period for gap in _NUMBER.split(text) for word in calendar.read_gap(gap) for period in word.periods
    }
    if named == {Period.NOON}:
        return time(12)
    if named == {Period.MIDNIGHT}:
        return time(0)
    raise Refusal('has no time of day; for a date alone, use type = "date"')


def _on_a_day_clock(hour: int, period: Period) -> int:
    """The hour on a 24-hour clock. It is -1, which no time takes, for an impossible one such as 13 am."""
    if hour > 12:
        return hour if period is not Period.AM else -1
    match period:
        case Period.AM | Period.MIDNIGHT:
            return hour % 12
        case Period.NIGHT:
            return hour + 12 if 6 <= hour < 12 else hour % 12
        case Period.NOON if hour > 9:
            return hour
        case _:
            return hour % 12 + 12


def _zone(match: re.Match[str], zone_named: Callable[[str], tzinfo]) -> tzinfo | None:
    if not match["offset"]:
        return zone_named(match["zone"]) if match["zone"] else None
    digits = match["offset"].replace(":", "")
    after_iso_date = match.string[match.start() - 1 : match.start()] == "t"
    is_plainly_offset = match["sign"] == "+" or match["zone"] or match["second"] or after_iso_date
    if ":" in match["offset"] and not is_plainly_offset:
        raise ambiguous("may be a range of times or a time with its zone; pick one with regex")
    hours, minutes = (int(digits), 0) if len(digits) < 3 else (int(digits[:-2]), int(digits[-2:]))
    if hours > 14 or minutes > 59:
        raise Refusal("has a zone offset that no place has")
    offset = timedelta(hours=hours, minutes=minutes)
    return timezone(offset if match["sign"] == "+" else -offset) if offset else UTC
