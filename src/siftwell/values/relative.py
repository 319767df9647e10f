"""Reads dates that count from the time of the fetch: "yesterday", "3 days ago"."""

import re
from calendar import monthrange
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from siftwell.values.calendars import UNKNOWN, Calendars
from siftwell.values.phrases import TOKEN
from siftwell.values.zones import fixed


@lru_cache(maxsize=512)
def find_span(text: str, calendars: Calendars) -> tuple[str, int] | None:
    """The unit and count of a relative date, with # for its number. All words around it must be known."""
    tokens = list(TOKEN.finditer(text))
    if len(tokens) > 16:
        return None
    for start in (token.start() for token in tokens):
        for end in (token.end() for token in reversed(tokens) if token.end() > start):
            if span := calendars.relative(text[start:end]):
                around = f"{text[:start]} , {text[end:]}"
                unread = any(word is UNKNOWN or word.months for word in calendars.first.read_gap(around))
                return None if unread or re.search("[#<>+]", around) else span
    return None


def shift(moment: datetime, unit: str, count: int) -> datetime:
    """The moment that lies `count` units later, or earlier if the count is negative."""
    if unit not in ("year", "month"):
        # Days go by the calendar and hours by the time that has passed, which differ when clocks change.
        start = moment.astimezone(UTC) if moment.tzinfo and unit not in ("day", "week") else moment
        moved = start + timedelta(**{f"{unit}s": count})
        return fixed(moved.astimezone(moment.tzinfo)) if moment.tzinfo else moved
    year, month = divmod(moment.year * 12 + moment.month - 1 + count * (12 if unit == "year" else 1), 12)
    return moment.replace(year, month + 1, min(moment.day, monthrange(year, month + 1)[1]))
