"""`extends`: a recipe laid over the files that it names.

Each file is one layer, and lies over its own bases. Tables merge key by key, and any other value replaces
the one below it:

    base.toml                 shop.toml                    the recipe
                              extends = "base.toml"
    [crawl]                   [crawl]                      [crawl]
    delay = 2                                              delay = 2
    deny = ["/cart"]          deny = ["/login"]            deny = ["/login"]

A base's relative paths are made absolute first, so that they keep their meaning in another folder.
"""

import os
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from siftwell.errors import RecipeError
from siftwell.recipe.section import MAX_NESTING, Section, file_path, several, text
from siftwell.recipe.toml_file import read_toml

MAX_FILES = 100
_GIVEN = "the recipe"  # what messages call one that was given as a mapping


class Layer(NamedTuple):
    file: Path | None
    data: dict[str, Any]  # without `extends`

    @property
    def name(self) -> str:
        return str(self.file or _GIVEN)


class Layers:
    """A recipe and all that it extends, lowest first. A base that is reached twice counts once."""

    def __init__(self, data: Mapping[str, Any], file: Path | None) -> None:
        self._layers: list[Layer] = []
        self._seen: set[str] = set()
        self._add([Layer(file, dict(data))])

    @property
    def bases(self) -> list[Path]:
        return [layer.file for layer in self._layers[:-1] if layer.file]

    def merged(self) -> dict[str, Any]:
        data: dict[str, Any] = {}
        for layer in self._layers:
            data = _laid_over(data, layer.data)
        return data

    def blame(self, error: RecipeError) -> str:
        """Put the file that holds the key before an error, whose message starts with that key's path."""
        holders: dict[str, list[str]] = defaultdict(list)
        for layer in self._layers:
            _note_holder(Section(layer.data), layer.name, holders)
        message, top = str(error), self._layers[-1].name
        paths = (
            path for path in holders if message.startswith((f"{path}:", f"{path}.", f"{path}[", f"{path} "))
        )
        names = holders.get(max(paths, key=len, default=""), [top])[::-1]
        used_by = "" if top in names else f" (extended by {top})"
        return f"{' with '.join(names)}{used_by}: {message}"

    def _add(self, chain: list[Layer]) -> None:
        """Add the last of `chain`, in which each layer extends the next, after its own bases."""
        layer = chain[-1]
        try:
            names = Section(layer.data).read({"extends": several(_base_name)}).get("extends", ())
        except RecipeError as error:
            raise RecipeError(f"{layer.name}: {error}") from None
        layer.data.pop("extends", None)
        for name in names:
            base = (layer.file.parent if layer.file else Path()) / name
            real = os.path.realpath(base)
            if any(each.file and os.path.realpath(each.file) == real for each in chain):
                circle = " → ".join([*(each.name for each in chain), str(base)])
                raise RecipeError(f"{layer.name}: extends: goes round in a circle ({circle})")
            if real in self._seen:
                continue
            self._seen.add(real)
            if len(self._seen) > MAX_FILES:
                raise RecipeError(f"{chain[0].name}: extends: leads to more than {MAX_FILES} files")
            self._add([*chain, _read_base(base, layer)])
        self._layers.append(layer)


def bases_of(file: Path) -> list[Path]:
    """The files that a recipe extends, directly or not."""
    return Layers(read_toml(file), file).bases


def _base_name(value: object) -> str:
    name = text(os.fspath(value) if isinstance(value, os.PathLike) else value).strip()
    if "://" in name:
        raise ValueError("expected a file's name; a recipe is never fetched from the web")
    if not name.isprintable():
        raise ValueError("has a control character; write a Windows path in 'single quotes'")
    return os.path.expanduser(name)  # noqa: PTH111 (Path's raises on an unknown user)


def _read_base(file: Path, user: Layer) -> Layer:
    if not os.path.isfile(file):  # noqa: PTH113 (never raises)
        folder = f"the folder of {user.name}" if user.file else "the working folder"
        raise RecipeError(f"{user.name}: extends: there is no file {file}; a path counts from {folder}")
    try:
        data = read_toml(file)
    except RecipeError as error:
        raise RecipeError(f"{file} (extended by {user.name}): {error}") from None
    variables = data.get("vars")
    places = [(each, "file") for each in variables.values()] if isinstance(variables, dict) else []
    for table, key in [(data.get("crawl"), "start_file"), *places]:
        if isinstance(table, dict) and key in table:
            with suppress(ValueError):  # the loader says what is wrong, unless a higher layer replaces it
                table[key] = file_path(table[key], file.parent)
    return Layer(file, data)


def _laid_over(
    below: Mapping[str, Any], above: Mapping[str, Any], path: tuple[str, ...] = ()
) -> dict[str, Any]:
    if path[-1:] == ("headers",) and path[-2:-1] in (("crawl",), ("from",)):  # their names ignore case
        replaced = {str(name).lower() for name in above}
        below = {name: value for name, value in below.items() if name.lower() not in replaced}
    merged = dict(below)
    for key, value in above.items():
        if isinstance(value, Mapping) and isinstance(below.get(key), Mapping) and len(path) < MAX_NESTING:
            merged[key] = _laid_over(below[key], value, (*path, key))
        elif value is not None:
            merged[key] = value
    return merged


def _note_holder(section: Section, name: str, holders: dict[str, list[str]], depth: int = 0) -> None:
    """Note the files behind each key: all that add to a table, or the last to set any other value."""
    for key, value in section.data.items():
        if isinstance(value, dict) and depth < MAX_NESTING and all(isinstance(each, str) for each in value):
            holders[section.where(key)].append(name)
            _note_holder(section.table(key), name, holders, depth + 1)
        else:
            holders[section.where(key)] = [name]
