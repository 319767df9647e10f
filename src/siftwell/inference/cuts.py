"""Regexes that cut a value out of a longer text.

A regex is a left edge, a body and a right edge. For 22 in "In stock (22 available)" the bodies are "a number"
and "anything", and the edges are nothing or the nearest words and marks, which gives `(\\d+) available` among
others. Each is only a proposal, to be run on the other items.
"""

import re
from collections.abc import Iterator
from itertools import product

from siftwell.inference.looks import AREA, DATE, DATES, NUMBER, PRICE, has_digit
from siftwell.inference.scoring import Choice, Scored, ranked

_SPECIAL = re.compile(r"[.^$*+?{}\[\]\\|()]")
_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d]+|\S")
_PLAIN_NUMBER = r"\d+(?:[.,]\d+)*"
_CENTS = "(?:[.,][-–]|[⁰¹²³⁴-⁹]{2})?"
_ANYTHING = ".+?"
_EDGE_TOKENS = 3
_BEST_EDGES = 4  # for each body
_LONGEST_SHAPE = 40


def cuts(text: str, start: int, end: int) -> list[Scored[str]]:
    """Regexes whose group is that part of the text, best first. Of a whole text, they tell it from others."""
    before, value, after = text[:start], text[start:end], text[end:]
    best = []
    for body, kind in _bodies(value):
        found = []
        own_words = re.findall(r"[^\W\d]+", value) if kind == "same_words" else []
        for (left, left_words), (right, right_words) in product(_edges(before, -1), _edges(after, 1)):
            regex, words = f"{left}({body}){right}", left_words + right_words
            is_bounded = body != _ANYTHING or (left and right and (before or after))
            if is_bounded and (match := re.search(regex, text)) and match.span(1) == (start, end):
                features = {
                    "typed" if kind == "typed" else "loose": kind != "number" or not words,
                    "words": len(words + own_words[1:]) + len(regex) / 60 + bool(left) / 3 + bool(right) / 3,
                    "names": sum(word != word.lower() for word in own_words + words * (":" not in left)),
                }
                found.append(Choice.CUT.rate(regex, features))
        best += ranked(found)[:_BEST_EDGES]
    return ranked(best)


def pattern_of(value: str) -> str | None:
    """A regex for any price in this currency, any amount in this unit, or any date in this format."""
    if date := DATE.fullmatch(value):
        return DATES[(date.lastindex or 1) - 1]
    if amount := PRICE.fullmatch(value) or AREA.fullmatch(value):
        before, after = (escaped(amount.groupdict().get(side) or "") for side in ("before", "after"))
        return f"{before}{NUMBER}{_CENTS * bool(re.search(_CENTS[:-1], value))}{after}"
    if counted := re.fullmatch(rf"{NUMBER}( ?[^\W\d]{{2,}}?)(s?)", value):
        return rf"{NUMBER}{counted[1]}\w*"  # "1 bed" and "2 beds" alike
    return None


def escaped(text: str) -> str:
    """As `re.escape`, but spaces and dashes stay readable."""
    return _SPECIAL.sub(r"\\\g<0>", text)


def _bodies(value: str) -> Iterator[tuple[str, str]]:
    """Patterns for the value, each with its kind."""
    if pattern := pattern_of(value):
        yield pattern, "typed"
    elif re.fullmatch(NUMBER, value):
        yield NUMBER, "number"  # so that 200 is never cut from "1 200"
        return
    elif has_digit(value) and len(value) <= _LONGEST_SHAPE:
        yield _loosened(value), "same_words"
        digits = re.sub(r"(\d+)|\D+", lambda run: rf"\d{{{len(run[0])}}}" if run[1] else r"\D+", value)
        yield f"^{digits}$", "same_digits"
    yield _ANYTHING, "anything"


def _edges(text: str, side: int) -> Iterator[tuple[str, list[str]]]:
    """Patterns for what stands before (-1) or after (1) the value, each with the words that it relies on."""
    yield "", []
    if not text.strip():
        yield "^" if side < 0 else "$", []
    for token in list(_TOKEN.finditer(text))[::side][:_EDGE_TOKENS]:
        piece = text[token.start() :] if side < 0 else text[: token.end()]
        yield _loosened(piece), re.findall(r"[^\W\d]+", piece)


def _loosened(text: str) -> str:
    """A pattern for the text with any numbers in place of its own."""
    number = _PLAIN_NUMBER if re.search(r"\d[.,]\d", text) or len(re.findall(r"\d+", text)) == 1 else r"\d+"
    return number.join(map(escaped, re.split(_PLAIN_NUMBER, text)))
