"""The plan of a record set: where its items are, and how to read them."""

from decimal import Decimal

from siftwell.recipe.field import Field
from siftwell.recipe.item_source import ItemKeys
from siftwell.recipe.part import Part


class Detail(Part, frozen=True, kw_only=True):
    link: Field  # of type url; a bare string in the recipe is its `css` (`json` in a JSON record set)
    fields: tuple[Field, ...]


class Checks(Part, frozen=True, kw_only=True):
    min_records: int | None = None
    max_rejected: Decimal = Decimal("0.2")


class RecordSet(ItemKeys, frozen=True, kw_only=True):
    name: str
    fields: tuple[Field, ...]
    pages: str | None = None
    empty: str | None = None
    key: tuple[str, ...] = ()
    detail: Detail | None = None
    checks: Checks = Checks()

    @property
    def all_fields(self) -> tuple[Field, ...]:
        return self.fields + (self.detail.fields if self.detail else ())


SET_KEYS = tuple(key for key in RecordSet.__struct_fields__ if key != "name")
