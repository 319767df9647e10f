"""Drift: a run that passes its own checks, and yet is unlike the last good one."""

from collections.abc import Iterator, Sequence

from siftwell.base.terminal import counted
from siftwell.drift import pages as drift_pages
from siftwell.drift import unread as drift_unread
from siftwell.drift import values as drift_values
from siftwell.drift.counterparts import (
    field_of,
    is_edited,
    items_of,
    paired_columns,
    paired_fields,
    paired_sets,
    selector_of,
)
from siftwell.drift.samples import Samples, samples_of
from siftwell.drift.thresholds import (
    CHURN,
    REJECTED_SHIFT,
    SHIFT,
    SLOW_FALL,
    SLOW_FALL_FEWEST,
    exceeds_churn,
    share_fell,
)
from siftwell.errors import Reason
from siftwell.extraction.tally import Tally
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.steps import CRAWL
from siftwell.store.history import PastRun, RunPair
from siftwell.store.model import Run
from siftwell.store.stored_run import StoredRun
from siftwell.verdict.summary import Mark, Norms, Summary

_RUNS_SEARCHED = 30


def check_drift(stored: StoredRun, good: Sequence[Run], summary: Summary, *, accept: bool) -> None:
    """Add the alarms to the summary. `good` holds the earlier good runs, newest first."""
    pair, is_alike = _baseline(PastRun.of(stored), good)
    if summary.finished and summary.urls.fetched and stored.recipe.records:
        drift = _Drift(pair, summary, is_alike)
        alarms = list(drift.alarms())
        summary.compared_with = pair.old.run.id
        summary.norms = drift.norms
        if not is_alike:
            summary.notes.append(
                "No good run before this one had the same start and scope, so its totals are the new normal."
            )
        if accept and alarms:
            summary.notes += [f"Accepted: {alarm}" for alarm in alarms]
            summary.norms.best = {}
        else:
            summary.alarms = alarms
            summary.problems += alarms
    if not summary.ok:
        summary.drifted_from = pair.old.run.id


def summary_of(run: Run) -> Summary:
    assert run.summary is not None
    return Summary.from_json(run.summary)


def _baseline(new: PastRun, good: Sequence[Run]) -> tuple[RunPair, bool]:
    """The last good run that set out to fetch the same pages, so that a trial in between resets nothing."""
    stopped_elsewhere = None
    for run in good[:_RUNS_SEARCHED]:
        pair = RunPair(PastRun(new.state, run), new)
        if is_same_scope(pair):
            same_limit = pair.old.recipe.crawl.max_pages == new.recipe.crawl.max_pages
            if same_limit or not summary_of(run).urls.pending:
                return pair, True
            stopped_elsewhere = stopped_elsewhere or pair
    return stopped_elsewhere or RunPair(PastRun(new.state, good[0]), new), stopped_elsewhere is not None


def is_same_scope(pair: RunPair) -> bool:
    """Whether the user asked both runs for the same pages. Rewritten selectors do not change that."""
    if pair.old.run.plan_digest == pair.new.run.plan_digest:
        return True
    old, new = pair.old.recipe, pair.new.recipe
    was, now = old.steps[CRAWL], new.steps[CRAWL]
    follows_less = len(now.follow) < len(was.follow) or (
        was.follows_everything and not now.follows_everything
    )
    return _bounds(old) == _bounds(new) and not follows_less and pair.shared_starts() >= 1 - CHURN


def _bounds(recipe: Recipe) -> object:
    crawl = recipe.crawl
    return crawl.allow, crawl.deny, crawl.max_depth, crawl.post, bool(crawl.sitemaps), recipe.vars


