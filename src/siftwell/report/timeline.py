"""Sums up each run of a state file in one line: when it ran, how it ended and what it gave."""

from datetime import UTC, datetime
from enum import StrEnum

from msgspec import Struct

from siftwell.steps.outcomes import Outcome
from siftwell.store.model import Run, Stage
from siftwell.store.state import StateFile
from siftwell.store.stored_run import StoredRun
from siftwell.verdict.summary import Summary


class Standing(StrEnum):
    GOOD = "good"
    DRIFTED = "drifted"  # drift alarms were its only problems
    UNTRUSTED = "untrusted"
    UNFINISHED = "unfinished"


class RunLine(Struct, frozen=True):
    run: int
    started: datetime
    seconds: float | None  # from start to end, with any pauses
    standing: Standing
    pages: int
    records: int | None  # None until the run has been summed up
    rejected: int | None
    problems: list[str]


def timeline(state: StateFile) -> list[RunLine]:
    """A line for each run, oldest first."""
    return [line_of(state, run) for run in state.runs()]


def line_of(state: StateFile, run: Run) -> RunLine:
    started = datetime.fromtimestamp(int(run.started_at), UTC)
    if run.stage is not Stage.FINISHED or not run.summary or not run.ended_at:
        fetched = StoredRun(state, run).outcomes().get(Outcome.FETCHED, 0)
        return RunLine(run.id, started, None, Standing.UNFINISHED, fetched, None, None, [])
    summary = Summary.from_json(run.summary)
    seconds = round(run.ended_at - run.started_at, 1)
    return RunLine(run.id, started, seconds, standing_of(summary), *totals_of(summary), summary.problems)


def totals_of(summary: Summary) -> tuple[int, int, int]:
    """The pages, records and rejections of a run, over all its record sets."""
    tallies = summary.tallies.values()
    return (
        summary.urls.fetched,
        sum(each.accepted for each in tallies),
        sum(each.rejected for each in tallies),
    )


def standing_of(summary: Summary) -> Standing:
    if not summary.finished:
        return Standing.UNFINISHED
    if summary.ok:
        return Standing.GOOD
    return Standing.DRIFTED if summary.problems == summary.alarms else Standing.UNTRUSTED
