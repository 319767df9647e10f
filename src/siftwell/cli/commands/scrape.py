import shlex
from argparse import ArgumentParser, Namespace

from siftwell.cli.commands.suggest import add_hints, examples_of, show_choices
from siftwell.cli.options import add_output, add_pace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("page", metavar="URL", help="the first page of a listing, or a saved page or folder")
    add_output(parser)
    add_hints(parser)
    add_pace(parser)
    parser.add_argument(
        "--accept", action="store_true", help="take this run as the new normal, despite drift alarms"
    )


def main(arguments: Namespace) -> int:
    from siftwell.cli.ledger import check_summary_path, close_with, say
    from siftwell.cli.progress import ProgressLine
    from siftwell.export.files import write_whole
    from siftwell.jobs.deliver import output_for
    from siftwell.jobs.run import RunOptions
    from siftwell.jobs.scrape import Scrape, check_replaceable, marked, recipe_path

    output = arguments.output
    path = recipe_path(output)
    state = path and path.with_suffix(".siftwell")
    if path:
        check_replaceable(path, output)
    check_summary_path(arguments.summary, [arguments.page, path, state, output, arguments.rejected])
    scrape = Scrape(
        arguments.page,
        examples_of(arguments.example),
        each=arguments.each,
        url=arguments.url,
        browser=arguments.browser,
        settings={"delay": arguments.delay, "concurrency": arguments.concurrency},
    )
    suggestion = scrape.suggestion
    if path:
        output_for(suggestion.recipe.tables(), output, arguments.rejected, [path, state])  # only checks
        write_whole(path, marked(suggestion.text))
        say(f"The recipe is in {path}.")
    show_choices(suggestion)
    with ProgressLine() as progress:
        options = RunOptions(
            state=state,
            output=output,
            rejected=arguments.rejected,
            max_pages=arguments.max_pages,
            accept=arguments.accept,
            on_news=say,
            on_progress=progress,
            on_crawled=progress.clear,
        )
        result = scrape.run(options)
    status = close_with(result.account, result.written, arguments.summary)
    if result.problems and result.problems == result.account.alarms:
        say("If the change is real, run again with --accept.")
    elif path and result.state and (status or not result.account.finished):
        again = shlex.join(["siftwell", "run", str(path), "-o", output])
        say(f"To go on with the recipe, as it is or edited: {again}")
    return status
