from argparse import ArgumentParser, Namespace
from pathlib import Path

from siftwell.cli.options import at_least


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("state", metavar="STATE", help="a state file")
    add("-o", "--output", metavar="FILE.html", help="where it goes (default: books.report.html beside STATE)")
    add("--run", metavar="N", type=at_least(1), help="which run (default: the latest)")


def main(arguments: Namespace) -> int:
    from siftwell.cli.ledger import say
    from siftwell.jobs.report import write_report

    state = Path(arguments.state)
    output = arguments.output or state.parent / f"{state.stem}.report.html"
    report = write_report(arguments.state, output, arguments.run)
    say(f"The report on run {report.run.id} ({report.standing}) is written to {output}")
    return 0
