import dataclasses
import gc
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from siftwell.cli.options import add_output, add_pace, add_scaling, add_variables, load_recipe

if TYPE_CHECKING:
    from siftwell.jobs.deliver import StrPath
    from siftwell.jobs.run import Member


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "recipes",
        metavar="RECIPE",
        nargs="+",
        help="a TOML recipe; several, or a folder, run side by side. {recipe} in a path is each one's name",
    )
    add_output(parser)
    add = parser.add_argument
    add("--files", metavar="DIR", help="where downloads go (default: books.files beside books.csv)")
    add("--state", metavar="FILE", help="the state file (default: books.siftwell beside books.toml)")
    add("--log", metavar="FILE", help="add a line of JSON for each request and decision")
    add(
        "--start",
        metavar="URL",
        action="append",
        help="start here instead; the scope follows. May be repeated",
    )
    add_variables(parser)
    add_pace(parser)
    add("--retry-failed", action="store_true", help="fetch only what failed in the latest run")
    add("--accept", action="store_true", help="take this run as the new normal, despite drift alarms")
    add_scaling(parser)


def main(arguments: Namespace) -> int:
    gc.disable()  # imports make no garbage, and one sweep of them takes a hundredth of a second
    from siftwell.cli.log import logging_to
    from siftwell.jobs import run  # noqa: F401

    gc.freeze()
    gc.enable()
    first, *others = map(Path, arguments.recipes)
    if others or first.is_dir():
        from siftwell.cli.fleet import run_many

        _check_own_files(arguments, arguments.recipes)
        with logging_to(arguments.log):
            return run_many(arguments, _prepare)
    recipe, options = member = _prepare(arguments, first)
    _check_own_files(arguments, [first, options.state, options.output, options.rejected, *recipe.files])
    with logging_to(arguments.log):
        return _run_one(member, first, arguments)


def _check_own_files(arguments: Namespace, others: "list[StrPath | None]") -> None:
    from siftwell.cli.ledger import check_summary_path

    check_summary_path(arguments.summary, others)
    check_summary_path(arguments.log, [*others, arguments.summary], option="--log")


def _prepare(arguments: Namespace, path: Path) -> "Member":
    from siftwell.jobs.roster import own_path
    from siftwell.jobs.run import Member, RunOptions

    recipe = load_recipe(
        arguments, path, start=arguments.start, delay=arguments.delay, concurrency=arguments.concurrency
    )
    is_unwritten = arguments.output == "-" and (
        len(arguments.recipes) > 1 or Path(arguments.recipes[0]).is_dir()
    )
    options = RunOptions(
        state=own_path(arguments.state, path) or path.with_suffix(".siftwell"),
        output=None if is_unwritten else own_path(arguments.output, path),
        rejected=own_path(arguments.rejected, path),
        files=own_path(arguments.files, path),
        max_pages=arguments.max_pages,
        retry_failed=arguments.retry_failed,
        accept=arguments.accept,
        workers=arguments.workers,
        cluster=arguments.cluster,
        name=path.stem,
    )
    return Member(recipe, options)


def _run_one(member: "Member", path: Path, arguments: Namespace) -> int:
    from siftwell.cli.ledger import close_with, say
    from siftwell.cli.progress import ProgressLine
    from siftwell.jobs.run import run_recipe

    with ProgressLine() as progress:
        options = dataclasses.replace(
            member.options, on_news=say, on_progress=progress, on_crawled=progress.clear
        )
        result = run_recipe(member.recipe, options)
    status = close_with(result.account, result.written, arguments.summary)
    if result.account.drifted_from is not None:
        state = str(options.state)
        before = f"{state}@{result.account.drifted_from}"
        say("If the site was redesigned, this prints a mended recipe:")
        plugins = [word for each in arguments.plugin for word in ("--plugin", each)]
        say(
            "  "
            + shlex.join(["siftwell", "repair", str(path), "--before", before, "--after", state, *plugins])
        )
    if result.problems and result.problems == result.account.alarms:
        say("If the change is real, run again with --accept.")
    return status
