"""Finds the recipes that a command names, and keeps the record of their last run together."""

import hashlib
import os
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from siftwell.base.terminal import printable
from siftwell.errors import SiftwellError, UsageError
from siftwell.export.files import blaming, write_whole
from siftwell.export.targets import NAME
from siftwell.recipe.toml_file import read_toml

RECIPE = "{recipe}"
_RUN_FILE = ".siftwell-fleet-{}.json"


def recipes_in(folder: Path) -> list[Path]:
    """The folder's recipes, leaving out hidden ones."""
    files = sorted(each for each in folder.iterdir() if each.suffix.lower() == ".toml" and not each.is_dir())
    return _recipes_among([each for each in files if not is_hidden(each)])


def _recipes_among(files: Sequence[Path]) -> list[Path]:
    """Leave out pyproject.toml, and the files that only serve as a base for others among them."""
    files = [each for each in files if each.name != "pyproject.toml"]
    bases = {base for each in files for base in _bases_of(each)}
    return [each for each in files if os.path.realpath(each) not in bases or _can_run(each)]


def is_hidden(file: Path) -> bool:
    """Whether a fleet leaves this recipe or state file out, as it does the cache of `siftwell try`."""
    return file.name.startswith((".", "_"))


def _bases_of(file: Path) -> list[str]:
    from siftwell.recipe.layers import bases_of

    with suppress(SiftwellError):  # running it will tell what is wrong
        return [os.path.realpath(base) for base in bases_of(file)]
    return []


def _can_run(base: Path) -> bool:
    """Whether a base has both a start and a record set, and so is a recipe of its own."""
    from siftwell.recipe.layers import Layers

    with suppress(SiftwellError):
        merged = {key.lower(): value for key, value in Layers(read_toml(base), base).merged().items()}
        crawl = merged.get("crawl")
        return (
            "records" in merged and isinstance(crawl, dict) and bool({"start", "start_file"} & crawl.keys())
        )
    return False


def named_recipes(arguments: Sequence[str]) -> dict[str, Path]:
    """The recipe files that the arguments name, by their stems."""
    paths = list(map(Path, arguments))
    # A shell's *.toml names the bases too.
    singles = set(_recipes_among([each for each in paths if not each.is_dir()]))
    found: dict[Path, Path] = {}
    for path in paths:
        files = recipes_in(path) if path.is_dir() else singles & {path}
        if path.is_dir() and not files:
            raise UsageError(f"the folder {path} holds no recipe (*.toml)")
        found |= {each.absolute(): each for each in files}
    if not found:
        raise UsageError("none of these files is a recipe")
    # Many disks take "Shop.csv" and "shop.csv" for one file.
    name, count = Counter(each.stem.casefold() for each in found).most_common(1)[0]
    if count > 1:
        twins = " and ".join(str(each) for each in found.values() if each.stem.casefold() == name)
        raise UsageError(f"{twins} have one name, so their outputs would clash; rename one")
    return {printable(each.stem): each for each in found.values()}


def own_path(template: str | None, recipe: Path) -> str | None:
    """The path with the recipe's name in place of {recipe}. Its folder is made if need be."""
    if template is None or RECIPE not in template:
        return template
    if NAME in recipe.stem:
        raise UsageError(f"{recipe}: in a path, {NAME} stands for a record set; rename the recipe")
    path = template.replace(RECIPE, recipe.stem)
    if "://" not in path and NAME not in os.fspath(folder := Path(path).expanduser().parent):
        with blaming(folder):
            folder.mkdir(parents=True, exist_ok=True)
    return path


class FleetRun(Struct):
    """One run of all of a fleet's recipes. It may be stopped, and take several calls of the command."""

    started_at: float
    is_over: bool = False
    ended_at: float = 0.0  # of its last call
    errors: dict[str, str] = {}  # why each broken recipe could not run, which its state file does not record


class FleetRunFile:
    """Keeps a FleetRun beside the state files. Each `command` has its own, as a folder may serve several."""

    def __init__(self, folder: Path, command: Sequence[str]) -> None:
        digest = hashlib.sha256(os.fsencode("\0".join(command))).hexdigest()[:8]
        self._path = folder / _RUN_FILE.format(digest)

    def begin(self) -> FleetRun:
        """The run that was stopped, or else a new one."""
        run = _read(self._path)
        return run if run and not run.is_over else self.save(FleetRun(time.time()))

    def save(self, run: FleetRun) -> FleetRun:
        write_whole(self._path, msgspec.json.encode(run), private=True)
        return run


def fleet_runs_in(folder: Path) -> list[FleetRun]:
    """The last run of each fleet whose state files are in the folder, oldest first."""
    runs = filter(None, map(_read, folder.glob(_RUN_FILE.format("*"))))
    return sorted(runs, key=lambda run: run.ended_at)


def _read(path: Path) -> FleetRun | None:
    with suppress(OSError, msgspec.DecodeError):  # without it, every recipe is simply run
        return msgspec.json.decode(path.read_bytes(), type=FleetRun)
    return None
