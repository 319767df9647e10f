"""A field from one example: every way to reach it is run on the other items, and the steadiest is kept."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from siftwell.document import BLOCKS, UNSEEN, Element, Text, is_hidden, is_struck, tidy
from siftwell.recipe.plan import Field
from siftwell.suggest.cards import css_field, narrowed, selectors_in, strangers
from siftwell.suggest.kinds import amount_of
from siftwell.suggest.markers import classes_of, is_generated, tag_of
from siftwell.suggest.names import affinity
from siftwell.suggest.narrowing import Narrowing, narrowings
from siftwell.suggest.places import Example, Place, plain
from siftwell.suggest.selectors import is_wording, label_of, text_before, xpath_string
from siftwell.suggest.shapes import likeness
from siftwell.suggest.trial import Reading, Trial

_SELECTORS = 6
_NARROWINGS = 40
_CHECKED = 25
_THOUSANDS_GAP = re.compile(r"(?<=\d)[ '’]\d{3}(?![\d-])")


class Lead(NamedTuple):
    """One way to a text that holds the example."""

    cost: float
    field: Field
    place: Place | None = None
    origin: Place | None = None  # the same for all of the ways to one text


class _Candidate(NamedTuple):
    doubt: float
    field: Field
    origin: object  # candidates from different places bear each other out
    values: tuple[str | None, ...]


def learn(example: Example, leads: Sequence[Lead], trial: Trial, index: int) -> Field | None:
    """The best field that gives the example for the trial's item at `index`."""
    leads = [*leads, *(one for lead in leads for one in _without_rivals(lead, trial))]
    candidates = [one for lead in leads for one in _candidates(example, lead, trial, index)]
    votes = _votes(candidates)
    ranked = sorted(candidates, key=lambda one: one.doubt - _support(one, votes, index))
    for candidate in ranked[:_CHECKED]:
        if example.equals(trial.read(candidate.field).values[index]):
            return candidate.field
    return None


def leads_at(
    example: Example, places: Sequence[Place], item: Element | None, companion: Element | None, most: int
) -> list[Lead]:
    """The ways to the likeliest of the places, from the item or else the page."""
    leads = []
    for place in sorted(places, key=lambda place: _first_doubt(example, place))[:most]:
        for holder in dict.fromkeys([place, _widened(place, item)]):
            finders = _finders(example, holder, item, companion)
            leads += [Lead(cost + _obscurity(place), field, holder, place) for cost, field in finders]
    return leads


def _widened(place: Place, item: Element | None) -> Place:
    """The cell or paragraph that holds just this. A link or emphasis in it may be absent elsewhere."""
    element = place.element
    while not place.attr and element.tag not in BLOCKS and element != item:
        above = element.parent
        if not isinstance(above, Element) or above == item or tidy(above.text) != tidy(element.text):
            break
        element = above
    return place._replace(element=element)


def _without_rivals(lead: Lead, trial: Trial) -> list[Lead]:
    if lead.place is None:
        return []
    fields = narrowed(trial.read(lead.field), lead.place.element)
    return [lead._replace(cost=lead.cost + 0.8, field=field) for field in fields]


def _first_doubt(example: Example, place: Place) -> float:
    about = f"{label_of(place.element) or ''} {place.element.attr('class') or ''}"
    surplus = min(len(place.text) / max(len(example.text), 1), 20) / 6
    return _obscurity(place) + surplus - 2 * affinity(example.name, about)


def _obscurity(place: Place) -> float:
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
        if item is None and not re.search(r"[#.\[]|\bh[1-3]\b|^title", css):
            cost += 4  # a bare tag may turn up anywhere on the next page
        if place.attr in ("href", "src") and (example.is_url or example.is_all_of(place.text)):
            yield cost - 2, replace(field, attr=None, type="url")
        yield cost, replace(field, type="url") if example.is_url and place.attr else field
    if place.attr:
        return
    own = [node for node in element if isinstance(node, Text) and node.data.strip(" \t\r\n")]
    node = next((one for one in own if example.may_be_in(tidy(one.data))), None)
    for cost, label in _labels(element, node):
        yield cost, Field(name="", label=label)
    if node is not None and tidy(node.data) != place.text:
        for cost, path in _xpaths(element, item):
            line = own.index(node) + 1  # any but the first may shift
            yield cost + 3 * (line > 1), Field(name="", xpath=f"{path}/text()[normalize-space()][{line}]")
    if item is None and node is not None:
        yield from _after_words(node)


def _labels(element: Element, node: Text | None) -> Iterator[tuple[float, str]]:
    if label := label_of(element):
        yield 0.3, label
    starts: list[Element | Text] = [element] if node is None else [node, element]
    for start in starts:
        before = text_before(start)
        if before and is_wording(words := before[1].rstrip(":： ")):
            is_set_off = isinstance(before[0], Element) and before[0].matches(
                "b,strong,td,h2,h3,h4,h5,h6,[class]"
            )
            yield 0.3 if words != before[1] else 1.8 if is_set_off else 6.5, words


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


def _after_words(node: Text) -> Iterator[tuple[float, Field]]:
    """Where the markup ties no label to the value, the words before it may still be the template's."""
    earlier = (one for one in node.preceding if isinstance(one, Text) and one.data.strip(" \t\r\n"))
    for steps, text in enumerate(islice(earlier, 3), 1):
        words = re.sub(r"[ \t\r\n]+", " ", text.data).strip(" ")
        if (
            len(words) > 2
            and is_wording(words)
            and isinstance(text.parent, Element)
            and text.parent.tag not in UNSEEN
        ):
            anchor = f"(//text()[normalize-space()={xpath_string(words)}])[1]"
            xpath = f"{anchor}/following::text()[normalize-space()][{steps}]"
            yield 2 * steps + (1 if words.endswith(":") else 4.5), Field(name="", xpath=xpath)


