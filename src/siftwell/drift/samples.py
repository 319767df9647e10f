"""A sample of a run's records with the pages that they came from, and the same record in two samples."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from siftwell.drift.content import Content, Fragment
from siftwell.drift.counterparts import field_of
from siftwell.export.cells import text_of
from siftwell.recipe.plan import RecordSet
from siftwell.store.history import PastRun, Record, RunPair
from siftwell.store.model import Visit

_PAGES = 300
_RECORDS = 2000
_NAME_LETTERS = 6  # fewer may be a rank or a code, which passes from one record to another


@dataclass
class PageRecords:
    """One page's records. `items` counts its rejected ones too."""

    run: PastRun
    visit: Visit
    records: list[Record]
    items: int

    @property
    def path(self) -> str:
        return self.visit.source.removeprefix(self.run.origin)

    @cached_property
    def content(self) -> Content:
        return Content(self.run.document(self.visit))

    def column(self, name: str) -> list[Any]:
        return values_in({name: each.get(name)} for each in self.records)

    def filled(self, name: str) -> int:
        return sum(each.get(name) not in (None, "", []) for each in self.records)

    def holders(self, name: str) -> list[Fragment]:
        """The fragments that a column was read from: those of the place that has most of its values.

        A date or a boolean is not found by its text, so its place is one that comes as often as it does.
        """
        if found := self.content.holding(self.column(name)):
            ((best, _),) = Counter(each.place for each in dict.fromkeys(found)).most_common(1)
            return [each for each in found if each.place == best]
        count = self.filled(name)
        unread = self.content.unread(values_in(self.records))
        return [each for each in unread if each.is_visible and self.content.places[each.place] == count]


class Seen(NamedTuple):
    record: Record
    page: PageRecords


class RunSample:
    def __init__(self, run: PastRun, plan: RecordSet) -> None:
        self._run = run
        self._plan = plan
        self._pages: list[PageRecords] = []
        self.seen: list[Seen] = []
        for visit in run.sample(plan.name, _PAGES):
            page = PageRecords(
                run, visit, run.records(visit).get(plan.name, []), run.selected(visit)[plan.name]
            )
            self._pages.append(page)
            self.seen += [Seen(record, page) for record in page.records[: _RECORDS // 4]]
            if len(self.seen) >= _RECORDS:
                break

    def pages_of(self, column: str) -> list[PageRecords]:
        """The pages that a column is read from."""
        joined = self._run.recipe.steps.joined_step(self._plan.name)
        is_joined = joined and field_of(self._plan, column) in joined.sets[0].fields
        return self._details if is_joined else self._pages

    @cached_property
    def _details(self) -> list[PageRecords]:
        visits = self._run.sample(self._plan.name, _PAGES, of_details=True)
        return [PageRecords(self._run, each, self._run.details(each), 1) for each in visits]


def values_in(records: Iterable[Record], *, but: str | None = None) -> list[Any]:
    cells = (value for record in records for name, value in record.items() if name != but)
    return [
        each for cell in cells for each in (cell if isinstance(cell, list) else [cell]) if each is not None
    ]


def is_diverse(values: Sequence[Any]) -> bool:
    return 2 * len(set(values)) > len(values)


def twins_of(
    pair: RunPair, before: list[Seen], after: list[Seen], key: tuple[str, ...], columns: dict[str, str]
) -> list[tuple[Seen, Seen]]:
    """The same record in both runs: by its key, by having the same page to itself, or by its name."""
    key = key if set(key) <= columns.keys() else ()
    by_key = {pair.moved(_key(s, [columns[name] for name in key])): s for s in before} if key else {}
    # The last page of a listing may hold one record too, and another one tomorrow.
    alone = {seen.page.path: seen for seen in before if seen.page.items == 1}
    by_page = alone if 2 * len(alone) > len(before) else {}
    found = ((by_key.get(_key(s, key)) or (s.page.items == 1 and by_page.get(s.page.path)), s) for s in after)
    twins = [(old, new) for old, new in found if old]
    if 2 * len(twins) >= len(after):
        return twins
    # With no usable key, records are paired by name, if that pairs most of them.
    namesakes = max((_namesakes(before, after, *names) for names in columns.items()), key=len, default=[])
    return namesakes if 2 * len(namesakes) > len(after) else twins


def _key(seen: Seen, names: Collection[str]) -> str:
    return "\n".join(text_of(seen.record[name]) for name in names)


def _namesakes(before: list[Seen], after: list[Seen], name: str, old_name: str) -> list[tuple[Seen, Seen]]:
    olds, news = _by_name(before, old_name), _by_name(after, name)
    return [(olds[text], seen) for text, seen in news.items() if text in olds]


def _by_name(sample: list[Seen], column: str) -> dict[str, Seen]:
    """The records that a column's words tell from all the others."""
    named = [(text, seen) for seen in sample if isinstance(text := seen.record.get(column), str)]
    counts = Counter(text for text, _ in named)
    return {
        text: seen
        for text, seen in named
        if counts[text] == 1 and sum(map(str.isalpha, text)) >= _NAME_LETTERS
    }
