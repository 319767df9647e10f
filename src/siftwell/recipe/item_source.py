"""The keys of a record set that say where its items come from."""

from enum import StrEnum
from typing import Literal

from siftwell.recipe.part import Part


class ItemSource(StrEnum):
    """Where a record set's items come from."""

    PAGE = "page"
    EACH = "each"
    TABLE = "table"
    REGEX = "regex"
    JSON = "json"
    DETAIL = "detail"  # a linked page, which may be HTML or JSON


class ItemKeys(Part, frozen=True, kw_only=True):
    each: str | None = None
    table: str | Literal[True] | None = None  # True: the data tables of a reply of any format
    sheet: str | None = None
    regex: str | None = None
    json: str | None = None
    script: str | None = None
    variable: str | None = None
    schema: str | None = None
    skip: str | None = None  # JMESPath where the items are JSON, else CSS or XPath

    @property
    def source(self) -> ItemSource:
        """What the items are, and so what a bare string in a field means."""
        return next((source for key, source in _SOURCES.items() if getattr(self, key)), ItemSource.PAGE)

    @property
    def selection(self) -> str:
        """The keys as a message quotes them. Empty where the page is the item."""
        keys = ("each", "table", "sheet", "regex", "script", "variable", "schema", "json")
        given = {key: value for key in keys if (value := getattr(self, key))}
        return " with ".join(
            f"{key} = true" if value is True else f'{key} = "{value}"' for key, value in given.items()
        )


# Of several keys the first counts: with `json` and `each`, the items are elements.
_SOURCES = {
    "each": ItemSource.EACH,
    "table": ItemSource.TABLE,
    "regex": ItemSource.REGEX,
    "json": ItemSource.JSON,
    "variable": ItemSource.JSON,
    "schema": ItemSource.JSON,
}
