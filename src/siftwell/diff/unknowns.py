"""Tells a record that the site removed from one that the later run merely failed to see."""

from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Context, Decimal
from functools import cached_property, lru_cache
from typing import Any

from siftwell.diff.comparison import Comparison
from siftwell.drift.alarms import is_same_scope, summary_of
from siftwell.errors import Reason
from siftwell.export.cells import text_of
from siftwell.extraction.results import Absence, Absent, ItemTrace, Rejection, encode_result
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.shape import columns_of, split_values
from siftwell.steps.scope import Scope
from siftwell.store.history import PastRun, RunPair, is_good
from siftwell.store.model import Run, Visit
from siftwell.store.rereading import Rereader

_EXACT = Context(prec=10_000)
# Of a rejected item: the values that could be read, and its detail link.
_Known = tuple[dict[str, Any], str | None]
# Rejections counted by field and reason.
_Kinds = Counter[tuple[str | None, Reason]]


def identity(values: Sequence[Any]) -> bytes:
    """The same bytes for equal values, whether they come typed or as JSON gave them back."""
    return encode_result([value if type(value) is str else _spelled(value) for value in values])


def _spelled(value: Any) -> str | None:
    if isinstance(value, Decimal):
        return format(value.normalize(_EXACT), "f")
    if value is None or type(value) is int:
        return None if value is None else str(value)
    return encode_result(value).decode().strip('"')


def shows_absence(run: Run) -> bool:
    """Whether a run was good and whole, so that a record which it lacks may be called removed."""
    return is_good(run) and not summary_of(run).urls.pending


class RejectedItems:
    """What is known of the items that a run rejected, for one record set. Read when first asked for."""

    def __init__(
        self,
        run: PastRun,
        record_set: RecordSet,
        comparison: Comparison,
        key: Sequence[str],
        columns: Sequence[str],
    ) -> None:
        self.record_set = record_set
        self._run = run
        self._comparison = comparison
        self._key = tuple(key)
        self._columns = columns
        self._normalise = Scope(run.recipe.crawl, ()).normalise
        self._nameless: dict[int, list[tuple[str, _Kinds]]] = {}

    def include(self, values: Sequence[Any], link: str | None) -> bool:
        """Whether the record with these values, or this detail link, is among them."""
        record = dict(zip(self._columns, values, strict=True))
        marks = [self._mark(names, [record[name] for name in names]) for names in self._clues]
        if link:
            marks.append(self._mark("link", [link]))
        return any(map(self._comparison.has_doubt, marks))

    def nameless(self, page: Visit) -> list[tuple[str, _Kinds]]:
        """By record set, a page's rejections that have neither key nor link. Call `include` first."""
        return self._nameless.get(page.id, [])

    def _mark(self, kind: str | tuple[str, ...], values: Sequence[Any]) -> bytes:
        return identity([self.record_set.name, text_of(kind), *values])

    @cached_property
    def line(self) -> list[str]:
        """The record set's name, and its ancestors'."""
        return [each.name for each in self._run.recipe.steps.lines[self.record_set.name]]

    @cached_property
    def _clues(self) -> set[tuple[str, ...]]:
        """Note all that is known of each rejected item. Gives the sets of columns by which they are known."""
        clues: set[tuple[str, ...]] = set()
        for page, name, rejections, cards in self._rejected_items():
            nameless = []
            for rejection in rejections:
                known, link = cards.get(rejection.item, ({}, None))
                has_key = bool(self._key) and all(known.get(name) is not None for name in self._key)
                names = self._key if has_key else tuple(name for name in self._columns if name in known)
                if has_key or self._tells_apart(names):
                    clues.add(names)
                    self._comparison.add_doubt(self._mark(names, [known[name] for name in names]))
                if link:
                    self._comparison.add_doubt(self._mark("link", [link]))
                if not has_key and not link:
                    nameless.append(rejection)
            if nameless:
                self._nameless.setdefault(page.id, []).append((name, _kinds(nameless)))
        return clues

    def _tells_apart(self, names: Sequence[str]) -> bool:
        own = (field for field in self.record_set.fields if field.scope == "item" and field.required)
        return any(field.name in names and field.type in ("text", "id", "url") for field in own)

    def _rejected_items(self) -> Iterator[tuple[Visit, str, list[Rejection], dict[int, _Known]]]:
        """Each page's rejections in this record set or an ancestor, and what could be read of this set's."""
        run = self._run
        tallies = [summary_of(run.run).tallies[name] for name in self.line]
        if all(tally.rejected == tally.reasons.get(Reason.DUPLICATE, 0) for tally in tallies):
            return
        rereader = Rereader(run)
        for settled in run.ledger(keyed=False).walk(run.results()):
            if settled.name in self.line and settled.rejections and settled.visit:
                page, items = run.visit(settled.visit), {each.item for each in settled.rejections}
                traces = rereader.traces(page) if settled.name == self.record_set.name else []
                known = {t.item: self._known(t) for t in traces if t.set == settled.name and t.item in items}
                yield page, settled.name, settled.rejections, known

    def _known(self, trace: ItemTrace) -> _Known:
        own = [field for field in self.record_set.fields if field.value is None]
        types, known = self._run.recipe.types, dict[str, Any]()
        for field, read in zip(own, trace.fields, strict=False):
            if field.type not in types and not read.problem:
                cells = zip(columns_of(field, types), split_values(field, [read.value]), strict=True)
                known |= {column.name: cell for column, (cell,) in cells if not column.is_unit}
        link = trace.fields[len(own)].value if self.record_set.detail else None
        return known, link and self._normalise(link, link)


