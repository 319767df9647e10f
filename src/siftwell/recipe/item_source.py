"""The keys of a record set that say where its items come from."""

from enum import StrEnum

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
    table: str | None = None
    regex: str | None = None
    json: str | None = None
    script: str | None = None

    @property
    def source(self) -> ItemSource:
        return next((ItemSource(key) for key in SOURCE_KEYS if getattr(self, key)), ItemSource.PAGE)

    @property
    def selection(self) -> str:
        """The keys as a message quotes them. Empty where the page is the item."""
        keys = ("each", "table", "regex", "script", "json")
        return " with ".join(f'{key} = "{value}"' for key in keys if (value := getattr(self, key)))


SOURCE_KEYS = ("each", "table", "regex", "json")
