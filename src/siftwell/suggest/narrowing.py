"""Ways from a text to the example in it: the whole of it, a type that reads it, or a regex."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from siftwell.suggest.places import Example
from siftwell.suggest.shapes import NUMBER, is_price

_SPECIAL = re.compile(r"[.^$*+?{}\[\]\\|()]")
_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d]+|\S")
_PLAIN_NUMBER = r"\d+(?:[.,]\d+)*"


class Narrowing(NamedTuple):
    cost: float
    regex: str | None = None
    type: str = "text"


def narrowings(text: str, example: Example) -> Iterator[Narrowing]:
    """Each is only a proposal, to be run."""
    if example.is_all_of(text):
        yield Narrowing(0)
        return
    if example.date is not None:
        yield from (Narrowing(0.2, type=kind) for kind in ("date", "datetime"))
        for day in (r"\d\d?\.? [^\W\d]+\.?,? \d{4}", r"[^\W\d]+\.? \d\d?,? \d{4}", r"\d+[-./]\d+[-./]\d+"):
            yield Narrowing(1.5, f"({day})", "date")
    if example.number is not None and len(text) < 40:
        if is_price(text):
            yield Narrowing(0.1, type="money")
        elif re.fullmatch(rf"[-−]?{NUMBER}", text) or not example.spans(text):
            yield Narrowing(0.2, type="number")
        elif re.fullmatch(rf"{NUMBER} ?[mм][²2]", text):
            yield Narrowing(0.2, type="area")
    for start, end in example.spans(text)[:3]:
        kind = "text" if example.is_all_of(text[start:end]) else "number"
        length_cost = 1.2 + min(len(text) - (end - start), 200) / 100
        for cost, regex in _regexes(text[:start], text[start:end], text[end:]):
            if (found := re.search(regex, text)) and found.span(1) == (start, end):
                yield Narrowing(length_cost + cost, regex, kind)


def _regexes(before: str, value: str, after: str) -> Iterator[tuple[float, str]]:
    for body_cost, body, needs_edges in _bodies(value):
        lefts = [*_contexts(before, is_left=True), *([] if needs_edges else [(0.6, "")])]
        rights = [*_contexts(after, is_left=False), *([] if needs_edges else [(0.3, "")])]
        for left_cost, left in lefts:
            for right_cost, right in rights:
                if needs_edges and left == "^" and not any(map(str.isalnum, right.replace(r"\d", ""))):
                    right = f"(?:{right}|$)"  # the first of a list may be the only one
                yield body_cost + left_cost + right_cost, f"{left}({body}){right}"


def _bodies(value: str) -> Iterator[tuple[float, str, bool]]:
    """Patterns for the value, each with whether it needs something on both sides to end it."""
    if re.fullmatch(NUMBER, value):
        yield 0, _PLAIN_NUMBER, False
        yield 0.05, NUMBER, False
        return
    yield 0.4, ".+?", True
    if any(map(str.isdigit, value)) and len(value) < 30:
        is_telling = is_price(value) or (
            len(re.findall(r"\d+", value)) > 1 and not any(map(str.isalpha, value))
        )
        yield -0.5 if is_telling else 0.9, _loosened(value), False
    if " " not in value:
        yield 1.2, r"\w+" if value.isalnum() else r"\S+", False


def _contexts(text: str, *, is_left: bool) -> Iterator[tuple[float, str]]:
    """Patterns for what stands next to the value. Marks are the template's; a word may be data."""
    if not text.strip():
        yield 0, "^" if is_left else "$"
        return
    tokens = list(_TOKEN.finditer(text))
    for count in range(1, min(len(tokens), 3) + 1):
        piece = text[tokens[-count].start() :] if is_left else text[: tokens[count - 1].end()]
        words = len(re.findall(r"[^\W\d]+", piece))
        is_label = is_left and piece.rstrip().endswith(":") and words == 1
        cost = 0 if is_label else 0.1 + count / 20 + words * 0.15
        yield cost, _loosened(piece)


def _loosened(text: str) -> str:
    """A pattern for the text with any numbers in place of its own."""
    pieces = [_SPECIAL.sub(r"\\\g<0>", piece) for piece in re.split(_PLAIN_NUMBER, text)]
    is_whole = len(pieces) > 2 and not re.search(r"\d[.,]\d", text)
    return (r"\d+" if is_whole else _PLAIN_NUMBER).join(pieces)
