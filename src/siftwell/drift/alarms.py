"""Drift: a run that passes its own checks, though the site has changed under the recipe.

A fall in a count, or a move in values, is only a note: shops sell out and hold sales. An alarm needs a sign
on the pages that the recipe broke. `pages`, `unread` and `values` look for those.
"""

from collections.abc import Iterator, Sequence

from siftwell.base.terminal import counted
from siftwell.drift.counterparts import (
    field_of,
    is_edited,
    items_of,
    paired_columns,
    paired_fields,
    paired_sets,
    selector_of,
    unit_columns,
)
from siftwell.drift.pages import lost_pages
from siftwell.drift.samples import RunSample, twins_of
from siftwell.drift.thresholds import CHURN, FEWEST, REJECTED_SHIFT, SHIFT, has_fallen, has_risen
from siftwell.drift.unread import unread_items, unread_values
from siftwell.drift.values import ColumnPair, changed_in_kind, is_sale, passed_over
from siftwell.errors import Reason
from siftwell.export.cells import is_number
from siftwell.extraction.tally import Tally
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.steps import CRAWL
from siftwell.store.history import PastRun, RunPair
from siftwell.store.model import Run
from siftwell.store.stored_run import StoredRun
from siftwell.verdict.summary import Summary

_ABSENT = (Reason.MISSING_ELEMENT, Reason.MISSING_ATTRIBUTE, Reason.EMPTY)
_PAGE_LOST = (Reason.DETAIL_FAILED, Reason.DOWNLOAD_FAILED)  # the verdict reports these without drift
_RUNS_SEARCHED = 30


def check_drift(stored: StoredRun, good: Sequence[Run], summary: Summary, *, accept: bool) -> None:
    """Add the alarms and notes to the summary. `good` holds the earlier good runs, newest first."""
    pair, is_alike = _baseline(PastRun.of(stored), good)
    if summary.finished and summary.urls.fetched and stored.recipe.records:
        was = summary_of(pair.old.run)
        alarms = list(lost_pages(pair, was, summary, is_alike=is_alike))
        for old, new in paired_sets(pair.old.recipe, pair.new.recipe):
            alarms += filter(None, [unread_items(pair, old, new)])
            if is_alike and old.pages == new.pages:
                drift = _SetDrift(pair, old, new, was, summary)
                alarms += drift.alarms()
                if not alarms:
                    summary.notes += drift.notes()
        summary.compared_with = pair.old.run.id
        if not is_alike:
            summary.notes.append(
                "No good run before this one had the same start and scope, so it is the new normal."
            )
        if accept and alarms:
            summary.notes += [f"Accepted: {alarm}" for alarm in alarms]
        else:
            summary.alarms = alarms
            summary.problems += alarms
    if not summary.ok:
        summary.drifted_from = pair.old.run.id


def summary_of(run: Run) -> Summary:
    assert run.summary is not None
    return Summary.from_json(run.summary)


def _baseline(new: PastRun, good: Sequence[Run]) -> tuple[RunPair, bool]:
    """The last good run that set out to fetch the same pages, or else the last; and whether it did."""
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


