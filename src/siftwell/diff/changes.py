"""What changed between two runs, record by record."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from decimal import Decimal
from enum import StrEnum
from typing import Any, NamedTuple

import msgspec

from siftwell.base.columns import Column, Kind, Row, Table
from siftwell.diff.comparison import Comparison, Side
from siftwell.diff.unknowns import Unknowns, identity
from siftwell.drift.counterparts import paired_columns, paired_sets
from siftwell.errors import UsageError
from siftwell.export.cells import text_of
from siftwell.extraction.results import encode_result
from siftwell.recipe.plan import RecordSet
from siftwell.steps.spelling import Speller
from siftwell.store.history import PastRun, RunPair

CHANGES = Table(
    "changes",
    (*map(Column, ("set", "key", "change", "field")), Column("old", Kind.ANY), Column("new", Kind.ANY)),
)
_decode = msgspec.json.Decoder(list[Any], float_hook=Decimal).decode


class Fate(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"
    UNKNOWN = "unknown"


class Change(NamedTuple):
    """A row of CHANGES. A changed record has one for each field that differs."""

    set: str
    key: str
    change: str
    field: str | None = None
    old: Any = None
    new: Any = None


class _Pairing(NamedTuple):
    """How one record set of both runs is compared."""

    old: RecordSet
    new: RecordSet
    columns: dict[str, str]  # that both have, each with its earlier name
    key: list[int]  # places among those
    by_page: bool  # with no key: the page is the item, so its URL serves as one


class Changes:
    """Iterate it once. `counts` then holds the number of records of each fate."""

    def __init__(self, pair: RunPair, key: Sequence[str] = ()) -> None:
        """`key` stands in for the recipe's, in the record sets that have those columns."""
        self.counts: Counter[str] = Counter(dict.fromkeys(Fate, 0))
        self.notes: list[str] = []
        self._pair = pair
        sets = paired_sets(pair.old.recipe, pair.new.recipe)
        self._layouts = [
            layout for old, new in sets if new.output and (layout := self._layout(old, new, key))
        ]
        if key and not any(set(key) <= layout.columns.keys() for layout in self._layouts):
            names = ", ".join(name for layout in self._layouts for name in layout.columns)
            raise UsageError(f"--key {', '.join(key)} is not a column of both runs; they have {names}")
        for side, run in enumerate((pair.old, pair.new)):
            both = {each[side].name for each in sets}
            alone = (each.name for each in run.recipe.records if each.name not in both)
            self.notes += [f"Only run {run.run.id} has {name}, so it is not compared." for name in alone]

    def _layout(self, old: RecordSet, new: RecordSet, asked: Sequence[str]) -> _Pairing | None:
        was, now = _names(self._pair.old, old.name), _names(self._pair.new, new.name)
        # A WebScraper's columns are those that its records happen to have.
        columns = paired_columns(old, new) if new.fields else {name: name for name in now + was}
        if apart := [n for n in now if n not in columns] + [n for n in was if n not in columns.values()]:
            self.notes.append(f"{new.name}: not in both runs, and so not compared: {', '.join(apart)}.")
        if not columns:
            return None
        key = next((key for key in (asked, new.key) if key and set(key) <= columns.keys()), ())
        by_page = bool(new.fields) and not new.selection
        if not key and not by_page:
            self.notes.append(
                f"{new.name} has no key in both runs, so a changed record shows as one removed and one "
                "added. Give it a key, or pass --key FIELD to siftwell diff."
            )
        return _Pairing(old, new, columns, [list(columns).index(name) for name in key], by_page)

    def __iter__(self) -> Iterator[Change]:
        with closing(Comparison()) as comparison:
            self._load(comparison, "old")
            self._load(comparison, "new")
            for layout in self._layouts:
                yield from self._present(comparison, layout)
                yield from self._absent(comparison, layout)

    def _load(self, comparison: Comparison, side: Side) -> None:
        run = self._pair.old if side == "old" else self._pair.new
        readers = {getattr(each, side).name: _RowShaper(self._pair, each, side) for each in self._layouts}
        for settled in run.settled():
            if not settled.rows or (reader := readers.get(settled.name)) is None:
                continue
            source = self._pair.moved(settled.source) if side == "old" else settled.source
            entries = [
                (
                    reader.key(row, source),
                    encode_result(row),
                    source,
                    settled.visit,
                    settled.detail_link(index),
                )
                for index, row in enumerate(reader.rows(settled.rows))
            ]
            comparison.add(side, reader.layout.new.name, entries)
        comparison.seal(side)

    def _present(self, comparison: Comparison, layout: _Pairing) -> Iterator[Change]:
        name = layout.new.name
        for was, now, page in comparison.added_or_changed(name):
            values = _decode(now)
            key = _shown_key(layout, values, page)
            if was is None:
                self.counts[Fate.ADDED] += 1
                yield Change(name, key, Fate.ADDED.value)
                continue
            cells = zip(layout.columns, _decode(was), values, strict=True)
            changed = [Change(name, key, Fate.CHANGED.value, *cell) for cell in cells if differ(*cell[1:])]
            self.counts[Fate.CHANGED] += bool(changed)
            yield from changed

    def _absent(self, comparison: Comparison, layout: _Pairing) -> Iterator[Change]:
        names = list(layout.columns)
        unknowns = Unknowns(
            self._pair, comparison, layout.old, layout.new, [names[n] for n in layout.key], names
        )
        for _, record, page, visit, link in comparison.absent(layout.new.name):
            values = _decode(record)
            fate = Fate.UNKNOWN if unknowns.cover(values, visit, link) else Fate.REMOVED
            self.counts[fate] += 1
            yield Change(layout.new.name, _shown_key(layout, values, page), fate.value)


class _RowShaper:
    """Brings one run's rows into the shape in which they are compared."""

    def __init__(self, pair: RunPair, layout: _Pairing, side: Side) -> None:
        self.layout = layout
        is_old = side == "old"
        own = _names(pair.old, layout.old.name) if is_old else _names(pair.new, layout.new.name)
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
        return identity(_key_values(self.layout, row, page))


def _key_values(layout: _Pairing, values: Sequence[Any], page: str) -> Sequence[Any]:
    key = [values[place] for place in layout.key]
    if key.count(None) < len(key):
        return key
    return [page] if layout.by_page else values


def _shown_key(layout: _Pairing, values: Sequence[Any], page: str) -> str:
    return ", ".join("" if value is None else text_of(value) for value in _key_values(layout, values, page))


def _names(run: PastRun, name: str) -> list[str]:
    return [column.name for table in run.tables if table.name == name for column in table.columns]


def differ(old: object, new: object) -> bool:
    """5 and 5.00 are the same; 1 and true are not."""
    return old != new or isinstance(old, bool) != isinstance(new, bool)
