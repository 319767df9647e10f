"""Running a candidate field on the pages, with the extractor's own parts."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache, cached_property
from heapq import nlargest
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
from siftwell.inference.scoring import FEW, SAMPLED, SEVERAL
from siftwell.inference.spots import Spot, spots_in
from siftwell.recipe.field import Field
from siftwell.recipe.item_source import ItemSource
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe

T = TypeVar("T")
WHOLE_PAGE = RecordSet(name="pages", fields=())
_NO_RECIPE = Recipe(records=())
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
        numbers = [int(value) for value in self.values[:FEW] if re.fullmatch(r"[0-9]{1,9}", str(value))]
        return len(numbers) == FEW and all(after == before + 1 for before, after in pairwise(numbers))

    @property
    def several(self) -> bool:
        return any(len(found) > 1 for found in self.found)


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
        self.samples, self.source, self.recipe = samples, source, recipe
        # The items are parts of a page, and not JSON values or the rows of a file.
        self.has_elements = all(one.is_markup for one in samples[:1]) and source.source is not ItemSource.JSON
        self._reading = replace(recipe, types={**recipe.types, _SHOWN: tidy})
        self._found = {sample: _items(source, sample) for sample in samples}
        self.spots: Callable[[Item], list[Spot]] = cache(spots_in)
        self._spot = cache(Spot)
        self._take(
            Item(sample, member, at, items.elements, items.members[-1])
            for sample, items in self._found.items()
            for at, member in enumerate(items.members)
            if at not in items.faults
        )

    @property
    def is_listing(self) -> bool:
        return bool(self.source.each or self.source.table) or any(item.number for item in self.items)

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

    def sample(self, *needed: Item) -> "Trial":
        """Some items from all over, and the fullest, which have what few others do: a sale price, a badge."""
        return self.only([*needed, *spread(self.items, 2 * SEVERAL), *nlargest(FEW, self.items, Item.size)])

    def share_with(self, text: str) -> float:
        """The share of the items that have the text. What most have is the template's wording."""
        for item in () if self._counts else self.items:
            self._counts.update({spot.text for spot in self.spots(item)})
        return self._counts[text] / len(self.items) if len(self.items) > 1 else 0

    def spot_read(self, field: Field, item: Item, found: Sequence[Any]) -> Spot | None:
        """Of what the field matched in an item, the spot that it reads."""
        spots = filter(None, (self._spot_at(item, match, field) for match in found[:FEW]))
        fitting = (spot for spot in spots if not field.regex or re.search(field.regex, spot.text))
        return min(
            fitting, key=lambda one: field.type == "money" and is_struck(one.box.element), default=None
        )

    def _spot_at(self, item: Item, match: Any, field: Field) -> Spot | None:
        box = item.sample.outline.box_of.get(match) if isinstance(match, Element) else None
        attr = field.attr or {"url": "src" if box and box.tag == "img" else "href"}.get(field.type)
        if box and (attr or field.read != "own"):
            inside = item.sample.outline.inside(box)[:SAMPLED]
            holders = [one for one in inside if (one.attr(attr) if attr else one.count == box.count)] or [box]
            return self._spot(item, holders[0 if attr else -1], attr=attr)
        # A label or an XPath may give only the text, and a line is only a part of its box.
        text, spots = "" if box else text_of(match), (one for one in self.spots(item) if one.attr == attr)
        holding = [one for one in spots if (one.box is box if box else text and text in one.text)]
        return min(holding, key=lambda one: one.line is None if box else len(one.text), default=None)

    def texts(self, field: Field) -> Probe:
        """The field's first match in each item, as the text that a type would read."""
        if field.type == "url":
            return self.read(replace(field, first=not field.many))
        shown = replace(field, name="", type=_SHOWN, range=False, per=False, **_UNTYPED)
        if field.regex is None or field.many or field.read != "text":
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
