"""A folder of recipes on one page, with those that need attention first."""

from datetime import UTC, datetime, timedelta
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


class RecipeLine(Struct):
    name: str
    runs: list[RunLine] = []  # the latest, oldest first
    trouble: str | None = None  # in a word or two; None where all is well
    problems: list[str] = []
    notes: list[str] = []


def recipe_line(name: str, path: Path | None, error: tuple[float, str] | None) -> RecipeLine:
    """`error` is the last that kept the recipe from running, with its time."""
    line, ended = RecipeLine(name, trouble="never run"), 0.0
    try:
        with StateFile(path) as state:
            if runs := state.runs()[-_RUNS_SHOWN:]:
                line.runs, ended = [line_of(state, run) for run in runs], runs[-1].ended_at or 0.0
                last, stored = line.runs[-1], PastRun(state, runs[-1])
                line.trouble = None if last.standing is Standing.GOOD else last.standing.value
                summary = runs[-1].summary and Summary.from_json(runs[-1].summary)
                redact = Redactor(stored.recipe, stored.cookie_headers()).text
                if summary:
                    line.problems, line.notes = (
                        [*map(redact, summary.problems)],
                        [*map(redact, summary.notes)],
                    )
    except SiftwellError as unreadable:
        error = float("inf"), str(unreadable)
    if error and error[0] > ended:
        line.trouble, line.problems = "broken", [error[1]]
    return line


def render_overview(title: str, lines: list[RecipeLine]) -> str:
    """The lines are put in order, and those that were left behind are marked."""
    newest = max((line.runs[-1].started for line in lines if line.runs), default=None)
    for line in lines:
        if newest and line.runs and not line.trouble and newest - line.runs[-1].started > _LEFT_BEHIND:
            line.trouble = "stale"
            line.problems = ["Others here have run since, and it has not."]
    lines.sort(key=lambda line: (line.trouble is None, line.name))

    def safe(value: object) -> object:
        return printable(shortened(value, _LONGEST_TEXT)) if type(value) is str else value

    template = new_environment(safe).get_template("overview.html")
    return template.render(title=title, lines=lines, made=datetime.now(UTC))
