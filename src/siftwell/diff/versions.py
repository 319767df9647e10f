"""Each record's versions through the good runs of a state file.

The runs are read once each, oldest first, and each is compared with the records that are open so far:

    run     1      2        3     4     5
    price   £10    unknown  £10   £12   removed      £10 from run 1 to run 4, £12 from run 4 to run 5

An absent record ends only if a diff would call it removed, between the run that last saw it and this one.
Otherwise it stays open, and the next run is asked in turn.

Where every run asks for other pages, such as another day's, all earlier records stay unknown for ever, and
asking each run about them would take quadratic time. So a run's records that turn out to be beyond the scope
of a later one are asked about after 1, 2, 4, 8... more runs, and by every run of their own recipe.
"""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import msgspec

from siftwell.base.columns import PROVENANCE, Column, Kind, Row, Table, python_type
from siftwell.diff.pairing import Pairing, RowShaper, differ
from siftwell.diff.series import Cells, Matcher, RunLayout, Series, series_of
from siftwell.diff.unknowns import RejectedItems, Unknowns, links_of, shows_absence
from siftwell.diff.version_table import FreshRecord, VersionTable
from siftwell.errors import UsageError
from siftwell.extraction.ledger import Settled
from siftwell.extraction.results import encode_result
from siftwell.store.history import PastRun, RunPair

_TIMES = ("valid_from", "valid_to", "last_seen")
_decode = msgspec.json.Decoder(Cells, float_hook=Decimal).decode


class History:
    """Each record set's versions. `tables` is ready at once. Call `read` before `rows`, then `close`."""

    def __init__(self, runs: Sequence[PastRun], key: Sequence[str] = (), name: str | None = None) -> None:
        """`key` stands in for the recipe's, in the sets that have those columns. `name` picks one set."""
        series = series_of(runs)
        if name is not None and name not in (names := [each.name for each in series]):
            raise UsageError(f"name one of the record sets: {', '.join(names)}")
        series = [each for each in series if name in (None, each.name)]
        if key and not any(set(key) <= each.columns.keys() for each in series):
            columns = ", ".join(column for each in series for column in each.columns)
            raise UsageError(f"--key {', '.join(key)} is not a column; there are {columns}")
        self._runs = runs
        self._table = VersionTable()
        self._trackers = [_Tracker(each, self._table, key) for each in series]
        self.tables = [_table_of(each) for each in series]

    def read(self) -> None:
        for run in self._runs:
            number = run.run.id
            trackers = [each for each in self._trackers if number in each.series.layouts]
            by_set = {each.series.layouts[number].record_set.name: each for each in trackers}
            self._table.clear_new()
            for tracker in trackers:
                tracker.start(number)
            for settled in run.settled():
                if settled.rows and settled.name in by_set:
                    by_set[settled.name].add(settled)
            self._table.seal("new")
            for tracker in trackers:
                tracker.take_fresh()
            self._table.mark_seen(number)
            for tracker in trackers:
                tracker.end_removed()

    def rows(self, table: Table) -> Iterator[Row]:
        series = self._trackers[self.tables.index(table)].series
        times = _start_times(self._runs)
        cell_types = tuple(map(python_type, series.columns.values()))
        typed: Any = msgspec.defstruct("Version", [("cells", tuple[cell_types])], array_like=True)  # type: ignore[valid-type]
        for cells, page, began, ended, last_seen in self._table.versions(series.name):
            values = msgspec.convert([list(map(_decode(cells).get, series.columns))], typed).cells
            yield *values, times[began], ended and times[ended], times[last_seen], page

    @property
    def notes(self) -> list[str]:
        return [note for each in self._trackers for note in each.notes()]

    def close(self) -> None:
        self._table.close()


