from argparse import ArgumentParser, Namespace

from siftwell.cli.options import add_output, add_run, add_state, at_least


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_state(parser)
    add_output(parser, rejections=False)
    add_run(parser, "the later run")
    add(
        "--against", metavar="N", type=at_least(1), help="the earlier run (default: the last good one before)"
    )
    add("--key", metavar="FIELD", action="append", help="pair records by this field. May be repeated")


def main(arguments: Namespace) -> int:
    from siftwell.cli.ledger import say, say_written
    from siftwell.jobs.changes import diff
    from siftwell.store.history import is_good

    done = diff(
        arguments.state,
        arguments.output,
        run=arguments.run,
        against=arguments.against,
        key=arguments.key or (),
    )
    counts = ", ".join(f"{count:,} {fate}" for fate, count in done.counts.items())
    say(f"Records of run {done.new.id} against run {done.old.id}: {counts}")
    if not is_good(done.new):
        done.notes.append(
            f"Run {done.new.id} is unfinished or not to be trusted, so what it lacks is unknown."
        )
    say_written(done.written, done.notes)
    return 0