def _candidates(example: Example, lead: Lead, trial: Trial, index: int) -> Iterator[_Candidate]:
    reading = trial.read(replace(lead.field, first=lead.field.type != "text"))
    own = reading.values[index]
    if not isinstance(own, str):
        return
    doubt = lead.cost + _unsteadiness(example, lead, reading, index)
    # Three pages may well share a maker or a team; but a menu shows every one of them on every page.
    constant_cost = 6 if lead.place and _is_in_menu(lead.place.element) else 1.2
    best: dict[tuple[str | None, ...], _Candidate] = {}
    ways = (
        [Narrowing(0, type="url")]
        if lead.field.type == "url"
        else sorted(narrowings(own, example), key=lambda one: one.cost)
    )
    for way in ways[:_NARROWINGS]:
        field = replace(lead.field, name=example.name, regex=way.regex, type=way.type)
        field = replace(field, first=way.type != "text" and bool(reading.several))
        shown = [_kept(text, way.regex) for text in reading.values]
        values = tuple(text and plain(text) for text in shown)
        if way.type != "text":
            typed = trial.read(field).values
            if not example.equals(typed[index]):
                continue
            pairs = zip(shown, typed, strict=True)
            values = tuple(None if None in pair else str(amount_of(pair[1])) for pair in pairs)
        candidate = _Candidate(
            doubt + way.cost + _misfit(shown, values, index, constant_cost),
            field,
            lead.origin or lead.field.json,
            values,
        )
        if values not in best or candidate.doubt < best[values].doubt:
            best[values] = candidate
    yield from best.values()


def _is_in_menu(element: Element) -> bool:
    entry = element.closest("li,option") or element.closest("a")
    if entry is None or entry.parent is None or entry.text.strip() != element.text.strip():
        return False
    return len(entry.parent.select(":scope > :is(a,option,li:has(a))")) > 5


def _kept(text: str | None, regex: str | None) -> str | None:
    if text is None or regex is None:
        return text
    found = re.search(regex, text)
    if not found or any(_THOUSANDS_GAP.match(text, edge) for edge in (found.start(1) - 1, found.end(1))):
        return None  # 200 is no part of "1 200"
    return found[1].strip() or None


def _unsteadiness(example: Example, lead: Lead, reading: Reading, index: int) -> float:
    """Signs that the way leads to something else in other items; less what its name says for it."""
    field = lead.field
    named = " ".join(
        str(part) for part in (field.label, field.css, field.xpath, field.json, field.column) if part
    )
    # The example's own item is no guide to which of several matches is wanted in the others.
    is_crowded = len(reading.found[index]) == 1 and reading.several > 0
    doubt = reading.several + 2 * is_crowded - 2.5 * affinity(example.name, named)
    if len(example.text) > 3 and affinity(example.text, named) == 1:
        doubt += 6  # a class or id that is made of the value will change with it
    if lead.place is None:
        return doubt
    element = lead.place.element
    label = label_of(element)
    if label and label in example.text:  # a title with a colon in it
        label = None
    if field.css:
        doubt += 6 * strangers(reading, element) + 6 * _displaced(reading, element)
        others = [one for one in reading.elements[:12] if one != element]
        if label and others:
            doubt += 8 * sum(label_of(one) != label for one in others) / len(others)
            doubt -= 1.5 * affinity(example.name, label)
    return doubt


def _displaced(reading: Reading, element: Element) -> float:
    """The share of the other matches that stand in other surroundings than the element."""

    def surroundings(one: Element) -> list[str]:
        return [above.tag for above in islice(one.ancestors, 4) if isinstance(above, Element)]

    own = surroundings(element)
    others = [one for one in reading.elements[:12] if one != element]
    return sum(surroundings(one) != own for one in others) / max(len(others), 1) / 2


def _misfit(
    shown: list[str | None], values: tuple[str | None, ...], index: int, constant_cost: float
) -> float:
    """How far the other items' values are from being like the example, yet not the same."""
    own = shown[index] or ""
    others = [
        text if value else None
        for at, (text, value) in enumerate(zip(shown, values, strict=True))
        if at != index
    ]
    if not others:
        return 0
    present = [text for text in others[:20] if text]
    absent = sum(text is None for text in others) / len(others)
    unlike = sum(1 - likeness(own, text) for text in present) / max(len(present), 1)
    is_constant = all(text == own for text in present)
    return 7 * absent + 6 * unlike + constant_cost * is_constant


def _votes(candidates: Sequence[_Candidate]) -> Counter[tuple[int, str]]:
    """For each other item and value, how many places of the page show it."""
    shown = {(at, value, one.origin) for one in candidates for at, value in enumerate(one.values) if value}
    return Counter((at, value) for at, value, _ in shown)


def _support(candidate: _Candidate, votes: Counter[tuple[int, str]], index: int) -> float:
    """The example's own value counts for less on another page, where it may be the template's."""
    own = candidate.values[index]
    weights = [
        (0.35 if value == own else 0.6) * min(votes[at, value] - 1, 3) if value else 0
        for at, value in enumerate(candidate.values)
        if at != index
    ]
    return sum(weights) / max(len(weights), 1)
