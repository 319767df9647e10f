"""The `siftwell` command. Only the module of the command that is named is imported, to start quickly."""

import argparse
import gc
import re
import signal
import sys
from collections.abc import Iterable, Sequence
from importlib import import_module

from siftwell import __version__
from siftwell.base.garbage import rare_collections
from siftwell.base.terminal import printable
from siftwell.cli.streams import guard_streams
from siftwell.errors import SiftwellError, UsageError

# Each has a module in cli/commands with `add_arguments(parser)` and `main(arguments) -> int`.
COMMANDS = {
    "demo": "crawl a bundled practice site, and leave its recipe and output in a folder",
    "scrape": "get a table from a URL with no recipe, and save the recipe beside it",
    "suggest": "print a recipe for some pages",
    "try": "show what a recipe reads from one page",
    "run": "crawl a site by a recipe; resumes an unfinished run",
    "extract": "apply a recipe to saved pages, with no network",
    "export": "write a stored run's rows or pages to a file or database",
    "report": "write an HTML report on a run",
    "diff": "list the records that changed between two runs",
    "history": "list each record's versions over all runs, with valid_from and valid_to",
    "why": "tell what happened to one URL",
    "runs": "list the runs in a state file",
    "prune": "drop old runs from a state file",
    "snapshot": "save pages with their expected records, as fixtures",
    "test": "check a recipe against its fixtures",
    "repair": "print a recipe mended for a site that has changed",
    "schema": "print the recipe format as JSON Schema, for editors",
}
INTERRUPTED = 130
_EXIT_STATUSES = (
    "Exit status: 0 done, 1 could not work, 2 bad usage or recipe, 3 ran but is not to be trusted, "
    "130 interrupted."
)


def main(argv: Sequence[str] | None = None) -> int:
    guard_streams()
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or words[0] not in COMMANDS:
        return _without_command(words)
    # Set outright, because a shell starts background jobs with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        with rare_collections():
            try:
                status = _run(words[0], words[1:])
            finally:
                gc.freeze()  # so that Python does not collect garbage once more as it exits
        sys.stdout.flush()
    except SiftwellError as error:
        lines = [printable(line) for line in str(error).split("\n")]
        print("siftwell: " + "\n".join(lines), file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        how = " Run the same command again to go on." if words[0] in ("run", "scrape") else ""
        print(f"\nInterrupted.{how}", file=sys.stderr)
        return INTERRUPTED
    return status


def parser_for(name: str) -> argparse.ArgumentParser:
    about = COMMANDS[name]
    parser = argparse.ArgumentParser(
        f"siftwell {name}", description=f"{about[0].upper()}{about[1:]}.", allow_abbrev=False
    )
    command = import_module(f"siftwell.cli.commands.{'try_' if name == 'try' else name}")
    command.add_arguments(parser)
    parser.set_defaults(main=command.main)
    return parser


def _run(name: str, words: list[str]) -> int:
    parser = parser_for(name)
    arguments, unknown = parser.parse_known_intermixed_args(words)
    if unknown:
        options = re.findall(r"--[a-z-]+", parser.format_usage())
        hint = (
            _did_you_mean(unknown[0].partition("=")[0], options)
            or f"siftwell {name} --help lists the options."
        )
        raise UsageError(f"unrecognized arguments: {' '.join(unknown)}; {hint}")
    status: int = arguments.main(arguments)
    return status


def _did_you_mean(word: str, known: Iterable[str]) -> str:
    import difflib

    near = difflib.get_close_matches(word, list(known), 1)
    return f'did you mean "{near[0]}"?' if near else ""


def _without_command(words: list[str]) -> int:
    if words[:1] == ["--version"]:
        print(f"siftwell {__version__}")
        return 0
    if words and words[0] not in ("-h", "--help", "help"):
        hint = _did_you_mean(words[0], COMMANDS) or "siftwell --help lists them."
        if "://" in words[0]:
            hint = "to get a table from a URL: siftwell scrape URL -o table.csv"
        elif words[0].endswith(".toml"):
            hint = "to run a recipe: siftwell run RECIPE -o table.csv"
        print(f'siftwell: there is no command "{printable(words[0])}"; {hint}', file=sys.stderr)
        return 2
    listing = "\n".join(f"  {name:<10}{about}" for name, about in COMMANDS.items())
    print(
        "usage: siftwell COMMAND [options]\n\n"
        "Turn web pages into typed tables, and account for every row.\n\n"
        f"{listing}\n\nNew here? Try `siftwell demo`. `siftwell COMMAND --help` shows a command's options.\n"
        f"{_EXIT_STATUSES}",
        file=sys.stdout if words else sys.stderr,
    )
    return 0 if words else 2
