import dataclasses
import gc
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from siftwell.cli.options import add_output, add_pace, add_scaling, add_variables, load_recipe, next_command

if TYPE_CHECKING:
    from siftwell.jobs.run import Member

_MANY_AT_ONCE = 16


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
    first, *others = map(Path, arguments.recipes)
    if others or first.is_dir():
        from siftwell.cli.fleet import run_many

        return run_many(arguments, _prepare)
    gc.disable()  # imports make no garbage, and one sweep of them takes a hundredth of a second
    try:
        member = _prepare(arguments, first, is_alone=True)
    finally:
        gc.freeze()
        gc.enable()
    from siftwell.cli.log import check_own_files, logging_to

    check_own_files(arguments, [first], [member])
    with logging_to(arguments.log):
        return _run_one(member, first, arguments)


def _prepare(arguments: Namespace, path: Path, is_alone: bool = False) -> "Member":
    recipe = load_recipe(
        arguments, path, start=arguments.start, delay=arguments.delay, concurrency=arguments.concurrency
    )
    # With no delay and many requests at once, reading is sure to be the limit.
    is_unpaced = not recipe.crawl.delay and recipe.crawl.concurrency >= _MANY_AT_ONCE
    if is_alone and is_unpaced and arguments.workers != 0 and not arguments.cluster:
        from siftwell.parallel.workers import start_ahead

        start_ahead("siftwell.crawl.reader")
    from siftwell.jobs.roster import own_path
    from siftwell.jobs.run import Member, RunOptions

    options = RunOptions(
        state=own_path(arguments.state, path) or path.with_suffix(".siftwell"),
        output=own_path(arguments.output, path),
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
        say(next_command(arguments, "repair", str(path), "--before", before, "--after", state))
    if result.problems and result.problems == result.account.alarms:
        say("If the change is real, run again with --accept.")
    return status
