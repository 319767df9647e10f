"""Running a candidate field on the pages, with the extractor's own parts."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any, TypeVar

from msgspec.structs import replace

from siftwell.document import Element, is_struck, tidy
from siftwell.extraction.fields import CompiledField
from siftwell.extraction.finding import Labels
from siftwell.extraction.formats import items_of, page_as_item
from siftwell.extraction.items import Items, Matches, PageContext
from siftwell.extraction.results import Problem
from siftwell.inference.samples import Item, Sample
from siftwell.inference.scoring import mean
from siftwell.inference.spots import Spot, spots_in
from siftwell.recipe.field import Field
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe

T = TypeVar("T")
WHOLE_PAGE = RecordSet(name="pages", fields=())
_NO_RECIPE = Recipe(records=())
_MOST_MATCHES = 8
_SHOWN = "as shown"  # a type that keeps the text which a converter would be given
_UNTYPED = dict.fromkeys(["min", "max", "choices", "factor", "default", "unit", "year", "timezone"])


@dataclass(frozen=True)
class Probe:
    """What a field gave, item by item. A value is None where it is absent or cannot be read."""

    values: list[Any]
    found: list[Sequence[Any]]  # what it matched
    unreadable: int = 0

    @cached_property
    def filled(self) -> list[Any]:
        return list(filter(is_filled, self.values))

    @property
    def fill(self) -> float:
        return len(self.filled) / max(len(self.values), 1)

    @property
    def variety(self) -> float:
        """0 where all values are the same, and 1 where no two are."""
        return (len(set(map(str, self.filled))) - 1) / (len(self.filled) - 1) if len(self.filled) > 1 else 0

    @property
    def counts_items(self) -> bool:
        """Whether the values go up by one from each item to the next, as a position in the list does."""
        numbers = [int(value) for value in self.values[:5] if re.fullmatch(r"[0-9]{1,9}", str(value))]
        return len(numbers) > 3 and all(after == before + 1 for before, after in pairwise(numbers))

    @property
    def several(self) -> float:
        """The share of the items in which the field has more than one match."""
        return mean(len(found) > 1 for found in self.found)


class _SomeItems(Items):
    """Some of a page's items, which read as they do among the rest."""

    def __init__(self, items: Items, indexes: list[int]) -> None:
        self._items, self._indexes = items, indexes
        self.members = [items.members[at] for at in indexes]
        self.elements, self.nested, self.are_json = items.elements, items.nested, items.are_json

    def parts(self, field: Field) -> list[Matches] | None:
        parts = self._items.parts(field)
        return None if parts is None else [parts[at] for at in self._indexes]


