import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING

from siftwell.errors import SiftwellError, UsageError

if TYPE_CHECKING:
    from siftwell.base.columns import Row, Table
    from siftwell.jobs.suggest import Suggestion

_ROWS_SHOWN = 5


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "pages",
        metavar="PAGE",
        nargs="+",
        help="a URL to fetch, a saved page, a folder, a WARC archive, a state file, or - for stdin",
    )
    parser.add_argument(
        "-e",
        "--example",
        metavar="NAME=VALUE",
        type=_example,
        action="append",
        default=[],
        help="a field to find, with its value on the first page; repeat it for each field",
    )
    parser.add_argument("--url", metavar="URL", help="where the saved pages came from")


def main(arguments: Namespace) -> int:
    from siftwell.cli.ledger import close_with, say
    from siftwell.jobs.suggest import suggest

    examples = dict(arguments.example)
    if len(examples) < len(arguments.example):
        raise UsageError("--example names a field twice; give each field one value, from the first page")
    suggestion = suggest(arguments.pages, examples, arguments.url)
    if preview := suggestion.preview:
        sys.stdout.buffer.write(preview.text.encode())  # TOML is UTF-8, whatever the terminal's encoding
        sys.stdout.flush()
        _show_rows(preview.table, preview.rows[:_ROWS_SHOWN])
        close_with(preview.summary, [])
    for miss in suggestion.misses:
        if miss.is_shown:
            say(
                f'Left out: the example {miss.name}="{miss.value}" is on {suggestion.first_page}, but '
                "nothing marks its place on other pages or items; write that field by hand"
            )
            continue
        nearest = f'; the nearest text is "{miss.nearest}"' if miss.nearest else ""
        say(f'Not found: the example {miss.name}="{miss.value}" on {suggestion.first_page}{nearest}')
    if preview is None:
        raise SiftwellError(_why_nothing(suggestion))
    return 0


def _example(text: str) -> tuple[str, str]:
    name, _, value = (part.strip() for part in text.partition("="))
    if not name or not value:
        raise ArgumentTypeError('write it as NAME=VALUE, such as title="A Light in the Attic"')
    return name, value


def _show_rows(table: "Table", rows: "list[Row]") -> None:
    """Every column is shown: those that do not fit go into a further table."""
    from shutil import get_terminal_size

    from siftwell.export.screen import grid_lines

    while table.columns:
        lines, hidden = grid_lines(table, rows, get_terminal_size((120, 24)).columns)
        print("", *lines, sep="\n", file=sys.stderr)
        shown = len(table.columns) - len(hidden)
        table, rows = table._replace(columns=table.columns[shown:]), [row[shown:] for row in rows]
    print(file=sys.stderr)


def _why_nothing(suggestion: "Suggestion") -> str:
    if suggestion.is_script_shell:
        advice = (
            "Scripts seem to build the page: save it from a browser once it has loaded, and give that file."
        )
    elif suggestion.misses:
        advice = "Copy each example from the first page."
    else:
        advice = 'Show what you want with --example NAME="a value on the page".'
    return f"found no items, table or record on {suggestion.first_page}. {advice}"
