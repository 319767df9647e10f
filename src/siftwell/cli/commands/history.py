from argparse import ArgumentParser, Namespace

from siftwell.cli.options import add_output, add_run, add_state


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_state(parser)
    add_output(parser, rejections=False)
    add("--records", metavar="NAME", help="only this record set (default: all)")
    add("--key", metavar="FIELD", action="append", help="follow records by this field. May be repeated")
    add_run(parser, "end with this run")


def main(arguments: Namespace) -> int:
    from siftwell.base.terminal import counted
    from siftwell.cli.ledger import say, say_written
    from siftwell.jobs.versions import write_history

    done = write_history(
        arguments.state, arguments.output, run=arguments.run, key=arguments.key or (), name=arguments.records
    )
    first, last = done.runs[0], done.runs[-1]
    span = f"run {first}" if first == last else f"from run {first} to run {last}"
    say(f"History of {counted(len(done.runs), 'good run')}, {span}")
    say_written(done.written, done.notes)
    return 0
