"""The ways to the places where an example stands, each with what it costs to rely on it."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from siftwell.document import BLOCKS, Element, Text, is_hidden, is_struck, tidy
from siftwell.inference.cards import css_field, narrowed, selectors_in
from siftwell.inference.markers import PARTLY_NAMED, classes_of, css_string, is_generated, markers_of, tag_of
from siftwell.inference.names import affinity, may_be_several
from siftwell.inference.narrowing import line_shape, telling_shape
from siftwell.inference.places import Example, Place
from siftwell.inference.selectors import label_of, root_of, xpath_string
from siftwell.inference.trial import Trial
from siftwell.inference.wording import (
    after_words,
    before_role,
    by_closing,
    by_either_label,
    by_heading,
    by_label,
    by_opening,
    first_member,
)
from siftwell.recipe.field import Field

_SELECTORS = 6
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_TRAIL = re.compile("crumb", re.I)


class Lead(NamedTuple):
    """One way to a text that holds the example."""

    cost: float
    field: Field
    place: Place | None = None
    origin: Place | None = None  # the same for all of the ways to one text
    must_vary: bool = False  # it leans on a word of the value, which only differing values show to be steady


def leads_at(
    example: Example, places: Sequence[Place], item: Element | None, companion: Element | None, most: int
) -> list[Lead]:
    """The ways to the likeliest of the places, from the item or else the page."""
    leads = []
    for place in sorted(places, key=lambda place: _first_doubt(example, place))[:most]:
        wide = _widened(place, item)
        # On a page of one record, the next heading may be no link.
        is_linked_heading = item is None and place.element.tag == "a" and wide.element.tag in _HEADINGS
        for holder in [wide] if is_linked_heading else dict.fromkeys([place, wide]):
            finders = _finders(example, holder, item, companion)
            leads += [Lead(cost + obscurity(place), field, holder, place) for cost, field in finders]
        if item is None and not place.attr:
            leads += [*_by_shape(example, place), *_by_own_word(example, place)]
    return leads + [one for lead in leads for one in _on_any_line(example, lead)]


def _on_any_line(example: Example, lead: Lead) -> Iterator[Lead]:
    """In place of the third line, the first of the lines thereabouts that has the value's shape."""
    line = re.fullmatch(r"(.*\[normalize-space\(\)\])\[([2-9])\]", lead.field.xpath or "")
    if line and (shape := line_shape(example.text)):
        xpath = f"{line[1]}[position() <= {int(line[2]) + 2}]"
        yield lead._replace(cost=lead.cost - 2, field=replace(lead.field, xpath=xpath, regex=shape))


def _by_shape(example: Example, place: Place) -> Iterator[Lead]:
    """A telephone number is told by its shape, on whichever line of its box it stands."""
    shape = telling_shape(example.text)
    if shape is None or label_of(place.element):
        return
    for box in islice(place.element.ancestors, 4):
        if isinstance(box, Element) and box.tag not in ("html", "body", "tr") and len(box.text) < 1000:
            for cost, css in islice(selectors_in(box, None, None), 2):
                field = replace(css_field(css), regex=shape)
                yield Lead(min(cost, 4) + 0.5 + obscurity(place), field, place._replace(element=box), place)


def _widened(place: Place, item: Element | None) -> Place:
    """The cell or paragraph that holds just this. A link or emphasis in it may be absent elsewhere."""
    element = place.element
    while not place.attr and element.tag not in BLOCKS and element != item:
        above = element.parent
        if not isinstance(above, Element) or above == item or tidy(above.text) != tidy(element.text):
            break
        element = above
    return place._replace(element=element)


def with_variants(example: Example, leads: Sequence[Lead], trial: Trial) -> list[Lead]:
    """The leads, and those that come of what they match in the other items."""
    leads = [*leads, *(one for lead in leads for one in _without_rivals(lead, trial))]
    return leads + [one for lead in leads for one in _relabelled(example, lead, trial)]


def _without_rivals(lead: Lead, trial: Trial) -> list[Lead]:
    if lead.place is None:
        return []
    fields = narrowed(trial.read(lead.field), lead.place.element)
    return [lead._replace(cost=lead.cost + 0.8, field=field) for field in fields]


def _relabelled(example: Example, lead: Lead, trial: Trial) -> list[Lead]:
    if lead.place is None or lead.place.attr or not lead.field.css or trial.source.each:
        return []
    field = by_either_label(example, trial.read(lead.field).elements)
    return [lead._replace(cost=2 + obscurity(lead.origin or lead.place), field=field)] if field else []


def _first_doubt(example: Example, place: Place) -> float:
    about = f"{label_of(place.element) or ''} {place.element.attr('class') or ''}"
    surplus = min(len(place.text) / max(len(example.text), 1), 20) / 6
    return obscurity(place) + surplus - 2 * affinity(example.name, about)


