import os
import threading
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, suppress
from pathlib import Path

from siftwell.errors import SiftwellError

# The same port each time keeps the URLs, and so the runs, comparable.
_PORT = 8137


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        metavar="FOLDER",
        nargs="?",
        default="siftwell-demo",
        help="where to put it (default: siftwell-demo)",
    )
    parser.add_argument("--serve", action="store_true", help="keep the site up afterwards, until Ctrl-C")
    parser.add_argument(
        "--redesigned",
        action="store_true",
        help="only serve the site, with new markup, to practise repair on",
    )


def main(arguments: Namespace) -> int:
    from siftwell.cli.ledger import say
    from siftwell.demo.site import serve

    with ExitStack() as stack:
        try:
            url = stack.enter_context(serve(_PORT, redesigned=arguments.redesigned))
        except SiftwellError:
            url = stack.enter_context(serve(redesigned=arguments.redesigned))
        status = 0 if arguments.redesigned else _crawl(Path(arguments.folder), url)
        if arguments.serve or arguments.redesigned:
            say(f"The site stays up at {url} until you press Ctrl-C.")
            with suppress(KeyboardInterrupt):
                threading.Event().wait()
    return status


def _crawl(folder: Path, url: str) -> int:
    from siftwell.cli.ledger import close_with, say
    from siftwell.crawl.settings import with_settings
    from siftwell.demo.site import recipe_text
    from siftwell.export.files import blaming, write_whole
    from siftwell.jobs.report import write_report
    from siftwell.jobs.run import RunOptions, run_recipe
    from siftwell.recipe.recipe import Recipe

    endings = "toml", "siftwell", "csv", "report.html"
    recipe, state, rows, report = (folder / f"bicycles.{ending}" for ending in endings)
    with blaming(folder):
        folder.mkdir(parents=True, exist_ok=True)
    if recipe.exists():
        say(f"Using {recipe} as you left it.")
    else:
        write_whole(recipe, recipe_text(url))
    say(f"Crawling a practice shop on this machine, at {url}")
    os.environ["no_proxy"] = "*"  # the shop is in this very process
    plan = with_settings(Recipe.load(recipe), start=url)
    result = run_recipe(plan, RunOptions(state=state, output=rows, on_news=say))
    status = close_with(result.account, result.written)
    write_report(state, report)
    say("")
    say(f"Open {rows}, and {report} in a browser.")
    say(f"Then edit {recipe}, and apply it to the kept pages:")
    say(f"  siftwell extract {recipe} {state}")
    return status
