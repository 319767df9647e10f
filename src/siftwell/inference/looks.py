"""What a text looks like, before any converter reads it. A converter would find a number in "Apollo 13"."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from enum import Enum
from functools import lru_cache

SHORT, LONG = 40, 200  # characters: the most in a label, and in a value that is not prose

CURRENCY = (
    r"(?:(?:US|[ACRS]|NZ|HK)?\$|[¢-¥₠-₿﷼円元원֏฿]|(?<![^\W\d])(?:EUR|Eur|[Ee]uros?|USD|GBP|CHF|PLN|SEK|NOK|DKK|CZK"
    r"|HUF|RON|BGN|RUB|UAH|TRY|INR|JPY|CNY|KRW|CAD|AUD|NZD|BRL|MXN|ARS|CLP|COP|ZAR|AED|SAR|QAR|EGP|MAD|TND|NGN|KES|PKR"
    r"|BDT|IDR|MYR|PHP|THB|VND|SGD|HKD|TWD|ILS|RSD|KZT|BYN|zł|Kč|kr|Ft|lei|Lei|лв|руб|грн|TL|Rs|Rp|RM"
    r"|KSh|DT|DH|đ|تومان|ريال|R(?= ?\d{1,3}[ ,]\d{3}))(?![^\W\d]))"
)
NUMBER = r"\d+(?:[.,'’]\d+| \d{3}(?!\d))*"
PRICE = re.compile(
    rf"(?P<before>{CURRENCY}\.? ?){NUMBER}"
    rf"|{NUMBER}(?:[.,][-–]|[⁰¹²³⁴-⁹]{{2}})?(?P<after> ?[万億만]?{CURRENCY})(?!\d)"
)
AREA = re.compile(rf"{NUMBER}(?P<after> ?(?:[mм][²2]|㎡|qm|sqm|kv\.? ?m|кв\.? ?м|sq\.? ?ft|ft²))(?!\w)", re.I)
# Each is also the regex that a recipe gets, to cut such a date out of a longer text.
DATES = (
    r"\d{4}[-./] ?\d\d?[-./] ?\d\d?",
    r"\d{4} ?[年년] ?\d\d? ?[月월] ?\d\d? ?[日일]",
    r"\d\d?[-./] ?\d\d?[-./] ?\d{4}",
    r"\d\d?(?:st|nd|rd|th|er|\.)?[ /-](?:de )?[^\W\d]{3,}\.?,?[ /-](?:de )?\d{4}",
    r"[^\W\d]{3,}\.? \d\d?(?:st|nd|rd|th)?,? \d{4}",
    r"\d{4} m\. [^\W\d]+ \d\d?",
    r"\d\d?/\d\d?/\d\d\b|\d\d[.-]\d\d[.-]\d\d\b",
)
DATE = re.compile(r"(?<!\d)(?<!\d[-./])(?:" + "|".join(f"({pattern})" for pattern in DATES) + r")(?![./]?\d)")
URL = re.compile(r"(?:https?:)?/\S+")

_NUMERIC = re.compile(
    rf"[-+−]?(?:{NUMBER}|\.\d+)(?: ?(?:%|tūkst|tys|тыс|mln|млн|mio|thousand|million|billion)\.?)?"
)
_RUN = re.compile(r"(\d[\d.,]*)|[^\W\d]+(?:[ '’.&-]+[^\W\d]+)*")
_SPARE_LETTERS = 16  # that may stand around a value, such as "from", "a month" or a weekday


class Look(Enum):
    PRICE = "prices"
    DATE = "dates"
    AREA = "areas"
    NUMBER = "numbers"
    URL = "links"
    WORDS = "words"


_RANGE_MARK = re.compile(r"(?<=[\dkK€$£])\.? ?(?:[-–—]|to|bis) ?(?=\D{0,4}\d)")
PATTERNS = {Look.PRICE: PRICE, Look.AREA: AREA, Look.DATE: DATE}


@lru_cache(maxsize=16384)
def look_of(text: str) -> Look:
    if URL.fullmatch(text):
        return Look.URL
    if len(text) > LONG or not has_digit(text):
        return Look.WORDS
    if _NUMERIC.fullmatch(text) and not DATE.fullmatch(text):
        return Look.NUMBER
    for look, pattern in PATTERNS.items():
        rest, count = pattern.subn("", text)
        if count and sum(map(str.isalpha, rest)) <= _SPARE_LETTERS:
            return look
    return Look.WORDS


def main_look(texts: Sequence[str]) -> Look:
    return max(Look, key=Counter(map(look_of, texts)).__getitem__) if texts else Look.WORDS


def is_range(text: str) -> bool:
    return bool(_RANGE_MARK.search(DATE.sub("9", text)))


def has_digit(text: str) -> bool:
    return any(map(str.isdecimal, text))


def is_wordy(text: str) -> bool:
    """Whether most of it is letters."""
    return 2 * sum(map(str.isalpha, text[:LONG])) > len(text[:LONG])


@lru_cache(maxsize=16384)
def shape_of(text: str) -> str:
    """The text with 9 for each number and a for each run of words: "a:£9" for "Our price: £1,200"."""
    return _RUN.sub(lambda run: "9" if run[1] else "a", text[:LONG]).replace("9 9", "9").replace(" ", "")


@lru_cache(maxsize=16384)
def likeness(one: str, other: str) -> float:
    """From 0 to 1: how well the second text would pass for a value of the same field as the first."""
    first, second = shape_of(one), shape_of(other)
    if ("a" in first) != ("a" in second) and ("9" in first) != ("9" in second):
        return 0
    by_length = min(1, 3 * min(len(one), len(other)) / max(len(one), len(other), 1))
    by_shape = 1 if first == second else SequenceMatcher(None, first, second).ratio()
    if is_wordy(one) and is_wordy(other):  # titles and sentences hold all sorts of things
        by_shape = (1 + by_shape) / 2
    return by_shape * (1 + by_length) / 2