def obscurity(place: Place) -> float:
    """What a reader sees comes before what only the markup holds."""
    element = place.element
    if place.attr:
        cost = {"title": 0.8, "content": 1.2, "datetime": 0.5, "href": 2.0, "src": 2.0}.get(place.attr, 3.2)
        return cost - bool(element.attr("itemprop")) + place.remoteness
    cost = 3 * is_struck(element) + 2 * is_hidden(element) + 3.5 * (element.tag == "title")
    return cost + place.remoteness


def _finders(
    example: Example, place: Place, item: Element | None, companion: Element | None
) -> Iterator[tuple[float, Field]]:
    element = place.element
    for cost, css in islice(selectors_in(element, item, companion), _SELECTORS):
        field = replace(css_field(css), attr=place.attr)
        if item is None and not re.search(r"[#.\[]|\bh[1-6]\b|^title", css):
            cost += 4  # a bare tag may turn up anywhere on the next page
        if _TRAIL.search(css) and ":nth-" in css:
            cost -= 3  # each step of a breadcrumb trail has its meaning
        if place.attr in ("href", "src") and (example.is_url or example.is_all_of(place.text)):
            yield cost - 2, replace(field, attr=None, type="url")
        yield cost, replace(field, type="url") if example.is_url and place.attr else field
    if place.attr:
        return
    own = [node for node in element if isinstance(node, Text) and node.data.strip(" \t\r\n")]
    holding = (one for one in own if example.may_be_in(tidy(one.data)))
    node = max(holding, key=lambda one: example.is_all_of(one.data), default=None)
    yield from by_label(example, element, node)
    if node is not None and tidy(node.data) != place.text:
        for cost, path in _xpaths(element, item):
            line = own.index(node) + 1  # any but the first may shift
            yield cost + 3 * (line > 1), Field(name="", xpath=f"{path}/text()[normalize-space()][{line}]")
    yield from _by_target(element, item)
    if item is not None:
        return
    yield from by_heading(element)
    if node is not None:
        yield from after_words(node)
        yield from by_opening(example, node)
        yield from by_closing(example, node)
        yield from before_role(example, node)
        if example.is_all_of(node.data) and (member := first_member(node)):
            # Pages that each name one director do not show that the next may name two.
            is_likely_list = may_be_several(example.name) and element.closest("a,li") is not None
            is_named = affinity(example.name, member.xpath or "") > 0
            is_labelled = is_named or label_of(element) is not None
            yield 0 if is_likely_list and is_labelled else 3.5 if is_labelled else 7, member


def _by_target(link: Element, item: Element | None) -> Iterator[tuple[float, Field]]:
    """A link is told by the part of the site that it leads to, such as /genre/."""
    href = (link.attr("href") or "") if link.tag == "a" else ""
    parts = re.findall(r"/[A-Za-z_-]{3,20}(?=/[^/])|[?&][A-Za-z_]{3,20}=", re.sub(r"^\w*:?//[^/]*", "", href))
    for part in parts[:3]:
        own = f"a[href*={css_string(part + '/' if part[0] == '/' else part[1:])}]"
        boxes = (one for one in islice(link.ancestors, 4) if isinstance(one, Element) and item is None)
        holders = [marker for box in boxes for marker in markers_of(box)[:1] if marker.cost < PARTLY_NAMED]
        for cost, css in [(3.5, own), *((2.5 + one.cost, f"{one.css} {own}") for one in holders[:2])]:
            found = (root_of(link) if item is None else item).select(css)
            if found[:1] == [link]:
                yield cost + 2 * (len(found) > 1), Field(name="", css=css)
                break


def _by_own_word(example: Example, place: Place) -> Iterator[Lead]:
    """Among unlabelled facts, "21 mpg" is the one with its unit, and "Rural setting" with its last word."""
    element = place.element
    if len(place.text) > 60 or label_of(element) or element.tag not in ("li", "td", "span", "p", "div"):
        return
    units = re.findall(r"\d[ -]?([a-z]{3,}|[A-Z]{3,})", example.text)[:1]
    for word in units or re.findall(r"[ -][a-z]{4,}$", example.text):
        for cost, path in _xpaths(element, None):
            field = Field(name="", xpath=f"{path}[not(*)][contains(., {xpath_string(word)})]")
            yield Lead(cost + 1 + obscurity(place), field, place, place, must_vary=not units)


def _xpaths(element: Element, item: Element | None) -> Iterator[tuple[float, str]]:
    if element == item:
        yield 2, "."
        return
    start = "//" if item is None else ".//"
    yield (
        2.5 if _xpath_step(element) != element.tag or element.tag[0] == "h" else 5,
        start + _xpath_step(element),
    )
    for above in islice(element.ancestors, 3):
        if above == item or not isinstance(above, Element):
            break
        if _xpath_step(above) != above.tag:
            yield 4, f"{start}{_xpath_step(above)}//{_xpath_step(element)}"


def _xpath_step(element: Element) -> str:
    tag = tag_of(element)
    for name in ("itemprop", "id"):
        if (value := element.attr(name)) and not is_generated(value):
            return f"{tag}[@{name}={xpath_string(value)}]"
    named = next((name for name in classes_of(element) if not is_generated(name)), None)
    return f"{tag}[contains(@class, {xpath_string(named)})]" if named else tag
