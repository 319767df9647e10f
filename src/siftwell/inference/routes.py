"""The routes to a spot: every way in which a recipe could name it, each with the score of relying on it.

For the 4 in `<p class="floor"><b>Floor:</b> 4 of 9</p>` there are `label = "Floor"`, `css = ".floor"` and an
XPath to the text after the label, each with a regex that cuts the number out.

A regex is a left edge, a body and a right edge. For 22 in "In stock (22 available)" the body is "a number",
and the edges are nothing or the nearest words and marks, which gives `(\\d+) available` among others. Each is
only a proposal, to be run on the other items.
"""

import re
from collections.abc import Iterator
from itertools import groupby, islice, product
from typing import Any

from msgspec.structs import replace

from siftwell.inference import selectors
from siftwell.inference.looks import AREA, DATE, DATES, NUMBER, PRICE, SHORT, has_digit
from siftwell.inference.scoring import FEW, Scored
from siftwell.inference.selectors import HEADINGS, Marker, best_first, field_selectors, marker, xpath_saying
from siftwell.inference.spots import Spot, beside, is_caption, own_lines
from siftwell.recipe.field import Field

Route = Scored[Field]

FIRST_LINE = "^.+"
_TEXTS = "node()/descendant-or-self::text()[normalize-space()][normalize-space()!=':']"
_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d]+|\S")
_CENTS = "(?:[.,][-–]|[⁰¹²³⁴-⁹]{2})"
_EDGES = 3  # tokens on each side of a value, and regexes for each body
_ANYTHING = ".+?"


def routes_to(spot: Spot, count: int) -> list[Route]:
    """The best `count` by CSS, and those by the words around it."""
    if spot.line is None:
        return [*_by_css(spot, count, attr=spot.attr), *_by_words(spot)]
    # Only a box's own text and its first line have a place that lasts.
    is_own, is_first = [*own_lines(spot.box, spot.outline)] == [spot.line], spot.line == spot.box.start
    keys: dict[str, Any] = {"read": "own"} if is_own else {"read": "lines", "regex": FIRST_LINE}
    return [*_by_words(spot), *_by_css(spot, count if is_own or is_first else 0, **keys)]


def routes_to_part(spot: Spot, span: tuple[int, int], count: int) -> list[Route]:
    """Routes that give this part of the spot's text, or all of it, with a regex wherever that may help."""
    routes = routes_to(spot, count)
    is_labelled = spot.label == spot.text[: span[0]].strip(":： ") and span[1] == len(spot.text)
    uncut = [one for one in routes if span == (0, len(spot.text)) or (is_labelled and one.value.label)]
    # These match the spot among others, from which the regex picks it.
    read = "text" if spot.line is None else "lines"
    sweeps = _by_css(spot, count, first_only=False, attr=spot.attr, read=read)
    return uncut + with_cuts([*routes, *sweeps], spot.text, span, count)


def with_cuts(routes: list[Route], text: str, span: tuple[int, int], count: int) -> list[Route]:
    regexes, ways = _cuts(text, *span)[: 2 * count - 1], {field: score for score, field, _ in routes[::-1]}
    return [Route(ways[one] + cut.score, replace(one, regex=cut.text), {}) for one in ways for cut in regexes]


def is_sturdy(route: Route) -> bool:
    """Whether it relies on no position, and on no words that only happen to stand beside the value."""
    return route.score > marker("", "position").score


def _route(way: Marker, **keys: Any) -> Route:
    return Route(way.score, Field(name="", **keys), {})


def _by_css(spot: Spot, count: int, *, first_only: bool = True, **keys: Any) -> list[Route]:
    """To its box or one that wraps it, in the item or in a row that carries the item on."""
    rows, paths = beside(spot.item), []
    scope = next((one for one in rows if one.holds(spot.box)), spot.item.box)
    for at, box in enumerate(filter(scope.holds, spot.wrappers[:FEW])):
        inner = [marker("", "named")] if box is scope else field_selectors(box, scope, first_only=first_only)
        # A heading is there in every item, and the link inside it may not be.
        is_within = any(one.tag in HEADINGS for one in spot.wrappers[at + 1 :])
        is_line = first_only and spot.line is not None
        paths += [path.marked("indirect", is_within or is_line) for path in islice(inner, count)]
    if scope in rows:
        start = marker("").then("+ * " * rows.index(scope) + "+ ", selectors.markers_of(scope)[0])
        paths = [start.then(" ", path) for path in paths]
    return [_route(path, css=path.text.strip() or None, **keys) for path in best_first(paths)[:count]]


