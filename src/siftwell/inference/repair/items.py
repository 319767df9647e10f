"""A record set's items on several pages, and what a field reads from each, by the extractor's own parts."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice, takewhile
from typing import Any, NamedTuple

from siftwell.document import Element, Scope, Selector
from siftwell.extraction.fields import CompiledField
from siftwell.extraction.finding import Labels
from siftwell.extraction.items import ElementItems, Items, WholePage, select_items
from siftwell.extraction.results import Problem
from siftwell.extraction.tables import TableItems
from siftwell.inference.repair.content import phrases_of
from siftwell.inference.repair.pages import Side
from siftwell.recipe.field import Field
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe

_SIBLINGS = 4


class Item:
    def __init__(self, side: Side, scope: Scope, items: Items) -> None:
        self.side = side
        self.scope = scope
        self.items = items

    @property
    def element(self) -> Element | None:
        """None where the whole page is the item."""
        return self.scope if isinstance(self.scope, Element) else None

    @cached_property
    def phrases(self) -> frozenset[str]:
        return frozenset(self.side.holders) if self.element is None else phrases_of(self.scope)

    @cached_property
    def beside(self) -> list[Element]:
        """The siblings between it and the next item, which a selector such as `+ tr` reaches."""
        if self.element is None or len(self.items.members) < 2:
            return []
        following = (one for one in self.element.next_siblings if isinstance(one, Element))
        return list(islice(takewhile(lambda one: one not in self.items.elements, following), _SIBLINGS))

    @cached_property
    def whole_page(self) -> "Item":
        return Item(self.side, self.side.document.root, WholePage(self.side.document))


class Cell(NamedTuple):
    """One field of one item."""

    value: Any
    texts: tuple[str, ...]  # what was read, before the regex
    elements: tuple[Element, ...]
    problem: Problem | None

    @property
    def is_filled(self) -> bool:
        return self.problem is None and not self.is_blank

    @property
    def is_blank(self) -> bool:
        """Whether the item has no value, and needs none."""
        return self.problem is None and (self.value is None or self.value == [])


_NOTHING = Cell(None, (), (), None)


def card_of(plan: RecordSet) -> list[Field]:
    return [*plan.fields, plan.detail.link] if plan.detail else list(plan.fields)


def items_on(side: Side, plan: RecordSet) -> Items:
    try:
        if plan.table:
            return TableItems(Selector(plan.table).elements(side.document.root), card_of(plan))
        found = select_items(Selector(plan.each), side.document) if plan.each else WholePage(side.document)
    except ValueError:  # an XPath can fail on the page that it meets
        return Items()
    return found if isinstance(found, ElementItems | WholePage) else Items()


def all_items(sides: Iterable[Side], plan: RecordSet) -> list[Item]:
    found = []
    for side in sides:
        items = items_on(side, plan)
        found += [
            Item(side, one, items) for index, one in enumerate(items.members) if index not in items.faults
        ]
    return found


class ReadColumn:
    """Reads any field from a fixed list of items."""

    def __init__(self, recipe: Recipe, items: Sequence[Item]) -> None:
        self.items = items
        self._recipe = recipe
        self._labels: Labels = {}
        self._pages: dict[Side, list[Item]] = {}
        for item in items:
            self._pages.setdefault(item.side, []).append(item)

    def read(self, field: Field) -> dict[Item, Cell]:
        compiled = CompiledField(field, self._recipe)
        cells = {}
        for side, wanted in self._pages.items():
            if field.scope == "page":
                (cell,) = cells_of(compiled, wanted[0].whole_page.items, side, self._labels)
                cells.update(dict.fromkeys(wanted, cell))
            else:
                items = _narrowed(wanted)
                found = dict(zip(items.members, cells_of(compiled, items, side, self._labels), strict=True))
                cells.update({item: found.get(item.scope, _NOTHING) for item in wanted})
        return cells


def cells_of(compiled: CompiledField, items: Items, side: Side, labels: Labels) -> list[Cell]:
    outcome = compiled.evaluate(items, side.page, labels)
    cells = []
    for index, value in enumerate(outcome.values):
        found, read = outcome.found[index], outcome.reads[index]
        elements = () if isinstance(found, Problem) else [one for one in found if isinstance(one, Element)]
        texts = () if isinstance(read, Problem) else [read] if isinstance(read, str) else map(str, read)
        problem = outcome.problems.get(index) or outcome.blanked.get(index)
        cells.append(Cell(value, tuple(filter(str.strip, texts)), tuple(elements), problem))
    return cells


def _narrowed(wanted: Sequence[Item]) -> Items:
    """Only the sampled items of a long page, which still know their neighbours."""
    items = wanted[0].items
    if type(items) is not ElementItems or len(wanted) == len(items.members):
        return items
    few = ElementItems([])
    few.members = [item.element for item in wanted if item.element is not None]
    few.elements, few.nested = items.elements, items.nested
    return few
