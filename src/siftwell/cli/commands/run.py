import gc
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from siftwell.cli.options import add_output, add_pace, add_scaling, add_variables, load_recipe


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("recipe", metavar="RECIPE", help="a TOML recipe")
    add_output(parser)
    add = parser.add_argument
    add("--files", metavar="DIR", help="where downloads go (default: books.files beside books.csv)")
    add("--state", metavar="FILE", help="the state file (default: books.siftwell beside books.toml)")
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
    from siftwell.cli.ledger import check_summary_path, close_with, say
    from siftwell.cli.progress import ProgressLine
    from siftwell.jobs.run import RunOptions, run_recipe

    gc.freeze()
    gc.enable()
    recipe = load_recipe(
        arguments,
        start=arguments.start,
        delay=arguments.delay,
        concurrency=arguments.concurrency,
    )
    state = arguments.state or Path(arguments.recipe).with_suffix(".siftwell")
    check_summary_path(arguments.summary, [arguments.recipe, state, arguments.output, arguments.rejected])
    with ProgressLine() as progress:
        options = RunOptions(
            state=state,
            output=arguments.output,
            rejected=arguments.rejected,
            files=arguments.files,
            max_pages=arguments.max_pages,
            retry_failed=arguments.retry_failed,
            accept=arguments.accept,
            workers=arguments.workers,
            cluster=arguments.cluster,
            on_news=say,
            on_progress=progress,
            on_crawled=progress.clear,
        )
        result = run_recipe(recipe, options)
    status = close_with(result.account, result.written, arguments.summary)
    if result.account.drifted_from is not None:
        before = f"{state}@{result.account.drifted_from}"
        say("If the site was redesigned, this prints a mended recipe:")
        say(
            "  "
            + shlex.join(["siftwell", "repair", arguments.recipe, "--before", before, "--after", str(state)])
        )
    if result.problems and result.problems == result.account.alarms:
        say("If the change is real, run again with --accept.")
    return status
