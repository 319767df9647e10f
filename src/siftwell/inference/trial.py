"""Running a candidate field on the pages, with the extractor's own parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from siftwell.document import Document, Element
from siftwell.errors import InvalidValue
from siftwell.extraction.fields import CompiledField
from siftwell.extraction.finding import Labels
from siftwell.extraction.items import ElementItems, Items, Matches, PageContext, WholePage
from siftwell.extraction.json_items import reply_items, script_items
from siftwell.extraction.results import Problem, SavedPage
from siftwell.extraction.tables import TableItems
from siftwell.recipe.field import Field
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe

SAMPLED = 60  # items that choose among selectors; types are then checked on all of them
T = TypeVar("T")


class Sample(NamedTuple):
    saved: SavedPage
    document: Document


@dataclass(frozen=True)
class Probe:
    """What a field gave, item by item. A value is None where it is absent or cannot be read."""

    field: Field
    values: list[Any]
    found: list[Sequence[Any]]
    unreadable: int

    @property
    def filled(self) -> list[Any]:
        return [value for value in self.values if value is not None and value != []]

    @property
    def coverage(self) -> float:
        return len(self.filled) / max(len(self.values), 1)

    @property
    def distinct(self) -> int:
        return len(set(map(str, self.filled)))

    @property
    def several(self) -> float:
        """The share of the items in which the field has more than one match."""
        return sum(len(found) > 1 for found in self.found) / max(len(self.found), 1)

    @property
    def elements(self) -> list[Element]:
        """The first match in each item that has one."""
        return [found[0] for found in self.found if found and isinstance(found[0], Element)]


class _Some(Items):
    """Some of a page's items, which read as they do among the rest."""

    def __init__(self, items: Items, indexes: list[int]) -> None:
        self._items, self._indexes = items, [at for at in indexes if at not in items.faults]
        self.members = [items.members[at] for at in self._indexes]
        self.elements, self.nested, self.are_json = items.elements, items.nested, items.are_json

    def parts(self, field: Field) -> list[Matches] | None:
        parts = self._items.parts(field)
        return None if parts is None else [parts[at] for at in self._indexes]


class Trial:
    """One record set's items on all of the pages. With `sampled`, only some of them, and `keep`."""

    def __init__(
        self,
        samples: Sequence[Sample],
        source: RecordSet,
        locale: str | None,
        *,
        sampled: bool = False,
        keep: object = None,
    ) -> None:
        self.source = source
        self._recipe = Recipe(records=(), locale=locale)
        self._sheets: list[tuple[Items, PageContext, Labels]] = []
        self._readings: dict[str, Probe] = {}
        self.members: list[Any] = []
        self.pages: list[int] = []  # the number of each member's page
        for number, (saved, document) in enumerate(samples):
            items = _items(source, document)
            if sampled:
                some = set(spread(range(len(items.members)), max(SAMPLED // len(samples), 10)))
                items = _Some(
                    items, [at for at, one in enumerate(items.members) if at in some or one == keep]
                )
            is_reply = source.json is not None and source.script is None
            self._sheets.append((items, PageContext(document, saved.fetched_at, is_json=is_reply), {}))
            self.members += [one for index, one in enumerate(items.members) if index not in items.faults]
            self.pages += [number] * (len(self.members) - len(self.pages))

    def read(self, field: Field) -> Probe:
        if (key := repr(field)) not in self._readings:
            self._readings[key] = self._read(field)
        return self._readings[key]

    def _read(self, field: Field) -> Probe:
        lenient = replace(field, required=False, on_invalid="reject")
        compiled = CompiledField(lenient, self._recipe, self.source.script)
        values: list[Any] = []
        found: list[Sequence[Any]] = []
        unreadable = 0
        for items, page, labels in self._sheets:
            if not items.members:
                continue
            outcome = compiled.evaluate(items, page, labels)
            for index, (value, matches) in enumerate(zip(outcome.values, outcome.found, strict=True)):
                if index not in items.faults:
                    values.append(value)
                    found.append(() if isinstance(matches, Problem) else matches)
                    unreadable += index in outcome.problems
        return Probe(field, values, found, unreadable)


def spread(things: Sequence[T], count: int) -> list[T]:
    """So many of the things: the first few, and the rest evenly from all over."""
    if len(things) <= count:
        return list(things)
    head = count // 3
    step = (len(things) - 1 - head) / max(count - head - 1, 1)
    return [*things[:head], *(things[head + round(step * at)] for at in range(count - head))]


def _items(source: RecordSet, document: Document) -> Items:
    if source.each:
        return ElementItems(document.select(source.each))
    if source.table:
        return TableItems(document.select(source.table), source.fields)
    if source.script:
        return script_items(document.select(source.script), source.json or "@")
    if source.json:
        try:
            return reply_items(document.json, source.json)
        except InvalidValue:
            return Items()
    return WholePage(document)
