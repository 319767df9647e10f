"""`siftwell run` for many recipes: what they must not share, the closing table, and the one summary."""

import copy
import os
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import msgspec

from siftwell.base.terminal import counted, duration, printable, shortened
from siftwell.cli.ledger import BOLD, DIM, GREEN, RED, YELLOW, aligned, say
from siftwell.cli.log import check_own_files, logging_to
from siftwell.cli.options import own_types
from siftwell.cli.progress import ProgressLine
from siftwell.crawl.progress import Progress
from siftwell.errors import SiftwellError, UsageError
from siftwell.export.files import write_whole
from siftwell.export.targets import FORMATS, is_postgres
from siftwell.jobs.fleet import Verdict, run_fleet
from siftwell.jobs.roster import RECIPE, FleetRunFile, named_recipes, own_path
from siftwell.jobs.run import Member
from siftwell.recipe.recipe import Recipe
from siftwell.report.timeline import standing_of, totals_of
from siftwell.store.events import EventLog

Prepare = Callable[[Namespace, Path], Member]
_LINES_EACH = 3
_LINE = 400
_SHOWN = ("found", "done", "fetched", "failed", "records", "rejected")
_SUMMED = ("requests", "bytes", "retries")


def run_many(arguments: Namespace, prepare: Prepare) -> int:
    """`prepare` loads a recipe and gives its options, as for a run of one."""
    began, paths = time.monotonic(), named_recipes(arguments.recipes)
    _check_options(arguments)
    members, verdicts = _load(arguments, paths, prepare)
    _check_tables(arguments.output, members)
    check_own_files(arguments, paths.values(), members.values())
    first = next(iter(paths.values()))
    command = [
        *map(os.path.abspath, arguments.recipes),
        *map(str, (arguments.output, arguments.rejected, arguments.files, arguments.retry_failed)),
    ]
    record = FleetRunFile(Path(own_path(arguments.state, first) or first).parent, command)
    fleet_run = record.begin()
    with logging_to(arguments.log), ProgressLine() as line:
        verdicts |= zip(members, run_fleet(_watched(members, line), fleet_run.started_at), strict=True)
        verdicts = {name: verdicts[name] for name in paths}
        fleet_run.errors = {name: each.why for name, each in verdicts.items() if each.error}
        for name, error in fleet_run.errors.items():
            EventLog(name, None)("error", note=error)
    # Only a pause keeps the fleet's run open. A recipe that is unfinished because its host turned it away
    # must not keep the others from their next run.
    fleet_run.is_over = not any(each.is_paused for each in verdicts.values())
    fleet_run.ended_at = time.time()
    record.save(fleet_run)
    _print(verdicts, has_output=arguments.output != "-")
    if arguments.summary:
        write_whole(arguments.summary, _summary(verdicts, time.monotonic() - began))
    return max(each.status for each in verdicts.values())


def _check_options(arguments: Namespace) -> None:
    if arguments.workers or arguments.cluster:
        raise UsageError("--workers and --cluster are for one recipe; many start workers as they need them")
    is_shared = arguments.output == "-" or _is_database(arguments.output)
    paths = {
        "-o": None if is_shared else arguments.output,
        "--state": arguments.state,
        "--rejected": arguments.rejected,
        "--files": arguments.files,
    }
    for option, path in paths.items():
        if path and RECIPE not in path:
            example = Path(path).with_stem(RECIPE) if Path(path).suffix else Path(path, RECIPE)
            raise UsageError(f"each recipe needs a place of its own, so write {option} '{example}'")


def _is_database(output: str) -> bool:
    return is_postgres(output) or FORMATS.get(Path(output).suffix.lower()) == FORMATS[".sqlite"]


def _load(
    arguments: Namespace, paths: Mapping[str, Path], prepare: Prepare
) -> tuple[dict[str, Member], dict[str, Verdict]]:
    """The recipes that load, and the others. `--set` goes to those that have its variable."""
    members, broken, types = {}, {}, own_types(arguments)
    unused = dict(arguments.set)
    for name, path in paths.items():
        own = copy.copy(arguments)
        if own.output == "-":
            own.output = None
        elif RECIPE not in own.output and not (own.rejected or is_postgres(own.output)):
            own.rejected = str(Path(own.output).with_suffix(f".{RECIPE}.rejected.csv"))
        try:
            variables = Recipe.load(path, types=types).vars if arguments.set else {}
            own.set = [pair for pair in arguments.set if pair[0] in variables]
            unused = {variable: value for variable, value in unused.items() if variable not in variables}
            members[name] = prepare(own, path)
        except SiftwellError as error:
            broken[name] = Verdict(error=error)
    if unused:
        raise UsageError(f'--set: no recipe that loads has a variable "{next(iter(unused))}"')
    return members, broken