class _Drift:
    def __init__(self, pair: RunPair, now: Summary, is_alike: bool) -> None:
        self._pair = pair
        self._was = summary_of(pair.old.run)
        self._now = now
        self._run = pair.old.run.id
        self._now_id = pair.new.run.id
        self._is_alike = is_alike
        # Which pages come before a page limit is a matter of timing.
        self._is_whole = is_alike and not now.urls.pending
        self._cut_differently = (self._was.urls.pending or now.urls.pending) and (
            pair.old.recipe.crawl.max_pages != pair.new.recipe.crawl.max_pages
        )
        self._sets = paired_sets(pair.old.recipe, pair.new.recipe)
        self.norms = Norms()

    def alarms(self) -> Iterator[str]:
        counts = [self._items(old, new) for old, new in self._sets]
        links = list(drift_pages.dead_links(self._pair, self._was, self._now, counts, self._is_whole))
        yield from links
        is_explained = bool(links)
        for old, new in self._sets:
            was, now = self._items(old, new)
            emptied = drift_pages.emptied_pages(self._pair, old, new, was)
            fewer = self._fewer_items(old, new)
            if alarm := emptied or (None if links else fewer):
                is_explained = True
                yield alarm
            if self._is_alike and old.pages == new.pages:
                samples = samples_of(self._pair, old, new)
                may_miss = self._is_whole and not alarm and not links and items_of(old) == items_of(new)
                if may_miss and (unread := drift_unread.unread_items(self._pair, new, samples, was, now)):
                    yield unread
                yield from self._within_items(old, new, samples)
        fewer = self._fewer_pages()
        if fewer and not is_explained:
            yield fewer

    def _items(self, old: RecordSet, new: RecordSet) -> tuple[int, int]:
        return _distinct(self._was.tallies[old.name]), _distinct(self._now.tallies[new.name])

    def _best(self, path: str, last: Mark, old_path: str | None = None) -> Mark:
        """The highest that a measure has stood in a good run. It is handed on to the next run."""
        earlier = self._was.norms.best.get(old_path or path, last)
        best = self.norms.best[path] = max(last, earlier, key=lambda mark: mark.count / (mark.of or 1))
        return best

    def _fallen_from(self, path: str, was: int, now: int, old_path: str | None = None) -> Mark | None:
        last = Mark(self._run, was)
        best = self._best(path, last, old_path)
        if exceeds_churn(was - now, was):
            return last
        return best if best.count - now > max(SLOW_FALL * best.count, SLOW_FALL_FEWEST) else None

    def _fewer_items(self, old: RecordSet, new: RecordSet) -> str | None:
        if not self._is_whole or old.pages != new.pages:
            return None
        was, now = self._items(old, new)
        mark = self._fallen_from(f"items/{new.name}", was, now, f"items/{old.name}")
        if mark is None:
            return None
        tally = self._now.tallies[new.name]
        is_thinner = now / max(tally.pages, 1) < (1 - SHIFT) * was / max(self._was.tallies[old.name].pages, 1)
        where = f"one of the pages is {tally.first_page or self._pair.new.origin}"
        lost = None if is_thinner else drift_pages.lost_page(self._pair)
        return (
            f"{new.name}: {items_of(new)} found {counted(now, 'item')}, "
            f"down from {mark.count:,} in run {mark.run}; {lost or where}."
        )

    def _fewer_pages(self) -> str | None:
        if not self._is_whole or len(self._sets) < len(self._pair.old.recipe.records):
            return None
        if any(old.detail and not new.detail for old, new in self._sets):
            return None
        fetched = self._now.urls.fetched
        mark = self._fallen_from("pages", self._was.urls.fetched, fetched)
        if mark is None:
            return None
        # An item that is sold takes its own page along, and may take the last page of its listing.
        sold = 0
        for old, new in self._sets:
            was, now = self._items(old, new)
            best = self.norms.best.get(f"items/{new.name}")
            sold += max(0, (best.count if best and mark.run != self._run else was) - now)
        if mark.count - fetched <= 2 * sold:
            return None
        where = drift_pages.lost_page(self._pair) or f"the crawl starts at {self._pair.new.origin}"
        pages = counted(fetched, "page")
        return f"The run fetched {pages}, down from {mark.count:,} in run {mark.run}; {where}."

    def _within_items(self, old: RecordSet, new: RecordSet, samples: Samples) -> Iterator[str]:
        was, now = self._was.tallies[old.name], self._now.tallies[new.name]
        fields = paired_fields(old, new)
        names = paired_columns(old, new) if new.fields else _scraper_columns(was, now)
        # An edit made while all was well is meant to change the values; one made after an alarm is not.
        runs = [run.id for run in self._pair.new.state.runs() if run.id < self._now_id]
        meant = {b.name for a, b in fields if is_edited(a, b)} if runs[-1] == self._run else set()
        if not self._cut_differently:
            yield from self._more_rejected(old, new, names)
            yield from self._gone_empty(old, new, names, samples, meant)
            for name in (name for name in names if name not in meant):
                yield from self._more_varied(new, name, was.varied.get(names[name], 0), was.accepted)
        yield from drift_values.changed_meaning(
            self._pair, old, new, samples, meant, self._was.norms, self.norms
        )

    def _more_rejected(self, old: RecordSet, new: RecordSet, names: dict[str, str]) -> Iterator[str]:
        was, now = self._was.tallies[old.name], self._now.tallies[new.name]
        added = {field.name for field in new.all_fields} - names.keys()
        last = _acceptance(self._run, was, self._was, set())
        mark = _acceptance(self._now_id, now, self._now, added)
        best = self._best(f"accepted/{new.name}", last, f"accepted/{old.name}")
        if added or any(is_edited(a, b) for a, b in paired_fields(old, new)):
            best = last
            del self.norms.best[f"accepted/{new.name}"]
        fell_from = _share_fallen_from(last, best, mark, REJECTED_SHIFT)
        growth = {
            path: kind.count - (was.kinds[path].count if path in was.kinds else 0)
            for path, kind in now.kinds.items()
            if kind.first.field not in added
        }
        if not fell_from or not growth:
            return
        example = now.kinds[max(growth, key=growth.__getitem__)].first
        name = example.field
        what = f"{name} ({selector_of(new, name)})" if name else _without_field(new, example.reason)
        yield (
            f"{new.name}: {_rest(mark)} of the items were rejected, up from {_rest(fell_from)} in run "
            f"{fell_from.run}, most of the new ones at {what}, as on {example.source} "
            f"(item {example.item}: {example.detail.strip().splitlines()[0].rstrip('.')})."
        )

    def _gone_empty(
        self, old: RecordSet, new: RecordSet, names: dict[str, str], samples: Samples, meant: set[str]
    ) -> Iterator[str]:
        was, now = self._was.tallies[old.name], self._now.tallies[new.name]
        told = set()
        for name, old_name in names.items():
            if (field := field_of(new, name)) and (name not in now.unfilled or field.name in told):
                continue
            last = Mark(self._run, was.accepted - was.unfilled.get(old_name, 0), was.accepted)
            mark = Mark(self._now_id, now.accepted - now.unfilled.get(name, now.accepted), now.accepted)
            best = self._best(f"filled/{new.name}/{name}", last, f"filled/{old.name}/{old_name}")
            if fell_from := _share_fallen_from(last, best, mark, SHIFT):
                told.add(name)
                page = now.emptiest[name][1] if name in now.emptiest else now.first_page
                yield (
                    f"{new.name}: {name} ({selector_of(new, name)}) is filled in {_share(mark)} of the "
                    f"records, down from {_share(fell_from)} in run {fell_from.run}; it is empty on {page}."
                )
        empty = {field.name for field in new.all_fields if now.unfilled.get(field.name) == now.accepted}
        rare = [name for name in samples.columns if name in empty - told - meant]
        yield from drift_unread.unread_fields(self._pair, new, samples, rare)

    def _more_varied(self, new: RecordSet, name: str, varied: int, accepted: int) -> Iterator[str]:
        now = self._now.tallies[new.name]
        # Duplicates are counted among the varied, and not among the accepted.
        last = Mark(self._run, max(accepted - varied, 0), accepted)
        mark = Mark(self._now_id, max(now.accepted - now.varied.get(name, 0), 0), now.accepted)
        if share_fell(last, mark, SHIFT):
            yield (
                f"{new.name}: {name} ({selector_of(new, name)}) matches several different values in "
                f"{_rest(mark)} of the records, up from {_rest(last)} in run {self._run}, so the first may "
                f"be the wrong one, as on {now.first_varied[name]}."
            )


