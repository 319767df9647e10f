from argparse import ArgumentParser, Namespace

from siftwell.base.terminal import counted
from siftwell.cli.options import add_state, at_least
from siftwell.errors import UsageError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_state(parser)
    add("--keep", metavar="N", type=at_least(1), help="keep the latest N runs")
    add("--older-than", metavar="DAYS", type=at_least(0), help="drop only runs that began that long ago")
    add("--dry-run", action="store_true", help="say what would be dropped, and drop nothing")
    parser.epilog = "The latest run and the last good run always stay."


def main(arguments: Namespace) -> int:
    from siftwell.cli.ledger import say
    from siftwell.jobs.runs import prune

    if arguments.keep is None and arguments.older_than is None:
        raise UsageError("say which runs to drop, with --keep N or --older-than DAYS")
    pruned = prune(
        arguments.state, keep=arguments.keep, older_than=arguments.older_than, dry_run=arguments.dry_run
    )
    runs = counted(len(pruned.dropped), "run")
    if pruned.dropped:
        runs += f" (no. {', '.join(map(str, pruned.dropped))})"
    if arguments.dry_run:
        say(f"Would drop {runs}.")
    else:
        sizes = f"from {pruned.bytes_before / 1e6:,.1f} MB to {pruned.bytes_after / 1e6:,.1f} MB"
        say(f"Dropped {runs}. {arguments.state} went {sizes}.")
    for number, why in pruned.spared.items():
        say(f"Run {number} stays: {why}.")
    return 0
