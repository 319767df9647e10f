"""CSS for a box within its item, and for a list's items within their page.

An element's *markers* are its attributes, classes and tag as CSS, each with the score of relying on it.
`<b class="price mt-2 x9f3k2">` has `.price`, `b`, `b.mt-2` and `b.x9f3k2`, in that order. The last two are
*generated*: a style or a hash, which the site's next build may change.

Candidates are the box's own markers, alone, under a marker of a box around it, after one of the box before
it, and by position. For the price in `<div class="buy"><b class="mt-2">£5</b></div>` they include `.buy b`,
`b.mt-2` and `.buy > b:nth-of-type(1)`, in that order, as a careful person would prefer them. Each is tried on
the page. One that matches too much is kept at a lower score, or narrowed with `:not` or `:has`.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from siftwell.document import Element
from siftwell.inference.outline import Box, Outline
from siftwell.inference.scoring import FEW, SAMPLED, SEVERAL, Choice

DECLARING = ("itemprop", "data-testid", "data-test", "data-test-id", "data-qa", "data-cy", "data-field")
_DESCRIBING = ("property", "name", "data-label", "data-th", "data-role", "data-type", "rel", "role")
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_TELLING_VALUE = re.compile(r"(?!.*(?:\d\d|nofollow|noopener|noreferrer)).{1,50}")
_SECTION = re.compile(r"^(?:mailto|tel):|[/?&][a-z_-]{3,}[/=]")

# Utility classes and states, and the names that styling tools make up.
_OF_A_TOOL = re.compile(
    r"""-?(?:[mp][trblxyse]?|[wh]|gap|z|g[xy]?|fs|fw|lh|space-[xy]|(?:min|max)-[wh]|top|left|order)
        -(?:(?:xs|sm|md|lg|x+l)-)?(?:[\d.]+|auto|full|px|screen|bold|x?s|sm|md|lg|\d?xl)
    |(?:col|span|grid|offset|push|pull|small|medium|large|xs|sm|md|lg|xl|cols?|column|width)[-_]?(?:[a-z]{1,3}-)?\d.*
    |(?:d|bg|font|flex|justify|align|items|self|border|rounded|shadow|float|pull|overflow|leading|tracking
        |position|hidden|visible|opacity|cursor|whitespace|object|grid-cols|line-clamp|transition|duration
        |uk|u|is|has|ng|col|w3|pure|tw|gap|aspect|basis|shrink|grow|inset|ring|fill|break|list-none|no)-.*
    |Mui.*|elementor-(?:element|widget|column|section).*
    |text-(?:x?s|sm|base|md|lg|\d?xl|left|right|center|muted|white|black|dark|primary|secondary|success|danger
        |info|warning|nowrap|truncate|uppercase|bold|[a-z]+-\d+)
    |flex|grid|block|inline|inline-block|inline-flex|relative|absolute|fixed|hidden|truncate|border|rounded
    |shadow|underline|uppercase|italic|bold|clear|clearfix|cf|left|right|center|fl|fr|row|col|columns?|small
    |large|odd|even|first|last|alt|active|selected|nowrap|group|fa|lazy|lazyload(?:ed)?|img-responsive|img-fluid
    |capitalize|lowercase|grow|shrink|ellipsis|antialiased|contents|static|sticky|visible|peer
    |container(?:-fluid)?|transition|red|green|blue|gr[ae]y|black|white
    |(?:css|jsx|jss|svelte|astro|emotion|ember|yui|ext-gen)[-_]?\w*\d\w*|sc-\w{5,}(?:-\w)?|(?:brxe|css)-[a-z]{6,7}""",
    re.X,
)
_MODULE = re.compile(r"([A-Za-z][A-Za-z_-]{3,}[_-])(?!\d+$)[\w-]{5,10}", re.A)
_NUMBERED = re.compile(r"([A-Za-z][A-Za-z_-]*?[_-]?)\d{2,}\w*", re.A)
_IDENTIFIER = re.compile(r"-?[^\W\d][\w-]*")
_SHORTEST_WORD = 3
_NEAR = 6  # markers of the box, and boxes around it, that are combined
_TELLING = re.compile(r"[.#[]|\b(?:h[1-6]|main|article|time|title)\b")

# What may be made of a selector that also matches other elements. It is given all that it matches.
Fallback = Callable[["Marker", list[Element]], Iterable["Marker"]]


class Marker(NamedTuple):
    """A piece of a selector or a regex, with the score of relying on it. Joined pieces add their scores."""

    score: float
    text: str

    def then(self, joint: str, inner: "Marker") -> "Marker":
        score = self.score + inner.score + Choice.ROUTE.weight("indirect" if "+" in joint else "step")
        return Marker(score, f"{self.text}{joint}{inner.text}")

    def marked(self, feature: str, amount: float = 1) -> "Marker":
        return Marker(self.score + amount * Choice.ROUTE.weight(feature), self.text)


def marker(text: str, *features: str) -> Marker:
    return Marker(sum(map(Choice.ROUTE.weight, features)), text)


def best_first(markers: Iterable[Marker]) -> list[Marker]:
    return sorted(dict.fromkeys(markers), key=lambda one: -one.score)


def markers_of(box: Box) -> list[Marker]:
    """The compound selectors that match the box, best first."""
    tag, classes = tag_of(box), list(filter(_IDENTIFIER.fullmatch, box.classes))[:SEVERAL]
    found = [one for name in box.element.attrs for one in _by_attribute(box, name)]
    for name in classes:
        stem = written_part(name)
        if stem and stem != name:
            found.append(marker(f"[class*={css_string(stem)}]", "partly_named"))
        else:
            found.append(marker(f"{tag * (not stem)}.{name}", _standing(name)))
    if classes:
        found.append(min(marker(".".join([tag, *classes]), _standing(name), "step") for name in classes))
    return best_first([*found, marker(tag, "partly_named" if tag in ("div", "span") else "tag")])


def _by_attribute(box: Box, name: str) -> Iterator[Marker]:
    value = box.attr(name)
    if name == "id" and is_generated(value) and (stem := numbered_stem(value)):
        yield marker(f"[id^={css_string(stem)}]", "partly_named")
    elif name == "id" and _IDENTIFIER.fullmatch(value):
        yield marker(f"#{value}", _standing(value))
    elif name in DECLARING + _DESCRIBING and _TELLING_VALUE.fullmatch(value):
        css = f"{'meta' * (box.tag == 'meta')}[{name}={css_string(value)}]"
        yield marker(css, "declared" if name in DECLARING else "partly_named")
    elif name == "href" and (section := _SECTION.search(value)):
        yield marker(f"{tag_of(box)}[href*={css_string(section[0])}]", "indirect")
    elif name.startswith("data-") and value and not is_generated(name):
        yield marker(f"{tag_of(box)}[{name}]", "indirect")


def _standing(name: str) -> str:
    """The feature of a class or id. `.section-6` is a position by another name, and `.price-v2` is not."""
    return "generated" if is_generated(name) else "indirect" if re.search(r"(?<!v)\d$", name) else "named"


def tag_of(box: Box) -> str:
    return box.tag if _IDENTIFIER.fullmatch(box.tag) else "*"


def names_of(box: Box) -> list[str]:
    """What its attributes declare it to be, and what a person wrote of its classes."""
    declared = map(box.attr, (*DECLARING, "data-label", "property"))
    return list(filter(None, [*declared, *map(written_part, box.classes)]))


@lru_cache(maxsize=8192)
def is_generated(name: str) -> bool:
    """Whether a class or id is hashed, numbered or a utility, and so says nothing that will last."""
    is_hashed = any(map(_is_hash, re.split("[-_]", name)))
    return is_hashed or bool(_OF_A_TOOL.fullmatch(name)) or not _IDENTIFIER.fullmatch(name)


def _is_hash(part: str) -> bool:
    """`x7kqa` and `bdVaJa` fall into short pieces, and `h2title` and `listItem2` into words."""
    core = part.rstrip("0123456789")
    pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", core)
    is_choppy = len(core) < _SHORTEST_WORD * len(pieces) and not re.search("[a-z]{5}", core)
    is_unsayable = core.isascii() and not re.search("(?i)[aeiouy]", core)
    return bool(re.search(r"\d{3}|\d\D+\d|^ctl\d", part)) or (len(part) > FEW and (is_choppy or is_unsayable))


@lru_cache(maxsize=8192)
def written_part(name: str) -> str | None:
    """What a person wrote of a class: all of `price`, and `Card_title__` of `Card_title__3xK9a`."""
    found = None if _OF_A_TOOL.fullmatch(name) else _MODULE.fullmatch(name)
    return name if not is_generated(name) else found[1] if found and not is_generated(found[1]) else None


def numbered_stem(name: str) -> str | None:
    """`post-` of `post-1234`."""
    found = _NUMBERED.fullmatch(name)
    return found[1] if found and not _OF_A_TOOL.fullmatch(name) else None


def css_string(text: str) -> str:
    """An attribute's value as CSS reads it."""
    if text.isascii() and _IDENTIFIER.fullmatch(text):
        return text
    return "'" + re.sub(r"['\\\x00-\x1f\x7f]", lambda found: f"\\{ord(found[0]):x} ", text) + "'"


