"""Drift: a run that passes its own checks, though the site has changed under the recipe.

A fall in a count, or a move in values, is only a note: shops sell out and hold sales. An alarm needs a sign
that the recipe broke. Each rule of the table below looks for one, and gives it in words. A way to other
pages, a record set and a field each get one alarm at most, from the first rule that fits.
"""

from collections.abc import Callable, Iterator, Sequence

from siftwell.base.terminal import counted
from siftwell.drift import links, values
from siftwell.drift.counterparts import is_edited, paired_fields, paired_sets
from siftwell.drift.samples import SetSample, column_pairs
from siftwell.drift.thresholds import CHURN, FEWEST
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.steps import CRAWL
from siftwell.store.history import PastRun, RunPair
from siftwell.store.model import Run
from siftwell.store.stored_run import StoredRun
from siftwell.verdict.summary import Summary

_LOST_PAGES = (links.still_linked, links.stops_short, links.halved_menu)
_LOST_ITEMS = (values.unread_items, values.more_rejected)
_LOST_VALUES = (values.unread_values,)
_WRONG_VALUES = (values.several_matches, values.changed_in_kind, values.new_ids, values.passed_over)
_RUNS_SEARCHED = 30


def check_drift(stored: StoredRun, good: Sequence[Run], summary: Summary, *, accept: bool) -> None:
    """Add the alarms and notes to the summary. `good` holds the earlier good runs, newest first."""
    runs, is_alike = _baseline(PastRun.of(stored), good)
    if summary.finished and summary.urls.fetched and stored.recipe.records:
        alarms = _alarms(runs, summary, is_alike)
        summary.compared_with = runs.old.run.id
        if not is_alike:
            summary.notes.append(
                "No good run before this one had the same start and scope, so it is the new normal."
            )
        summary.notes += [f"Accepted: {alarm}" for alarm in alarms if accept]
        summary.alarms = [] if accept else alarms
        summary.problems += summary.alarms
    if not summary.ok:
        summary.drifted_from = runs.old.run.id


def _alarms(runs: RunPair, summary: Summary, is_alike: bool) -> list[str]:
    """Where the user asked for other pages, only unmatched `follow` entries and unread items count."""
    alarms: dict[object, str] = {}
    for fork in (each for each in links.forks(runs) if is_alike or each.is_unmatched):
        way = fork.lost[0].step, fork.lost[0].way, fork.lost[0].via
        if way not in alarms and (sign := _first(_LOST_PAGES, fork)):
            dead = fork.used_to_match and f"matches on no page, but matched on {fork.used_to_match:,}"
            fault = f"{fork.way[0].upper()}{fork.way[1:]} {dead or 'leads to fewer pages than'}"
            alarms[way] = f"{fault} in run {runs.old.run.id}: {fork.now.source} {sign}."
    for was, now in paired_sets(runs.old.recipe, runs.new.recipe):
        old, new = SetSample(runs.old, summary_of(runs.old.run), was), SetSample(runs.new, summary, now)
        is_same = is_alike and was.pages == now.pages
        if sign := _first(_LOST_ITEMS if is_same else [values.unread_items], old, new):
            alarms[now.name] = f"{now.name}: {sign}."
        # An edit after a good run is meant to read new values. One after an alarm should bring back the old.
        is_next = not any(runs.old.run.id < each.id < runs.new.run.id for each in runs.new.state.runs())
        exempt = {each.name for each in now.all_fields if each.type == "url" or each.is_file}
        exempt |= {b.name for a, b in paired_fields(was, now) if is_next and is_edited(a, b)}
        for before, after in column_pairs(old, new) if is_same else ():
            sign = _first(_LOST_VALUES, before, after)
            if not sign and after.field not in exempt and (sign := _first(_WRONG_VALUES, before, after)):
                sign = f"may now read something else than in run {runs.old.run.id}, as {sign}"
            if sign:
                alarms.setdefault((now.name, after.field), f"{after.title} {sign}.")
        summary.notes += _notes(old, new) if is_same and not alarms else ()
    return list(alarms.values())


def _first(rules: Sequence[Callable[..., str | None]], *subject: object) -> str | None:
    return next(filter(None, (rule(*subject) for rule in rules)), None)


def _notes(old: SetSample, new: SetSample) -> Iterator[str]:
    """The plain changes that are large enough to mention."""
    if old.items - new.items >= max(FEWEST, CHURN * old.items) and not new.summary.urls.pending:
        fall = f"{counted(new.items, 'item')}, down from {old.items:,}"
        yield f"{new.plan.name}: {fall} in run {old.summary.run}."
    for was, now in column_pairs(old, new):
        if not now.is_unit and (change := values.plain_change(was, now)):
            yield f"{now.title} {change}."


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
    follows_less = len(now.follow) < len(was.follow) or was.follows_everything > now.follows_everything
    return _bounds(old) == _bounds(new) and not follows_less and pair.shared_starts() >= 1 - CHURN


def _bounds(recipe: Recipe) -> object:
    crawl = recipe.crawl
    return crawl.allow, crawl.deny, crawl.max_depth, crawl.post, bool(crawl.sitemaps), recipe.vars
