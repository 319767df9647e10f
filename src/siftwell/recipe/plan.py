"""The plan: what to select and how to read it. Attribute names are the TOML keys."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from os import PathLike
from typing import Any, Literal

from siftwell.columns import Table
from siftwell.recipe.crawl_plan import Crawl, Part

OwnTypes = Mapping[str, Callable[[str], Any]]


class Field(Part, frozen=True, kw_only=True):
    name: str
    # find
    css: str | None = None
    xpath: str | None = None
    label: str | None = None
    column: str | int | None = None
    json: str | None = None
    group: str | int | None = None
    source: Literal["url"] | None = None
    scope: Literal["item", "page"] = "item"
    # read and narrow
    attr: str | None = None
    regex: str | None = None
    pattern: str | None = None
    # convert
    type: str = "text"
    locale: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["DMY", "MDY", "YMD"] | None = None
    choices: dict[str, Any] | None = None  # a list in the recipe maps each text to itself
    # check
    min: Any = None  # a Decimal, or a date or datetime for those types
    max: Any = None
    required: bool = True
    nulls: tuple[str, ...] = ()
    many: bool = False
    first: bool = False
    on_invalid: Literal["reject", "null"] = "reject"


class Detail(Part, frozen=True, kw_only=True):
    link: Field  # of type url; a bare string in the recipe is its `css` (`json` in a JSON record set)
    fields: tuple[Field, ...]


class Checks(Part, frozen=True, kw_only=True):
    min_records: int | None = None
    max_rejected: Decimal = Decimal("0.2")


class RecordSet(Part, frozen=True, kw_only=True):
    name: str
    fields: tuple[Field, ...]
    pages: str | None = None
    each: str | None = None
    table: str | None = None
    regex: str | None = None
    json: str | None = None
    script: str | None = None
    empty: str | None = None
    key: tuple[str, ...] = ()
    detail: Detail | None = None
    checks: Checks = Checks()

    @property
    def all_fields(self) -> tuple[Field, ...]:
        return self.fields + (self.detail.fields if self.detail else ())


class Recipe(Part, frozen=True, kw_only=True):
    """What to crawl and what to extract. Make one with `load` or `from_dict`."""

    records: tuple[RecordSet, ...]
    crawl: Crawl = Crawl()
    locale: str | None = None
    words: dict[str, Any] = {}
    types: dict[str, Callable[[str], Any]] = {}

    @classmethod
    def load(cls, path: str | PathLike[str], *, types: OwnTypes | None = None) -> "Recipe":
        """Read a TOML recipe. `types` adds field types of your own, as functions of the text."""
        from siftwell.recipe.loader import load_recipe

        return load_recipe(path, types)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], *, types: OwnTypes | None = None) -> "Recipe":
        """Build a recipe from a mapping shaped like the TOML file."""
        from siftwell.recipe.loader import recipe_from_dict

        return recipe_from_dict(data, types)

    def to_dict(self) -> dict[str, Any]:
        """The recipe as plain JSON values that `from_dict` reads back. `${NAME}` stays as written."""
        from siftwell.recipe.loader import recipe_to_dict

        return recipe_to_dict(self)

    def tables(self) -> tuple[Table, ...]:
        """Each record set's columns: its fields, then its detail fields, a currency after each price."""
        from siftwell.recipe.shape import table_of

        return tuple(table_of(record_set, self.types) for record_set in self.records)