class Unknowns:
    """Tells which absent records of one record set may still be on the site. Pages are read on demand."""

    def __init__(self, pair: RunPair, old: RecordSet, rejected: RejectedItems) -> None:
        self._pair = pair
        self._old = old
        self._new = rejected.record_set
        self._rejected = rejected
        self._shows_absence = shows_absence(pair.new.run)
        self._is_unseen = lru_cache(maxsize=4096)(self._page_is_unseen)

    def cover(self, values: Sequence[Any], visit: int | None, link: str | None) -> bool:
        """Whether an absent record, which had these values in that visit, may still be on the site."""
        if not self._shows_absence or visit is None:
            return True
        return self._rejected.include(values, link and self._pair.moved(link)) or self._is_unseen(visit)

    @cached_property
    def is_narrowed(self) -> bool:
        return not is_same_scope(self._pair)

    def _page_is_unseen(self, visit: int) -> bool:
        """Whether the later run lost this page or one on the way to it, or misread an item there."""
        lineage = self._pair.old.lineage(self._pair.old.visit(visit))
        later = list(map(self._pair.later, lineage if self._new.from_ else lineage[:1]))
        if any(now and self._is_marked(now) for now in later):
            return True
        if later[0] is not None:
            return self._is_lost(later[0], holds_items=True)
        if self.is_narrowed:
            return True
        nearest = next(filter(None, map(self._pair.later, lineage[1:])), None)
        return nearest is not None and self._is_lost(nearest, holds_items=False)

    def _is_marked(self, page: Visit) -> bool:
        """Whether an item that cannot be identified was rejected there, and was not before.

        An advert among the cards, rejected in both runs, must not hide what was sold beside it.
        """
        page = self._pair.new.last_hop(page)
        nameless = self._rejected.nameless(page)
        return any(kinds - self._earlier_rejections(page, name) for name, kinds in nameless)

    def _earlier_rejections(self, page: Visit, name: str) -> _Kinds:
        was, old_name = self._pair.earlier(page), self._old.name if name == self._new.name else name
        sets = self._pair.old.result(was).sets if was else []
        return _kinds([each for found in sets if found.name == old_name for each in found.rejections])

    def _is_lost(self, first: Visit, *, holds_items: bool) -> bool:
        page = self._pair.new.arrival(first)
        if isinstance(page, Absent):
            return page.kind is not Absence.GONE
        found = [each for each in self._pair.new.result(page).sets if each.name in self._rejected.line]
        is_left_out = holds_items and not found and self._old.pages != self._new.pages
        return is_left_out or any(each.broken for each in found)


def _kinds(rejections: list[Rejection]) -> _Kinds:
    return Counter((each.field, each.reason) for each in rejections)
