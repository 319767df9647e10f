"""Reads the day that a text names, once its times have been cut out. Nothing is filled in from today.

The text is cut into numbers and the gaps between them. The gaps say where the month's name is, if there is
one. An all-numeric date such as "03/04/2021" is settled by `date_order`, the locale and the page's other
dates, and is refused if these leave more than one day.
"""

import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from siftwell.values import cldr
from siftwell.values.calendars import UNKNOWN, Calendar, Meaning, stand_in
from siftwell.values.clock import cut_clock
from siftwell.values.context import Context
from siftwell.values.folding import fold, tidy
from siftwell.values.numerals import RAISED_DIGITS, ROMAN
from siftwell.values.phrases import ANY_DASH, DASHES
from siftwell.values.refusals import Refusal, ambiguous, remembering
from siftwell.values.settings import DATE_ORDERS, Settings

LONGEST = 300
NUMBERS = re.compile("([0-9]+)")
BUDDHIST_YEARS = range(2400, 2700)
_EAST_ASIAN = re.compile(
    r"([0-9]{4}) ?[年년] ?([0-9]{1,2}) ?[月월] ?([0-9]{1,2}?)(?: ?[日일号號]|(?=[0-9]{2}:)|(?![0-9]))"
)
_ROMAN_MONTH = re.compile(r"(?<=[0-9])[. /-]+(i{1,3}|i?[vx]|vi{1,3}|xii?)[. /-]+(?=[0-9])")
OTHER_ERA = re.compile(
    r"\b(?:b\.?c\.?e?|a\.?h|v\. ?chr|pr\. ?kr|p\.n\.e|до н)\b|av\. j|令和|平成|昭和|民國|民国"
)
_ORDINAL_MARK = re.compile(r"(?<=[0-9])(?:\.?[ºª]|(?::[ae]|de|ste|ro)(?= ))")
_COUNT = re.compile(r"\([0-9]{1,2}\)")
_EAST_ASIAN_MONTH = re.compile(r"(?<![0-9])(1[0-2]|0?[1-9]) ?[月월](?! ?[前전后後])")
_EAST_ASIAN_UNIT = re.compile("(?<=[0-9]) ?[年년日일号號]")
_RANGE_MARK = re.compile(f"[{ANY_DASH}~〜&+/]")
_DAY_AND_MONTH = re.compile(r"[^0-9]*[0-9]{1,2}[./][0-9]{1,2}[^0-9]*")
_LEAP_YEAR = 2000
_SEPARATORS = ("", ".", "/", "·", *DASHES)


class _Layout(NamedTuple):
    """What the words of a text say about its numbers."""

    month: int | None  # None where the month is one of three numbers
    month_before: int  # how many numbers stand before the month's name
    needs_full_year: bool  # "12 May 10 comments" and "May 5 at 10" have no year
    needs_year_first: bool = False  # "2022 m. 03 mėn. 07 d." is a date, "5 to 20 2021" is not


def not_a_date() -> Refusal:
    return Refusal("is not a whole date with its day, month and year")


def _lay_out(calendar: Calendar, *gaps: str) -> _Layout:
    words = [calendar.read_gap(gap) for gap in gaps]
    if re.search(r"(?<![a-z])[qw#]$", gaps[0]):
        raise not_a_date()  # a quarter, a week, an issue
    named = [(place, word) for place, gap in enumerate(words) for word in gap if word.months]
    # A word that may also be a weekday or an "am" is the month only if no other word can be.
    certain = [(place, word) for place, word in named if not word.filler and not word.periods]
    trailed = UNKNOWN in words[-1]
    if len(gaps) == 4:
        if any(UNKNOWN in gap for gap in words[1:3]):
            raise not_a_date()
        if certain or not (words[1] or words[2] or _are_separators(gaps[1].strip(), gaps[2].strip())):
            raise not_a_date()
        if re.search("[a-z]$", gaps[1]):
            raise not_a_date()  # 2021-W05-3
        return _Layout(None, 0, trailed, needs_year_first=bool(words[1] or words[2]))
    candidates = certain or [(place, word) for place, word in named if place == 1] or named
    if len(gaps) != 3 or not candidates:
        raise not_a_date()
    months = {month for _, word in candidates for month in word.months}
    if len(months) > 1:
        if len(candidates) > 1:
            raise ambiguous("names more than one month; pick one date with regex")
        raise ambiguous("has a month name that differs by language; set locale")
    place, month = candidates[-1]
    if UNKNOWN in _between_the_parts(words, place, month):
        raise not_a_date()
    before_last = words[1][words[1].index(month) + 1 :] if place == 1 else words[1]
    joined_by_word = bool(before_last) and not re.fullmatch(r"(st|nd|rd|th),? ", gaps[1])
    if len(certain) > 1 and len({at for at, _ in certain}) > 1:
        raise ambiguous("names its month twice, so it is a range; set range = true")
    return _Layout(months.pop(), place, trailed or joined_by_word or _may_be_two_days(gaps, place))