def xpath_saying(text: str) -> str:
    """An XPath test for a node with this text. Its normalize-space keeps no-break spaces."""
    return "normalize-space()=" + xpath_string(re.sub(r"[ \t\r\n]+", " ", text).strip(" "))


def xpath_string(text: str) -> str:
    """Text as an XPath literal, which has no escapes."""
    return "concat('" + text.replace("'", "', \"'\", '") + "')" if "'" in text else f"'{text}'"


def field_selectors(box: Box, item: Box, *, first_only: bool = True) -> Iterator[Marker]:
    """CSS that matches the box within the item, best first. With `first_only`, it is the first match."""

    def among_others(path: Marker, found: list[Element]) -> list[Marker]:
        return [path.marked("crowd")] * (found[0] == box.element or not first_only)

    return _selectors([box], item, among_others)


def list_selectors(members: Sequence[Box], outline: Outline, *, exact: bool = True) -> Iterator[Marker]:
    """CSS that matches all of the boxes, best first. With `exact`, it matches nothing else."""
    wanted, fewest = {box.element for box in members}, [math.inf]

    def narrowed(path: Marker, found: list[Element]) -> Iterator[Marker]:
        if len(found) < min(fewest):
            fewest.append(len(found))
            strays = [one for one in found if one not in wanted]
            parts = [one for box in outline.inside(members[0])[1:SAMPLED] for one in markers_of(box)[:2]]
            tests = [Marker(score, f":has({css})").marked("tag") for score, css in parts]
            for test in best_first([*tests, *exclusions(strays[0])]):
                if not any(one.matches(test.text) for one in strays) and all_match(members, test):
                    yield path.then("", test.marked("tag"))

    return _selectors(members, outline.root, narrowed if exact else lambda path, _: [path])


