"""What texts and elements look like, to tell whether two of them play the same part."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

from siftwell.document import Element
from siftwell.inference.markers import classes_of, is_generated, steady_part

CURRENCY = (
    r"[$¢-¥₠-₿﷼円元원]|(?<![^\W\d])(?:EUR|Eur|euros?|USD|GBP|CHF|PLN|SEK|NOK|DKK|CZK|HUF|RON|BGN|RUB|UAH|TRY|INR"
    r"|JPY|CNY|CAD|AUD|NZD|BRL|MXN|ZAR|AED|zł|Kč|kr|Ft|lei|лв|руб|грн|TL|Rs|Rp|RM)(?![^\W\d])"
)
PRICE = re.compile(rf"(?:{CURRENCY})\.? ?\d|\d[.,-]{{0,2}} ?(?:{CURRENCY})")
NUMBER = r"\d+(?:[.,'’]\d+| \d{3}(?!\d))*"
_RUN = re.compile(r"(\d[\d.,]*)|[^\W\d]+(?:[ '’.&-]+[^\W\d]+)*")
_LONGEST_PRICE = 40


def is_price(text: str) -> bool:
    """Whether the text is a sum of money, with a word or two at most."""
    return len(text) <= _LONGEST_PRICE and len(text.split()) <= 6 and bool(PRICE.search(text))


def shape_of(text: str) -> str:
    """The text with 9 for each number and a for each run of words."""
    return _RUN.sub(lambda run: "9" if run[1] else "a", text[:120]).replace("9 9", "9").replace(" ", "")


def likeness(one: str, other: str) -> float:
    """From 0 to 1: how well the second text would pass for a value of the same field as the first."""
    first, second = shape_of(one), shape_of(other)
    if ("a" in first) != ("a" in second) and ("9" in first) != ("9" in second):
        return 0
    by_length = min(1, 3 * min(len(one), len(other)) / max(len(one), len(other), 1))
    by_shape = 1 if first == second else SequenceMatcher(None, first, second).ratio()
    if _is_wordy(one) and _is_wordy(other):  # titles and sentences hold all sorts of things
        by_shape = max(by_shape, 0.7)
    return by_shape * (1 + by_length) / 2


def _is_wordy(text: str) -> bool:
    return sum(map(str.isalpha, text[:120])) > 0.6 * len(text[:120])


def sameness(texts: Sequence[str]) -> float:
    """The share of the texts that have the commonest shape."""
    return max(Counter(map(shape_of, texts)).values()) / len(texts) if texts else 0


def named_classes(element: Element) -> list[str]:
    names = (steady_part(name) if is_generated(name) else name for name in classes_of(element))
    return [name for name in names if name]


def plays_same_part(one: Element, other: Element) -> bool:
    """Whether the elements share a name, or else have none and are of one kind."""
    own, others = set(named_classes(one)), set(named_classes(other))
    if own and others:
        return not own.isdisjoint(others)
    return one.tag == other.tag and one.attr("itemprop") == other.attr("itemprop")
