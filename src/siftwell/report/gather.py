"""Gathers what the report shows: every count in full, and a bounded number of examples."""

from collections import Counter
from typing import NamedTuple

from msgspec import Struct

from siftwell.base.columns import Table
from siftwell.diff.changes import Change, Changes, Fate
from siftwell.drift.counterparts import items_of, selector_of
from siftwell.errors import Reason
from siftwell.extraction.results import Rejection
from siftwell.extraction.tally import Tally
from siftwell.recipe.plan import RecordSet
from siftwell.report.distributions import Commonest, Histogram, Reservoir, distribution
from siftwell.report.story import targets_by_item
from siftwell.report.timeline import RunLine, Standing, standing_of, timeline
from siftwell.store.history import PastRun, RunPair, good_runs_before
from siftwell.store.model import Run, Visit
from siftwell.store.rereading import Rereader
from siftwell.verdict.judge import verdict_of
from siftwell.verdict.summary import Summary

_EXAMPLES = 3
_GROUPS_WITH_MARKUP = 30
_CHANGES_SHOWN = 12  # of each fate
_RUNS_SHOWN = 40


class FieldReport(NamedTuple):
    name: str
    type: str
    selector: str
    filled: int
    varied: int  # items in which its selector matched several different values
    blanked: int
    spread: Histogram | Commonest | None


class RejectionExample(NamedTuple):
    rejection: Rejection
    visit: int | None
    markup: str | None = None


class RejectionGroup(Struct):
    reason: Reason
    field: str | None
    count: int = 0
    several: int = 0  # how many of them are items in which the selector matched different values
    examples: list[RejectionExample] = []


class SetReport(NamedTuple):
    name: str
    selector: str
    tally: Tally
    sampled: int
    fields: list[FieldReport]
    groups: list[RejectionGroup]


class ChangeReport(NamedTuple):
    against: int  # the number of the earlier run
    counts: dict[str, int]
    fields: list[tuple[str, int]]  # how often each changed
    examples: list[Change]
    rows: int
    notes: list[str]


class Report(NamedTuple):
    title: str
    site: str
    run: Run
    standing: Standing
    summary: Summary
    sets: list[SetReport]
    runs: list[RunLine]
    changes: ChangeReport | None


def gather(run: PastRun, title: str) -> Report:
    tallies, samples, groups = _read_through(run)
    summary = verdict_of(run, tallies)
    sets = []
    for record_set, table in zip(run.recipe.records, run.tables, strict=True):
        name = table.name
        commonest = sorted(groups[name].values(), key=lambda group: -group.count)
        for group in commonest[:_GROUPS_WITH_MARKUP]:
            group.examples = [each._replace(markup=_markup(run, each)) for each in group.examples]
        fields = _fields(record_set, table, tallies[name], samples[name], commonest)
        sampled = len(samples[name].rows)
        sets.append(SetReport(name, items_of(record_set), tallies[name], sampled, fields, commonest))
    runs = [line for line in timeline(run.state) if line.run <= run.run.id][-_RUNS_SHOWN:]
    changes = _changes(run) if sets else None
    return Report(title, run.origin, run.run, standing_of(summary), summary, sets, runs, changes)


_Groups = dict[tuple[Reason, str | None], RejectionGroup]


def _read_through(run: PastRun) -> tuple[dict[str, Tally], dict[str, Reservoir], dict[str, _Groups]]:
    """Settle the whole run once. Gives each record set's tally, sample of rows and groups of rejections."""
    ledger = run.ledger()
    samples = {table.name: Reservoir() for table in run.tables}
    groups: dict[str, _Groups] = {table.name: {} for table in run.tables}
    for settled in ledger.walk(run.results()):
        samples[settled.name].add(settled.rows)
        known = groups[settled.name]
        for rejection in settled.rejections:
            kind = rejection.reason, rejection.field
            group = known.get(kind) or known.setdefault(kind, RejectionGroup(*kind))
            group.count += 1
            group.several += group.reason is Reason.AMBIGUOUS and " | " in (rejection.raw or "")
            if len(group.examples) < _EXAMPLES:
                group.examples.append(RejectionExample(rejection, settled.visit))
    return ledger.tallies, samples, groups


def _markup(run: PastRun, example: RejectionExample) -> str | None:
    """The markup of a rejected item, or that of its detail page if the fault lay there."""
    rejection = example.rejection
    if example.visit is None:
        return None
    page, rereader = run.visit(example.visit), Rereader(run)
    trace = next(
        (t for t in rereader.traces(page) if (t.set, t.item) == (rejection.set, rejection.item)), None
    )
    if trace and not trace.rejection and rejection.reason is not Reason.DUPLICATE:
        # The card itself is valid, so it was rejected for something on its detail page.
        detail = _detail_page(run, page, rejection)
        trace = next(iter(rereader.traces(detail)), trace) if detail else trace
    return trace.markup if trace else None


def _detail_page(run: PastRun, page: Visit, rejection: Rejection) -> Visit | None:
    """The fetched detail page of a rejected item on `page`, if it has one."""
    if not (step := run.recipe.steps.joined_step(rejection.set)):
        return None
    targets = targets_by_item(run, page, rejection.set, step.name).get(rejection.item)
    if not targets or isinstance(targets, str):
        return None
    detail = run.arrival(run.visit_at(step.name, targets[0]))
    return detail if isinstance(detail, Visit) else None


def _fields(
    record_set: RecordSet, table: Table, tally: Tally, sample: Reservoir, groups: list[RejectionGroup]
) -> list[FieldReport]:
    types = {each.name: each.type for each in record_set.all_fields}
    ambiguous = {group.field: group.several for group in groups if group.several}
    reports = []
    for place, column in enumerate(table.columns):
        name = column.name
        reports.append(
            FieldReport(
                name,
                column.part if column.is_unit and column.part else types.get(column.field, column.kind.value),
                selector_of(record_set, name) if types and not column.is_unit else "",
                tally.accepted - tally.unfilled.get(name, 0),
                tally.varied.get(name, 0) + ambiguous.get(name, 0),
                tally.blanked.get(name, 0),
                distribution([row[place] for row in sample.rows]),
            )
        )
    return reports


def _changes(run: PastRun) -> ChangeReport | None:
    """What changed since the last good run. None if there was none."""
    if not (good := good_runs_before(run.state, run.run.id)):
        return None
    changes = Changes(RunPair(PastRun(run.state, good[0]), run))
    examples: dict[str, list[Change]] = {fate: [] for fate in Fate}
    fields: Counter[str] = Counter()
    rows = 0
    for change in changes:
        rows += 1
        if change.field:
            fields[change.field] += 1
        if len(examples[change.change]) < _CHANGES_SHOWN:
            examples[change.change].append(change)
    order = Fate.CHANGED, Fate.ADDED, Fate.REMOVED, Fate.UNKNOWN
    shown = [change for fate in order for change in examples[fate]]
    counts = {fate.value: changes.counts[fate] for fate in order}
    return ChangeReport(good[0].id, counts, fields.most_common(), shown, rows, changes.notes)
