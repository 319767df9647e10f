import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from siftwell.cli.options import add_output, add_scaling, add_variables, load_recipe

if TYPE_CHECKING:
    from siftwell.extraction.results import ItemTrace, SavedPage


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("recipe", metavar="RECIPE", help="a TOML recipe")
    parser.add_argument(
        "sources",
        metavar="SOURCE",
        nargs="+",
        help="a file, a folder, a WARC archive, a state file, or - for stdin",
    )
    add_output(parser)
    parser.add_argument("--url", metavar="URL", help="where the files came from, to resolve their links")
    parser.add_argument("-v", "--verbose", action="store_true", help="show each field's raw text and value")
    add_variables(parser)
    add_scaling(parser)


def main(arguments: Namespace) -> int:
    from siftwell.cli.ledger import check_summary_path, close_with
    from siftwell.jobs.extract import ExtractOptions, extract_sources

    recipe = load_recipe(arguments)
    others = [arguments.recipe, arguments.output, arguments.rejected, *arguments.sources, *recipe.files]
    check_summary_path(arguments.summary, others)
    options = ExtractOptions(
        output=arguments.output,
        rejected=arguments.rejected,
        url=arguments.url,
        workers=arguments.workers,
        cluster=arguments.cluster,
        trace=_print_trace if arguments.verbose else None,
    )
    return close_with(*extract_sources(recipe, arguments.sources, options), arguments.summary)


def _print_trace(page: "SavedPage", item: "ItemTrace") -> None:
    from siftwell.cli.traces import trace_lines

    print("\n".join(trace_lines(page.source, item)), end="\n\n", file=sys.stderr)