def _may_be_two_days(gaps: tuple[str, ...], month_at: int) -> bool:
    """Whether two short numbers may be a range of days, as in "Jul 11 - 16", rather than a day and a year."""
    if month_at == 2:
        return True
    if month_at == 1:  # "31-May-13", but not "11 May - 13"
        return (
            _RANGE_MARK.search(gaps[1].strip()[-1:]) is not None and gaps[1].strip()[0] != gaps[1].strip()[-1]
        )
    return _RANGE_MARK.search(gaps[1]) is not None and gaps[0][-1:] != gaps[1]


def _are_separators(first: str, second: str) -> bool:
    """Whether two marks part a date. They are alike ("5-7.2021" is a range), or Nordic: "25/12-21"."""
    return (first == second and first in _SEPARATORS) or (first == "/" and second in ("", "-"))


def _between_the_parts(words: list[tuple[Meaning, ...]], place: int, month: Meaning) -> tuple[Meaning, ...]:
    """The words inside a date, which must all be known: "10 comments, March 2021" is no date."""
    if place == 0:
        return words[0][words[0].index(month) :] + words[1]
    return words[1] + words[2][: words[2].index(month)] if place == 2 else words[1]


def _year(digits: str) -> int:
    year = int(digits)
    if len(digits) == 2:
        if 50 <= year < 69:
            raise ambiguous("has a two-digit year that may be in either century")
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
    """The dates that three numbers can be, by the order of their parts, such as "DMY"."""
    first, second, third = numbers
    orders = zip(DATE_ORDERS, ((third, second, first), (third, first, second), numbers), strict=True)
    return {order: day for order, parts in orders if (day := _date(*parts))}


def prepare(text: str) -> str:
    """Fold a text, drop its ordinal and footnote marks, and rewrite East Asian dates with plain numbers."""
    text = fold(_ORDINAL_MARK.sub("", text))
    if not text.isascii():
        text = _EAST_ASIAN.sub(r"\1-\2-\3 ", RAISED_DIGITS.sub("", text))
        if _EAST_ASIAN_MONTH.search(text):  # in a date with no year or no day
            text = _EAST_ASIAN_UNIT.sub(
                " ", _EAST_ASIAN_MONTH.sub(lambda month: stand_in(int(month[1])), text)
            )
    return text


def _orders_ruled_out(text: str) -> Iterator[str]:
    """The orders in which another value of the field would be no date at all."""
    rest = cut_clock(prepare(tidy(text[:LONGEST])))[0]
    numbers = NUMBERS.findall(rest)
    if _DAY_AND_MONTH.fullmatch(rest) and (readings := _readings([*numbers, str(_LEAP_YEAR)])):
        yield from ["DMY"] if "DMY" not in readings else () if "MDY" in readings else ["MDY", "YMD"]
    # A year in front is ISO's way, and says nothing of how the page writes other dates.
    if len(numbers) == 3 and len(numbers[0]) < 3:
        try:
            readings = _readings(numbers)
        except Refusal:
            return
        if readings:
            yield from (order for order in DATE_ORDERS if order not in readings)


class PartialDate(NamedTuple):
    """A date of which the text may leave parts out."""

    year: int | None
    month: int | None
    day: int | None


