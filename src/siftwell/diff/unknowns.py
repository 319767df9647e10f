"""Tells a record that the site removed from one that the later run merely failed to see.

A rejected item is known again by clues: its key, the link that it makes a request from, or else the values
that could be read. If the price of A-7 is unreadable, only A-7 is unknown. If an item has neither key nor
link, it may be any record of its page, and so all that are missing there are unknown.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from siftwell.diff.comparison import Comparison
from siftwell.diff.pairing import identity
from siftwell.drift.alarms import is_same_scope, summary_of
from siftwell.errors import Reason
from siftwell.export.cells import text_of
from siftwell.extraction.ledger import Settled
from siftwell.extraction.results import Absence, Absent, ItemTrace, Rejection, first_url
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.shape import columns_of, split_values
from siftwell.steps.scope import Scope
from siftwell.store.history import PastRun, RunPair, is_good
from siftwell.store.model import Run, Visit
from siftwell.store.rereading import Rereader

# Of a rejected item: the values that could be read, and its link.
_Known = tuple[dict[str, Any], str | None]
# Rejections counted by field and reason.
_Kinds = Counter[tuple[str | None, Reason]]


class _Keyless(NamedTuple):
    """One record set's rejections on one page whose keys could not be read."""

    name: str
    every: _Kinds
    unlinked: _Kinds  # those that have no link either


def links_of(run: PastRun, page: Settled) -> list[str | None]:
    """For each of a page's records, the link that its item is known by."""
    column = page.edges.get(step) if (step := _linked_step(run, page.name)) else None
    return list(map(first_url, column)) if column else [None] * len(page.rows)


def _linked_step(run: PastRun, name: str) -> str | None:
    """The first step that a record set's items link to, if each has one such link."""
    tree = run.recipe.steps
    own = tree.step_of(tree.sets[name]).name
    first = next(
        (each for each in tree.children(tree.sets[name]) if each.link and each.asked_on == own), None
    )
    return first.name if first and first.link and not first.link.many else None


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
        self._keyless: dict[int, list[_Keyless]] = {}

    def include(self, values: Sequence[Any], link: str | None) -> bool:
        """Whether the record with these values, or this link, is among them."""
        record = dict(zip(self._columns, values, strict=True))
        clues = [self._clue(names, [record[name] for name in names]) for names in self._identifying_columns]
        if link:
            clues.append(self._clue("link", [link]))
        return any(map(self._comparison.has_clue, clues))

    def keyless(self, page: Visit) -> list[_Keyless]:
        """Call `include` first, which reads the rejections."""
        return self._keyless.get(page.id, [])

    def _clue(self, kind: str | tuple[str, ...], values: Sequence[Any]) -> bytes:
        return identity([self.record_set.name, text_of(kind), *values])

    @cached_property
    def line(self) -> list[str]:
        """The record set's name, and its ancestors'."""
        return [each.name for each in self._run.recipe.steps.lines[self.record_set.name]]

    @cached_property
    def _identifying_columns(self) -> set[tuple[str, ...]]:
        """The sets of columns by which rejected items are known. Finding them stores each item's clues."""
        found: set[tuple[str, ...]] = set()
        for page, name, rejections, cards in self._rejected_items():
            keyless, unlinked = [], []
            for rejection in rejections:
                known, link = cards.get(rejection.item, ({}, None))
                has_key = bool(self._key) and all(known.get(name) is not None for name in self._key)
                names = self._key if has_key else tuple(name for name in self._columns if name in known)
                if has_key or self._tells_apart(names):
                    found.add(names)
                    self._comparison.add_clue(self._clue(names, [known[name] for name in names]))
                if link:
                    self._comparison.add_clue(self._clue("link", [link]))
                if not has_key:
                    keyless.append(rejection)
                    unlinked += [] if link else [rejection]
            if keyless:
                self._keyless.setdefault(page.id, []).append(
                    _Keyless(name, _kinds(keyless), _kinds(unlinked))
                )
        return found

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
        link = trace.fields[len(own)].value if _linked_step(self._run, self.record_set.name) else None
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
        link = link and self._pair.moved(link)
        return self._rejected.include(values, link) or self._is_unseen(visit, bool(link))

    @cached_property
    def has_other_scope(self) -> bool:
        return not is_same_scope(self._pair)

    def _page_is_unseen(self, visit: int, is_linked: bool) -> bool:
        """Whether the later run lost this page or one on the way to it, or misread an item there."""
        lineage = self._pair.old.lineage(self._pair.old.visit(visit))
        later = list(map(self._pair.later, lineage if self._new.from_ else lineage[:1]))
        if any(now and self._has_new_rejection(now, is_linked) for now in later):
            return True
        if later[0] is not None:
            return self._is_lost(later[0], holds_items=True)
        if self.has_other_scope:
            return True
        nearest = next(filter(None, map(self._pair.later, lineage[1:])), None)
        return nearest is not None and self._is_lost(nearest, holds_items=False)

    def _has_new_rejection(self, page: Visit, is_linked: bool) -> bool:
        """Whether an item that may be the record was rejected there, and was not before.

        An advert among the cards, rejected in both runs, must not hide what was sold beside it.
        """
        page = self._pair.new.last_hop(page)
        return any(
            (each.unlinked if is_linked else each.every) - self._earlier_rejections(page, each.name)
            for each in self._rejected.keyless(page)
        )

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