class _SetDrift:
    """One record set's fields in two runs."""

    def __init__(self, pair: RunPair, old: RecordSet, new: RecordSet, was: Summary, now: Summary) -> None:
        self._set, self._run, self._old_name = new, pair.old.run.id, old.name
        self._old_summary, self._new_summary = was, now
        self._was, self._now = was.tallies[old.name], now.tallies[new.name]
        self._before, self._after = RunSample(pair.old, old), RunSample(pair.new, new)
        names = paired_columns(old, new) if new.fields else _scraper_columns(self._was, self._now)
        self._twins = twins_of(pair, self._before.seen, self._after.seen, new.key, names)
        self._added = {each.name for each in new.all_fields} - {b.name for _, b in paired_fields(old, new)}
        # A field that was edited after a good run is meant to read new values, so it is not compared.
        runs = [run.id for run in pair.new.state.runs() if run.id < pair.new.run.id]
        meant = [b for a, b in paired_fields(old, new) if is_edited(a, b) and runs[-1] == self._run]
        self._names, self._units = names, unit_columns(new)
        self._unedited = [name for name in names if field_of(new, name) not in meant]

    def alarms(self) -> Iterator[str]:
        yield from self._more_rejected()
        told = set()
        for name in self._names:
            field = field_of(self._set, name)
            owner = field.name if field else name
            if owner not in told and (sign := self._unread(name) or self._misread(name)):
                told.add(owner)
                yield f"{self._called(name)} {sign}."

    def notes(self) -> Iterator[str]:
        was, now = _distinct(self._was), _distinct(self._now)
        if has_fallen(was, now) and not self._new_summary.urls.pending:
            yield f"{self._set.name}: {counted(now, 'item')}, down from {was:,} in run {self._run}."
        if has_risen(was - self._was.accepted, was, now - self._now.accepted, now, REJECTED_SHIFT):
            rejected = counted(now - self._now.accepted, "rejection")
            yield f"{self._set.name}: {rejected}, up from {was - self._was.accepted:,} in run {self._run}."
        for name in (name for name in self._unedited if name not in self._units):
            before, after = self._fill_rates(name)
            column = self._column(name)
            if has_fallen(before * now, after * now):
                yield f"{self._called(name)} {self._fill(name)}."
            elif (changed := len(column.changed)) >= FEWEST and changed > SHIFT * len(column.twins):
                among = f"{changed:,} of {len(column.twins):,} records"
                yield f"{self._called(name)} changed in {among} compared with run {self._run}."

    def _more_rejected(self) -> Iterator[str]:
        """An alarm if more values are refused than before. `_unread` deals with absent values."""
        before, after = self._refused(self._was), self._refused(self._now)
        was, now = (_distinct(each) for each in (self._was, self._now))
        if has_risen(sum(before.values()), was, sum(after.values()), now, REJECTED_SHIFT):
            first = self._now.kinds[max(after, key=lambda kind: after[kind] - before.get(kind, 0))].first
            what = (
                f"{first.field} ({selector_of(self._set, first.field)})"
                if first.field
                else items_of(self._set)
            )
            why = first.detail.strip().splitlines()[0].rstrip(".")
            yield (
                f"{self._set.name}: {1 - self._now.accepted / now:.0%} of the items were rejected, up from "
                f"{1 - self._was.accepted / was:.0%} in run {self._run}, most of the new ones at {what}, "
                f"as on {first.source} (item {first.item}: {why})."
            )

    def _refused(self, tally: Tally) -> dict[str, int]:
        known = {*self._names, *self._names.values()}
        return {
            path: kind.count
            for path, kind in tally.kinds.items()
            if kind.first.reason not in _PAGE_LOST
            and kind.first.field not in self._added
            and not (kind.first.reason in _ABSENT and kind.first.field in known)
        }

    def _fill_rates(self, name: str) -> tuple[float, float]:
        """The share of items with a value, before and now. One rejected for lack of it counts as empty."""

        def rate(tally: Tally, column: str) -> float:
            lacking = sum(
                tally.kinds[path].count for why in _ABSENT if (path := f"{why}/{column}") in tally.kinds
            )
            unfilled = tally.unfilled.get(column, tally.accepted if self._set.is_coded else 0)
            return (tally.accepted - unfilled) / (tally.accepted + lacking or 1)

        return rate(self._was, self._names[name]), rate(self._now, name)

    def _unread(self, name: str) -> str | None:
        """A clause on a column that is filled less often, though the pages still show its values."""
        before, after = self._fill_rates(name)
        least = FEWEST if after else 2
        if name in self._units:
            return None
        if (before - after) * _distinct(self._now) < least - 0.5 or _distinct(self._now) <= FEWEST:
            return None
        field = field_of(self._set, name)
        barren = [page for page in self._after.pages_of(name) if page.items >= FEWEST and not page.records]
        if barren and field and field.required and before - after >= REJECTED_SHIFT:
            return f"{self._fill(name)}, and {barren[0].visit.source} has items and gives no record"
        where = unread_values(self._before, self._after, (self._names[name], name), least)
        return where and f"{self._fill(name)}, though {where}"

    def _misread(self, name: str) -> str | None:
        """A clause on a column that is still filled, but seems to read something else."""
        field, old_name = field_of(self._set, name), self._names[name]
        if name not in self._unedited or (field and field.type == "url"):
            return None
        was, now = self._was.varied.get(old_name, 0), self._now.varied.get(name, 0)
        if has_risen(was, self._was.accepted, now, self._now.accepted, SHIFT):
            return (
                f"matches several different values in {counted(now, 'record')}, up from {was:,} in run "
                f"{self._run}, so the first may be the wrong one, as on {self._now.first_varied[name]}"
            )
        is_exact = name in {*self._units, *self._set.key} or bool(field and field.type == "id")
        column, before, after = (
            self._column(name),
            self._before.pages_of(old_name),
            self._after.pages_of(name),
        )
        sign = changed_in_kind(column, is_exact=is_exact)
        if sign and (is_exact or not is_sale(column, before, after)):
            sign += f"; see {self._now.first_page}"
            if is_exact:  # an id that changes in every run is accepted once
                self._new_summary.norms.restless[f"{self._set.name}/{name}"] = 1
                if f"{self._old_name}/{old_name}" in self._old_summary.norms.restless:
                    return None
        elif not is_exact:
            sign = passed_over(before, after, (old_name, name))
        return sign and f"may now read something else than in run {self._run}, as {sign}"

    def _column(self, name: str) -> ColumnPair:
        old_name = self._names[name]
        twins = ((old.record.get(old_name), new.record.get(name)) for old, new in self._twins)
        return ColumnPair(
            [value for each in self._before.seen if _is_plain(value := each.record.get(old_name))],
            [value for each in self._after.seen if _is_plain(value := each.record.get(name))],
            [(old, new) for old, new in twins if _is_plain(old) and _is_plain(new)],
        )

    def _called(self, name: str) -> str:
        return f"{self._set.name}: {name} ({selector_of(self._set, name)})"

    def _fill(self, name: str) -> str:
        before, after = self._fill_rates(name)
        return f"is filled in {after:.0%} of the records, down from {before:.0%} in run {self._run}"


def _is_plain(value: object) -> bool:
    return isinstance(value, str) or is_number(value)


def _distinct(tally: Tally) -> int:
    return tally.selected - tally.excused


def _scraper_columns(was: Tally, now: Tally) -> dict[str, str]:
    """A WebScraper's columns to compare. One that vanished is left out if a new one may be its new name."""
    is_renamed = bool(now.unfilled.keys() - was.unfilled.keys())
    return {name: name for name in was.unfilled if name in now.unfilled or not is_renamed}