class DayReader:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lay_out = remembering(_lay_out)

    def partial(self, text: str, calendar: Calendar, context: Context) -> PartialDate:
        """Read "Apr 17", "July 2026", "17.04." or "16, 2024". A lone small number is a day."""
        parts = NUMBERS.split(calendar.hide_digits_of_names(text))
        gaps, numbers = parts[::2], parts[1::2]
        words = [calendar.read_gap(gap) for gap in gaps]
        named = [(place, word) for place, gap in enumerate(words) for word in gap if word.months]
        named = [(place, word) for place, word in named if not word.filler and not word.periods] or named[-1:]
        led = zip(numbers, gaps, strict=False)
        years = [digits for digits, gap in led if len(digits) == 4 or (len(digits) == 2 and gap[-1:] == "'")]
        small = [int(number) for number in numbers if number not in years and len(number) < 3]
        if len(numbers) > 2 or len(years) > 1 or len(years) + len(small) < len(numbers) or len(named) > 1:
            raise not_a_date()
        year = _year(years[0]) if years else None
        if named:
            place, month = named[0]
            at = words[place].index(month)
            inner = [*words[:place], words[place][:at], words[place][at:], *words[place + 1 :]][1:-1]
            has_unknown = any(UNKNOWN in gap for gap in inner) or (numbers and UNKNOWN in words[-1][:1])
            if len(small) > 1 or has_unknown:
                raise not_a_date()
            if len(month.months) > 1:
                raise ambiguous("has a month name that differs by language; set locale")
            return PartialDate(year, min(month.months), small[0] if small else None)
        if not small or any(UNKNOWN in gap for gap in words[1:]) or re.search(r"[a-z#]$", gaps[0]):
            raise not_a_date()
        if len(numbers) == 1 or (year and gaps[1].strip() not in _SEPARATORS[1:]):
            return PartialDate(year, None, small[0])
        if gaps[1].strip() not in _SEPARATORS[1:] or (gaps[1][0] == " " and gaps[1][1] in DASHES):
            raise not_a_date()
        if year:
            return PartialDate(year, small[0], None)
        readings = _readings([*numbers, str(_LEAP_YEAR)])
        readings |= {"YMD": readings["MDY"]} if "MDY" in readings else {}
        day = self._settle(readings, "." in gaps[1], context, with_year=False)
        return PartialDate(None, day.month, day.day)

    def day(self, text: str, calendar: Calendar, context: Context) -> date:
        if _COUNT.search(text):  # "May 2021 (5)" counts a month's posts
            raise not_a_date()
        parts = NUMBERS.split(calendar.hide_digits_of_names(text))
        layout = self._lay_out(calendar, *parts[::2])
        if isinstance(layout, Refusal):
            if roman := _ROMAN_MONTH.search(text):
                month = stand_in(ROMAN[roman[1]])
                return self.day(text[: roman.start()] + month + text[roman.end() :], calendar, context)
            raise Refusal(layout.why, layout.reason)
        numbers = parts[1::2]
        if layout.needs_full_year and all(len(number) < 4 for number in numbers):
            raise not_a_date()
        if layout.needs_year_first and len(numbers[0]) < 4:
            raise not_a_date()
        if layout.month:
            day = self._named_month(numbers, layout.month, layout.month_before, context)
        else:
            day = self._settle(_readings(numbers), "." in parts[2], context)
            if 1300 <= day.year < 1500:
                raise ambiguous("has a year that may be of the Persian or Islamic calendar")
        if day.year in BUDDHIST_YEARS:
            raise ambiguous("has a year that may be of the Buddhist calendar")
        return day

    def _named_month(self, numbers: list[str], month: int, numbers_before: int, context: Context) -> date:
        """The day of a date with a month's name, by deciding which of its two numbers is the year."""
        first, second = numbers
        year_last = _date(second, month, first)
        if len(first) == 4 or (len(second) == 2 == len(first) and numbers_before == 1):
            year_first = (
                _date(first, month, second) if not year_last or self._leads_with_year(context) else None
            )
            if year_first and year_last and not self._settings.date_order and year_first != year_last:
                raise ambiguous('may start with its day or its year; set date_order = "DMY" or "YMD"')
            # "32 May 13" is a slip, not 2032, unless years come first here.
            if year_first and (len(first) == 4 or self._leads_with_year(context)):
                return year_first
        if not year_last:
            raise Refusal("is not in the calendar")
        return year_last

    def _leads_with_year(self, context: Context) -> bool:
        langs = self._settings.languages(context.lang)
        if self._settings.date_order or not langs.locale or langs.own is langs.english:
            return self._settings.date_order == "YMD"
        return cldr.date_order(langs.locale) == "YMD"

    def _settle(
        self, readings: dict[str, date], dotted: bool, context: Context, with_year: bool = True
    ) -> date:
        """Choose among the readings of an all-numeric date, by `date_order`, the page and the locale."""
        if not readings:
            raise Refusal("is not in the calendar")
        if len(set(readings.values())) == 1:
            return next(iter(readings.values()))
        if (stated := self._settings.date_order) in readings:
            return readings[stated]
        ruled_out = context.shown_by_peers("date orders", _orders_ruled_out)
        left = {order: day for order, day in readings.items() if order not in ruled_out}
        langs = self._settings.languages(context.lang)
        # lang="en" is written on both sides of the Atlantic.
        is_telling = langs.stated or langs.locale != "en"
        usual = cldr.date_order(langs.locale) if langs.locale and is_telling else None
        # Those who put the month first do not write dots, so their locale says nothing of 03.04.2021.
        if usual not in readings or (usual == "MDY" and dotted):
            usual = None
        if not stated:
            if langs.stated and usual in left:
                return left[usual]
            if len(set(left.values())) == 1 and (usual is None or usual in left):
                return next(iter(left.values()))
        days = " or ".join(sorted({day.isoformat()[0 if with_year else 5 :] for day in readings.values()}))
        orders = " or ".join(f'"{order}"' for order in readings)
        raise ambiguous(f"may be {days}; set date_order = {orders}")
