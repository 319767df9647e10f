"""Regexes that cut a value out of a longer text.

A regex is a left edge, a body and a right edge. For 22 in "In stock (22 available)" the bodies are "a number"
and "anything", and the edges are nothing or the nearest words and marks, which gives `(\\d+) available` among
others. Each is only a proposal, to be run on the other items.
"""

import re
from collections.abc import Iterator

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
        is_open = body == _ANYTHING or (
            kind == "same_digits" and any(map(str.isalpha, value))
        )  # to any words
        own_words = re.findall(r"[^\W\d]+", value) if kind == "same_words" else []
        for left, left_words in _edges(before, is_left=True):
            for right, right_words in _edges(after, is_left=False):
                if (body == _ANYTHING and not (before or after)) or (is_open and not (left and right)):
                    continue
                regex = f"{left}({body}){right}"
                if (match := re.search(regex, text)) and match.span(1) == (start, end):
                    words = left_words + right_words
                    features: dict[str, float] = {
                        kind: 1,
                        "edge_words": len(words + own_words[1:]),
                        "names": sum(word != word.lower() for word in own_words + words * (":" not in left)),
                        "first_of_several": len(re.findall(body, text)) > 1 and not is_open,
                        "in_sentence": bool(re.search(r"[a-z] $", left)),
                        "edge_numbers": (left + right).count(r"\d") > 0,
                        "bare_number": kind == "number" and not words,
                        "open_edges": (not left) + (not right),
                        "length": len(regex) / 100,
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
    """Patterns for the value, each with the feature that names its kind."""
    if pattern := pattern_of(value):
        yield pattern, "typed"
    elif re.fullmatch(NUMBER, value):
        yield NUMBER, "number"  # so that 200 is never cut from "1 200"
        return
    elif has_digit(value) and len(value) <= _LONGEST_SHAPE:
        yield _loosened(value), "same_words"
        yield (
            re.sub(r"(\d+)|\D+", lambda run: rf"\d{{{len(run[0])}}}" if run[1] else r"\D+", value),
            "same_digits",
        )
    yield _ANYTHING, "anything"


def _edges(text: str, *, is_left: bool) -> Iterator[tuple[str, list[str]]]:
    """Patterns for what stands next to the value, each with the words that it relies on."""
    yield "", []
    if not text.strip():
        yield "^" if is_left else "$", []
    tokens = list(_TOKEN.finditer(text))
    for count in range(1, min(len(tokens), _EDGE_TOKENS) + 1):
        piece = text[tokens[-count].start() :] if is_left else text[: tokens[count - 1].end()]
        words = re.findall(r"[^\W\d]+", piece)
        yield _loosened(piece), words
        if count == 1 and not words and not has_digit(piece):  # the last or the only one of several parts
            yield f"^.*{escaped(piece)}" if is_left else f"(?:{escaped(piece)}|$)", words


def _loosened(text: str) -> str:
    """A pattern for the text with any numbers in place of its own."""
    number = _PLAIN_NUMBER if re.search(r"\d[.,]\d", text) or len(re.findall(r"\d+", text)) == 1 else r"\d+"
    return number.join(map(escaped, re.split(_PLAIN_NUMBER, text)))
