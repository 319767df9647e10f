"""From a recipe as it was written to its plan, and back."""

import re
import tomllib
from collections.abc import Mapping
from decimal import Decimal
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

from siftwell import values
from siftwell.errors import RecipeError, UsageError
from siftwell.recipe.crawl_loader import crawl_to_dict, parse_crawl, read_crawl
from siftwell.recipe.field_loader import Setting, locale
from siftwell.recipe.plan import OwnTypes, Recipe, RecordSet
from siftwell.recipe.section import Section, plain, several, shown, text
from siftwell.recipe.set_loader import read_set, set_to_dict
from siftwell.terminal import printable

__all__ = ["crawl_to_dict", "load_recipe", "parse_crawl", "recipe_from_dict", "recipe_to_dict"]

MAX_RECIPE_BYTES = 4 * 1024 * 1024


def load_recipe(path: str | PathLike[str], types: OwnTypes | None = None) -> Recipe:
    file = Path(path)
    try:
        return _read_recipe(Section(_parse_toml(_read_text(file))), file.parent, types or {})
    except RecipeError as error:
        raise RecipeError(printable(f"{file}: {error}")) from None


def recipe_from_dict(data: Mapping[str, Any], types: OwnTypes | None = None) -> Recipe:
    section = Section(data)
    # A stored recipe names its own types, so that its rows can be exported without their code.
    named = section.read({"own_types": several(text)}).get("own_types", ())
    section.data.pop("own_types", None)
    absent = {name: partial(_absent_type, name) for name in named}
    return _read_recipe(section, Path(), {**absent, **(types or {})})


def recipe_to_dict(recipe: Recipe) -> dict[str, Any]:
    data = {
        "locale": recipe.locale,
        "words": plain(recipe.words),
        "own_types": list(recipe.types),
        "crawl": crawl_to_dict(recipe.crawl),
        "records": {record_set.name: set_to_dict(record_set) for record_set in recipe.records},
    }
    return {key: value for key, value in data.items() if value}


def _absent_type(name: str, _text: str) -> NoReturn:
    raise RecipeError(f'the type "{name}" is a Python function; pass it as types={{"{name}": ...}}')


def _read_text(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_RECIPE_BYTES + 1)
    except FileNotFoundError:
        raise RecipeError("there is no such recipe file; `siftwell demo` writes one to start from") from None
    except OSError as error:
        raise RecipeError(f"cannot read the recipe: {error.strerror}") from None
    if len(content) > MAX_RECIPE_BYTES:
        raise RecipeError(f"is over {MAX_RECIPE_BYTES // 2**20} MiB, too large to be a recipe")
    try:
        written = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        written = "\0"
    if "\0" in written:
        raise RecipeError("is not UTF-8 text; a recipe is a TOML file, saved as UTF-8")
    if not written.strip():
        raise RecipeError("the recipe is empty; `siftwell demo` writes one to start from")
    return re.sub(r"\r\n?", "\n", written)


def _parse_toml(written: str) -> dict[str, Any]:
    try:
        # With a last line break, an error in the last line has its number.
        return tomllib.loads(f"{written}\n", parse_float=Decimal)
    except RecursionError:
        raise RecipeError("is nested too deeply to be a recipe") from None
    except ValueError as error:
        raise RecipeError(f"not valid TOML: {error}{_toml_mend(written, str(error))}") from None


def _toml_mend(written: str, complaint: str) -> str:
    if written.lstrip().startswith("<"):
        return ". This looks like a page; the recipe comes first, then the pages"
    if complaint.startswith(("Cannot overwrite", "Cannot declare", "Duplicate")):
        return ". That name is given twice"
    place = re.search(r"at line (\d+)", complaint)
    line = f"{written}\n".split("\n")[int(place[1]) - 1 if place else -1]
    if line.startswith("```"):
        return ". Remove the lines of backticks that came with the copied text"
    if "\xa0" in line:
        return ". The line has a no-break space; type an ordinary one"
    if "\\" in line and '"' in line:
        return ". Write a regex or a Windows path in 'single quotes', where a backslash is itself"
    if re.search("[“”‘’„]", line):
        return ". Use straight quotes, not curly ones"
    if re.search(r"=\s*(True|False)\b", line):
        return ". Write true and false in lower case"
    if line.count("{") > line.count("}"):
        return ". A { ... } table must end on the line where it starts"
    if complaint.startswith("Invalid value"):
        return ". Text goes in quotes"
    return ""


def _read_recipe(section: Section, folder: Path, types: OwnTypes) -> Recipe:
    section.allow(["locale", "crawl", "records", "words"])
    for name, function in types.items():
        if name in values.KINDS or not callable(function):
            section.fail(None, f"types: {shown(name)} must be a new name, for a function of the text")
    top = section.read({"words": _words})
    top |= section.read({"locale": lambda value: locale(value, top.get("words", {}))})
    setting = Setting(top.get("locale"), top.get("words", {}), types)
    return Recipe(
        crawl=read_crawl(section.table("crawl"), folder),
        records=_record_sets(section, setting),
        types=dict(types),
        **top,
    )


def _words(value: object) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(f"expected a table for each language, such as [words.lt], not {shown(value)}")
    words: dict[str, Any] = plain(value)
    try:
        values.converter("text", words=words)
    except UsageError as error:  # which already names the key
        raise RecipeError(str(error)) from None
    return words


def _record_sets(recipe: Section, setting: Setting) -> tuple[RecordSet, ...]:
    if isinstance(recipe.data.get("records"), list):
        recipe.fail("records", "write each record set as [records.NAME], in single brackets")
    section = recipe.table("records")
    if not section.data:
        recipe.fail(None, 'there is no record set; add [records.NAME.fields] with lines such as title = "h1"')
    seen: dict[str, str] = {}
    for name, value in section.data.items():
        if name in RecordSet.__struct_fields__ and not (isinstance(value, Mapping) and "fields" in value):
            section.fail(name, "the record set needs a name: write [records.NAME] and [records.NAME.fields]")
        if (twin := seen.setdefault(name.casefold(), name)) != name:
            section.fail(name, f'differs from "{twin}" only in case, which files and tables ignore')
    return tuple(read_set(section.table(name), name, setting) for name in section)
