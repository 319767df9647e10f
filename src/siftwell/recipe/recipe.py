"""A whole recipe: from what was written to its plan, and back."""

from collections.abc import Callable, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

from siftwell import values
from siftwell.base.columns import Table
from siftwell.base.terminal import printable
from siftwell.errors import RecipeError, UsageError
from siftwell.recipe.crawl_loader import crawl_to_dict, read_crawl
from siftwell.recipe.crawl_plan import Crawl
from siftwell.recipe.field import OwnTypes
from siftwell.recipe.field_loader import Setting, locale, timezone
from siftwell.recipe.layout import table_of
from siftwell.recipe.part import Part
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.section import Section, plain, several, shown, text
from siftwell.recipe.set_loader import read_set, set_to_dict
from siftwell.recipe.toml_file import read_toml


class Recipe(Part, frozen=True, kw_only=True):
    """What to crawl and what to extract. Make one with `load` or `from_dict`."""

    records: tuple[RecordSet, ...]
    crawl: Crawl = Crawl()
    locale: str | None = None
    timezone: str | None = None
    words: dict[str, Any] = {}
    types: dict[str, Callable[[str], Any]] = {}

    @classmethod
    def load(cls, path: str | PathLike[str], *, types: OwnTypes | None = None) -> "Recipe":
        """Read a TOML recipe. `types` adds field types of your own, as functions of the text."""
        file = Path(path)
        try:
            return _read_recipe(Section(read_toml(file)), file.parent, types or {})
        except RecipeError as error:
            raise RecipeError(printable(f"{file}: {error}")) from None

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], *, types: OwnTypes | None = None) -> "Recipe":
        """Build a recipe from a mapping shaped like the TOML file."""
        section = Section(data)
        # A stored recipe names its own types, so that its rows can be exported without their code.
        named = section.read({"own_types": several(text)}).get("own_types", ())
        section.data.pop("own_types", None)
        absent = {name: partial(_absent_type, name) for name in named}
        return _read_recipe(section, Path(), {**absent, **(types or {})})

    def to_dict(self) -> dict[str, Any]:
        """The recipe as plain JSON values that `from_dict` reads back. `${NAME}` stays as written."""
        data = {
            "locale": self.locale,
            "timezone": self.timezone,
            "words": plain(self.words),
            "own_types": list(self.types),
            "crawl": crawl_to_dict(self.crawl),
            "records": {record_set.name: set_to_dict(record_set) for record_set in self.records},
        }
        return {key: value for key, value in data.items() if value}

    def tables(self) -> tuple[Table, ...]:
        """Each record set's columns: its fields, then its detail fields, a currency after each price."""
        return tuple(table_of(record_set, self.types) for record_set in self.records)


def _absent_type(name: str, _text: str) -> NoReturn:
    raise RecipeError(f'the type "{name}" is a Python function; pass it as types={{"{name}": ...}}')


def _read_recipe(section: Section, folder: Path, types: OwnTypes) -> Recipe:
    section.allow(["locale", "timezone", "crawl", "records", "words"])
    for name, function in types.items():
        if name in values.KINDS or not callable(function):
            section.fail(None, f"types: {shown(name)} must be a new name, for a function of the text")
    top = section.read({"words": _words, "timezone": timezone})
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
