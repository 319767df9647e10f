"""What changed between two runs, record by record."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from enum import StrEnum
from typing import Any, NamedTuple

from siftwell.base.columns import Column, Kind, Table
from siftwell.diff.comparison import Comparison, Side
from siftwell.diff.pairing import (
    Pairing,
    RowShaper,
    column_names,
    decode_row,
    differ,
    is_known_by_page,
    key_values,
)
from siftwell.diff.unknowns import RejectedItems, Unknowns, links_of
from siftwell.drift.counterparts import paired_columns, paired_sets
from siftwell.errors import UsageError
from siftwell.export.cells import text_of
from siftwell.extraction.results import encode_result
from siftwell.recipe.plan import RecordSet
from siftwell.store.history import RunPair

CHANGES = Table(
    "changes",
    (*map(Column, ("set", "key", "change", "field")), Column("old", Kind.ANY), Column("new", Kind.ANY)),
)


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


class Changes:
    """Iterate it once. `counts` then holds the number of records of each fate."""

    def __init__(self, pair: RunPair, key: Sequence[str] = ()) -> None:
        """`key` stands in for the recipe's, in the record sets that have those columns."""
        self.counts: Counter[str] = Counter(dict.fromkeys(Fate, 0))
        self.notes: list[str] = []
        self._pair = pair
        sets = paired_sets(pair.old.recipe, pair.new.recipe)
        self._pairings = [
            pairing for old, new in sets if new.output and (pairing := self._pairing(old, new, key))
        ]
        if key and not any(set(key) <= pairing.columns.keys() for pairing in self._pairings):
            names = ", ".join(name for pairing in self._pairings for name in pairing.columns)
            raise UsageError(f"--key {', '.join(key)} is not a column of both runs; they have {names}")
        for side, run in enumerate((pair.old, pair.new)):
            both = {each[side].name for each in sets}
            alone = (each.name for each in run.recipe.records if each.name not in both)
            self.notes += [f"Only run {run.run.id} has {name}, so it is not compared." for name in alone]

    def _pairing(self, old: RecordSet, new: RecordSet, asked: Sequence[str]) -> Pairing | None:
        was, now = column_names(self._pair.old, old.name), column_names(self._pair.new, new.name)
        # A WebScraper's columns are those that its records happen to have.
        columns = paired_columns(old, new) if new.fields else {name: name for name in now + was}
        if apart := [n for n in now if n not in columns] + [n for n in was if n not in columns.values()]:
            self.notes.append(f"{new.name}: not in both runs, and so not compared: {', '.join(apart)}.")
        if not columns:
            return None
        key = next((key for key in (asked, new.key) if key and set(key) <= columns.keys()), ())
        by_page = is_known_by_page(new)
        if not key and not by_page:
            self.notes.append(
                f"{new.name} has no key in both runs, so a changed record shows as one removed and one "
                "added. Give it a key, or pass --key FIELD to siftwell diff."
            )
        return Pairing(old, new, columns, [list(columns).index(name) for name in key], by_page)

    def __iter__(self) -> Iterator[Change]:
        with closing(Comparison()) as comparison:
            self._load(comparison, "old")
            self._load(comparison, "new")
            for pairing in self._pairings:
                yield from self._present(comparison, pairing)
                yield from self._absent(comparison, pairing)

    def _load(self, comparison: Comparison, side: Side) -> None:
        run = self._pair.old if side == "old" else self._pair.new
        readers = {getattr(each, side).name: RowShaper(self._pair, each, side) for each in self._pairings}
        for settled in run.settled():
            if not settled.rows or (reader := readers.get(settled.name)) is None:
                continue
            source = self._pair.moved(settled.source) if side == "old" else settled.source
            entries = [
                (reader.key(row, source), encode_result(row), source, settled.visit, link)
                for row, link in zip(reader.rows(settled.rows), links_of(run, settled), strict=True)
            ]
            comparison.add(side, reader.pairing.new.name, entries)
        comparison.seal(side)

    def _present(self, comparison: Comparison, pairing: Pairing) -> Iterator[Change]:
        name = pairing.new.name
        for was, now, page in comparison.added_or_changed(name):
            values = decode_row(now)
            key = _shown_key(pairing, values, page)
            if was is None:
                self.counts[Fate.ADDED] += 1
                yield Change(name, key, Fate.ADDED.value)
                continue
            cells = zip(pairing.columns, decode_row(was), values, strict=True)
            changed = [Change(name, key, Fate.CHANGED.value, *cell) for cell in cells if differ(*cell[1:])]
            self.counts[Fate.CHANGED] += bool(changed)
            yield from changed

    def _absent(self, comparison: Comparison, pairing: Pairing) -> Iterator[Change]:
        names = list(pairing.columns)
        rejected = RejectedItems(
            self._pair.new, pairing.new, comparison, [names[n] for n in pairing.key], names
        )
        unknowns = Unknowns(self._pair, pairing.old, rejected)
        for _, record, page, visit, link in comparison.absent(pairing.new.name):
            values = decode_row(record)
            fate = Fate.UNKNOWN if unknowns.cover(values, visit, link) else Fate.REMOVED
            self.counts[fate] += 1
            yield Change(pairing.new.name, _shown_key(pairing, values, page), fate.value)


def _shown_key(pairing: Pairing, values: Sequence[Any], page: str) -> str:
    return ", ".join("" if value is None else text_of(value) for value in key_values(pairing, values, page))