def exclusions(stray: Element) -> list[Marker]:
    return [Marker(score, f":not({css})") for score, css in markers_of(Box(stray, None, 0, 0))]


def _selectors(boxes: Sequence[Box], scope: Box, fallback: Fallback) -> Iterator[Marker]:
    wanted, probes = {box.element for box in boxes}, [*boxes[1:FEW], *boxes[1:][-1:]]
    waiting: list[Marker] = []
    for path in (one for one in _paths(boxes[0], scope) if all_match(probes, one)):
        while waiting and waiting[0].score >= path.score:
            yield waiting.pop(0)
        if wanted.issubset(found := scope.element.select(f":scope {path.text}")):
            usable = [path] if len(found) == len(wanted) else islice(fallback(path, found), 2)
            waiting = best_first([*waiting, *usable])
    yield from waiting


def all_match(boxes: Sequence[Box], path: Marker) -> bool:
    return all(box.element.matches(path.text) for box in boxes)


def _paths(box: Box, scope: Box) -> list[Marker]:
    """Selectors that match the box, and perhaps more. The last goes by position all the way, so it serves."""
    own = [one for at, one in enumerate(markers_of(box)) if at < _NEAR or one.text == tag_of(box)]
    own.append(_position(box))
    before = next((one for one in box.element.previous_siblings if isinstance(one, Element)), None)
    elder = [] if before is None else markers_of(Box(before, None, 0, 0))[:2]
    paths, inners, children = (
        own + [one.then(" + ", own[0]) for one in elder if _TELLING.search(one.text)],
        own,
        own,
    )
    by_tag, by_position = own[0], own[-1]
    for distance, outer in enumerate(list(box.lineage(scope, most=SAMPLED))[1:]):
        marks, place = markers_of(outer)[:2], _position(outer)
        paths += [one.then(" ", inner) for one in [*marks, place] for inner in inners if distance < _NEAR]
        paths += [one.then(" > ", child) for one in marks for child in children]
        inners = inners + [one.then(" ", own[0]) for one in (marks[0], place) if distance < 2]
        by_tag = marker(tag_of(outer), "step", "step").then(" > ", by_tag)
        children = [by_tag, by_position := place.then(" > ", by_position)]
    paths += [marker(">" if scope.parent else "", "tag").then(" ", one) for one in children]
    if scope.parent:  # an id in an item is that one item's
        paths = [one for one in paths if not re.search(r"(?:^| )#", one.text)]
    # A selector of bare tags may match anything that a page adds, above all outside an item.
    risks = ((one, 0 if _TELLING.search(one.text) else 1 if scope.parent else FEW) for one in paths)
    return best_first(Marker(one.score, one.text.strip()).marked("bare", risk) for one, risk in risks)


def _position(box: Box) -> Marker:
    if tag_of(box) == "*":
        elders = sum(type(one) is Element for one in box.element.previous_siblings)
        return marker(f":nth-child({elders + 1})", "position")
    number = box.element.xpath_path().rpartition("/")[2].partition("[")[2].rstrip("]") or "1"
    return marker(f"{tag_of(box)}:nth-of-type({number})", "position")
