from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

from siftwell.base.terminal import printable
from siftwell.cli.options import add_run, add_state

if TYPE_CHECKING:
    from siftwell.report.story import ItemStory

_FIELDS_IN_SHORT = 3


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_state(parser)
    add("url", metavar="URL", help="a whole URL, or a path on the start page's host")
    add_run(parser)
    add("-v", "--verbose", action="store_true", help="show every item's fields, not only a rejected item's")


def main(arguments: Namespace) -> int:
    from siftwell.jobs.runs import why

    story = why(arguments.state, arguments.url, arguments.run)
    lines = [story.url, *story.lines, *([""] if story.items else [])]
    for item in story.items:
        lines += _told(item, in_full=arguments.verbose or len(story.items) == 1)
    for line in lines:
        print(printable(line))
    return 0


def _told(item: "ItemStory", *, in_full: bool) -> Iterator[str]:
    from siftwell.cli.traces import shown, trace_lines
    from siftwell.extraction.outcomes import cut

    where = f"{item.set} item {item.item}{f' of {item.card_on}' if item.card_on else ''}"
    if rejection := item.rejection:
        line = f", line {rejection.line}" if rejection.line else ""
        yield f"{where}{line}: rejected, {rejection.reason}: {rejection.detail.strip().splitlines()[0]}"
    else:
        values = list((item.record or {}).items())[: None if in_full else _FIELDS_IN_SHORT]
        yield f"{where}: accepted ({', '.join(f'{name} {cut(shown(value), 60)}' for name, value in values)})"
    if item.trace and (in_full or item.trace.rejection):
        yield from list(trace_lines("", item.trace))[1:]
