"""The words that make a date a limit: "before June 9", "after 5 pm", "from 1 May", "9 June or later"."""

import re
from functools import partial

from siftwell.values.calendars import UNKNOWN, Calendar
from siftwell.values.page_languages import Languages
from siftwell.values.phrases import ANY_DASH, TOKEN, first_phrase, key
from siftwell.values.ranges import End

# The sections of the language files that hold such words, and the end of a range that each names.
_ENDS = {"earlier": End.HIGH, "later": End.LOW, "at_most": End.HIGH, "starts": End.START}


def limit_around(lead: str, tail: str, calendar: Calendar, langs: Languages) -> End | None:
    """Which end of a range a date is, by the text before its first digit and after its last."""
    if sign := re.match(r"\s*([<≤>≥])", lead):
        return End.HIGH if sign[1] in "<≤" else End.LOW
    if end := _end_in_lead(lead, calendar, langs):
        return end
    if re.search(rf"[{ANY_DASH}~〜]\s*$", tail):
        return End.START
    for token in TOKEN.finditer(tail):
        written = f"#{tail[token.start() :].strip(' .')}"
        for section, end in (*_ENDS.items(), ("at_least", End.LOW)):
            if langs.find_near(section, written) or (not written.isascii() and langs.find(section, written)):
                return end
    return None


def _end_in_lead(lead: str, calendar: Calendar, langs: Languages) -> End | None:
    """Find a limit that opens the text. "Before" and "after" also count right in front of the date."""
    find, opens = langs.find_near if langs.own else langs.find, True
    for token in TOKEN.finditer(lead):
        rest = lead[token.start() :]
        for section, end in _ENDS.items():
            found = first_phrase(rest, partial(find, section))
            if found and opens:
                return end
            if opens:  # "by #" counts before "June 9", and not before "Ann Lee, June 9"
                found = first_phrase(rest, lambda phrase: find(section, f"{phrase}#"))  # noqa: B023
            elif found and (section not in ("earlier", "later") or find("ranges", found.written)):
                continue
            if found and UNKNOWN not in calendar.read_gap(found.rest):
                return end
        if (label := first_phrase(rest, partial(find, "harmless"))) and " " in label.written:
            return None  # "best before"
        opens &= UNKNOWN not in calendar.read_gap(key(token[0]))
    return None
