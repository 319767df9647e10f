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
from siftwell.extraction.results import ItemTrace, Rejection
from siftwell.recipe.plan import RecordSet
from siftwell.steps.scope import Scope
from siftwell.store.codec import encode_result
from siftwell.store.history import RunPair, is_good
from siftwell.store.model import PAST_THE_END, Outcome, PageRow
from siftwell.store.rereading import Rereader
from siftwell.values import Money

_EXACT = Context(prec=10_000)


def identity(values: Sequence[Any]) -> bytes:
    """The same bytes for equal values, whether they come typed or as JSON gave them back."""
    return encode_result([value if type(value) is str else _spelled(value) for value in values])


def _spelled(value: Any) -> str | None:
    if isinstance(value, Decimal):
        return format(value.normalize(_EXACT), "f")
    if value is None or type(value) is int:
        return None if value is None else str(value)
    return encode_result(value).decode().strip('"')


class Doubts:
    """For one record set. Pages are read again only once a record is found to be absent."""

    def __init__(
        self,
        pair: RunPair,
        comparison: Comparison,
        old: RecordSet,
        new: RecordSet,
        key: Sequence[str],
        columns: Sequence[str],
    ) -> None:
        self._pair = pair
        self._comparison = comparison
        self._old = old
        self._new = new
        self._key = tuple(key)
        self._columns = columns
        self._normalise = Scope(pair.new.recipe.crawl, ()).normalise
        self._is_unseen = lru_cache(maxsize=4096)(self._page_is_unseen)

    def cover(self, values: Sequence[Any], page: str, link: str | None) -> bool:
        """Whether an absent record, which had these values on this page, may still be on the site."""
        if not self._is_trusted or self._is_unseen(page):
            return True
        record = dict(zip(self._columns, values, strict=True))
        marks = [self._mark(names, [record[name] for name in names]) for names in self._clues]
        marks.append(self._mark("page", [page]))
        if link:
            marks.append(self._mark("link", [self._pair.moved(link)]))
        return any(map(self._comparison.has_doubt, marks))

    def _mark(self, kind: str | tuple[str, ...], values: Sequence[Any]) -> bytes:
        return identity([self._new.name, text_of(kind), *values])

    @cached_property
    def _is_trusted(self) -> bool:
        """At a page limit, a record may have moved to a page that was not reached."""
        run = self._pair.new.run
        return is_good(run) and not summary_of(run).urls.pending

    @cached_property
    def _is_narrowed(self) -> bool:
        return not is_same_scope(self._pair)

    def _page_is_unseen(self, url: str) -> bool:
        """Whether a page was lost, or one on the way to it. `url` is as the later run would have it."""
        old, new = self._pair.old, self._pair.new
        if (now := new.page(url)) is not None:
            return self._is_lost(now, holds_items=True)
        was = self._pair.earlier_page(url)
        if was is None or self._is_narrowed:
            return True
        while was.parent is not None:
            was = old.page_by_id(was.parent)
            if (now := new.page(self._pair.moved(was.url))) is not None:
                return self._is_lost(now, holds_items=False)
        return False

    def _is_lost(self, page: PageRow, *, holds_items: bool) -> bool:
        seen = {page.url}
        while page.outcome == Outcome.REDIRECTED:
            target = self._pair.new.page(page.location or "")
            if target is None or target.url in seen:
                return True
            seen.add((page := target).url)
        if page.outcome == Outcome.GONE or page.note == PAST_THE_END:
            return False
        if page.outcome != Outcome.FETCHED:
            return True
        found = [each for each in self._pair.new.result(page).sets if each.name == self._new.name]
        is_left_out = holds_items and not found and self._old.pages != self._new.pages
        return is_left_out or any(each.broken for each in found)

    @cached_property
    def _clues(self) -> set[tuple[str, ...]]:
        """Note all that is known of each rejected item. Gives the sets of columns by which they are known."""
        clues: set[tuple[str, ...]] = set()
        for page, rejections, cards in self._rejected_items():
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
            # An advert among the cards, rejected in both runs, must not hide what was sold beside it.
            if nameless and _kinds(nameless) - self._earlier_rejections(page):
                self._comparison.add_doubt(self._mark("page", [page]))
        return clues

    def _tells_apart(self, names: Sequence[str]) -> bool:
        own = (field for field in self._new.fields if field.scope == "item" and field.required)
        return any(field.name in names and field.type in ("text", "id", "url") for field in own)

    def _rejected_items(
        self,
    ) -> Iterator[tuple[str, list[Rejection], dict[int, tuple[dict[str, Any], str | None]]]]:
        """Each page's rejections, and by item the values that could be read and the detail link."""
        run = self._pair.new
        tally = summary_of(run.run).tallies[self._new.name]
        if tally.rejected == tally.reasons.get(Reason.DUPLICATE, 0):
            return
        rereader = Rereader(run)
        ledger = run.keyless_ledger()
        for settled in (each for result in run.results() for each in ledger.settle(result)):
            rejections = settled.rejections
            if settled.name == self._new.name and rejections and (page := run.page(settled.source)):
                items = {each.item for each in rejections}
                traces = (t for t in rereader.traces(page) if t.set == settled.name and not t.is_detail)
                yield page.url, rejections, {t.item: self._known(t) for t in traces if t.item in items}

    def _known(self, trace: ItemTrace) -> tuple[dict[str, Any], str | None]:
        fields = trace.fields[:-1] if self._new.detail else trace.fields
        typed = {field.name for field in self._new.fields if field.type not in self._pair.new.recipe.types}
        known = {
            field.name: field.value.amount if isinstance(field.value, Money) else field.value
            for field in fields
            if field.name in typed and not field.problem
        }
        link = trace.fields[-1].value if self._new.detail else None
        return known, link and self._normalise(link, link)

    def _earlier_rejections(self, url: str) -> Counter[tuple[str | None, Reason]]:
        page = self._pair.earlier_page(url)
        sets = self._pair.old.result(page).sets if page else []
        return _kinds([each for found in sets if found.name == self._old.name for each in found.rejections])


def _kinds(rejections: list[Rejection]) -> Counter[tuple[str | None, Reason]]:
    return Counter((each.field, each.reason) for each in rejections)
