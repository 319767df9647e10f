"""The closing ledger: every URL and item on a few lines, and then the verdict."""

import os
import sys
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path

from msgspec.structs import asdict

from siftwell.base.terminal import counted, duration, printable, shortened
from siftwell.errors import UNTRUSTED, UsageError
from siftwell.export.files import check_writable, write_whole
from siftwell.export.output import Written
from siftwell.extraction.tally import Tally
from siftwell.verdict.summary import Summary

_CAUSES_SHOWN = 8
_FILES_SHOWN = 50
_FIELDS_SHOWN = 3
_LINE = 220
BOLD, DIM, RED, GREEN, YELLOW = "1", "2", "1;31", "1;32", "33"


def check_summary_path(
    path: str | None, others: Sequence[str | PathLike[str] | None], option: str = "--summary"
) -> None:
    if path is None:
        return
    if any(other and Path(other).resolve() == Path(path).resolve() for other in others):
        raise UsageError(f"{option} would overwrite {path}; give it a file of its own")
    check_writable(path)


def close_with(summary: Summary, written: Sequence[Written], summary_path: str | None = None) -> int:
    """Print the ledger, write the summary if asked, and give the exit status."""
    width = max(len(printable(name)) for name in ["Output", *summary.tallies]) + 2
    for label, text, colour in _lines(summary, written):
        print(
            _painted(printable(label).ljust(width), BOLD) + _painted(printable(text), colour),
            file=sys.stderr,
        )
    print(file=sys.stderr)
    for note in summary.notes:
        say(f"Note: {note}", YELLOW)
    if summary.problems:
        say("Do not trust this result:", RED)
        for problem in summary.problems:
            say(f"  - {problem}")
    elif summary.finished:
        say("Done. Every item is accounted for.", GREEN)
    else:
        say(
            f"Paused with {counted(summary.urls.pending, 'URL')} to go. `siftwell run` goes on from here.",
            YELLOW,
        )
    if summary_path:
        write_whole(summary_path, summary.to_json())
    return 0 if summary.ok else UNTRUSTED


def say(text: str, colour: str = "") -> None:
    print(_painted(printable(text), colour), file=sys.stderr)


def say_written(written: Sequence[Written], notes: Sequence[str]) -> None:
    for line in [*map(str, written), *(f"Note: {note}" for note in notes)]:
        say(line)


def aligned(rows: Sequence[Sequence[str]], sides: str) -> Iterator[str]:
    """The lines of a table. `sides` has a "<" or a ">" for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map("{:{}{}}".format, row, sides, widths)).rstrip()


def _painted(text: str, colour: str) -> str:
    wanted = colour and sys.stderr.isatty() and not os.environ.get("NO_COLOR")
    return f"\x1b[{colour}m{text}\x1b[0m" if wanted else text


def _lines(summary: Summary, written: Sequence[Written]) -> Iterator[tuple[str, str, str]]:
    urls = asdict(summary.urls)
    found, reused = urls.pop("found"), urls.pop("reused", 0)
    is_crawl = summary.run is not None
    words = {} if is_crawl else {"fetched": "read"}
    if reused and is_crawl:
        words["fetched"] = f"fetched ({reused:,} of them reused with no request)"
    parts = [f"{count:,} {words.get(name, name)}" for name, count in urls.items() if count] or ["0 read"]
    yield "URLs" if is_crawl else "Pages", f"{found:,} found = {' + '.join(parts)}", ""
    if summary.requests:
        yield "", f"  {_effort_of(summary)}", DIM
    shown = _CAUSES_SHOWN if is_crawl else _FILES_SHOWN
    for cause in summary.causes[:shown]:
        example = f"such as {cause.example}" if cause.count > 1 else cause.example
        why, example = shortened(cause.why, _LINE), shortened(example, _LINE)
        yield "", f"  {cause.count:,} {cause.outcome}: {why} ({example})", DIM
    if len(summary.causes) > shown:
        yield "", "  and more, which --summary lists", DIM
    for name, tally in summary.tallies.items():
        yield name, sums_of(tally), ""
        yield from (("", f"  {shortened(line, _LINE)}", DIM) for line in _remarks(tally))
    for number, each in enumerate(written):
        yield "" if number else "Output", str(each), ""


def _effort_of(summary: Summary) -> str:
    retries = f" ({summary.retries:,} of them asked again)" if summary.retries else ""
    size = f"{summary.bytes / 1e6:,.1f} MB" if summary.bytes >= 100_000 else f"{summary.bytes / 1e3:.0f} KB"
    return f"{counted(summary.requests, 'request')}{retries}, {size}, {duration(summary.duration)}"


def _remarks(tally: Tally) -> Iterator[str]:
    if tally.stated is not None:
        listed = tally.selected if tally.listed is None else tally.listed
        yield f"{listed:,} of the {tally.stated:,} that the site states"
    commonest = sorted(tally.rejected_fields, key=lambda name: -tally.rejected_fields[name])
    for name in commonest[:_FIELDS_SHOWN]:
        count, example = tally.rejected_fields[name], tally.examples[name]
        detail = example.detail.strip().partition("\n")[0]
        where = f"item {example.item} of {example.source}"
        yield f"{count:,} rejected{', such as' if count > 1 else ''}: {detail} ({where})"
    yield from blanked_lines(tally)


def sums_of(tally: Tally) -> str:
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in tally.reasons.items())
    sums = f"{tally.selected:,} selected = {tally.accepted:,} accepted + {tally.rejected:,} rejected"
    return f"{sums} ({reasons})" if reasons else sums


def blanked_lines(tally: Tally) -> Iterator[str]:
    for name, count in tally.blanked.items():
        yield f"{counted(count, 'unreadable value')} of {name} made null"
