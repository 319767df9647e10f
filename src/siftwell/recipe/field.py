"""The plan of one field."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, Literal

from siftwell.recipe.part import Part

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
    above: str | None = None
    value: str | None = None  # a template over other fields; it is filled in after the joins
    scope: Literal["item", "page"] = "item"
    # With alternatives, the keys above are only those of the first, for whoever needs one place to look.
    alternatives: tuple["Field", ...] = ()
    # nested records
    each: str | None = None
    fields: tuple["Field", ...] = ()
    # read and narrow
    attr: str | None = None
    read: Literal["text", "lines", "own", "html", "markdown"] = "text"
    join: str | None = None
    replace: tuple[tuple[str, str], ...] = ()
    regex: str | None = None
    pattern: str | None = None
    # convert
    type: str = "text"
    is_file: bool = False  # written as type = "file": a URL, which is downloaded
    locale: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["DMY", "MDY", "YMD"] | None = None
    choices: dict[str, Any] | None = None  # a list in the recipe maps each text to itself
    range: bool = False
    per: str | bool = False
    unit: str | None = None
    timezone: str | None = None
    year: Literal["past", "next"] | None = None
    factor: Decimal | None = None
    # check
    default: Any = None  # as it was written
    min: Any = None  # a Decimal, or a date or datetime for those types
    max: Any = None
    required: bool = True
    nulls: tuple[str, ...] = ()
    many: bool = False
    first: bool = False
    on_invalid: Literal["reject", "null", "skip"] = "reject"
    output: bool = True


FIELD_KEYS = tuple(key for key in Field.__struct_fields__ if key not in ("name", "is_file"))
