"""Brings the records of two runs into one shape, and says which of them are the same record."""

from collections.abc import Sequence
from decimal import Context, Decimal
from typing import Any, NamedTuple

import msgspec

from siftwell.base.columns import Row
from siftwell.diff.comparison import Side
from siftwell.extraction.results import encode_result
from siftwell.recipe.plan import RecordSet
from siftwell.steps.spelling import Speller
from siftwell.store.history import PastRun, RunPair

decode_row = msgspec.json.Decoder(list[Any], float_hook=Decimal).decode
_EXACT = Context(prec=10_000)


class Pairing(NamedTuple):
    """How one record set of both runs is compared."""

    old: RecordSet
    new: RecordSet
    columns: dict[str, str]  # the columns that both runs have, each with its earlier name
    key: list[int]  # the key's places among those columns
    by_page: bool  # with no key, a record is known by its page


class RowShaper:
    """Brings one run's rows into the shape in which they are compared."""

    def __init__(self, pair: RunPair, pairing: Pairing, side: Side) -> None:
        self.pairing = pairing
        is_old = side == "old"
        own = column_names(pair.old, pairing.old.name) if is_old else column_names(pair.new, pairing.new.name)
        wanted = list(pairing.columns.values() if is_old else pairing.columns)
        self._places = None if own == wanted else [own.index(n) if n in own else None for n in wanted]
        self._moved = pair.moved if is_old and pair.old.origin != pair.new.origin else None
        links = {field.name for field in pairing.new.fields if field.type == "url"}
        self._links = [name in links for name in pairing.columns]
        self._speller = Speller(pair.new.recipe.crawl)

    def rows(self, rows: list[Row]) -> list[Row]:
        if places := self._places:
            rows = [tuple(None if place is None else row[place] for place in places) for row in rows]
        if any(self._links):
            rows = [tuple(map(self._respelled, row, self._links)) for row in rows]
        return [tuple(map(self._rebased, row)) for row in rows] if self._moved else rows

    def _respelled(self, value: Any, is_link: bool) -> Any:
        """Spell a link as the crawl does, so that another session id or `%c3` for `%C3` is no change."""
        if is_link and isinstance(value, list):
            return [self._respelled(each, is_link) for each in value]
        return self._speller.spell_whole(value) if is_link and isinstance(value, str) else value

    def _rebased(self, value: Any) -> Any:
        """Move a link to the site's new address, so that the move is no change."""
        if isinstance(value, list):
            return list(map(self._rebased, value))
        return self._moved(value) if self._moved and isinstance(value, str) else value

    def key(self, row: Row, page: str) -> bytes:
        return identity(key_values(self.pairing, row, page))


def key_values(pairing: Pairing, values: Sequence[Any], page: str) -> Sequence[Any]:
    key = [values[place] for place in pairing.key]
    if key.count(None) < len(key):
        return key
    return [page] if pairing.by_page else values


def identity(values: Sequence[Any]) -> bytes:
    """The same bytes for equal values, whether they come typed or as JSON gave them back."""
    return encode_result([value if type(value) is str else _spelled(value) for value in values])


def _spelled(value: Any) -> str | None:
    if isinstance(value, Decimal):
        return format(value.normalize(_EXACT), "f")
    if value is None or type(value) is int:
        return None if value is None else str(value)
    return encode_result(value).decode().strip('"')


def is_known_by_page(record_set: RecordSet) -> bool:
    """Whether each page is one item, so that its URL can serve as a key."""
    return not record_set.is_coded and not record_set.selection


def column_names(run: PastRun, name: str) -> list[str]:
    return [column.name for table in run.tables if table.name == name for column in table.columns]


def differ(old: object, new: object) -> bool:
    """Whether two values differ. 5 and 5.00 do not; 1 and true do."""
    return old != new or isinstance(old, bool) != isinstance(new, bool)
