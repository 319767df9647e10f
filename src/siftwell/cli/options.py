"""Options that several commands share."""

import os
import shlex
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from siftwell.errors import RecipeError, UnknownTypeError, UsageError

if TYPE_CHECKING:
    from siftwell.recipe.field import OwnTypes
    from siftwell.recipe.recipe import Recipe


def at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise ArgumentTypeError(f"must be a whole number, {least} or more")
        return int(text)

    return whole_number


def add_state(parser: ArgumentParser, about: str = "a state file, such as books.siftwell") -> None:
    parser.add_argument("state", metavar="STATE", help=about)


def add_run(parser: ArgumentParser, about: str = "which run") -> None:
    parser.add_argument("--run", metavar="N", type=at_least(1), help=f"{about} (default: the latest)")


def add_output(parser: ArgumentParser, *, rejections: bool = True) -> None:
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        default="-",
        help="a .csv, .tsv, .json, .jsonl, .xlsx, .parquet or .sqlite file, or a postgresql:// URL; "
        "{name} stands for the record set (default: a table on a terminal, JSON Lines in a pipe)",
    )
    if rejections:
        parser.add_argument(
            "--rejected", metavar="FILE", help="where rejections go (default: beside the output)"
        )
        parser.add_argument("--summary", metavar="FILE", help="also write the ledger as JSON")


def add_pace(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--delay", metavar="S", type=float, help="mean seconds between requests to one host")
    add("--concurrency", metavar="N", type=at_least(1), help="requests in flight to one host")
    add(
        "--max-pages",
        metavar="N",
        type=at_least(1),
        help="pause after fetching N pages; the next call goes on",
    )


def add_plugins(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--plugin",
        metavar="FILE.py",
        action="append",
        default=[],
        help="a Python file with field types of your own. May be repeated",
    )


def add_variables(parser: ArgumentParser) -> None:
    """Add `--set` and `--plugin`, which are the options that `load_recipe` reads."""
    add_plugins(parser)
    parser.add_argument(
        "--set",
        metavar="NAME=VALUE",
        type=_assignment,
        action="append",
        default=[],
        help="replace a variable of [vars]. Repeat it for a list",
    )


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name.strip():
        raise ArgumentTypeError("write it as NAME=VALUE, such as city=riga")
    return name.strip(), value


def own_types(arguments: Namespace) -> "OwnTypes":
    """Run the files that `--plugin` names, and give their types."""
    if not arguments.plugin:
        return {}
    from siftwell.recipe.plugins import load_plugins

    return load_plugins(arguments.plugin)


def next_command(arguments: Namespace, *words: str) -> str:
    """A command for the user to copy, with the same `--plugin` options as this one."""
    plugins = [word for file in arguments.plugin for word in ("--plugin", file)]
    return "  " + shlex.join(["siftwell", *words, *plugins])


def load_recipe(
    arguments: Namespace, path: str | PathLike[str] | None = None, **settings: object
) -> "Recipe":
    """Load `path`, by default the command's RECIPE, with `--plugin` and `--set` applied.

    `settings` replace keys of `[crawl]`.
    """
    from siftwell.crawl.settings import with_settings

    recipe = _recipe_in(Path(arguments.recipe if path is None else path), arguments)
    return with_settings(recipe, vars=_variables(getattr(arguments, "set", []), recipe), **settings)


def _recipe_in(path: Path, arguments: Namespace) -> "Recipe":
    """Load a recipe file. An error also tells what the command line may lack."""
    from siftwell.recipe.recipe import Recipe

    if path.parts[:1] in (("http:",), ("https:",)):
        raise UsageError(
            "a recipe file comes first, and this is a URL. "
            "To get a table with no recipe: siftwell scrape URL -o table.csv"
        )
    try:
        return Recipe.load(path, types=own_types(arguments))
    except UnknownTypeError as error:
        if arguments.plugin:
            raise
        raise RecipeError(f"{error}. For a type of your own, add --plugin FILE.py") from None
    except RecipeError as error:
        beside = path.parent / f"{path.stem}.toml"
        if beside == path or not os.path.isfile(beside):  # noqa: PTH113 (never raises)
            raise
        raise RecipeError(f"{error}. Did you mean {beside}?") from None


def _variables(assignments: Sequence[tuple[str, str]], recipe: "Recipe") -> dict[str, object]:
    """The values of `--set`, each in the type of the variable that it replaces."""
    from siftwell.recipe.variable_loader import as_typed

    variables: dict[str, object] = {}
    for name in dict(assignments):
        texts = [text for each, text in assignments if each == name]
        try:
            variables[name] = as_typed(texts, recipe.vars.get(name))
        except ValueError as error:
            raise UsageError(f"--set {name}: {error}") from None
    return variables


def add_scaling(parser: ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--workers",
        metavar="N",
        type=at_least(0),
        help="read pages in N more processes (default: started when the work is bound by CPU)",
    )
    where.add_argument("--cluster", metavar="ADDRESS", help="do the work on a Dask cluster")
