"""Ways from a text to the example in it: the whole of it, a type that reads it, or a regex."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from siftwell.inference.places import Example
from siftwell.inference.shapes import NUMBER, is_price

_SPECIAL = re.compile(r"[.^$*+?{}\[\]\\|()]")
_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d]+|\S")
_PLAIN_NUMBER = r"\d+(?:[.,]\d+)*"
_LABEL = re.compile(r"[^\W\d][\w .-]{1,25}: ?")
_DAYS = (r"\d\d?\.? [^\W\d]+\.?,? \d{4}", r"[^\W\d]+\.? \d\d?,? \d{4}")
_TOWN = r".+, [A-Z]{2},? \d{5}(?:-\d{4})?"
_MOMENT = re.compile("|".join([*_DAYS, r"\d+(?:[-/]\d+){2,}", r"\d+:\d+"]))
_HASH = re.compile(r"\d*(?:[A-Za-z]+\d+){4,}")
_PROSE = 30  # words
ANY_WORDS = _PHRASE, _WORD, _UNSPACED = (".+?", r"\w[\w-]*", r"\S+")  # patterns that any words would fit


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
        for day in (*_DAYS, r"\d+[-./]\d+[-./]\d+"):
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
        before, value, after = text[:start], text[start:end], text[end:]
        if _is_within(_HASH, text, start, end):
            continue
        length_cost += 6 * _is_within(_MOMENT, text, start, end)
        if _is_in_sentence(before, value):
            if len(f"{before} {after}".split()) > _PROSE:
                continue  # a regex would cut any word at all out of the next page's prose
            length_cost += 2.5
        for cost, regex in _regexes(before, value, after):
            if (found := re.search(regex, text)) and found.span(1) == (start, end):
                yield Narrowing(length_cost + cost, regex, kind)


def telling_shape(value: str) -> str | None:
    """A regex for a value whose groups of digits few other things share, such as a telephone number."""
    is_telling = re.fullmatch(r"[\d ()+./-]{9,24}", value) and len(re.findall(r"\d+", value)) > 2
    if not is_telling or re.fullmatch(NUMBER, value):
        return None
    escaped = _SPECIAL.sub(r"\\\g<0>", value)
    return (
        "("
        + re.sub(r"\d+", lambda run: rf"\d{{{len(run[0])}}}" if len(run[0]) > 2 else r"\d+", escaped)
        + ")"
    )


def line_shape(value: str) -> str | None:
    """A regex that tells the value's line from its neighbours: a town with its postcode, a date, a "#7"."""
    if shape := telling_shape(value):
        return shape
    if re.fullmatch(rf"[#$£€] ?{NUMBER}", value):
        return f"^({_loosened(value)})"
    return next((f"^({shape})" for shape in (*_DAYS, _TOWN) if re.fullmatch(shape, value)), None)


def _is_within(whole: re.Pattern[str], text: str, start: int, end: int) -> bool:
    """Whether the span is only a number in a longer whole, where any small number may turn up."""
    spans = (found.span() for found in whole.finditer(text, max(start - 40, 0), end + 40))
    return text[start:end].isdigit() and any(first <= start and end <= last for first, last in spans)


def _is_in_sentence(before: str, value: str) -> bool:
    """Whether only running text, and no label or separator, leads up to a value of words."""
    follows_word = re.search(r"[^\W\d][,.]? $", before[-3:])
    return bool(follows_word) and len(before.split()) > 3 and not any(map(str.isdigit, value))


def _regexes(before: str, value: str, after: str) -> Iterator[tuple[float, str]]:
    is_set_apart = not (before.rstrip()[-1:].isalnum() or after.lstrip()[:1].isalnum())
    for body_cost, body, needs_edges in _bodies(value):
        if is_set_apart and body in (_WORD, _UNSPACED):
            body_cost += 2.5  # between the same marks, the next value may be of several words
        alone = 0.1 if body in _DAYS else 0.3  # a date needs no neighbours, which may be data
        lefts = [*_contexts(before, is_left=True), *([] if needs_edges else [(2 * alone, "")])]
        rights = [*_contexts(after, is_left=False), *([] if needs_edges else [(alone, "")])]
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
    yield 0.4, _PHRASE, True
    if day := next((one for one in _DAYS if re.fullmatch(one, value)), None):
        yield -0.5, day, False  # in any month
        return
    if any(map(str.isdigit, value)) and len(value) < 30:
        is_telling = is_price(value) or (
            len(re.findall(r"\d+", value)) > 1 and not any(map(str.isalpha, value))
        )
        yield -0.5 if is_telling else 0.9, _loosened(value), False
    if " " not in value:
        yield 1.2, _WORD if value.isalnum() else _UNSPACED, False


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
        if not is_label and piece != piece.lower():
            cost += 0.3  # a name, such as the maker that these few pages share
        if is_left and not words and _LABEL.fullmatch(text):
            cost += 3.5  # the colon alone would do for any other label
        yield cost, _loosened(piece)
        if is_left and count == 1 and piece.strip() in "|-–—/>»·•," and piece in text[: -len(piece)]:
            yield cost + 0.1, f"^.*{_loosened(piece)}"  # the last of several parts


def _loosened(text: str) -> str:
    """A pattern for the text with any numbers in place of its own."""
    pieces = [_SPECIAL.sub(r"\\\g<0>", piece) for piece in re.split(_PLAIN_NUMBER, text)]
    is_whole = len(pieces) > 2 and not re.search(r"\d[.,]\d", text)
    return (r"\d+" if is_whole else _PLAIN_NUMBER).join(pieces)