def _by_words(spot: Spot) -> Iterator[Route]:
    """By a label, or by the words that stand just before or after it in the same box."""
    yield from [_route(marker(""), label=spot.label)] * bool(spot.label)
    for line, axis, nearest in ((spot.before, "following", "1"), (spot.after, "preceding", "last()")):
        if line and is_caption(line.text) and (line is spot.before or not line.text.endswith(":")):
            words = line.text.rstrip(":： ")
            way = marker("", "caption" if words == spot.caption else "position")
            yield from [_route(way, label=words)] * (not spot.label)
            holder = (
                selectors.tag_of(line.box.wrappers(spot.item.box)[-1]) if line.box.count == 1 else "text()"
            )
            path = f"(.//{holder}[{xpath_saying(line.node.data)}]/{axis}-sibling::{_TEXTS})[{nearest}]"
            yield from [_route(way.marked("xpath"), xpath=path)] * (len(spot.lines) == 1)


def _cuts(text: str, start: int, end: int) -> list[Marker]:
    """Regexes whose group is that part of the text, best first. Of a whole text, they tell it from others."""
    value, found = text[start:end], []
    for body, left, right in product(_bodies(value), _edges(text[:start], -1), _edges(text[end:], 1)):
        regex = Marker(left.score + body.score + right.score, f"{left.text}({body.text}){right.text}")
        is_bounded = body.text != _ANYTHING or (left.text and right.text and value != text)
        is_bare_number = body.text == NUMBER and not re.search(r"[^\W\dd]", left.text + right.text)
        if is_bounded and (match := re.search(regex.text, text)) and match.span(1) == (start, end):
            found.append((body, regex.marked("regex").marked("loose", is_bare_number)))
    by_body = (best_first(regex for _, regex in own) for _, own in groupby(found, lambda pair: pair[0]))
    return best_first(regex for own in by_body for regex in own[:_EDGES])


def pattern_of(value: str) -> str | None:
    """A regex for any price in this currency, any amount in this unit, or any date in this format."""
    if date := DATE.fullmatch(value):
        return DATES[(date.lastindex or 1) - 1]
    if amount := PRICE.fullmatch(value) or AREA.fullmatch(value):
        before, after = (escaped(amount.groupdict().get(side) or "") for side in ("before", "after"))
        return before + NUMBER + f"{_CENTS}?" * bool(re.search(_CENTS, value)) + after
    counted = re.fullmatch(rf"{NUMBER}( ?[^\W\d]{{2,}}?)s?", value)
    return counted and rf"{NUMBER}{counted[1]}\w*"  # "1 bed" and "2 beds" alike


def escaped(text: str) -> str:
    """As `re.escape`, but spaces and dashes stay readable."""
    return re.sub(r"[.^$*+?{}\[\]\\|()]", r"\\\g<0>", text)


def _bodies(value: str) -> list[Marker]:
    if re.fullmatch(NUMBER, value) and not DATE.fullmatch(value):
        return [marker(NUMBER)]  # so that 200 is never cut from "1 200"
    if pattern := pattern_of(value):
        return [marker(pattern), marker(_ANYTHING, "loose")]
    # A line with as many digits in the same places, such as a town with its postcode.
    digits = re.sub(r"(\d+)|\D+", lambda run: rf"\d{{{len(run[0])}}}" if run[1] else r"[^\d\n]+", value)
    shapes = [_wording(value), marker(f"(?m:^{digits}$)", "loose")]
    return [*(shapes if has_digit(value) and len(value) <= SHORT else ()), marker(_ANYTHING, "loose")]


def _edges(text: str, side: int) -> list[Marker]:
    """Patterns for what stands before (-1) or after (1) the value."""
    tokens = list(_TOKEN.finditer(text))[::side][:_EDGES]
    near = [_wording(text[one.start() :] if side < 0 else text[: one.end()]) for one in tokens]
    return [marker(""), *(near or [marker("^" if side < 0 else "$", "step")])]


def _wording(text: str) -> Marker:
    """A pattern for the text with any numbers in place of its own. Capitalised words may be data."""
    number = r"\d+(?:[.,]\d+)*"
    words, pieces = re.findall(r"[^\W\d]+", text), re.split(number, text)
    names = sum(word != word.lower() for word in words if ":" not in text)
    digits = number if len(pieces) == 2 or re.search(r"\d[.,]\d", text) else r"\d+"
    pattern = marker(digits.join(map(escaped, pieces)))
    return pattern.marked("step", 1 + len(words) + len(pieces)).marked("loose", names)