class _Tracker:
    """Follows the records of one series from run to run."""

    def __init__(self, series: Series, table: VersionTable, asked_key: Sequence[str]) -> None:
        self.series = series
        self._table = table
        self._asked_key = asked_key
        self._layout = series.earliest
        self._key: list[str] = []
        self._identifying: tuple[list[str], bool] | None = None
        self._matchers: dict[int, Matcher] = {}
        self._was_keyless = False
        # For each run in which an open record was last seen, how many runs since have had another scope.
        self._waiting: dict[int, int] = {}

    def start(self, run: int) -> None:
        """Choose what identifies a record between the last run and this one."""
        before, self._layout = self._layout, self.series.layouts[run]
        self._key = self.series.key_between(before, self._layout, self._asked_key)
        is_keyless = not self._key and not self._layout.by_page
        self._was_keyless |= is_keyless
        identifying = (
            self.series.shared(before, self._layout) if is_keyless else self._key,
            self._layout.by_page,
        )
        if identifying != self._identifying:
            self._identifying, self._matchers = identifying, {}
            self._table.rekey(self.series.name, self._key_of)

    def _key_of(self, record: bytes, page: str, run: int) -> bytes:
        return self._matcher(run).keys([tuple(_decode(record).values())], page)[0]

    def _matcher(self, run: int) -> Matcher:
        if run not in self._matchers:
            assert self._identifying
            self._matchers[run] = Matcher(self.series, self.series.layouts[run], *self._identifying)
        return self._matchers[run]

    def add(self, page: Settled) -> None:
        keys = self._matcher(self._layout.run.run.id).keys(page.rows, page.source)
        entries = [
            (key, encode_result(self._layout.cells(row)), page.source, page.visit, link)
            for key, row, link in zip(keys, page.rows, links_of(self._layout.run, page), strict=True)
        ]
        self._table.add("new", self.series.name, entries)

    def take_fresh(self) -> None:
        run = self._layout.run.run.id
        for found in self._table.fresh_records(self.series.name):
            if found.was is not None and found.seen is not None:
                if self._goes_on(found, _decode(found.was), found.seen):
                    continue
                self._table.end(found.record, run, found.seen)
            self._table.begin(self.series.name, found.record, found.now, found.page, run)

    def _goes_on(self, found: FreshRecord, was: Cells, seen: int) -> bool:
        """Whether the open version still holds. If so, it gains the columns that it has never had."""
        now, shared = _decode(found.now), self.series.shared(self.series.layouts[seen], self._layout)
        old, new = self._matcher(seen).comparable(was), self._matcher(self._layout.run.run.id).comparable(now)
        if any(differ(old[name], new[name]) for name in shared):
            return False
        if added := now.keys() - shared:
            version = _decode(self._table.current(found.record))
            if any(differ(version[name], now[name]) for name in added & version.keys()):
                return False  # in a column that was dropped and has been put back
            self._table.amend(found.record, encode_result(now | version))
        return True

    def end_removed(self) -> None:
        run = self._layout.run.run
        rejected: dict[tuple[str, ...], RejectedItems] = {}
        for seen, misses in list(self._waiting.items()) if shows_absence(run) else ():
            is_same_recipe = self.series.layouts[seen].run.run.plan_digest == run.plan_digest
            is_due = is_same_recipe or misses.bit_count() <= 1  # after 0, 1, 2, 4... runs
            if not is_due:
                self._waiting[seen] += 1
            elif not self._table.has_open(self.series.name, seen):
                del self._waiting[seen]
            else:
                has_other_scope = self._end_removed_since(self.series.layouts[seen], rejected)
                self._waiting[seen] = misses + 1 if has_other_scope else 0
        self._waiting[run.id] = 0

    def _end_removed_since(self, old: RunLayout, rejected: dict[tuple[str, ...], RejectedItems]) -> bool:
        """End what a diff would call removed. Gives whether this run was asked for other pages than `old`."""
        new, seen = self._layout, old.run.run.id
        columns = {
            new.names.get(name, name): old.names.get(name, "") for name in self.series.shared(old, new)
        }
        if (names := tuple(columns)) not in rejected:
            key = [new.names.get(name, name) for name in self._key]
            known_by = key if set(key) <= columns.keys() else []
            rejected[names] = RejectedItems(new.run, new.record_set, self._table, known_by, names)
        pair = RunPair(old.run, new.run)
        unknowns = Unknowns(pair, old.record_set, rejected[names])
        shaper = RowShaper(pair, Pairing(old.record_set, new.record_set, columns, [], False), "old")
        removed = []
        for record, was, visit, link in self._table.absentees(self.series.name, seen):
            if not unknowns.cover(shaper.rows([tuple(_decode(was).values())])[0], visit, link):
                self._table.end(record, new.run.run.id, seen)
                removed.append(record)
        self._table.close_records(removed)
        return unknowns.has_other_scope

    def notes(self) -> Iterator[str]:
        series = self.series
        if self._was_keyless:
            yield (
                f"{series.name} has no key in some or all runs, so nothing ties a changed record to its "
                "earlier versions there. Give it a key, or pass --key FIELD."
            )
        layouts = series.layouts.values()
        if some := [name for name in series.columns if any(name not in series.shared(s, s) for s in layouts)]:
            yield (
                f"{series.name}: not every run read {', '.join(some)}. "
                "A version has the value that any of its runs read."
            )


def _table_of(series: Series) -> Table:
    """The table of a series. It has a name of its own, so it can share a database with a run's output."""
    taken = {name.casefold() for name in series.columns}
    times = []
    for name in _TIMES:
        while name in taken:
            name = f"_{name}"
        times.append(Column(name, Kind.DATETIME))
    return Table(f"{series.name}_history", (*series.columns.values(), *times, PROVENANCE[0]))


def _start_times(runs: Sequence[PastRun]) -> dict[int, datetime]:
    """When each run began: to the second, unless that would give two runs one time."""
    exact = {each.run.id: datetime.fromtimestamp(each.run.started_at, UTC) for each in runs}
    rounded = {run: time.replace(microsecond=0) for run, time in exact.items()}
    return rounded if len(set(rounded.values())) == len(runs) else exact
