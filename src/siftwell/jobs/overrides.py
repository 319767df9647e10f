"""Edits a recipe that extends others, without touching their files."""

import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from siftwell.recipe.layers import Layers

_STANDS_ALONE = "# Merged with what it extended, because a key of that had to go.\n"


def edited(file: Path, text: str, edit: Callable[[str], str]) -> str:
    """The file's `text` after an `edit` that expects to find the whole recipe in one text.

    The edit is made to the merged recipe, and what it changed is then set in `text`, over the bases. That
    cannot take a key away from a base. If the edit does, the result is the merged recipe.
    """
    own = _parsed(text)
    if "extends" not in own:
        return edit(text)
    whole = tomlkit.dumps(_for_toml(Layers(own, file).merged()))
    changed = edit(whole)
    if changed == whole:
        return text
    document = tomlkit.parse(text.replace("\r\n", "\n"))
    with suppress(TOMLKitError, tomllib.TOMLDecodeError):  # tomlkit cannot add to every layout
        _override(document, _parsed(whole), _parsed(changed))
        overriding = tomlkit.dumps(document)
        if Layers(_parsed(overriding), file).merged() == _parsed(changed):
            return overriding.replace("\n", "\r\n") if "\r\n" in text else overriding
    return _STANDS_ALONE + changed


def _override(table: Any, before: Mapping[str, Any], after: Mapping[str, Any]) -> None:
    for key in (before.keys() - after.keys()) & table.keys():
        del table[key]
    for key, value in after.items():
        if value == before.get(key):
            continue
        if not isinstance(value, dict) or not isinstance(before.get(key), dict):
            table[key] = _for_toml(value)
        elif key in table:
            _override(table[key], before[key], value)
        else:
            _override(changes := dict[str, Any](), before[key], value)
            table[key] = changes


def _parsed(text: str) -> dict[str, Any]:
    return tomllib.loads(text, parse_float=Decimal)


def _for_toml(value: Any) -> Any:
    """tomlkit knows no Decimal, and a float would round it."""
    match value:
        case dict():
            return {key: _for_toml(member) for key, member in value.items()}
        case list():
            return list(map(_for_toml, value))
        case Decimal():
            return tomlkit.value(str(value))
    return value
