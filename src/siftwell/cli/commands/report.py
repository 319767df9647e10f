from argparse import ArgumentParser, Namespace
from pathlib import Path

from siftwell.base.terminal import counted
from siftwell.cli.options import add_run, add_state
from siftwell.errors import UsageError


def add_arguments(parser: ArgumentParser) -> None:
    add_state(parser, "a state file, or a folder of them for one page on all")
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE.html",
        help="where it goes (default: books.report.html beside STATE, or report.html in a folder)",
    )
    add_run(parser)


def main(arguments: Namespace) -> int:
    from siftwell.cli.ledger import say
    from siftwell.jobs.report import write_overview, write_report

    state = Path(arguments.state)
    if state.is_dir():
        if arguments.run:
            raise UsageError("--run is for one state file; a folder's page shows each one's latest run")
        lines = write_overview(state, output := arguments.output or state / "report.html")
        troubled = sum(line.trouble is not None for line in lines)
        say(f"The report on {counted(len(lines), 'recipe')} is written to {output}")
        if troubled:
            say(f"{troubled:,} of them {'needs' if troubled == 1 else 'need'} attention.")
        return 0
    output = arguments.output or state.parent / f"{state.stem}.report.html"
    report = write_report(arguments.state, output, arguments.run)
    say(f"The report on run {report.run.id} ({report.standing}) is written to {output}")
    return 0
