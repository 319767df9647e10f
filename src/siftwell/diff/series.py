"""One record set through many runs, under the names that the latest run gives it.

The runs are walked from the latest back, and each recipe is paired with the one after it, as for a diff. If
`cost` was renamed `price` in run 3, and `colour` dropped in run 2, the series has the columns `price` and
`colour`, and its layout in run 1 says that they were called `cost` and `colour` then.
"""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from siftwell.base.columns import Column, Kind, Row
from siftwell.diff.pairing import Pairing, RowShaper, column_names, identity, is_known_by_page, key_values
from siftwell.drift.counterparts import paired_columns, paired_sets
from siftwell.recipe.plan import RecordSet
from siftwell.store.history import PastRun, RunPair

Cells = dict[str, Any]  # a record's values, by the series' names for its columns


class RunLayout:
    """A series as one run has it: under which name, and with which columns."""

    def __init__(self, run: PastRun, record_set: RecordSet, names: dict[str, str]) -> None:
        self.run = run
        self.record_set = record_set
        self.names = names  # for each of the series' columns that this run has, its name in this run
        in_series = {own: name for name, own in names.items()}
        self.columns = [in_series[own] for own in column_names(run, record_set.name)]
        self.key = [in_series.get(own, "") for own in record_set.key]
        self.by_page = is_known_by_page(record_set)

    def cells(self, row: Row) -> Cells:
        return dict(zip(self.columns, row, strict=True))


class Series:
    def __init__(self, run: PastRun, record_set: RecordSet) -> None:
        self.name = record_set.name
        self.columns: dict[str, Column] = {}
        self.layouts: dict[int, RunLayout] = {}  # by run, the latest first
        self._add(run, record_set, {})
        self.latest = self.earliest

    def add_earlier(self, run: PastRun, record_set: RecordSet) -> None:
        later = self.earliest
        paired = paired_columns(record_set, later.record_set)
        self._add(run, record_set, {name: paired[own] for name, own in later.names.items() if own in paired})

    def _add(self, run: PastRun, record_set: RecordSet, names: dict[str, str]) -> None:
        """`names` has the columns that are paired already. Each of the others goes by its own name."""
        in_series = {own: name for name, own in names.items()}
        (table,) = (each for each in run.tables if each.name == record_set.name)
        for column in table.columns:
            if (name := in_series.get(column.name)) is None:
                name = f"{column.name}_{run.run.id}" if column.name in names else column.name
                names[name] = column.name
            column = column._replace(name=name)
            self.columns[name] = _holding_both(self.columns.get(name, column), column)
        self.earliest = self.layouts[run.run.id] = RunLayout(run, record_set, names)

    def shared(self, old: RunLayout, new: RunLayout) -> list[str]:
        """The columns in which two runs can be compared. A WebScraper's missing column is null."""
        both = old.names.keys() & new.names.keys()
        return [name for name in self.columns if name in both or new.record_set.is_coded]

    def key_between(self, old: RunLayout, new: RunLayout, asked: Sequence[str]) -> list[str]:
        """The first key that both runs have the columns of; empty if there is none."""
        shared = set(self.shared(old, new))
        keys = (asked, self.latest.key, new.key, old.key)
        return next((list(key) for key in keys if key and shared.issuperset(key)), [])


class Matcher:
    """Makes one run's records comparable with those of any other: links are spelled as in the latest run."""

    def __init__(self, series: Series, layout: RunLayout, key: Sequence[str], by_page: bool) -> None:
        """`key` names the columns that identify a record. Without them, its page does if `by_page`."""
        self._names = names = list(series.columns)
        self._pair = RunPair(layout.run, series.latest.run)
        own = {name: layout.names.get(name, "") for name in names}
        places = list(map(names.index, key))
        self._pairing = Pairing(layout.record_set, series.latest.record_set, own, places, by_page)
        self._shaper = RowShaper(self._pair, self._pairing, "old")

    def keys(self, rows: list[Row], page: str) -> list[bytes]:
        page = self._pair.moved(page)
        return [identity(key_values(self._pairing, row, page)) for row in self._shaper.rows(rows)]

    def comparable(self, cells: Cells) -> Cells:
        """One of the run's rows, given in the run's order of columns, as it is compared."""
        return dict(zip(self._names, self._shaper.rows([tuple(cells.values())])[0], strict=True))


def series_of(runs: Sequence[PastRun]) -> list[Series]:
    """One for each record set that the last of `runs` writes."""
    *earlier, latest = runs
    series = [Series(latest, each) for each in latest.recipe.records if each.output]
    for run in reversed(earlier):
        by_set = {id(each.earliest.record_set): each for each in series}
        later = replace(latest.recipe, records=tuple(each.earliest.record_set for each in series))
        for old, new in paired_sets(run.recipe, later):
            by_set[id(new)].add_earlier(run, old)
    return series


def _holding_both(one: Column, other: Column) -> Column:
    """A column for the values of a field whose type was edited."""
    if (one.many, one.members) != (other.many, other.members):
        return Column(one.name, Kind.ANY)
    if one.kind is other.kind:
        return one
    are_numbers = {one.kind, other.kind} == {Kind.INTEGER, Kind.DECIMAL}
    return one._replace(kind=Kind.DECIMAL if are_numbers else Kind.ANY)
