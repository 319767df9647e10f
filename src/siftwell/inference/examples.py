"""A value as the user typed it, and the parts of a page's texts that mean the same."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from html import unescape
from typing import Any

from siftwell.document import tidy
from siftwell.errors import InvalidValue
from siftwell.inference.looks import DATE, NUMBER, PATTERNS, Look, look_of
from siftwell.values import Money, parse_value

_PLAIN = str.maketrans("’‘“”–—−²³", "''\"\"---23")
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_NUMBER = re.compile(rf"(?<!\w){NUMBER}")
_TYPES = {Look.PRICE: "money", Look.AREA: "area", Look.NUMBER: "number", Look.DATE: "date"}
_MOST_SPANS = 3
_SPARE_LETTERS = 4  # as in "from", or a currency

Span = tuple[int, int]


class Example:
    def __init__(self, name: str, text: str, locale: str | None) -> None:
        self.name = name
        self.text = text
        self._locale = locale
        self._plain = plain(tidy(unescape(text)))
        # Whole words and whole numbers: 200 is no part of "1,200" or "A200".
        # Only ASCII letters need a gap beside them, since Chinese has none between its words.
        first, last = self._plain[:1], self._plain[-1:]
        start = r"(?<![^\W_])" * first.isascii() + r"(?<!\d[.,])" * first.isdecimal()
        end = r"(?![.,]?\d| \d{3}\b)" if last.isdecimal() else r"(?![^\W_])" * last.isascii()
        self._literal = re.compile(start + " ?".join(map(re.escape, self._plain.split(" "))) + end, re.I)
        is_plain_number = re.fullmatch(r"-?(?:0|[1-9]\d*)(?:\.\d+)?", text)
        self.value = Decimal(text) if is_plain_number else next(self._readings(text), None)

    def spans(self, text: str) -> list[Span]:
        """Where the text has it: as typed, or written another way."""
        if self._is_all_of(text):
            return [(0, len(text))]
        found = [match.span() for match in self._literal.finditer(text.translate(_PLAIN)) if match[0]]
        return list(dict.fromkeys([*self._respelt(text), *found]))[:_MOST_SPANS]

    def equals(self, value: Any) -> bool:
        """Whether a field's value, typed or not, is this one."""
        if isinstance(value, str):
            return (0, len(value)) in self.spans(value)
        return value is not None and _bare(value) == self.value

    def _is_all_of(self, text: str) -> bool:
        own, other = self._plain, plain(text)
        is_link = look_of(own) is Look.URL and len(other) > 1 and " " not in other and "/" in other
        is_same_link = is_link and (own.endswith("/" + other.lstrip("./")) or other.endswith(own))
        return is_same_link or own.replace(" ", "") == other.replace(" ", "")

    def _respelt(self, text: str) -> list[Span]:
        """Where the text has the same amount or date: "1.250,50 €" for 1250.5."""
        is_date = isinstance(self.value, date)
        digits = "" if is_date else str(self.value).replace(".", "").strip("-0")
        if self.value is None or digits not in "".join(filter(str.isdecimal, text.translate(_RAISED))):
            return []
        is_bare = sum(map(str.isalpha, text)) <= _SPARE_LETTERS or look_of(text) is Look.NUMBER
        patterns = [DATE] if is_date else [*PATTERNS.values(), _NUMBER]
        spans = [(0, len(text))] * is_bare + [
            one.span() for pattern in patterns for one in pattern.finditer(text)
        ]
        return [span for span in spans if self.value in self._readings(text[slice(*span)])]

    def _readings(self, text: str) -> Iterator[Any]:
        """What the text may mean, likeliest first. The example itself settles the order of day and month."""
        kind = None if re.match(r"0\d+$", text) else _TYPES.get(look_of(text))
        for order in (None, "DMY", "MDY") if kind == "date" else (None,):
            for locale in (self._locale, None) if kind else ():
                with suppress(InvalidValue):
                    yield _bare(parse_value(kind or "text", text, locale=locale, date_order=order))
                    break


def plain(text: str) -> str:
    """Without what copying adds or changes: letter case, curly quotes, a colon."""
    return text.translate(_PLAIN).casefold().strip(" \"':")


def _bare(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.date()
    return value.amount if isinstance(value, Money) else value
