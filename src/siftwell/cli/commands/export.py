from argparse import ArgumentParser, Namespace

from siftwell.cli.options import add_output, add_run, add_state


def add_arguments(parser: ArgumentParser) -> None:
    add_state(parser)
    add_output(parser)
    add_run(parser)
    parser.epilog = "An OUT that ends in .warc.gz gets the kept pages in place of the rows."


def main(arguments: Namespace) -> int:
    from siftwell.base.terminal import counted
    from siftwell.cli.ledger import check_summary_path, close_with, say
    from siftwell.jobs.export import export_rows, export_warc, is_warc

    if is_warc(arguments.output):
        pages = export_warc(arguments.state, arguments.output, arguments.run)
        say(f"{counted(pages, 'page')} written to {arguments.output}")
        return 0
    check_summary_path(arguments.summary, [arguments.state, arguments.output, arguments.rejected])
    summary, written = export_rows(arguments.state, arguments.output, arguments.rejected, arguments.run)
    return close_with(summary, written, arguments.summary)
