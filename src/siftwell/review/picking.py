"""Picks a few pages that between them show everything that a recipe meets on a site."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Generic, TypeVar

from siftwell.columns import Kind, Table
from siftwell.extraction.ledger import is_empty
from siftwell.extraction.results import PageResult
from siftwell.urls import shape_of

T = TypeVar("T")
# What showing a trait is worth. The first element of a trait is its worth.
Trait = tuple[int, *tuple[Hashable, ...]]
_RECORDS, _REJECTION, _ODDITY, _LAYOUT = 10_000, 1000, 10, 1
_LAYOUTS_KEPT = 30
_SAMPLES = 2  # of a record set's plain pages


class Picker(Generic[T]):
    """Holds on only to the pages that are first to show some trait."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self._tables = {table.name: table for table in tables}
        self._seen: set[Trait] = set()
        self._layouts = 0
        self._candidates: list[tuple[T, set[Trait]]] = []

    def offer(self, page: T, url: str | None, result: PageResult) -> None:
        traits = set(self._traits(result))
        for trait in [trait for trait in traits if trait[0] == _RECORDS]:
            traits.update(_first_new(((_LAYOUT, *trait, n) for n in range(_SAMPLES)), self._seen))
        if url and self._layouts < _LAYOUTS_KEPT:
            # The section and the depth: the rest of a path is mostly the page's own name.
            _, section, *rest = shape_of(url).split("/")
            layout = (_LAYOUT, section if rest else "", len(rest), bool(traits))
            self._layouts += layout not in self._seen
            traits.add(layout)
        if not traits <= self._seen:
            self._seen |= traits
            self._candidates.append((page, traits))

    def _traits(self, result: PageResult) -> Iterator[Trait]:
        for role, sets in enumerate((result.sets, result.details)):
            for found in sets:
                where = role, found.name
                yield from ((_REJECTION, *where, each.field, each.reason) for each in found.rejections)
                yield from ((_ODDITY, *where, "blanked", name) for name in found.blanked)
                yield from ((_ODDITY, *where, "varied", name) for name in found.varied)
                if found.marked_empty or found.broken:
                    yield _ODDITY, *where, found.marked_empty
                if not found.rows:
                    continue
                yield _RECORDS, *where
                columns = self._tables[found.name].columns
                columns = columns[len(columns) - len(found.rows[0]) :] if role else columns
                for column, values in zip(columns, zip(*found.rows, strict=True), strict=False):
                    has_few = column.kind is Kind.BOOLEAN or column.name.endswith("_currency")
                    for look in set(map(repr if has_few else is_empty, values)):
                        yield _ODDITY, *where, column.name, look

    def picked(self, limit: int) -> list[T]:
        """Again and again, the page that adds the most."""
        wanted = set(self._seen)
        pages: list[T] = []
        while wanted and len(pages) < limit:
            page, traits = max(self._candidates, key=lambda each: sum(trait[0] for trait in each[1] & wanted))
            wanted -= traits
            pages.append(page)
        return pages


def _first_new(traits: Iterator[Trait], seen: set[Trait]) -> list[Trait]:
    return [trait for trait in traits if trait not in seen][:1]
