"""The runs in a state file: listing them, dropping old ones, and the story of one URL."""

import time
from pathlib import Path
from typing import NamedTuple

from siftwell.drift.alarms import summary_of
from siftwell.report.story import Story, story_of
from siftwell.report.timeline import RunLine, timeline
from siftwell.store.history import PastRun, drop_runs, is_good
from siftwell.store.model import Run, Stage
from siftwell.store.state import StateFile

_DAY = 24 * 60 * 60


class Pruned(NamedTuple):
    dropped: list[int]
    spared: dict[int, str]  # old enough to go, and why each stays
    bytes_before: int
    bytes_after: int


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
    """The runs that must not be dropped, each with the reason."""
    needed = {}
    if runs and runs[-1].stage is not Stage.FINISHED:
        reused = (run.id for run in runs if run.id >= runs[-1].reuse_from)
        needed = dict.fromkeys(reused, "the unfinished run draws on it")
    if runs and runs[-1].summary and (sound := summary_of(runs[-1]).drifted_from):
        needed[sound] = "the latest run drifted from it"
    if good := [run for run in runs if is_good(run)]:
        needed[good[-1].id] = "it is the last good run, which the next is compared with"
    return needed
