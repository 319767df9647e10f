"""Which recipes a command names, and the record of their last run together."""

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
_SHIFTS = ".siftwell-fleet-{}.json"


def recipes_in(folder: Path) -> list[Path]:
    """Its TOML files, but for hidden ones, a project's own, and those that only others extend."""
    files = sorted(each for each in folder.iterdir() if each.suffix.lower() == ".toml" and not each.is_dir())
    files = [each for each in files if not each.name.startswith((".", "_")) and each.name != "pyproject.toml"]
    bases = {base for each in files for base in _bases_of(each)}
    return [each for each in files if each.resolve() not in bases or _can_run(each)]


def _bases_of(file: Path) -> list[Path]:
    from siftwell.recipe.layers import bases_of

    with suppress(SiftwellError):  # running it will tell what is wrong
        return [base.resolve() for base in bases_of(file)]
    return []


def _can_run(base: Path) -> bool:
    """Whether it has both somewhere to start and something to read, and so is a recipe of its own."""
    from siftwell.recipe.layers import Layers

    with suppress(SiftwellError):
        merged = {key.lower(): value for key, value in Layers(read_toml(base), base).merged().items()}
        crawl = merged.get("crawl")
        return (
            "records" in merged and isinstance(crawl, dict) and bool({"start", "start_file"} & crawl.keys())
        )
    return False


def named_recipes(arguments: Sequence[str]) -> dict[str, Path]:
    """By name, which is the file's stem."""
    found: dict[Path, Path] = {}
    for path in map(Path, arguments):
        files = recipes_in(path) if path.is_dir() else [path]
        if not files:
            raise UsageError(f"the folder {path} holds no recipe (*.toml)")
        found |= {each.absolute(): each for each in files}
    # Many disks take "Shop.csv" and "shop.csv" for one file.
    name, count = Counter(each.stem.casefold() for each in found).most_common(1)[0]
    if count > 1:
        twins = " and ".join(str(each) for each in found.values() if each.stem.casefold() == name)
        raise UsageError(f"{twins} have one name, so their outputs would clash; rename one")
    return {printable(each.stem): each for each in found.values()}


def own_path(template: str | None, recipe: Path) -> str | None:
    """With the recipe's name filled in. A folder that such a path needs is made."""
    if template is None or RECIPE not in template:
        return template
    if NAME in recipe.stem:
        raise UsageError(f"{recipe}: in a path, {NAME} stands for a record set; rename the recipe")
    path = template.replace(RECIPE, recipe.stem)
    if "://" not in path and NAME not in os.fspath(folder := Path(path).expanduser().parent):
        with blaming(folder):
            folder.mkdir(parents=True, exist_ok=True)
    return path


class Shift(Struct):
    """One pass over a fleet, however many calls it takes."""

    started_at: float
    is_over: bool = False
    ended_at: float = 0.0  # of its last call
    errors: dict[str, str] = {}  # by recipe, why it could not be run; no state file tells that


class ShiftFile:
    """It lies beside the state files. `command` tells fleets that share a folder apart."""

    def __init__(self, folder: Path, command: Sequence[str]) -> None:
        digest = hashlib.sha256(os.fsencode("\0".join(command))).hexdigest()[:8]
        self._path = folder / _SHIFTS.format(digest)

    def begin(self) -> Shift:
        """The shift that was stopped, or else a new one."""
        shift = _read(self._path)
        return shift if shift and not shift.is_over else self.save(Shift(time.time()))

    def save(self, shift: Shift) -> Shift:
        write_whole(self._path, msgspec.json.encode(shift), private=True)
        return shift


def shifts_in(folder: Path) -> list[Shift]:
    """Oldest first."""
    shifts = filter(None, map(_read, folder.glob(_SHIFTS.format("*"))))
    return sorted(shifts, key=lambda shift: shift.ended_at)


def _read(path: Path) -> Shift | None:
    with suppress(OSError, msgspec.DecodeError):  # without it, every recipe is simply run
        return msgspec.json.decode(path.read_bytes(), type=Shift)
    return None
