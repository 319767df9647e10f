import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from siftwell.cli.options import add_plugins, own_types

if TYPE_CHECKING:
    from siftwell.inference.repair.findings import Keys, Repair

_SOURCES = "files, a folder, fixtures, a WARC archive, a state file, or STATE@N for its run N"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("recipe", metavar="RECIPE", help="a TOML recipe; it is never changed")
    for option, about in (("--before", f"pages that it read well: {_SOURCES}"), ("--after", "the new pages")):
        parser.add_argument(option, metavar="SOURCE", nargs="+", action="extend", required=True, help=about)
    add_plugins(parser)


def main(arguments: Namespace) -> int:
    from siftwell.base.terminal import counted
    from siftwell.cli.ledger import say
    from siftwell.jobs.repair import repair_recipe

    done = repair_recipe(Path(arguments.recipe), arguments.before, arguments.after, own_types(arguments))
    sys.stdout.buffer.write(done.text.encode())
    sys.stdout.flush()
    for side, sample in (("Before", done.before), ("After", done.after)):
        some = f"{len(sample.pages):,} of " if len(sample.pages) < sample.total else ""
        say(f"{side + ':':<11}{some}{counted(sample.total, 'page')} in {sample.source[:200]}")
    say("")
    for finding in done.repair.findings:
        if edit := finding.edit:
            say(f"{finding.status:<11}{finding.where}")
            for line in (f"was  {_spelled(edit.was)}", f"now  {_spelled(edit.now)}", finding.evidence):
                say(f"{'':<13}{line}")
        else:
            say(f"{finding.status:<11}{finding.where}: {finding.evidence}")
    say("")
    say(_verdict(done.repair))
    return 0 if done.repair.is_sound else 1


def _spelled(keys: "Keys") -> str:
    from siftwell.inference.writing import toml_line

    return ", ".join(toml_line(*pair) for pair in keys.items()) or "the item itself"


def _verdict(repair: "Repair") -> str:
    doubts = [finding.where for finding in repair.findings if finding.is_doubt]
    missed = [finding.where for finding in repair.findings if finding.is_missed]
    if doubts:
        return f"Not mended: {', '.join(doubts)}. That is printed as it was; `siftwell try` helps to edit it."
    if not repair.is_sound:
        return "Unsure: the pages given do not show all that the recipe reads. It is printed unchanged."
    if not repair.edits:
        return "The recipe is not broken on these pages, and is printed unchanged."
    rest = (
        f" The new pages do not show {', '.join(missed)}, so that may need a second repair." if missed else ""
    )
    return f"Mended. Save the printed recipe under a new name, read it, and run it.{rest}"
