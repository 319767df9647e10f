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
        self._literal = re.compile(
            # Whole words and whole numbers: 200 is no part of "1,200" or "A200".
            r"(?<![^\W_])" * self._plain[:1].isascii()
            + r"(?<!\d[.,])" * self._plain[:1].isdecimal()
            + " ?".join(map(re.escape, self._plain.split(" ")))
            + (
                r"(?![.,]?\d| \d{3}\b)"
                if self._plain[-1:].isdecimal()
                else r"(?![^\W_])" * self._plain[-1:].isascii()
            ),
            re.I,
        )
        is_plain_number = re.fullmatch(r"-?(?:0|[1-9]\d*)(?:\.\d+)?", text)
        self.value = Decimal(text) if is_plain_number else self._read(text)

    def spans(self, text: str) -> list[Span]:
        """Where the text has it: as typed, or written another way."""
        if self._is_all_of(text):
            return [(0, len(text))]
        found = (
            [match.span() for match in self._literal.finditer(text.translate(_PLAIN))] if self._plain else []
        )
        return list(dict.fromkeys([*self._respelt(text), *found]))[:_MOST_SPANS]

    def equals(self, value: Any) -> bool:
        """Whether a field's value, typed or not, is this one."""
        if isinstance(value, str):
            return (0, len(value)) in self.spans(value)
        if isinstance(value, bool):
            return str(value).casefold() == self._plain
        return value is not None and _bare(value) == self.value

    def _is_all_of(self, text: str) -> bool:
        own, other = self._plain, plain(text)
        is_link = look_of(own) is Look.URL and len(other) > 1 and " " not in other and "/" in other
        return own.replace(" ", "") == other.replace(" ", "") or (
            is_link and (own.endswith("/" + other.lstrip("./")) or other.endswith(own))
        )

    def _respelt(self, text: str) -> Iterator[Span]:
        if self.value is None:
            return
        digits = "" if isinstance(self.value, date) else str(abs(self.value)).replace(".", "").strip("0")
        if digits not in "".join(filter(str.isdecimal, text.translate(_RAISED))):
            return
        spans = [
            match.span()
            for pattern in ((DATE,) if isinstance(self.value, date) else (*PATTERNS.values(), _NUMBER))
            for match in pattern.finditer(text)
        ]
        is_bare = sum(map(str.isalpha, text)) <= _SPARE_LETTERS or look_of(text) is Look.NUMBER
        yield from (
            span
            for span in [(0, len(text))] * is_bare + spans
            if self._read(text[slice(*span)]) == self.value
        )

    def _read(self, text: str) -> Any:
        kind = _TYPES.get(look_of(text))
        for locale in (self._locale, None) if kind and not re.match(r"0\d+$", text) else ():
            with suppress(InvalidValue):
                return _bare(parse_value(kind or "text", text, locale=locale))
        return None


def plain(text: str) -> str:
    """Without what copying adds or changes: letter case, curly quotes, a colon."""
    return text.translate(_PLAIN).casefold().strip(" \"':")


def _bare(value: Any) -> Any:
    return (
        value.amount if isinstance(value, Money) else value.date() if isinstance(value, datetime) else value
    )
