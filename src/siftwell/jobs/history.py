"""Looking back at runs: listing and dropping them, the changes between two, the story of a URL."""

import time
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from siftwell.base.columns import Row
from siftwell.diff.changes import CHANGES, Changes
from siftwell.drift.alarms import summary_of
from siftwell.errors import SiftwellError, UsageError
from siftwell.export.output import BATCH_ROWS, Output, Written
from siftwell.report.story import Story, story_of
from siftwell.report.timeline import RunLine, timeline
from siftwell.store.history import PastRun, RunPair, drop_runs, good_runs_before, is_good
from siftwell.store.model import Run, Stage
from siftwell.store.state import StateFile

_DAY = 24 * 60 * 60


class Pruned(NamedTuple):
    dropped: list[int]
    spared: dict[int, str]  # old enough to go, and why each stays
    bytes_before: int
    bytes_after: int


class Diffed(NamedTuple):
    old: Run
    new: Run
    counts: dict[str, int]
    notes: list[str]
    written: list[Written]


def list_runs(path: str) -> list[RunLine]:
    with StateFile(path) as state:
        return timeline(state)


def why(path: str, url: str, run: int | None) -> Story:
    with StateFile(path) as state:
        return story_of(PastRun(state, state.run(run)), url.strip())


def prune(path: str, *, keep: int | None, older_than: int | None, dry_run: bool = False) -> Pruned:
    """Drop the runs that are neither among the latest `keep` nor younger than `older_than` days."""
    with StateFile(path, write=not dry_run) as state:
        size = Path(path).stat().st_size
        runs = state.runs()
        cutoff = time.time() - (older_than or 0) * _DAY
        old = [run.id for run in runs[: -(keep or 1)] if older_than is None or run.started_at < cutoff]
        spared = {number: why for number, why in _needed(runs).items() if number in old}
        dropped = [number for number in old if number not in spared]
        if not dry_run:
            drop_runs(state, dropped)
    return Pruned(dropped, spared, size, Path(path).stat().st_size)


def _needed(runs: list[Run]) -> dict[int, str]:
    needed = {}
    if runs and runs[-1].stage is not Stage.FINISHED:
        lenders = (run.id for run in runs if run.id >= runs[-1].reuse_from)
        needed = dict.fromkeys(lenders, "the unfinished run draws on it")
    if runs and runs[-1].summary and (sound := summary_of(runs[-1]).drifted_from):
        needed[sound] = "the latest run drifted from it"
    if good := [run for run in runs if is_good(run)]:
        needed[good[-1].id] = "it is the last good run, which the next is compared with"
    return needed


def diff(path: str, output: str, *, run: int | None, against: int | None, key: Sequence[str]) -> Diffed:
    target = Output(output, [CHANGES], with_rejections=False, protect=[Path(path)])
    with StateFile(path) as state, target:
        pair = _pair(state, run, against)
        changes = Changes(pair, key)
        write_rows(target, CHANGES.name, changes)
        return Diffed(pair.old.run, pair.new.run, changes.counts, changes.notes, target.commit(trusted=True))


def changes_in(state: StateFile, run: int | None, against: int | None, key: Sequence[str]) -> Changes:
    return Changes(_pair(state, run, against), key)


def _pair(state: StateFile, run: int | None, against: int | None) -> RunPair:
    new = with_records(state, run)
    earlier = good_runs_before(state, new.run.id) if against is None else [state.run(against)]
    if not earlier:
        raise SiftwellError(
            f"{state.path or 'the temporary state file'} holds no good run before run {new.run.id} to "
            "compare it with. Run the recipe again, or name a run with --against; `siftwell runs` lists them."
        )
    return RunPair(PastRun(state, earlier[0]), new)


def with_records(state: StateFile, number: int | None) -> PastRun:
    run = PastRun(state, state.run(number))
    if not run.recipe.records:
        raise UsageError(f"{state.path} holds a SiteCrawler's pages, and no records to compare")
    return run


def write_rows(target: Output, name: str, rows: Iterable[Row]) -> None:
    waiting = iter(rows)
    while batch := list(islice(waiting, BATCH_ROWS)):
        target.write(name, batch)
