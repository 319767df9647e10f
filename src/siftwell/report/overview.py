"""A folder of recipes on one page, with those that need attention first."""

from datetime import UTC, datetime, timedelta
from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from siftwell.base.terminal import printable, shortened
from siftwell.errors import SiftwellError
from siftwell.export.redaction import Redactor
from siftwell.report.templating import new_environment
from siftwell.report.timeline import RunLine, Standing, line_of
from siftwell.store.history import PastRun
from siftwell.store.state import StateFile
from siftwell.verdict.summary import Summary

_RUNS_SHOWN = 14
_LONGEST_TEXT = 600
# A recipe whose last run is so much older than the folder's newest has been left out of the nightly job.
_LEFT_BEHIND = timedelta(hours=36)


class Trouble(StrEnum):
    """Why a recipe needs attention. The first three are the standing of its last run."""

    DRIFTED = Standing.DRIFTED.value
    UNTRUSTED = Standing.UNTRUSTED.value
    UNFINISHED = Standing.UNFINISHED.value
    BROKEN = "broken"
    NEVER_RUN = "never run"
    STALE = "stale"


class RecipeLine(Struct):
    name: str
    runs: list[RunLine] = []  # the latest, oldest first
    trouble: Trouble | None = None
    problems: list[str] = []
    notes: list[str] = []
    ended_at: float = 0.0  # of its last run


def recipe_line(name: str, path: Path | None, error: tuple[float, str] | None) -> RecipeLine:
    """`error` is the time and text of the last error that stopped the recipe. A later run clears it."""
    try:
        line = _stored_line(name, path)
    except SiftwellError as unreadable:
        return RecipeLine(name, trouble=Trouble.BROKEN, problems=[str(unreadable)])
    if error and error[0] > line.ended_at:
        line.trouble, line.problems = Trouble.BROKEN, [error[1]]
    return line


def _stored_line(name: str, path: Path | None) -> RecipeLine:
    with StateFile(path) as state:
        if not (runs := state.runs()[-_RUNS_SHOWN:]):
            return RecipeLine(name, trouble=Trouble.NEVER_RUN)
        last = runs[-1]
        line = RecipeLine(name, [line_of(state, run) for run in runs], ended_at=last.ended_at or 0.0)
        if (standing := line.runs[-1].standing) is not Standing.GOOD:
            line.trouble = Trouble(standing)
        if last.summary:
            summary, stored = Summary.from_json(last.summary), PastRun(state, last)
            redact = Redactor(stored.recipe, stored.cookie_headers()).text
            line.problems = list(map(redact, summary.problems))
            line.notes = list(map(redact, summary.notes))
        return line


def render_overview(title: str, lines: list[RecipeLine]) -> str:
    """Give the page. This also sorts `lines`, and marks as stale those that the nightly job left behind."""
    newest = max((line.runs[-1].started for line in lines if line.runs), default=None)
    for line in lines:
        if newest and line.runs and not line.trouble and newest - line.runs[-1].started > _LEFT_BEHIND:
            line.trouble = Trouble.STALE
            line.problems = ["Other recipes in this folder have run since, and this one has not."]
    lines.sort(key=lambda line: (line.trouble is None, line.name))

    def safe(value: object) -> object:
        return printable(shortened(value, _LONGEST_TEXT)) if type(value) is str else value

    template = new_environment(safe).get_template("overview.html")
    return template.render(title=title, lines=lines, made=datetime.now(UTC))
