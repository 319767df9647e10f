from argparse import ArgumentParser, Namespace

from siftwell.cli.options import add_state


def add_arguments(parser: ArgumentParser) -> None:
    add_state(parser)
    parser.add_argument("--json", action="store_true", help="print JSON Lines in place of a table")


def main(arguments: Namespace) -> int:
    import msgspec

    from siftwell.base.terminal import duration
    from siftwell.cli.ledger import aligned
    from siftwell.jobs.runs import list_runs

    runs = list_runs(arguments.state)
    if arguments.json:
        for line in runs:
            print(msgspec.json.encode(line).decode())
        return 0
    table = [["run", "started", "verdict", "took", "pages", "records", "rejected"]]
    for line in runs:
        counts = (
            "-" if count is None else f"{count:,}" for count in (line.pages, line.records, line.rejected)
        )
        took = "-" if line.seconds is None else duration(line.seconds)
        table.append([str(line.run), f"{line.started:%Y-%m-%d %H:%M} UTC", line.standing, took, *counts])
    print("\n".join(aligned(table, "><<>>>>")))
    return 0