def _distinct(tally: Tally) -> int:
    return tally.selected - tally.excused


def _acceptance(run: int, tally: Tally, summary: Summary, added: set[str]) -> Mark:
    """Leaves out what new fields rejected, and cards whose detail pages lay past a page limit."""
    excused = sum(tally.rejected_fields.get(name, 0) for name in added)
    if summary.urls.pending:
        excused += tally.reasons.get(Reason.DETAIL_FAILED, 0)
    return Mark(run, tally.accepted, max(_distinct(tally) - excused, tally.accepted))


def _share_fallen_from(last: Mark, best: Mark, now: Mark, points: float) -> Mark | None:
    if share_fell(last, now, points):
        return last
    return best if share_fell(best, now, points, from_best=True) else None


def _scraper_columns(was: Tally, now: Tally) -> dict[str, str]:
    """A column that vanished counts as empty, unless a new one came, which may be its new name."""
    is_renamed = bool(now.unfilled.keys() - was.unfilled.keys())
    return {name: name for name in was.unfilled if name in now.unfilled or not is_renamed}


def _without_field(record_set: RecordSet, reason: Reason) -> str:
    if record_set.detail and reason is Reason.DETAIL_FAILED:
        return f"the detail link ({selector_of(record_set, record_set.detail.link.name)})"
    return items_of(record_set)


def _share(mark: Mark) -> str:
    return f"{mark.count / (mark.of or 1):.0%}"


def _rest(mark: Mark) -> str:
    return f"{1 - mark.count / (mark.of or 1):.0%}"
