"""Brings the records of two runs into one shape, and says which of them are the same record."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec

from siftwell.base.columns import Row
from siftwell.diff.comparison import Side
from siftwell.diff.unknowns import identity
from siftwell.recipe.plan import RecordSet
from siftwell.steps.spelling import Speller
from siftwell.store.history import PastRun, RunPair

decode_row = msgspec.json.Decoder(list[Any], float_hook=Decimal).decode


class Pairing(NamedTuple):
    """How one record set of both runs is compared."""

    old: RecordSet
    new: RecordSet
    columns: dict[str, str]  # that both have, each with its earlier name
    key: list[int]  # places among those
    by_page: bool  # with no key: the page is the item, so its URL serves as one


class RowShaper:
    """Brings one run's rows into the shape in which they are compared."""

    def __init__(self, pair: RunPair, layout: Pairing, side: Side) -> None:
        self.layout = layout
        is_old = side == "old"
        own = column_names(pair.old, layout.old.name) if is_old else column_names(pair.new, layout.new.name)
        wanted = list(layout.columns.values() if is_old else layout.columns)
        self._places = None if own == wanted else [own.index(n) if n in own else None for n in wanted]
        self._moved = pair.moved if is_old and pair.old.origin != pair.new.origin else None
        links = {field.name for field in layout.new.fields if field.type == "url"}
        self._links = [name in links for name in layout.columns]
        self._speller = Speller(pair.new.recipe.crawl)

    def rows(self, rows: list[Row]) -> list[Row]:
        if places := self._places:
            rows = [tuple(None if place is None else row[place] for place in places) for row in rows]
        if any(self._links):
            rows = [tuple(map(self._respelled, row, self._links)) for row in rows]
        return [tuple(map(self._rebased, row)) for row in rows] if self._moved else rows

    def _respelled(self, value: Any, is_link: bool) -> Any:
        """Another session id, or `%c3` for `%C3`, makes no other link."""
        if is_link and isinstance(value, list):
            return [self._respelled(each, is_link) for each in value]
        return self._speller.spell_whole(value) if is_link and isinstance(value, str) else value

    def _rebased(self, value: Any) -> Any:
        """A link into the site is the same link, though the site has moved."""
        if isinstance(value, list):
            return list(map(self._rebased, value))
        return self._moved(value) if self._moved and isinstance(value, str) else value

    def key(self, row: Row, page: str) -> bytes:
        return identity(key_values(self.layout, row, page))


def key_values(layout: Pairing, values: Sequence[Any], page: str) -> Sequence[Any]:
    key = [values[place] for place in layout.key]
    if key.count(None) < len(key):
        return key
    return [page] if layout.by_page else values


def column_names(run: PastRun, name: str) -> list[str]:
    return [column.name for table in run.tables if table.name == name for column in table.columns]


def differ(old: object, new: object) -> bool:
    """5 and 5.00 are the same; 1 and true are not."""
    return old != new or isinstance(old, bool) != isinstance(new, bool)
