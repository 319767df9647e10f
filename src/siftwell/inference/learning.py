"""A field from one example: every way to reach it is run on the other items, and the steadiest is kept."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from siftwell.document import Element, Text
from siftwell.inference.cards import strangers
from siftwell.inference.kinds import amount_of
from siftwell.inference.leads import Lead, obscurity, with_variants
from siftwell.inference.names import affinity, is_title, words_of
from siftwell.inference.narrowing import ANY_WORDS, Narrowing, narrowings
from siftwell.inference.places import Example, plain
from siftwell.inference.selectors import label_of
from siftwell.inference.shapes import likeness
from siftwell.inference.trial import Probe, Trial
from siftwell.inference.wording import MARKED
from siftwell.recipe.field import Field

_NARROWINGS = 40
_CHECKED = 25
_THOUSANDS_GAP = re.compile(r"(?<=\d)[ '’]\d{3}(?![\d-])")


class _Candidate(NamedTuple):
    doubt: float
    field: Field
    origin: object  # candidates from different places bear each other out
    values: tuple[str | None, ...]


def learn(example: Example, leads: Sequence[Lead], trial: Trial, index: int) -> Field | None:
    """The best field that gives the example for the trial's item at `index`."""
    leads = with_variants(example, leads, trial)
    candidates = [one for lead in leads for one in _candidates(example, lead, trial, index)]
    votes = _votes(candidates)
    ranked = sorted(candidates, key=lambda one: one.doubt - _support(one, votes, index))
    for candidate in ranked[:_CHECKED]:
        if example.equals(trial.read(candidate.field).values[index]):
            return candidate.field
    return None


def _candidates(example: Example, lead: Lead, trial: Trial, index: int) -> Iterator[_Candidate]:
    reading = trial.read(replace(lead.field, first=lead.field.type != "text"))
    own = reading.values[index]
    if not isinstance(own, str) or (lead.must_vary and reading.distinct < 2):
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
        if lead.field.regex and way.regex:
            continue
        field = replace(lead.field, name=example.name, regex=way.regex or lead.field.regex, type=way.type)
        field = replace(field, first=way.type != "text" and bool(reading.several))
        shown = [_kept(text, way.regex) for text in reading.values]
        values = tuple(text and plain(text) for text in shown)
        if way.type != "text":
            typed = trial.read(field).values
            if not example.equals(typed[index]):
                continue
            pairs = zip(shown, typed, strict=True)
            values = tuple(None if None in pair else str(amount_of(pair[1])) for pair in pairs)
        if not (field.label or field.column or field.json) and _is_chance(shown, index):
            continue
        is_cut_from_template = bool(way.regex) and reading.distinct == 1
        misfit = _misfit(shown, values, index, constant_cost + 2 * is_cut_from_template)
        candidate = _Candidate(
            doubt + way.cost + 3 * _cuts_lines(example, lead, way) + misfit,
            field,
            _witness(lead),
            values,
        )
        if values not in best or candidate.doubt < best[values].doubt:
            best[values] = candidate
    yield from best.values()


def _witness(lead: Lead) -> object:
    """The title, the metas and the tooltips are mostly copies of one text, so they have one vote."""
    origin = lead.origin
    if origin is not None and (origin.attr or origin.element.tag == "title"):
        return "markup"
    return origin or lead.field.json


def _cuts_lines(example: Example, lead: Lead, way: Narrowing) -> bool:
    """Whether a regex guesses at the edges of a value that the markup already sets apart."""
    if lead.place is None or lead.place.attr or not any(body in (way.regex or "") for body in ANY_WORDS):
        return False
    return any(
        isinstance(node, Text) and example.is_all_of(node.data) for node in lead.place.element.descendants
    )


def _is_chance(shown: list[str | None], index: int) -> bool:
    """Whether the other items give values, none of the example's kind. Better no field than that."""
    others = [text for at, text in enumerate(shown) if text and at != index]
    return len(others) > 1 and not any(likeness(shown[index] or "", text) for text in others)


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


def _unsteadiness(example: Example, lead: Lead, reading: Probe, index: int) -> float:
    """Signs that the way leads to something else in other items; less what its name says for it."""
    field = lead.field
    named = " ".join(
        str(part) for part in (field.label, field.css, field.xpath, field.json, field.column) if part
    )
    if lead.place and is_title(example.name) and lead.place.element.tag in ("title", "meta"):
        named = ""  # the window's title is so called whatever it holds
    # The example's own item is no guide to which of several matches is wanted in the others.
    is_crowded = len(reading.found[index]) == 1 and reading.several > 0
    doubt = reading.several + 2 * is_crowded - 2.5 * affinity(example.name, named)
    if len(example.text) > 3 and affinity(example.text, named) == 1:
        doubt += 6  # a class or id that is made of the value will change with it
    labels = [field.label] if field.label else re.findall(r"\(\)='([^']*)'", field.xpath or "")
    if words_of(example.name) in map(words_of, labels):
        doubt -= 2  # "Phone", and not "Admissions phone", though both show one number
    if lead.place is None:
        return doubt
    is_marked = field.label and lead.origin and lead.cost - obscurity(lead.origin) < 2 * MARKED
    if len(reading.filled) == 1 < len(reading.values) and not is_marked:
        doubt += 3  # words that no other item has are more likely data than the template's
    if field.label and example.is_all_of(reading.values[index]):
        doubt += 5 * _lists_more(reading, index)
    element = lead.place.element
    label = label_of(element)
    if label and (label in example.text or element.closest("h1")):  # a title may have a colon in it
        label = None
    if field.css:
        doubt += 6 * strangers(reading, element) + 6 * _displaced(reading, element)
        others = [one for one in reading.elements[:12] if one != element]
        if label and others:
            doubt += 8 * sum(label_of(one) != label for one in others) / len(others)
            doubt -= 1.5 * affinity(example.name, label)
    return doubt


def _lists_more(reading: Probe, index: int) -> bool:
    """Whether the label has one link or entry in the example's item, and several in another."""
    counts = [
        len(found[0].select("a,li:not(:has(a))")) + found[0].matches("a") if found else 0
        for found in reading.found
    ]
    return counts[index] == 1 < max(counts)


def _displaced(reading: Probe, element: Element) -> float:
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

    def weight(at: int, value: str | None) -> float:
        others = votes[at, value] - 1 if value else 0
        return min(0.35 * others, 2.5) if value == own else min(0.6 * others, 1.8)

    weights = [weight(at, value) for at, value in enumerate(candidate.values) if at != index]
    return sum(weights) / max(len(weights), 1)
