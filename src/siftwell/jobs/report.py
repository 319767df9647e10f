"""A stored run, or a folder of them, as one HTML file."""

from pathlib import Path

from siftwell.base.paths import StrPath
from siftwell.base.terminal import printable
from siftwell.errors import UsageError
from siftwell.export.files import check_writable, write_whole
from siftwell.export.redaction import Redactor
from siftwell.export.targets import check_apart
from siftwell.jobs.roster import fleet_runs_in, is_hidden, recipes_in
from siftwell.report.gather import Report, gather
from siftwell.report.html import render
from siftwell.report.overview import RecipeLine, recipe_line, render_overview
from siftwell.store.history import PastRun
from siftwell.store.state import StateFile


def _check_output(path: StrPath, output: StrPath) -> None:
    check_apart([Path(output)], [Path(path)])
    if Path(output).suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"a report is an HTML file, so its name ends in .html; {output} does not")
    check_writable(output)


def write_overview(folder: Path, output: StrPath) -> list[RecipeLine]:
    """Write one page with a line for each recipe and each state file in the folder."""
    _check_output(folder, output)
    errors = {
        name: (each.ended_at, why) for each in fleet_runs_in(folder) for name, why in each.errors.items()
    }
    states = {printable(each.stem): each for each in folder.glob("*.siftwell") if not is_hidden(each)}
    recipes = {printable(each.stem) for each in recipes_in(folder)}
    # Where the state files have a folder of their own, only an error tells of a recipe that never ran.
    names = states.keys() | (recipes or errors.keys())
    if not states and not errors:
        raise UsageError(
            f"the folder {folder} holds no state file; if --state put them elsewhere, name that folder"
        )
    lines = [recipe_line(name, states.get(name), errors.get(name)) for name in names]
    write_whole(output, render_overview(folder.resolve().name, lines))
    return lines


def write_report(path: StrPath, output: StrPath, run: int | None = None) -> Report:
    _check_output(path, output)
    with StateFile(path) as state:
        stored = PastRun(state, state.run(run))
        report = gather(stored, Path(path).stem)
        write_whole(output, render(report, Redactor(stored.recipe, stored.cookie_headers())))
    return report