def _check_tables(output: str, members: Mapping[str, Member]) -> None:
    """Recipes may write to one database, but not to one table."""
    if RECIPE in output or output == "-":
        return
    owners: dict[str, str] = {}
    for name, (recipe, _) in members.items():
        for table in recipe.written(recipe.tables()):
            if (owner := owners.setdefault(table.name.casefold(), name)) != name:
                raise UsageError(
                    f'{owner} and {name} would both write the table "{table.name}". '
                    f"Rename a record set, or put {RECIPE} in the output."
                )


def _watched(members: Mapping[str, Member], line: ProgressLine) -> list[Member]:
    """The members, changed so that their progress is added up on one line."""
    latest: dict[int, Progress] = {}

    def show(progress: Progress) -> None:
        latest[id(progress)] = progress
        if line.is_due:
            sums = {name: sum(getattr(each, name) for each in latest.values()) for name in _SHOWN}
            line(Progress(**sums, waiting=None))

    return [Member(recipe, options._replace(on_progress=show)) for recipe, options in members.values()]


def _print(verdicts: Mapping[str, Verdict], *, has_output: bool) -> None:
    head = ("recipe", "result", "pages", "records", "rejected", "requests", "time")
    rows = [(printable(name), *_cells(each)) for name, each in verdicts.items()]
    colours = [BOLD, *(RED if each.status else "" for each in verdicts.values())]
    for line, colour in zip(aligned([head, *rows], "<<>>>>>"), colours, strict=True):
        say(line, colour)
    say("")
    for name, each in verdicts.items():
        for text, colour in _remarks(each):
            say(shortened(f"{name}: {text}", _LINE), colour)
    if not has_output and any(each.summary for each in verdicts.values()):
        say(f"Note: the rows are in the state files. To write them out, add -o 'out/{RECIPE}.csv'.", YELLOW)
    total = counted(len(verdicts), "recipe")
    if bad := sum(each.status > 0 for each in verdicts.values()):
        say(f"{bad:,} of {total} {'needs' if bad == 1 else 'need'} attention.", RED)
    elif paused := sum(each.is_paused for each in verdicts.values()):
        say(f"Paused with {paused:,} of {total} unfinished. The same command goes on with those.", YELLOW)
    else:
        say(f"Done. Every item of {total} is accounted for.", GREEN)


def _cells(verdict: Verdict) -> tuple[str, ...]:
    cost = f"{verdict.cost.requests:,}", duration(verdict.cost.duration)
    if (summary := verdict.summary) is None:
        return ("broken", "-", "-", "-", *(cost if verdict.cost.requests else ("-", "-")))
    result = f"{standing_of(summary)}{', earlier' if verdict.is_earlier else ''}"
    return (result, *(f"{count:,}" for count in totals_of(summary)), *cost)


def _remarks(verdict: Verdict) -> Iterator[tuple[str, str]]:
    if (summary := verdict.summary) is None:
        yield verdict.why, ""
        return
    remarks = [*((text, "") for text in summary.problems), *((text, DIM) for text in summary.notes)]
    yield from remarks[:_LINES_EACH]
    if len(remarks) > _LINES_EACH:
        yield f"and {len(remarks) - _LINES_EACH:,} more, which --summary lists", DIM


def _summary(verdicts: Mapping[str, Verdict], seconds: float) -> str:
    every = verdicts.values()
    whole = {
        "finished": all(each.summary and each.summary.finished for each in every),
        "ok": not any(each.status for each in every),
        "status": max(each.status for each in every),
        "duration": round(seconds, 2),
        **{name: sum(getattr(each.cost, name) for each in every) for name in _SUMMED},
        "recipes": {name: {"status": each.status, **_summary_of(each)} for name, each in verdicts.items()},
    }
    return msgspec.json.format(msgspec.json.encode(whole)).decode() + "\n"


def _summary_of(verdict: Verdict) -> Mapping[str, object]:
    if verdict.summary:
        return verdict.summary.to_dict()
    return {
        "finished": False,
        "ok": False,
        "problems": [verdict.why],
        "duration": round(verdict.cost.duration, 2),
        **{name: getattr(verdict.cost, name) for name in _SUMMED},
    }
