"""The records that changed between two runs, written to an output or given to Python."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from siftwell.base.columns import Row
from siftwell.diff.changes import CHANGES, Changes
from siftwell.errors import SiftwellError, UsageError
from siftwell.export.output import BATCH_ROWS, Output, Written
from siftwell.store.history import PastRun, RunPair, good_runs_before
from siftwell.store.model import Run
from siftwell.store.state import StateFile


class Diffed(NamedTuple):
    old: Run
    new: Run
    counts: dict[str, int]
    notes: list[str]
    written: list[Written]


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
    """The run of that number, or the latest. A SiteCrawler's run is refused."""
    run = PastRun(state, state.run(number))
    if not run.recipe.records:
        raise UsageError(f"{state.path} holds a SiteCrawler's pages, and no records to compare")
    return run


def write_rows(target: Output, name: str, rows: Iterable[Row]) -> None:
    waiting = iter(rows)
    while batch := list(islice(waiting, BATCH_ROWS)):
        target.write(name, batch)