class Trial:
    """One record set's items on the pages."""

    def __init__(self, samples: Sequence[Sample], source: RecordSet, recipe: Recipe = _NO_RECIPE) -> None:
        self.samples = samples
        self.source = source
        self.recipe = recipe
        self._reading = replace(recipe, types={**recipe.types, _SHOWN: tidy})
        self._found = {sample: _items(source, sample) for sample in samples}
        self._spots: dict[Item, list[Spot]] = {}
        self._matched: dict[tuple[Item, object, str | None], Spot | None] = {}
        self._take(
            Item(sample, member, at, items.elements, items.members[-1])
            for sample, items in self._found.items()
            for at, member in enumerate(items.members)
            if at not in items.faults
        )

    def only(self, items: Iterable[Item]) -> "Trial":
        """The same, with only these of its items. They keep their order."""
        some, wanted = copy(self), set(items)
        some._take(item for item in self.items if item in wanted)
        return some

    def _take(self, items: Iterable[Item]) -> None:
        self.items = list(items)
        self._probes: dict[str, Probe] = {}
        self._counts: Counter[str] = Counter()
        self._pages: list[tuple[Items, PageContext, Labels]] = []
        for sample, own in groupby(self.items, lambda item: item.sample):
            numbers, found = [item.number for item in own], self._found[sample]
            some = found if len(numbers) == len(found.members) else _SomeItems(found, numbers)
            self._pages.append((some, PageContext(sample.document, sample.saved.fetched_at), {}))

    def spots(self, item: Item) -> list[Spot]:
        if item not in self._spots:
            self._spots[item] = spots_in(item)
        return self._spots[item]

    def share_with(self, text: str) -> float:
        """The share of the items that have the text. What most have is the template's wording."""
        for item in () if self._counts else self.items:
            self._counts.update({spot.text for spot in self.spots(item)})
        return self._counts[text] / len(self.items) if len(self.items) > 1 else 0

    def spot_read(self, field: Field, item: Item, found: Sequence[Any]) -> Spot | None:
        """Of what the field matched in an item, the spot that it reads."""
        spots = filter(None, (self._spot_at(item, match, field) for match in found[:_MOST_MATCHES]))
        fitting = [spot for spot in spots if not field.regex or re.search(field.regex, spot.text)]
        # A price passes over what is crossed out.
        return min(
            fitting, key=lambda one: field.type == "money" and is_struck(one.box.element), default=None
        )

    def _spot_at(self, item: Item, match: Any, field: Field) -> Spot | None:
        is_picture = isinstance(match, Element) and match.tag == "img"
        attr = field.attr or (("src" if is_picture else "href") if field.type == "url" else None)
        if (key := (item, match, attr)) not in self._matched:
            self._matched[key] = self._find_spot(item, match, attr)
        return self._matched[key]

    def _find_spot(self, item: Item, match: Any, attr: str | None) -> Spot | None:
        outline = item.sample.outline
        if isinstance(match, Element) and (box := outline.box_of.get(match)):
            inside = outline.inside(box)
            if attr:
                return Spot(item, next((one for one in inside if one.element.attr(attr)), box), attr=attr)
            return Spot(item, [one for one in inside[: 2 * _MOST_MATCHES] if one.count == box.count][-1])
        # A label or an XPath may give only the text.
        text = text_of(match)
        holding = [spot for spot in self.spots(item) if text and spot.attr == attr and text in spot.text]
        return min(holding, key=lambda spot: len(spot.text), default=None)

    def texts(self, field: Field) -> Probe:
        """The field's first match in each item, as the text that a type would read."""
        if field.type == "url":
            return self.read(replace(field, first=not field.many))
        shown = replace(field, name="", type=_SHOWN, range=False, per=False, **_UNTYPED)
        if field.regex is None or field.many:
            return self.read(replace(shown, first=not field.many))
        # Many regexes are tried on one route, which is searched only once.
        whole, search = self.read(replace(shown, regex=None, many=True)), re.compile(field.regex).search
        matches = (next(filter(None, map(search, texts or ())), None) for texts in whole.values)
        return Probe([one and (one[one.lastindex or 0].strip() or None) for one in matches], whole.found)

    def read(self, field: Field) -> Probe:
        if (key := repr(field)) not in self._probes:
            self._probes[key] = self._read(replace(field, required=False, on_invalid="reject"))
        return self._probes[key]

    def _read(self, field: Field) -> Probe:
        compiled = CompiledField(field, self._reading, self.source.script)
        outcomes = [
            compiled.evaluate(page_as_item(page.document), page, labels).repeated(len(items.members))
            if field.scope == "page"
            else compiled.evaluate(items, page, labels)
            for items, page, labels in self._pages
        ]
        found = [() if isinstance(matches, Problem) else matches for one in outcomes for matches in one.found]
        values = [value for one in outcomes for value in one.values]
        return Probe(values, found, sum(len(one.problems) for one in outcomes))


def text_of(match: object) -> str:
    return tidy(match.text if isinstance(match, Element) else str(match))


def is_filled(value: Any) -> bool:
    return value is not None and value != []


def spread(things: Sequence[T], count: int) -> list[T]:
    """So many of the things: the first few, and the rest evenly from all over."""
    if len(things) <= count:
        return list(things)
    head = count // 3
    step = (len(things) - 1 - head) / max(count - head - 1, 1)
    return [*things[:head], *(things[head + round(step * at)] for at in range(count - head))]


def _items(source: RecordSet, sample: Sample) -> Items:
    try:
        return items_of(source, sample.document)
    except ValueError:  # a page of another format, or one on which the path fails
        return Items()
