"""A whole recipe: from what was written to its plan, and back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

from msgspec.structs import replace

from siftwell import values
from siftwell.base.columns import Table
from siftwell.base.terminal import printable
from siftwell.errors import RecipeError, UsageError
from siftwell.recipe.crawl_loader import crawl_to_dict, read_crawl
from siftwell.recipe.crawl_plan import Crawl
from siftwell.recipe.field import OwnTypes
from siftwell.recipe.field_keys import locale, timezone
from siftwell.recipe.field_loader import Setting
from siftwell.recipe.grids import Grids
from siftwell.recipe.layout import table_of
from siftwell.recipe.part import Part
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.section import Section, plain, several, shown, text
from siftwell.recipe.set_loader import read_from, read_set, set_to_dict
from siftwell.recipe.step_tree import StepTree
from siftwell.recipe.toml_file import read_toml
from siftwell.recipe.variable_loader import read_variables, variable_to_dict
from siftwell.recipe.variables import Variable

TOP_KEYS = ("extends", "locale", "timezone", "crawl", "records", "vars", "words")
# Other keys and defaults rely on these. A type of the user's own replaces any other built-in one, so that a
# new built-in type breaks no program and no stored recipe.
_RESERVED_TYPES = frozenset(
    {"area", "boolean", "choice", "date", "datetime", "floor", "id", "integer"}
    | {"money", "number", "orientation", "rooms", "status", "text", "url"}
)
CODED_SET = RecordSet(name="records", fields=())  # what a WebScraper's own code gives


class Recipe(Part, frozen=True, kw_only=True, dict=True):
    """What to crawl and what to extract. Make one with `load` or `from_dict`."""

    records: tuple[RecordSet, ...]
    crawl: Crawl = Crawl()
    vars: dict[str, Variable] = {}
    locale: str | None = None
    timezone: str | None = None
    words: dict[str, Any] = {}
    types: dict[str, Callable[[str], Any]] = {}

    @classmethod
    def load(cls, path: str | PathLike[str], *, types: OwnTypes | None = None) -> "Recipe":
        """Read a TOML recipe. `types` adds field types of your own, as functions of the text."""
        file = Path(path)
        with _naming(file):
            data = read_toml(file)
            if "extends" not in data:
                return _read_recipe(Section(data), file.parent, types or {}).checked()
        return _extending(data, file, lambda whole: _read_recipe(Section(whole), file.parent, types or {}))

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], *, types: OwnTypes | None = None) -> "Recipe":
        """Build a recipe from a mapping shaped like the TOML file. Paths count from the working folder."""
        if "extends" in Section(data):
            return _extending(data, None, lambda whole: cls.from_stored(whole, types))
        return cls.from_stored(data, types).checked()

    @classmethod
    def from_stored(cls, data: Mapping[str, Any], types: OwnTypes | None = None) -> "Recipe":
        """Read back what `to_dict` gave. The files that it names are not opened, as they may be gone."""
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
            "vars": {name: variable_to_dict(variable) for name, variable in self.vars.items()},
            "crawl": crawl_to_dict(self.crawl),
            "records": {
                record_set.name: set_to_dict(record_set) for record_set in self.records if record_set.fields
            },
        }
        return {key: value for key, value in data.items() if value}

    def to_toml(self) -> str:
        """The text of a recipe file that loads as this recipe, given the same `types`."""
        import tomlkit

        return tomlkit.dumps({key: value for key, value in self.to_dict().items() if key != "own_types"})

    @classmethod
    def for_code(cls, data: Mapping[str, Any], *, has_records: bool) -> "Recipe":
        """The plan of a crawl whose pages go to the user's own code, from its `crawl` and `vars`."""
        section = Section(data)
        return cls(
            records=(CODED_SET,) if has_records else (),
            crawl=read_crawl(section.table("crawl"), Path()),
            vars=read_variables(section.table("vars"), Path()),
        )

    @property
    def is_coded(self) -> bool:
        """Whether its records come from the user's own code."""
        return self.records == (CODED_SET,)

    @cached_property
    def steps(self) -> StepTree:
        return StepTree(self.records, self.crawl, self.vars, self.types)

    def checked(self) -> "Recipe":
        """Raise RecipeError for a template that cannot be filled, or a grid that is too large."""
        Grids(self.vars, self.steps, date.today()).check_sizes(dict.fromkeys(self.crawl.start))
        return self

    @property
    def files(self) -> list[str]:
        """The paths of its start file and of its variables' files."""
        return list(filter(None, [self.crawl.start_file, *(each.file for each in self.vars.values())]))

    def written(self, tables: Sequence[Table]) -> list[Table]:
        """Given a table for each record set, leave out those with `output = false`."""
        return [table for each, table in zip(self.records, tables, strict=True) if each.output]

    def tables(self) -> tuple[Table, ...]:
        """Each record set's columns: its fields, then its detail fields, a currency after each price."""
        return tuple(table_of(record_set, self.types) for record_set in self.records)


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    try:
        yield
    except RecipeError as error:
        raise type(error)(printable(f"{file}: {error}")) from None


def _extending(
    data: Mapping[str, Any], file: Path | None, read: Callable[[dict[str, Any]], Recipe]
) -> Recipe:
    from siftwell.recipe.layers import Layers

    layers = None
    try:
        layers = Layers(data, file)
        return read(layers.merged()).checked()
    except RecipeError as error:
        raise type(error)(printable(layers.blame(error) if layers else str(error))) from None


def _absent_type(name: str, _text: str) -> NoReturn:
    raise RecipeError(f'the type "{name}" is a Python function; pass it as types={{"{name}": ...}}')


def _read_recipe(section: Section, folder: Path, types: OwnTypes) -> Recipe:
    for key in section.given("plugin", "plugins", "types"):
        section.fail(key, "a recipe runs no code; name the file of your own types with --plugin FILE.py")
    section.allow(TOP_KEYS)
    for name, function in types.items():
        if name in _RESERVED_TYPES or not callable(function):
            section.fail(None, f"types: {shown(name)} must be a new name, for a function of the text")
    top = section.read({"words": _words, "timezone": timezone})
    top |= section.read({"locale": lambda value: locale(value, top.get("words", {}))})
    setting = Setting(top.get("locale"), top.get("words", {}), types)
    return Recipe(
        crawl=read_crawl(section.table("crawl"), folder),
        vars=read_variables(section.table("vars"), folder),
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
    sets = {name: read_set(section.table(name), name, setting) for name in section}
    if not any(each.output for each in sets.values()):
        recipe.fail("records", "every record set has output = false, so nothing would be written")
    return tuple(
        replace(each, from_=read_from(section.table(name).table("from"), sets, setting))
        if "from" in section.table(name)
        else each
        for name, each in sets.items()
    )
