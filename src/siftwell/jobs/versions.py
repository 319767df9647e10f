"""The history of a state file's records, written to an output or given to Python."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from siftwell.diff.versions import History
from siftwell.errors import SiftwellError, UsageError
from siftwell.export.output import Output, Written
from siftwell.jobs.changes import with_records, write_rows
from siftwell.recipe.recipe import Recipe
from siftwell.store.history import PastRun, is_good
from siftwell.store.state import StateFile

_RUNS_NAMED = 10


class HistoryWritten(NamedTuple):
    runs: list[int]
    notes: list[str]
    written: list[Written]


def write_history(
    path: str, output: str, *, run: int | None, key: Sequence[str], name: str | None
) -> HistoryWritten:
    with StateFile(path) as state:
        runs = _good_runs(state, run)
        with closing(History(runs, key, name)) as history:
            with Output(output, history.tables, with_rejections=False, protect=[Path(path)]) as target:
                history.read()
                for table in history.tables:
                    write_rows(target, table.name, history.rows(table))
                written = target.commit(trusted=True)
            notes = [*_left_out(state, run), *history.notes]
            return HistoryWritten([each.run.id for each in runs], notes, written)


def versions_in(
    state: StateFile, run: int | None, key: Sequence[str], name: str | None
) -> list[dict[str, Any]]:
    runs = _good_runs(state, run)
    with closing(History(runs, key, name)) as history:
        if len(history.tables) > 1:
            names = ", ".join(each.name for each in runs[-1].recipe.records if each.output)
            raise UsageError(f"name one of the record sets: {names}")
        history.read()
        (table,) = history.tables
        columns = [column.name for column in table.columns]
        return [dict(zip(columns, row, strict=True)) for row in history.rows(table)]


def _good_runs(state: StateFile, until: int | None) -> list[PastRun]:
    last = with_records(state, until).run.id
    recipes: dict[str, Recipe] = {}  # most runs have the same recipe, which is loaded once
    runs = []
    for run in state.runs():
        if run.id <= last and is_good(run):
            runs.append(PastRun(state, run, recipes.get(run.recipe)))
            recipes[run.recipe] = runs[-1].recipe
    if not runs:
        raise SiftwellError(
            f"{state.path or 'the temporary state file'} holds no good run up to run {last} to make a "
            "history of. Unfinished and untrusted runs do not count; `siftwell runs` lists them."
        )
    return runs


def _left_out(state: StateFile, until: int | None) -> Iterator[str]:
    runs = [run for run in state.runs() if until is None or run.id <= until]
    if bad := [str(run.id) for run in runs if not is_good(run)]:
        more = f" and {len(bad) - _RUNS_NAMED:,} earlier" if len(bad) > _RUNS_NAMED else ""
        yield f"Left out, as unfinished or not to be trusted: run {', '.join(bad[-_RUNS_NAMED:])}{more}."
    # A run that an edit replaced is missing from the list too, but the next one then draws on it.
    if runs[0].reuse_from > 1:
        yield f"No run before run {runs[0].id} is kept, so the first versions may be older than they seem."
