import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING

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
    add_hints(parser)


def add_hints(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-e",
        "--example",
        metavar="NAME=VALUE",
        type=_example,
        action="append",
        default=[],
        help="a field to find, with its value on the first page; repeat it for more fields or values",
    )
    parser.add_argument("--url", metavar="URL", help="where the saved pages came from")
    parser.add_argument("--each", metavar="CSS", help="the items, where it should not choose a list itself")
    parser.add_argument(
        "--browser", action="store_true", help="render the page, and prefer the API that feeds its list"
    )


def main(arguments: Namespace) -> int:
    from siftwell.cli.ledger import close_with
    from siftwell.jobs.suggest import suggest

    suggestion = suggest(
        arguments.pages,
        examples_of(arguments.example),
        url=arguments.url,
        each=arguments.each,
        browser=arguments.browser,
    )
    sys.stdout.buffer.write(suggestion.text.encode())  # TOML is UTF-8, whatever the terminal's encoding
    sys.stdout.flush()
    _show_rows(suggestion.table, suggestion.rows[:_ROWS_SHOWN])
    close_with(suggestion.summary, [])
    show_choices(suggestion)
    _show_doubts(suggestion)
    return 3 if suggestion.doubts else 0


def examples_of(pairs: list[tuple[str, str]]) -> dict[str, list[str]]:
    examples: dict[str, list[str]] = {}
    for name, value in pairs:
        examples.setdefault(name, []).append(value)
    return examples


def show_choices(suggestion: "Suggestion") -> None:
    """Say how full each field is, and which lists were passed over."""
    from shlex import quote

    from siftwell.base.terminal import counted
    from siftwell.cli.ledger import say

    # Rounded down, so that 100% means every row.
    say("Filled: " + ", ".join(f"{name} {int(100 * rate)}%" for name, rate in suggestion.fill_rates.items()))
    if suggestion.rivals:
        say("Other lists on the page:")
    for rival in suggestion.rivals:
        say(f'  --each {quote(rival.each)}  gives {counted(rival.count, "item")}, such as "{rival.example}"')


def _show_doubts(suggestion: "Suggestion") -> None:
    from siftwell.cli.ledger import say

    for miss in suggestion.misses:
        say(str(miss))
    for doubt in suggestion.doubts:
        say(f"Unsure: {doubt}.")
    if suggestion.doubts:
        say("Check the rows. To settle it, give --each, or an --example or two of each field.")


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
