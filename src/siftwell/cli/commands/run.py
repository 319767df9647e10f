import gc
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from siftwell.cli.options import add_output, add_pace, add_scaling, add_variables, load_recipe, next_command

if TYPE_CHECKING:
    from siftwell.jobs.run import Member
    from siftwell.parallel.workers import Worker
    from siftwell.recipe.recipe import Recipe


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

        return run_many(arguments, lambda own, path: _member(own, path, _recipe(own, path)))
    from siftwell.jobs.head_start import spare_worker, unchecked_crawl

    gc.disable()  # imports make no garbage, and one sweep of them takes a hundredth of a second
    with ExitStack() as stack:
        try:
            crawl = unchecked_crawl(first)
            delay = crawl.get("delay") if arguments.delay is None else arguments.delay
            concurrency = arguments.concurrency or crawl.get("concurrency")
            spare = stack.enter_context(
                spare_worker(delay, concurrency, arguments.workers, arguments.cluster)
            )
            member = _member(arguments, first, _recipe(arguments, first), spare)
        finally:
            gc.freeze()
            gc.enable()
        from siftwell.cli.log import check_own_files, logging_to

        check_own_files(arguments, [first], [member])
        with logging_to(arguments.log):
            return _run_one(member, first, arguments)


def _recipe(arguments: Namespace, path: Path) -> "Recipe":
    return load_recipe(
        arguments, path, start=arguments.start, delay=arguments.delay, concurrency=arguments.concurrency
    )


def _member(
    arguments: Namespace, path: Path, recipe: "Recipe", spare: "Worker[Any, Any] | None" = None
) -> "Member":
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
        spare=spare,
        name=path.stem,
    )
    return Member(recipe, options)


def _run_one(member: "Member", path: Path, arguments: Namespace) -> int:
    from siftwell.cli.ledger import close_with, say
    from siftwell.cli.progress import ProgressLine
    from siftwell.jobs.run import run_recipe

    with ProgressLine() as progress:
        options = member.options._replace(on_news=say, on_progress=progress, on_crawled=progress.clear)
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
