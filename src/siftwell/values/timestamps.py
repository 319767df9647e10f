"""Reads moments as programs write them: ISO 8601, the dates of feeds, Unix times, and .NET's /Date(...)/."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

from siftwell.errors import Reason
from siftwell.values.context import Raw
from siftwell.values.machine import MachineText
from siftwell.values.refusals import Refusal, as_number
from siftwell.values.settings import Settings
from siftwell.values.zones import fixed

_ISO = re.compile(
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
    r"([T ][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?Z?|T[0-9:.]{5,18}[+-][0-9:]{2,5})?"
    r"|(?:19|20)[0-9]{6}(T[0-9]{6}Z?)?"
)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_OF_FEEDS = re.compile(
    rf"(\w{{3}}), ([0-9]{{2}}) ({'|'.join(_MONTHS)}) ((?:19|20)[0-9]{{2}}) "
    r"([0-9]{2}:[0-9]{2}:[0-9]{2}) (?:GMT|([+-](?:0[0-9]|1[0-2])[03]0))"
)
_UNIX_TIME = re.compile(r"[0-9]{10}(?:[0-9]{3}|\.[0-9]{1,9})?")
_DOTNET_TIME = re.compile(r"\\?/Date\((-?[0-9]{1,14})(?:([+-])([01][0-9])([0-5][0-9]))?\)\\?/")
_SHORT_ISO = re.compile("[0-4][0-9]-[0-9]{2}-[0-9]{2}")
_EPOCH = datetime.fromtimestamp(0, UTC)


def read_timestamp(raw: Raw, settings: Settings, needs_time: bool) -> datetime | None:
    """The moment of a value in one of those forms, or None. With `needs_time`, a date alone gives None."""
    if type(raw) is MachineText and _UNIX_TIME.fullmatch(raw):
        raw = Decimal(raw)
    if not isinstance(raw, str):
        moment = _from_timestamp(raw)
        return moment and fixed(moment.astimezone(settings.zone or UTC))
    text = raw.strip()
    if type(raw) is MachineText and not settings.date_order and _SHORT_ISO.fullmatch(text):
        text = f"20{text}"
    if _ISO.fullmatch(text) and not (needs_time and len(text) <= 10):
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            raise Refusal("is not in the calendar") from None
    if usual := _OF_FEEDS.fullmatch(text):  # only for speed: any other form is read word by word
        weekday, day, month, year, clock, shift = usual.groups("Z")
        with suppress(ValueError):
            moment = datetime.fromisoformat(f"{year}-{_MONTHS.index(month) + 1:02}-{day}T{clock}{shift}")
            if _WEEKDAYS[moment.weekday()] == weekday:
                return moment
    if dotnet := _DOTNET_TIME.fullmatch(text):
        milliseconds, sign, hours, minutes = dotnet.groups()
        offset = sign and timezone(timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
        if int(milliseconds) < -(10**13):  # .NET writes the year 1 where there is no date
            raise Refusal("stands for no date", Reason.EMPTY)
        moment = _EPOCH + timedelta(milliseconds=int(milliseconds))
        return fixed(moment.astimezone(offset or settings.zone or UTC))
    return None


def _from_timestamp(raw: Raw) -> datetime | None:
    """A JSON number of seconds or milliseconds since 1970, where its size leaves no doubt."""
    number = as_number(raw)
    for per_second in (1, 1000):
        if 10**9 * per_second <= number < 4 * 10**9 * per_second:
            return _EPOCH + timedelta(microseconds=int(number * 10**6 / per_second))
    return None
