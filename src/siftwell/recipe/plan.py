"""The plan of a record set: where its items are, and how to read them."""

from decimal import Decimal
from typing import ClassVar, Literal

from siftwell.recipe.crawl_plan import Follow, FormValues, Paginate, Post
from siftwell.recipe.field import Field
from siftwell.recipe.item_source import ItemKeys
from siftwell.recipe.part import Part


class Detail(Part, frozen=True, kw_only=True):
    link: Field  # of type url; a bare string in the recipe is its `css` (`json` in a JSON record set)
    fields: tuple[Field, ...]
    required: bool = True  # if false, a card whose page is gone keeps its row


class From(Part, frozen=True, kw_only=True):
    """The request that each record of another set makes; exactly one of link, url and form is set."""

    set: str
    link: Field | None = None
    url: str | None = None
    form: str | None = None
    fields: FormValues = {}
    submit: str | None = None
    post: Post | None = None
    headers: dict[str, str] = {}
    paginate: Paginate | None = None
    follow: tuple[Follow, ...] | None = None


class Checks(Part, frozen=True, kw_only=True):
    min_records: int | None = None
    max_rejected: Decimal = Decimal("0.2")


class RecordSet(ItemKeys, frozen=True, kw_only=True):
    is_joined: ClassVar[bool] = False

    name: str
    fields: tuple[Field, ...]
    pages: str | None = None
    empty: str | None = None
    key: tuple[str, ...] = ()
    total: Field | Literal[False] | None = None  # None finds it without help
    detail: Detail | None = None
    checks: Checks = Checks()
    from_: From | None = None
    output: bool = True

    @property
    def is_coded(self) -> bool:
        """Whether its records come from the user's own code, which declares no fields."""
        return not self.fields

    @property
    def is_filtered(self) -> bool:
        """Whether its selection leaves out items that the site counts."""
        return any(sign in (self.json or self.each or "") for sign in ("[?", ":not(", ":contains(", "[not("))

    @property
    def all_fields(self) -> tuple[Field, ...]:
        return self.fields + (self.detail.fields if self.detail else ())


class JoinedSet(RecordSet, frozen=True, kw_only=True):
    """The fields that a record set reads on a linked page. The whole reply is its one item.

    It has the name of the record set to whose rows its own are joined.
    """

    is_joined: ClassVar[bool] = True

    @property
    def selection(self) -> str:
        return ""


SET_KEYS = tuple(key.rstrip("_") for key in RecordSet.__struct_fields__ if key != "name")
